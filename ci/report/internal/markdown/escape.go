package markdown

import (
	"regexp"
	"strings"

	"github.com/saltproof/saltproof/ci/report/internal/clean"
	"github.com/saltproof/saltproof/ci/report/internal/summary"
	"github.com/saltproof/saltproof/ci/report/internal/words"
)

// codeSpan makes foreign text a code span.
func codeSpan(s string) string {
	s = clean.Short(s)
	if strings.Contains(s, "`") || s == "" {
		s = " " + s + " "
	}
	return backticks(s, 1) + s + backticks(s, 1)
}

func codeSpans(ids []string) string { return words.List(ids, summary.ShownMinions, " ", codeSpan) }

// A backslash before the pipe's own would cancel it in some parsers.
var cellPipes = strings.NewReplacer(`\|`, `\ \|`, `|`, `\|`)

// backticks gives a run of backticks that s does not hold.
func backticks(s string, fewest int) string {
	longest := 0
	for run := range strings.FieldsFuncSeq(s, func(r rune) bool { return r != '`' }) {
		longest = max(longest, len(run))
	}
	return strings.Repeat("`", max(fewest, longest+1))
}

var plainAddress = regexp.MustCompile(`^https?://[\w.:%~/\[\]-]+$`)

// linked links a label to a page. It leaves out the address's signature, with which anyone who reads
// the comment could read the whole run.
func linked(label, page string) string {
	if page, _, _ = strings.Cut(page, "?"); !plainAddress.MatchString(page) {
		return label
	}
	return "[" + label + "](" + page + ")"
}

func fence(s string) string { return fenceAs("text", s) }

// fenceAs indents the block by a space, which Markdown takes off again: GitLab runs a line that
// starts with a slash as a quick action.
func fenceAs(language, s string) string {
	edge := backticks(s, 3)
	lines := []string{edge + language}
	for line := range strings.Lines(s) {
		lines = append(lines, clean.EscapeCILog(strings.TrimSuffix(line, "\n")))
	}
	return " " + strings.Join(append(lines, edge), "\n ")
}

var plainWord = regexp.MustCompile(`^[("']?[\pL\d][\pL\d'%]*(-\pL+)*["')]?[,.;:]?$`)

// prose lets a message wrap like a sentence, with every word that could be markup in a code span.
func prose(s string) string {
	fields := strings.Fields(clean.Sentence(s))
	for i, w := range fields {
		if bare := strings.TrimRight(w, ",.;:"); !plainWord.MatchString(w) {
			if bare == "" {
				bare = w
			}
			fields[i] = codeSpan(bare) + w[len(bare):]
		}
	}
	return strings.Join(fields, " ")
}
