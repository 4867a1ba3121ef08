// Package returns holds real returns for the table of failures that Salt reports as data.
//
// samples.jsonl lists calls with their right verdicts. TestLive makes each call on real Salt, and
// with -record writes the returns to testdata/SALT.jsonl, which ci/verdict replays without Salt.
package returns

import (
	"embed"
	"encoding/json"
	"fmt"
	"io/fs"
	"path"
	"strings"

	"github.com/saltproof/saltproof/ci"
	"github.com/saltproof/saltproof/ci/verdict"
	"github.com/saltproof/saltproof/saltclient/wire"
)

//go:embed samples.jsonl testdata/*.jsonl
var files embed.FS

// Sample is a call whose right verdict is known. In its request, $SCRATCH is the minion's own
// folder, $URL a web server, and $JID the job of the sample that JobOf names.
type Sample struct {
	Name    string          `json:"name"`
	Request json.RawMessage `json:"request"` // of kind function, unless it says runner
	Want    string          `json:"want"`    // "passed", or the reason's code
	Says    string          `json:"says"`    // in the reason or, for a pass, in a warning
	JobOf   string          `json:"job_of"`
	Since   string          `json:"since"` // the first Salt on which it holds
}

// Recording is what Salt returned for a sample.
type Recording struct {
	Name  string          `json:"name"`
	Event json.RawMessage `json:"event"`
}

// Samples gives the samples that hold on a release of Salt, in the order in which they must run.
func Samples(salt string) (samples []Sample) {
	for _, s := range read[Sample]("samples.jsonl") {
		if s.Since <= salt {
			samples = append(samples, s)
		}
	}
	return samples
}

// Recorded gives the returns by release of Salt, then by sample.
func Recorded() map[string]map[string]wire.Return {
	all := map[string]map[string]wire.Return{}
	names, _ := fs.Glob(files, "testdata/*.jsonl")
	for _, name := range names {
		returns := map[string]wire.Return{}
		for _, r := range read[Recording](name) {
			event, _ := wire.Parse(r.Event) // it was read from JSON
			returns[r.Name] = wire.ReturnOf(event)
		}
		all[strings.TrimSuffix(path.Base(name), ".jsonl")] = returns
	}
	return all
}

func read[T any](name string) (all []T) {
	data, _ := files.ReadFile(name)
	lines := json.NewDecoder(strings.NewReader(string(data)))
	lines.DisallowUnknownFields()
	for lines.More() {
		var line T
		if err := lines.Decode(&line); err != nil {
			panic(fmt.Sprintf("%s: %v", name, err))
		}
		all = append(all, line)
	}
	return all
}

// Parsed gives the sample's request unchecked, since a step may call runners that a request may not.
func (s Sample) Parsed() ci.Request {
	req := ci.Request{Kind: ci.KindFunction}
	if err := json.Unmarshal(s.Request, &req); err != nil {
		panic(fmt.Sprintf("sample %s: %v", s.Name, err))
	}
	return req
}

// Check judges a return, and gives an error unless the verdict is the sample's.
func (s Sample) Check(ret wire.Return) error {
	var reason *ci.Reason
	var warnings []string
	if req := s.Parsed(); req.Kind == ci.KindRunner {
		outcome, results := verdict.Runner(req, ret)
		reason = outcome.Reason
		for _, result := range results {
			warnings = append(warnings, result.Warnings...)
		}
	} else {
		result := verdict.Minion(req, ret)
		reason, warnings = result.Reason, result.Warnings
	}
	got, text := "passed", strings.Join(warnings, "\n")
	if reason != nil {
		got, text = string(reason.Code), reason.Message
	}
	if got != s.Want || !strings.Contains(text, s.Says) || got == "passed" && s.Says == "" && text != "" {
		return fmt.Errorf("%s: got %s, %.300q; want %s, %q; the return is %.600s", s.Name, got, text, s.Want, s.Says, ret.Value.Raw)
	}
	return nil
}
