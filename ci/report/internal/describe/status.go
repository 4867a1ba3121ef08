// Package describe puts one value of package ci into words: a status, a minion, a state, a step, a request or a verdict.
//
// It keeps no state. Labels, titles and notes come back printable. Output comes back as Salt gave it,
// for the caller to pass through clean.Excerpt or clean.Printable.
package describe

import (
	"strings"

	"github.com/saltproof/saltproof/ci"
)

// StatusWord is a status as people say it.
func StatusWord(s ci.Status) string {
	if s == ci.NoReturn {
		return "silent"
	}
	return strings.ReplaceAll(string(s), "_", " ")
}

// UpperStatus is StatusWord in capitals.
func UpperStatus(s ci.Status) string { return strings.ToUpper(StatusWord(s)) }

// UpperIfFailing capitalises the words that must stand out without colour.
func UpperIfFailing(word string) string {
	if word == "failed" || word == "silent" || word == "unverified" || word == "error" {
		return strings.ToUpper(word)
	}
	return word
}

// ChangedWord is "changed", or "would change" in a dry run.
func ChangedWord(dryRun bool) string {
	if dryRun {
		return "would change"
	}
	return "changed"
}
