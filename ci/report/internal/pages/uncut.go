package pages

import (
	"bufio"
	"cmp"
	"crypto/sha256"
	"fmt"
	"io"
	"strings"

	"github.com/saltproof/saltproof/ci"
	"github.com/saltproof/saltproof/ci/report/internal/clean"
	"github.com/saltproof/saltproof/ci/report/internal/describe"
	"github.com/saltproof/saltproof/ci/report/internal/summary"
	"github.com/saltproof/saltproof/ci/report/internal/words"
)

// allOutput is the key of everything that one minion returned.
const allOutput = "all"

// outputKey names a result in a link. A state's key is its result's, a dash and its index.
func outputKey(r ci.Result) string {
	const hashed = "report.resultKey{part:%q, stage:%q, wave:%q, id:%q, step:%d}" // any change breaks the links that people have kept
	k := summary.KeyOf(r)
	sum := sha256.Sum256(fmt.Appendf(nil, hashed, k.Part, k.Stage, k.Wave, k.ID, k.Step))
	return fmt.Sprintf("%x", sum[:6])
}

func stateKey(result string, index int) string { return fmt.Sprint(result, "-", index) }

// UncutOutput writes as plain text, uncut, what a page shows an excerpt of. The key is from the page's
// link. An empty minion is the master.
func UncutOutput(w io.Writer, run ci.Run, results ci.Results, minion, key string) error {
	m, out, found := summary.WithoutResults(run), bufio.NewWriter(w), false
	write := func(r ci.Result, heading, text string) {
		found = true
		fmt.Fprintf(out, "== %s\n%s\n\n", words.Join(" · ", clean.OneLine(cmp.Or(minion, "master")), resultHeading(m.PartOf(r), r), heading), clean.Printable(text))
	}
	wanted := func(r ci.Result) bool {
		return r.ID == minion && (key == allOutput || strings.HasPrefix(key, outputKey(r)))
	}
	for r, err := range summary.EachResult(results, wanted) {
		if err != nil {
			return err
		}
		if !wanted(r) {
			continue
		}
		result := outputKey(r)
		text := words.Join("\n", cmp.Or(r.Reason, &ci.Reason{}).Message, strings.Join(r.Warnings, "\n"), describe.JSON(r.Return))
		if text != "" && (key == allOutput || key == result) {
			write(r, describe.StatusWord(r.Status), text)
		}
		for i, s := range r.States {
			if key == allOutput || key == stateKey(result, i) {
				write(r, describe.StateLabel(s)+": "+describe.StatusWord(s.Status), describe.StateText(s))
			}
		}
	}
	if !found {
		fmt.Fprintln(out, "This run has no such output.")
	}
	return out.Flush()
}
