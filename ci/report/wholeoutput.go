package report

import (
	"bufio"
	"cmp"
	"crypto/sha256"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/saltproof/saltproof/ci"
)

// allOutput is the key of everything that one minion returned.
const allOutput = "all"

// outputKey names a result in a link. A state's key is its result's, a dash and its index.
func outputKey(r ci.Result) string {
	const hashed = "report.resultKey{part:%q, stage:%q, wave:%q, id:%q, step:%d}" // any change breaks the links that people have kept
	k := keyOf(r)
	sum := sha256.Sum256(fmt.Appendf(nil, hashed, k.part, k.stage, k.wave, k.id, k.step))
	return fmt.Sprintf("%x", sum[:6])
}

func stateKey(result string, index int) string { return fmt.Sprint(result, "-", index) }

// Output writes as plain text, uncut, what a page shows an excerpt of. The key is from the page's
// link. An empty minion is the master.
func Output(w io.Writer, run ci.Run, results ci.Results, minion, key string) error {
	m, out, found := outlineOf(run), bufio.NewWriter(w), false
	write := func(r ci.Result, heading, text string) {
		found = true
		fmt.Fprintf(out, "== %s\n%s\n\n", joined(" · ", inline(cmp.Or(minion, "master")), resultHeading(m.partOf(r), r), heading), printable(text))
	}
	wanted := func(r ci.Result) bool {
		return r.ID == minion && (key == allOutput || strings.HasPrefix(key, outputKey(r)))
	}
	for r, err := range each(results, wanted) {
		if err != nil {
			return err
		}
		if !wanted(r) {
			continue
		}
		result := outputKey(r)
		if text := joined("\n", cmp.Or(r.Reason, &ci.Reason{}).Message, strings.Join(r.Warnings, "\n"), readable(r.Return)); text != "" && (key == allOutput || key == result) {
			write(r, word(r.Status), text)
		}
		for i, s := range r.States {
			if key == allOutput || key == stateKey(result, i) {
				write(r, label(s)+": "+word(s.Status), stateText(s))
			}
		}
	}
	if !found {
		fmt.Fprintln(out, "This run has no such output.")
	}
	return out.Flush()
}

// cuts reports whether excerpt leaves out some of a text: lines, or the middle of one.
func cuts(text string, limit int) bool {
	lines := strings.Split(strings.TrimSpace(lineEnds.Replace(text)), "\n")
	return len(lines) > limit || slices.ContainsFunc(lines, func(line string) bool { return len(line) > maxLine })
}

// showsCut reports whether an excerpt has one of the marks that stand for what was left out.
func showsCut(excerpt string) bool {
	for line := range strings.Lines(excerpt) {
		// Commands print dots too, but seldom in a line as long as clip leaves one.
		if strings.Contains(line, " left out]") || len(line) > maxLine*9/10 && strings.Contains(line, " ... ") {
			return true
		}
	}
	return false
}
