package report_test

import (
	"errors"
	"flag"
	"io"
	"iter"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/saltproof/saltproof/ci"
	"github.com/saltproof/saltproof/ci/report"
)

var update = flag.Bool("update", false, "rewrite the golden files")

type renderer func(io.Writer, ci.Run, ci.Results) error

var renderers = map[string]renderer{"txt": report.Text, "md": report.Markdown, "xml": report.JUnit, "json": report.JSON, "html": report.HTML}

func rendered(t testing.TB, render renderer, run ci.Run, results ci.Results) string {
	t.Helper()
	var out strings.Builder
	if err := render(&out, run, results); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func (f fixture) as(t testing.TB, render renderer) string {
	t.Helper()
	return rendered(t, render, f.run, ci.ResultsOf(f.results))
}

func golden(t *testing.T, name, got string) {
	t.Helper()
	path := filepath.Join("testdata", name)
	if *update {
		if err := os.WriteFile(path, []byte(got), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	want, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(string(want), got); diff != "" {
		t.Errorf("%s differs; if that is meant, run go test ./ci/report -update (-want +got):\n%s", path, diff)
	}
}

func wantAll(t *testing.T, got string, texts ...string) {
	t.Helper()
	for _, text := range texts {
		if !strings.Contains(got, text) {
			t.Errorf("%q is missing from:\n%.4000s", text, got)
		}
	}
}

func TestGoldenReports(t *testing.T) {
	for name, build := range handmade {
		f := build()
		golden(t, name+".txt", f.as(t, report.Text))
		golden(t, name+".md", f.as(t, report.Markdown))
		if len(f.results) < 20 {
			golden(t, name+".xml", f.as(t, report.JUnit))
		}
	}
}

func TestAFailedReadIsAnErrorNotAShorterReport(t *testing.T) {
	f, broken := rollout(), errors.New("database is gone")
	results := func(func(ci.Result) bool) iter.Seq2[ci.Result, error] {
		return func(yield func(ci.Result, error) bool) { _ = yield(f.results[0], nil) && yield(ci.Result{}, broken) }
	}
	for name, render := range renderers {
		if err := render(io.Discard, f.run, results); !errors.Is(err, broken) {
			t.Errorf("%s gave %v", name, err)
		}
	}
}

type fullDisk struct{}

func (fullDisk) Write([]byte) (int, error) { return 0, io.ErrShortWrite }

func TestAFailedWriteIsAnError(t *testing.T) {
	f := rollout()
	for name, render := range renderers {
		if err := render(fullDisk{}, f.run, ci.ResultsOf(f.results)); !errors.Is(err, io.ErrShortWrite) {
			t.Errorf("%s gave %v", name, err)
		}
	}
}

func TestARunWithoutResultsNeedsNoIterator(t *testing.T) {
	for name, render := range renderers {
		if got := rendered(t, render, neverStarted().run, nil); name != "json" {
			wantAll(t, got, "salt-api refused the connection")
		}
	}
}
