package command

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"os"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/saltproof/saltproof/ci"
)

const runLine = "run --target=web* --sls=app --pillar=password=hunter22 --junit junit.xml "

func TestTheExitCodeIsTheVerdict(t *testing.T) {
	for status, code := range map[ci.Status]int{ci.Passed: 0, ci.Failed: 1, ci.Error: 3, ci.Canceled: 4} {
		for _, line := range []string{runLine, "wait r1 --junit=junit.xml", "report r1 --junit=junit.xml"} {
			got := newStandIn(t, status).invoke(t.Context(), line)
			if got.code != code || got.out != "the report\n" || junitFile(t) != "<the-junit/>" {
				t.Errorf("%s of a run that is %s: %+v, %s", line, status, got, junitFile(t))
			}
		}
	}
}

func TestNoVerdictLeavesARedJUnit(t *testing.T) {
	refuse := func(on string, status int, contentType, body string) func(*standIn) {
		return func(s *standIn) {
			s.instead = func(call string, w http.ResponseWriter, _ *http.Request) bool {
				return call == on && answer(w, status, contentType, body)
			}
		}
	}
	for _, c := range []struct {
		line, says string
		code       int
		arrange    func(*standIn)
	}{
		{line: runLine + "--tset", code: 2, says: "unknown flag --tset"},
		{line: runLine + "--test false", code: 2, says: "belongs to no flag"},
		{line: runLine + "--pillar=key=two hunter22", code: 2, says: "belongs to no flag"},
		{line: runLine + "--target=db*", code: 2, says: "--target is given twice"},
		{line: runLine + "--pillar=a=\xff", code: 2, says: "not UTF-8"},
		{line: runLine + "--sls=", code: 2, says: "CI variable unset"},
		{line: runLine + "--url=nowhere", code: 2, says: "--url must be a URL"},
		{line: "report r1 --junit=junit.xml", code: 3, says: "still running"},
		{runLine, "allow.sls", 2, refuse("POST /v1/runs", 403, "application/problem+json", `{"detail":"allow.sls forbids it"}`)},
		{runLine, "may have started", 3, refuse("POST /v1/runs", 200, "text/html", "<p>Sign in</p>")},
		{runLine, "saltproof wait r1", 3, refuse("GET r1", 200, "text/html", "<p>passed</p>")},
		{runLine, "no answer from", 3, func(s *standIn) {
			s.instead = func(string, http.ResponseWriter, *http.Request) bool { panic(http.ErrAbortHandler) }
		}},
	} {
		s := newStandIn(t, ci.Running)
		if c.arrange != nil {
			c.arrange(s)
		}
		got, junit := s.invoke(t.Context(), c.line), junitFile(t)
		if got.code != c.code || !strings.Contains(got.err, c.says) || !strings.Contains(junit, "<error") || !strings.Contains(junit, c.says) {
			t.Errorf("%s: want %d and %q, got %+v\n%s", c.line, c.code, c.says, got, junit)
		}
		if strings.Contains(got.err+junit, "hunter22") || c.arrange == nil && s.count("POST") > 0 {
			t.Errorf("%s: the secret shows, or something was submitted: %+v", c.line, got)
		}
	}
}

func TestTheJUnitIsRedWhileTheRunGoesOn(t *testing.T) {
	s := newStandIn(t, ci.Passed)
	var shown atomic.Bool
	s.instead = func(call string, _ http.ResponseWriter, _ *http.Request) bool {
		if call == "POST /v1/runs" && !strings.Contains(junitFile(t), "<error") {
			t.Errorf("a kill now would leave %s", junitFile(t))
		}
		if call == "GET r1" { // once it has the verdict, the client waits only a moment for events
			eventually(t, "the log shows web1's result", shown.Load)
		}
		return false
	}
	log := logFunc(func(text string) { shown.CompareAndSwap(false, strings.Contains(text, "ok       web1")) })
	env := map[string]string{"SALTPROOF_URL": s.URL, "SALTPROOF_TOKEN": "caller"}
	console := &Console{Out: io.Discard, Err: log, Getenv: func(name string) string { return env[name] }}
	if code := Main(t.Context(), strings.Fields(runLine), console, ""); code != 0 || !shown.Load() {
		t.Errorf("exit code %d; web1's result is shown: %t", code, shown.Load())
	}
}

func TestAnUnwritableFileStopsTheRunBeforeItStarts(t *testing.T) {
	s := newStandIn(t, ci.Passed)
	if got := s.invoke(t.Context(), runLine+"--html=junit.xml/report.html"); got.code != 2 || s.count("POST") > 0 {
		t.Errorf("got %+v", got)
	}
}

func TestTheVerdictStandsWithoutItsReports(t *testing.T) {
	for status, code := range map[ci.Status]int{ci.Passed: 0, ci.Failed: 1} {
		s := newStandIn(t, status)
		s.instead = func(call string, w http.ResponseWriter, _ *http.Request) bool {
			return strings.Contains(call, ".") && answer(w, 502, "text/html", "")
		}
		got, junit := s.invoke(t.Context(), runLine), junitFile(t)
		if got.code != code || !strings.HasPrefix(got.out, strings.ToUpper(string(status))) || strings.Contains(junit, "<error") != (code != 0) {
			t.Errorf("%s: got %+v\n%s", status, got, junit)
		}
	}
}

func TestInterrupt(t *testing.T) {
	for _, c := range []struct {
		name, line, during string
		code, cancels      int
	}{
		{"while waiting", runLine, "GET r1", 4, 1},
		{"while submitting", runLine, "POST /v1/runs", 4, 1},
		{"detached", runLine + "--detach", "GET r1", 3, 0},
		{"detached while submitting", runLine + "--detach", "POST /v1/runs", 3, 0},
		{"wait", "wait r1 --junit=junit.xml", "GET r1/events", 3, 0},
	} {
		s := newStandIn(t, ci.Running)
		ctx, interrupt := context.WithCancel(t.Context())
		var done atomic.Bool
		s.instead = func(call string, _ http.ResponseWriter, r *http.Request) bool {
			if call != c.during || done.Swap(true) {
				return false
			}
			interrupt()
			<-r.Context().Done()
			return true
		}
		got := s.invoke(ctx, c.line)
		if got.code != c.code || s.count("cancel") != c.cancels || s.count("cancel Bearer own") != c.cancels || junitFile(t) == greenJUnit {
			t.Errorf("%s: got %+v after %q", c.name, got, s.calls)
		}
	}
}

func TestInterruptCancelsWhileTheLogIsBlocked(t *testing.T) {
	s := newStandIn(t, ci.Running)
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	blocked := logFunc(func(string) {
		interrupt()
		eventually(t, "the run is canceled", func() bool { return s.count("cancel") == 1 })
	})
	env := map[string]string{"SALTPROOF_URL": s.URL, "SALTPROOF_TOKEN": "caller"}
	console := &Console{In: strings.NewReader(""), Out: io.Discard, Err: blocked, Getenv: func(name string) string { return env[name] }}
	if code := Main(ctx, strings.Fields(runLine), console, ""); code != exitCanceled {
		t.Errorf("exit code %d after %q", code, s.calls)
	}
}

func TestAnUnconfirmedCancelIsAnError(t *testing.T) {
	s := newStandIn(t, ci.Running)
	ctx, interrupt := context.WithCancel(t.Context())
	s.instead = func(call string, _ http.ResponseWriter, r *http.Request) bool {
		if call != "POST /v1/runs" {
			interrupt()
			<-r.Context().Done()
		}
		return false
	}
	if got := s.invoke(ctx, runLine); got.code != 3 || !strings.Contains(got.err, "saltproof cancel r1") {
		t.Errorf("got %+v", got)
	}
}

func TestTheOtherCommands(t *testing.T) {
	s := newStandIn(t, ci.Failed)
	for _, c := range []struct {
		line string
		want result
	}{
		{"list", result{out: "ID  STATUS  CREATED (UTC)        PASSED  CALLER  RUN\nr1  failed  0001-01-01 00:00:00  0/0     web     state app\n"}},
		{"minions --target=web*", result{code: 1, out: "up   web1\nDOWN web2\n"}},
		{"report r1 --format=junit", result{code: 1, out: "<the-junit/>"}},
		{"cancel r1", result{out: "Run r1 has ended: canceled\n"}},
		{"version", result{out: "saltproof 1.2.3\n"}},
	} {
		if got := s.invoke(t.Context(), c.line); got != c.want {
			t.Errorf("%s: got %+v, want %+v", c.line, got, c.want)
		}
	}
	if got := invoke(t.Context(), nil, "wait", ""); got.code != 2 || !strings.Contains(got.err, "id is empty") {
		t.Errorf("an empty id: got %+v", got)
	}
}

func TestListSendsItsFilters(t *testing.T) {
	s := newStandIn(t, ci.Failed)
	s.instead = func(_ string, w http.ResponseWriter, r *http.Request) bool {
		return r.URL.RawQuery != "limit=20&minion=e&minion_status=f&name=b%2A&search=d&since=7d&sls=c&status=a&until=1h" &&
			answer(w, 400, "application/problem+json", fmt.Sprintf(`{"title": "Bad Request", "detail": %q}`, r.URL.RawQuery))
	}
	got := s.invoke(t.Context(), "list --status=a --name=b* --sls=c --search=d --minion=e --minion-status=f --since=7d --until=1h")
	if got.code != 0 || !strings.Contains(got.out, "r1  failed") {
		t.Errorf("got %+v", got)
	}
}

func TestTheManualsCommandLinesAreAccepted(t *testing.T) {
	var manual []byte
	for _, page := range []string{"cli", "pipelines", "migrating"} {
		text, err := os.ReadFile("../../../../docs/" + page + ".md")
		if err != nil {
			t.Fatal(err)
		}
		manual = append(manual, text...)
	}
	s := newStandIn(t, ci.Passed)
	for name, text := range map[string]string{"deploy.yaml": "{target: web*, sls: app}", "resume.yaml": "{target: web*, sls: resume}", "release.yaml": "version: 1"} {
		save(t, name, []byte(text))
	}
	lines := regexp.MustCompile(`(?m)^(?:exec )?saltproof (run .*)`).FindAllSubmatch(manual, -1)
	for _, line := range lines {
		args := []string{}
		for _, word := range regexp.MustCompile(`'[^']*'|\S+`).FindAllString(string(line[1]), -1) {
			if word != "--direct" { // the stand-in is a service, and takes the same request
				args = append(args, strings.Trim(word, `'"`))
			}
		}
		if got := invoke(t.Context(), map[string]string{"SALTPROOF_URL": s.URL, "SALTPROOF_TOKEN": "t", "SALTPROOF_PATIENCE": "0"}, args...); got.code != 0 {
			t.Errorf("%s: %+v", line[0], got)
		}
	}
	if len(lines) == 0 {
		t.Error("the manual has no command line")
	}
}
