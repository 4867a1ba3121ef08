package saved

import (
	"errors"
	"fmt"
	"io"
	"runtime"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/saltproof/saltproof/ci"
)

// fleetOutput is what salt prints for a fleet, made as it is read. atEnd is called after the last minion.
type fleetOutput struct {
	minions, made int
	rest          strings.Reader
	atEnd         func()
}

func (f *fleetOutput) Read(p []byte) (int, error) {
	if f.rest.Len() == 0 && f.made < f.minions {
		f.made++
		f.rest.Reset(fmt.Sprintf("{\n    \"web%04d\": {\n        \"a_|-b_|-c_|-d\": {\"result\": %t, \"comment\": \"%s %[1]d\"}\n    }\n}\n",
			f.made, f.made != 77, strings.Repeat("word ", 10_000)))
	} else if f.rest.Len() == 0 {
		f.atEnd()
	}
	return f.rest.Read(p)
}

func liveHeap() int {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return int(stats.HeapAlloc)
}

func TestAFleetsOutputIsNotHeld(t *testing.T) {
	before, reading := liveHeap(), 0
	run, results, err := Read(&fleetOutput{minions: 600, atEnd: func() { reading = liveHeap() }}, 100_000, ci.Request{}, nil)
	if err != nil || run.Summary.Passed != 599 || run.Summary.Failed != 1 {
		t.Fatalf("got %+v, %v", run.Summary, err)
	}
	if held := max(reading, liveHeap()) - before; reading == 0 || held > 10<<20 {
		t.Errorf("30 MB of output took %d bytes", held)
	}
	for r := range results(func(r ci.Result) bool { return r.Status == ci.Failed }) {
		if whole := len(r.States) == 1 && strings.HasSuffix(r.States[0].Comment, " 77"); whole != (r.ID == "web0077") {
			t.Errorf("%s has %d states", r.ID, len(r.States))
		}
	}
}

type endless string

func (e endless) Read(p []byte) (int, error) { return copy(p, e), nil }

func TestWhatIsOverTheLimitIsRefusedWithoutReadingOn(t *testing.T) {
	for _, c := range []struct{ start, again, says string }{
		{`{"web1": `, `{"a": `, "document near line 1"},
		{"\n{\n", `"web1": ` + good + ",\n", "document near line 2"},
		{"web1:\n", "  a: b\n", "document near line 1"},
		{"", "web1:\n  a: b\n", "--out=json"},
		{`{"web1": ` + good + "}\n", "x\n", "not JSON"},
	} {
		_, _, err := Read(io.MultiReader(strings.NewReader(c.start), endless(c.again)), 1<<16, ci.Request{}, nil)
		if !errors.Is(err, ErrTooLarge) || !strings.Contains(err.Error(), c.says) {
			t.Errorf("%q, then %q without end: %v", c.start, c.again, err)
		}
	}
	document := `{"web1": ` + good + "}"
	for limit, fits := range map[int]bool{len(document): true, len(document) - 1: false} {
		if run, _, err := Read(strings.NewReader(document+"\n"+document), limit, ci.Request{}, nil); run.Passed != fits {
			t.Errorf("%d bytes under a limit of %d: %v", len(document), limit, err)
		}
	}
}

func TestOutputThatBreaksOffBetweenDocumentsNeverPasses(t *testing.T) {
	broken := errors.New("the disk failed")
	run, _, err := Read(io.MultiReader(strings.NewReader(sample(t, "salt-ok.json")), iotest.ErrReader(broken)), 1<<20, ci.Request{}, nil)
	if run.Passed || !errors.Is(err, broken) {
		t.Errorf("got %s, %v", run.Status, err)
	}
}

func TestASecretInALaterDocumentIsMaskedInAnEarlierOne(t *testing.T) {
	const output = `{"web1": {"a_|-b_|-c_|-d": {"result": false, "comment": "login with hunter2-abc failed"}}}
{"id": "web2", "fun": "state.apply", "fun_args": [{"pillar": {"password": "hunter2-abc"}}], "return": ` + good + `}`
	run, results, err := Read(strings.NewReader(output), 1<<20, ci.Request{}, nil)
	if err != nil {
		t.Fatal(err)
	}
	shown := fmt.Sprint(run.Request.Args, run.Reason, run.Minions[0].Reason)
	for r := range results(nil) {
		shown += fmt.Sprint(r.Reason, r.States)
	}
	if strings.Contains(shown, "hunter2") || strings.Count(shown, "login with [masked] failed") != 4 {
		t.Errorf("got %s", shown)
	}
}
