package command

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"os"
	"regexp"
	"runtime/debug"
	"strings"

	"github.com/saltproof/saltproof/ci"
	"github.com/saltproof/saltproof/ci/report"
	"github.com/saltproof/saltproof/ci/saved"
	"github.com/saltproof/saltproof/cmd/saltproof/internal/request"
)

type judgeCmd struct {
	File        string `arg:"" help:"Salt's output as JSON or YAML; - is standard input."`
	MaxDocument uint16 `default:"64" placeholder:"MIB" help:"Most MiB in one JSON document, or in all the YAML. Default 64."`
	Test        bool   `group:"verdict" help:"It was a dry run, so a pending change is no failure."`
	Expect      struct {
		Minions       []string `json:"minions,omitempty" sep:"none" placeholder:"ID" help:"Minion that must be in the output. Repeatable, or comma-separated."`
		MinMinions    uint     `json:"min_minions" placeholder:"N" help:"Fewest minions that may be in it."`
		NoChanges     bool     `json:"no_changes" help:"Fail if a state changed anything, or would."`
		IgnoreChanges []string `json:"ignore_changes,omitempty" sep:"none" placeholder:"GLOB" help:"State ids whose changes do not count. Repeatable."`
		Returns       *string  `json:"-" placeholder:"JSON" help:"What the return must equal or, for a map, contain."`
	} `embed:"" prefix:"expect-" group:"verdict"`
	Allow struct {
		Missing     []string  `json:"missing,omitempty" sep:"none" placeholder:"GLOB" help:"Minions that may be silent. Repeatable."`
		Failures    ci.Amount `json:"failures" placeholder:"N|N%" help:"How many minions may fail."`
		Empty       bool      `json:"empty" help:"Pass when no minion matched, or no state was rendered."`
		FalseReturn bool      `json:"false_return" help:"Pass a function that returned false with exit code 0."`
		Unverified  bool      `json:"unverified" help:"Take Salt's word where the output holds no proof."`
	} `embed:"" prefix:"allow-" group:"verdict"`

	Format      string      `group:"report" enum:"text,markdown,junit,html,json" default:"text" help:"What to print: text, markdown, junit, html or json."`
	Files       reportFiles `embed:""`
	Name        string      `group:"report" placeholder:"NAME" help:"Stable label for JUnit."`
	Secret      []string    `group:"report" sep:"none" placeholder:"VALUE" help:"A value to mask. Repeatable."`
	MaskPattern []string    `group:"report" sep:"none" placeholder:"REGEXP" help:"Mask whatever matches. Repeatable."`
	ShowDiffs   bool        `group:"report" help:"Keep file diffs, which may show secrets."`
}

func (judgeCmd) Help() string {
	return `It needs no service. It reads what salt, salt-call, salt-run and salt-api print, with any log lines around it.

	salt 'web*' state.apply app --out=json | saltproof judge - --expect-minions web1,web2
	saltproof judge job.json --junit salt.xml

Exit codes: 0 passed, 1 failed, 2 wrong usage, 3 the output proves nothing.`
}

func (c *judgeCmd) Run(console *Console) error {
	for _, file := range c.Files.wanted() {
		if isSameFile(file.path, c.File) {
			return usage(fmt.Errorf("%s is the file to judge; write the report to another", file.path))
		}
	}
	// Most of the heap is text without pointers, so collecting often costs little and nearly halves the peak.
	defer debug.SetGCPercent(debug.SetGCPercent(25))
	run, results, err := c.judge(console.In)
	if err != nil {
		// A kept workspace would otherwise publish the last build's green files.
		run = ci.Run{Request: ci.Request{Name: c.Name}}
		run.End(ci.Error, ci.CodeUnverified.Because("%v", err))
		return errors.Join(err, c.Files.write(run))
	}
	var problems []error
	for _, file := range c.Files.wanted() {
		problems = append(problems, file.fill(func(w io.Writer) error { return renderers[file.format](w, run, results) }))
	}
	if c.Format == "text" {
		var text strings.Builder
		err = errors.Join(report.Text(&text, run, results), console.display().Report(text.String()))
	} else {
		err = renderers[formats[c.Format]](console.Out, run, results)
	}
	if err := errors.Join(append(problems, err)...); err != nil {
		return fmt.Errorf("the verdict is %q, but its report was not written: %w", run.Status, err)
	}
	return exitFor(run.Outcome)
}

func isSameFile(a, b string) bool {
	first, _ := os.Stat(a)
	second, _ := os.Stat(b)
	return os.SameFile(first, second) // false if either is missing
}

func (c *judgeCmd) judge(stdin io.Reader) (run ci.Run, results ci.Results, err error) {
	req, err := c.request()
	if err != nil {
		return run, nil, usage(err)
	}
	patterns := make([]*regexp.Regexp, len(c.MaskPattern))
	for i, pattern := range c.MaskPattern {
		if patterns[i], err = regexp.Compile(pattern); err != nil {
			return run, nil, usage(fmt.Errorf("--mask-pattern number %d is not a regular expression in RE2 syntax", i+1))
		}
	}
	if c.MaxDocument < 1 {
		return run, nil, usage(errors.New("--max-document must be 1 or more"))
	}
	name, input := "standard input", stdin
	if c.File != "-" {
		file, err := os.Open(c.File)
		if err != nil {
			return run, nil, usage(err)
		}
		defer file.Close()
		name, input = c.File, file
	}
	maxBytes := min(int(c.MaxDocument), math.MaxInt>>21) << 20 // where an int has 32 bits, under 1 GiB
	run, results, err = saved.Read(input, maxBytes, req, patterns)
	switch {
	case errors.As(err, new(*fs.PathError)):
		return run, nil, usage(err)
	case errors.Is(err, saved.ErrTooLarge):
		return run, nil, fmt.Errorf("cannot judge %s: %w. To judge this file as it is, raise --max-document", name, err)
	case err != nil:
		return run, nil, fmt.Errorf("cannot judge %s: %w", name, err)
	}
	return run, results, nil
}

// request has ci.ParseRequest check the flags. It makes up an orchestration, as that kind takes the most of them.
func (c *judgeCmd) request() (ci.Request, error) {
	expect := c.Expect
	expect.Minions = request.SplitAtCommas(expect.Minions)
	body, err := json.Marshal(map[string]any{
		"kind": ci.KindOrchestration, "sls": "saved", "test": c.Test, "expect": expect, "allow": c.Allow,
		"name": c.Name, "secrets": append([]string{}, c.Secret...), "show_diffs": c.ShowDiffs,
	})
	if err != nil {
		return ci.Request{}, err
	}
	req, err := ci.ParseRequest(body)
	req.SLS = nil
	if err == nil && c.Expect.Returns != nil { // the one flag that does not fit an orchestration
		req.Expect.Returns, err = request.ExpectedReturn(*c.Expect.Returns)
	}
	return req, err
}
