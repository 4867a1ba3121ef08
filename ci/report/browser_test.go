//go:build all

package report_test

import (
	"context"
	"flag"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"

	"github.com/saltproof/saltproof/ci"
	"github.com/saltproof/saltproof/ci/report"
)

var screenshots = flag.String("screenshots", "", "a folder for pictures of the pages, light and dark")

// site serves the pages as the service does, from runs that a test may replace.
type site struct {
	*httptest.Server
	runs   sync.Map
	events chan string
	outage atomic.Pointer[http.HandlerFunc] // answers every request while it is set
}

func (s *site) put(id string, f fixture) string {
	f.run.ID = id
	s.runs.Store(id, f)
	return s.URL + "/under/a/proxy/runs/" + id + "?" + signature
}

func newSite(t *testing.T) *site {
	s, mux := &site{events: make(chan string)}, http.NewServeMux()
	check := func(err error) {
		if err != nil {
			t.Log(err) // also when the browser has merely moved on
		}
	}
	mux.HandleFunc("/runs/{id}/events", func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "text/event-stream")
		for {
			w.(http.Flusher).Flush()
			select {
			case event := <-s.events:
				fmt.Fprint(w, event+"\n\n")
			case <-r.Context().Done():
				return
			}
		}
	})
	mux.HandleFunc("/runs/{id}", func(w http.ResponseWriter, r *http.Request) {
		stored, _ := s.runs.Load(r.PathValue("id"))
		f, options := stored.(fixture), report.PageOptions{Query: signature}
		if minion, output := r.FormValue("minion"), r.FormValue("output"); output != "" {
			w.Header().Set("Content-Type", "text/plain; charset=utf-8")
			check(report.Output(w, f.run, f.of(minion), minion, output))
		} else if minion != "" {
			check(report.MinionPage(w, f.run, f.of(minion), minion, options))
		} else if r.FormValue("file") != "" {
			w.Header().Del("Content-Security-Policy")
			check(report.HTML(w, f.run, ci.ResultsOf(f.results)))
		} else {
			check(report.Page(w, f.run, ci.ResultsOf(f.results), options))
		}
	})
	mux.HandleFunc("/list", func(w http.ResponseWriter, _ *http.Request) { check(report.List(w, listPage())) })
	mux.HandleFunc("/login", func(w http.ResponseWriter, _ *http.Request) { check(report.Login(w, "That token is not known.")) })
	s.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if outage := s.outage.Load(); outage != nil {
			(*outage)(w, r)
			return
		}
		if r.FormValue("sig") != "a+b" && r.FormValue("session") == "" {
			http.Error(w, "the link lost its signature", http.StatusUnauthorized)
			return
		}
		w.Header().Set("Content-Security-Policy", report.ContentSecurityPolicy())
		http.StripPrefix("/under/a/proxy", mux).ServeHTTP(w, r)
	}))
	t.Cleanup(s.Close)
	t.Cleanup(s.CloseClientConnections) // or Close waits for a page that still follows its run
	return s
}

func newBrowser(t *testing.T) context.Context {
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.DisableGPU, chromedp.WindowSize(1180, 860),
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true), chromedp.WSURLReadTimeout(2*time.Minute),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"))
	if path, err := exec.LookPath("chromium"); err == nil {
		options = append(options, chromedp.ExecPath(path))
	}
	if os.Geteuid() == 0 {
		options = append(options, chromedp.NoSandbox)
	}
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Minute)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewExecAllocator(ctx, options...)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewContext(ctx)
	t.Cleanup(cancel)
	if err := chromedp.Do(ctx, chromedp.Navigate("about:blank")); err != nil {
		t.Fatalf("this test needs Chromium or Chrome on PATH: %v", err)
	}
	return ctx
}

// tab is the browser's one tab.
type tab struct{ ctx context.Context }

func (b tab) do(t *testing.T, steps ...chromedp.Action[chromedp.Void]) {
	t.Helper()
	if err := chromedp.Do(b.ctx, steps...); err != nil {
		t.Fatal(err)
	}
}

func (b tab) eval(t *testing.T, expression string) string {
	t.Helper()
	got, err := chromedp.Run(b.ctx, chromedp.Evaluate[string]("String("+expression+")"))
	if err != nil {
		t.Fatal(err)
	}
	return got
}

func (b tab) await(t *testing.T, condition string) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(20 * time.Millisecond) {
		// An error here means that the page is being replaced.
		if met, _ := chromedp.Run(b.ctx, chromedp.Evaluate[bool]("Boolean("+condition+")")); met {
			return
		} else if time.Now().After(deadline) {
			t.Fatalf("never true: %s\n%.3000s", condition, b.eval(t, "document.body.innerText"))
		}
	}
}

func TestPagesInABrowser(t *testing.T) {
	s := newSite(t)
	ctx := newBrowser(t)
	do, eval, await := tab{ctx}.do, tab{ctx}.eval, tab{ctx}.await

	t.Run("the cause is on the first screen, and leads to a minion's states", func(t *testing.T) {
		do(t, chromedp.Navigate(s.put("large", fleet(2000))))
		wantAll(t, eval(t, `document.querySelector(".cause").innerText`), "app: migrate (cmd.run), exit 3", `column "sku"`, "web0017")
		await(t, `document.querySelector(".cause").getBoundingClientRect().bottom < 600`)
		await(t, `document.querySelectorAll(".grid a").length == 2000`)
		wantAll(t, eval(t, `getComputedStyle(document.querySelector(".grid .failed"), "::before").content`), "✕")
		eval(t, `document.querySelector(".grid .failed").click()`)
		await(t, `document.querySelector("h1").innerText == "web0017" && document.body.innerText.includes("retcode: 3")`)
	})

	t.Run("markup stays text", func(t *testing.T) {
		for _, variant := range []string{"", "&file=1"} {
			do(t, chromedp.Navigate(s.put("hostile", hostileEverywhere())+variant))
			wantAll(t, eval(t, `document.querySelector(".cause pre").innerText`), "café red", "<img src=x onerror=alert(1)>")
			if got := eval(t, `document.querySelectorAll("img, script, b b, [href^=javascript], [style]").length`); got != "0" {
				t.Errorf("%s elements came from a minion's or a caller's text", got)
			}
			await(t, `getComputedStyle(document.querySelector(".hero")).display == "flex"`) // the policy let the style sheet in
		}
	})

	t.Run("a running page follows the run", func(t *testing.T) {
		f := canceled()
		f.run.End(ci.Running, nil)
		f.run.FinishedAt = time.Time{}
		do(t, chromedp.Navigate(s.put("live", f)))
		wantAll(t, eval(t, `document.querySelector(".tiles").innerText`), "pending")
		eval(t, `window.sameDocument = document.querySelector("#request").open = true`)
		eval(t, `clearInterval(1)`) // the page's fallback timer: only an event may redraw it

		f.results = append(f.results, applied("web2", command("migrate", 1, "<i>disk full</i>")))
		s.put("live", f)
		s.events <- "id: 1\ndata: {}"
		await(t, `document.querySelector(".tiles .failed") && document.querySelector(".cause pre").innerText == "<i>disk full</i>"`)

		s.put("live", runOf(f.run.Request, f.results...))
		s.events <- "event: end\ndata: {}"
		await(t, `document.title.startsWith("FAILED") && document.querySelector("a[download]")`)
		await(t, `window.sameDocument && document.querySelector("#request").open`)
	})

	if *screenshots == "" {
		return
	}
	small := fleet(200)
	pages := map[string]string{
		"small": s.put("small", runOf(small.run.Request, small.results[15:17]...)), "large": s.put("019cae6c-2a00-7c1e-9d3b-5f0a6e21b7c4", fleet(2000)),
		"minion": s.put("minion", small) + "&minion=web017",
		"list":   s.URL + "/under/a/proxy/list?" + signature, "login": s.URL + "/under/a/proxy/login?" + signature,
	}
	for _, name := range []string{"every-step", "long-update", "rollout", "rolled-back", "tolerant", "plans"} {
		pages[name] = s.put(name, handmade[name]())
	}
	pages["waiting"] = s.put("waiting", awaitingStart())
	for _, scheme := range []string{"light", "dark"} {
		features := []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}}
		if _, err := chromedp.Call(ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{Features: features}); err != nil {
			t.Fatal(err)
		}
		for name, url := range pages {
			do(t, chromedp.Navigate(url))
			png, err := chromedp.Run(ctx, chromedp.FullScreenshot(100))
			if err == nil {
				err = os.WriteFile(filepath.Join(*screenshots, name+"-"+scheme+".png"), png, 0o644)
			}
			if err != nil {
				t.Fatal(err)
			}
		}
	}
}
