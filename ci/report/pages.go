package report

import (
	"bufio"
	"cmp"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"html/template"
	"io"
	"strings"
	"sync"
	"time"

	"github.com/saltproof/saltproof/ci"
	"github.com/saltproof/saltproof/templates"
)

// Frame is what a served page's header bar depends on. Readers with the same one may share a page.
type Frame struct {
	// Home leads from the page to the service's root, and ends in a slash. It is relative, like every
	// link, so that the service may sit under a proxy's path. If empty, the page is at its usual address.
	Home    string
	SignOut bool // the reader has a session
	Fleet   bool // the service has a page of the fleet

	Environment string // the service's label, such as "production"
}

// frame is what every page's layout needs.
type frame struct {
	Title      string
	Home       string
	SignOut    bool
	Fleet      bool
	Standalone bool // a file with no service behind it

	EnvironmentLabel string // not Environment, which a page's embedded minion has too
}

func (f Frame) titled(title, usualHome string) frame {
	return frame{Title: title, Home: cmp.Or(f.Home, usualHome), SignOut: f.SignOut, Fleet: f.Fleet, EnvironmentLabel: f.Environment}
}

// SignInPage is the form served at /login.
type SignInPage struct {
	Frame   Frame
	Problem string // what was wrong with the last try, if anything
	Next    string // where the reader was going, from the service's root
}

// SignIn writes the form.
func SignIn(w io.Writer, page SignInPage) error {
	return render(w, "login.html", struct {
		frame
		SignInPage
	}{page.Frame.titled("Sign in", "./"), page})
}

// Login is SignIn for a reader who was going nowhere else.
func Login(w io.Writer, problem string) error { return SignIn(w, SignInPage{Problem: problem}) }

// ErrorPage tells a person why a request was refused, and what to do next.
type ErrorPage struct {
	Frame         Frame
	Status        int
	Heading, Text string
	Links         []Link // the first is the likeliest way on
}

// Link leads to an address under the service's root.
type Link struct{ Label, Address string }

// Error writes the page.
func Error(w io.Writer, page ErrorPage) error {
	return render(w, "error.html", struct {
		frame
		ErrorPage
	}{page.Frame.titled(page.Heading, "./"), page})
}

// ContentSecurityPolicy is the header for every page. It allows the pages' own style sheet and
// scripts, by hash, and nothing from elsewhere.
func ContentSecurityPolicy() string {
	return filePolicy() + " " + hashOf(asset("redraw.js")) + " " + hashOf(asset("live.js")) + "; connect-src 'self'; form-action 'self'; frame-ancestors 'none'"
}

// filePolicy ends in its scripts, to which a served page adds its own.
func filePolicy() string {
	return "default-src 'none'; base-uri 'none'; img-src data:; style-src " + hashOf(asset("style.css")) + "; script-src " + hashOf(asset("find.js"))
}

func hashOf(text string) string {
	sum := sha256.Sum256([]byte(text))
	return "'sha256-" + base64.StdEncoding.EncodeToString(sum[:]) + "'"
}

func asset(name string) string {
	data, err := templates.Pages.ReadFile("pages/" + name)
	if err != nil {
		panic(err) // it is embedded
	}
	// A browser hashes the text with its line ends normalised, whatever a checkout made of them.
	return strings.ReplaceAll(string(data), "\r\n", "\n")
}

var pages = sync.OnceValue(func() *template.Template {
	return template.Must(template.New("").Funcs(template.FuncMap{
		"style":        func() template.CSS { return template.CSS(asset("style.css")) },
		"script":       func(name string) template.JS { return template.JS(asset(name)) },
		"filePolicy":   filePolicy,
		"capital":      capital,
		"conclusion":   conclusion,
		"duration":     span,
		"groupHeading": groupHeading,
		"meter":        meter,
		"plural":       plural,
		"sentence":     sentence,
		"short":        short,
		"statusClass":  statusClass,
		"statusWord":   word,
		"timestamp":    moment,
		"title":        title,
		"took":         took,
		"states":       func(ids []string) string { return some(ids, 4*shownStates, ", ", short) },
		"isWeb":        func(s string) bool { return strings.HasPrefix(s, "https://") || strings.HasPrefix(s, "http://") },
	}).ParseFS(templates.Pages, "pages/*.html"))
})

func render(w io.Writer, name string, data any) error {
	out := bufio.NewWriter(w)
	return cmp.Or(pages().ExecuteTemplate(out, name, data), out.Flush())
}

// statusClass is the style sheet's class for a status word.
func statusClass(word string) string {
	switch word {
	case "ok", "passed":
		return "ok"
	case "changed", "would change", "planned":
		return "changed"
	case "failed", "tolerated":
		return word
	case "silent", "unverified", "error", "stale":
		return "unknown"
	case "queued", "running", "pending":
		return "waiting"
	}
	return "idle"
}

func moment(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return t.UTC().Format("2 Jan 2006, 15:04:05 UTC")
}

// extent places a bar in an SVG, whose attributes, unlike styles, the policy has no need to allow.
type extent struct{ X, Width string }

func extentOf(start, length, whole float64) extent {
	const thinnest = 0.4
	if whole <= 0 {
		return extent{"0%", "0%"}
	}
	width := max(thinnest, 100*length/whole)
	return extent{fmt.Sprintf("%.2f%%", max(0, min(100*start/whole, 100-width))), fmt.Sprintf("%.2f%%", width)}
}

type segment struct {
	extent
	Word string
}

// meter divides a bar among a fleet's statuses.
func meter(s ci.Summary) (segments []segment) {
	start := 0
	statuses := []string{"passed", "not run", "silent", "failed"}
	for i, n := range []int{s.Passed, s.NotRun + s.Pending, s.NoReturn, s.Failed} {
		if n > 0 {
			segments = append(segments, segment{extentOf(float64(start), float64(n), float64(s.Total)), statuses[i]})
		}
		start += n
	}
	return segments
}
