package ci

import (
	"fmt"
	"strings"

	"github.com/agnivade/levenshtein"
)

// Nearest gives the known name that a mistyped one most likely means, or "" if none is near.
func Nearest(name string, known []string) string {
	if len(name) > 64 {
		return ""
	}
	name = strings.ToLower(name)
	nearest, least := "", len(name)/4+2
	for _, candidate := range known {
		distance := levenshtein.ComputeDistance(name, strings.ToLower(candidate))
		if distance < least && distance < len(candidate) {
			nearest, least = candidate, distance
		}
	}
	return nearest
}

// otherSpellings maps what salt-api, the salt command and other tools call a field to our name,
// and a nested field written at the top to its full path.
var otherSpellings = map[string]string{
	"tgt": "target", "tgt_type": "target_type", "expr_form": "target_type", "fun": "function",
	"arg": "args", "kwarg": "kwargs", "mods": "sls", "state": "sls", "states": "sls", "client": "kind",
	"env": "saltenv", "dry_run": "test", "dry-run": "test", "dryrun": "test", "check": "test", "noop": "test",
	"batch_size": "batch", "minions": "expect.minions", "min_minions": "expect.min_minions",
	"no_changes": "expect.no_changes", "ignore_changes": "expect.ignore_changes",
	"missing": "allow.missing", "failures": "allow.failures", "allow_fail": "allow.failures",
}

func suggestField(name, path string, known []string) string {
	meant := otherSpellings[strings.ToLower(name)]
	if meant == "" || path != "" {
		meant = Nearest(name, known)
	}
	if meant == "" {
		return "the fields are " + strings.Join(known, ", ")
	}
	return fmt.Sprintf("did you mean %q?", meant)
}

// oneOf checks a field that takes one of a few words.
func oneOf(field, value string, known ...string) *FieldError {
	meant := Nearest(value, known)
	switch {
	case meant == "":
		return refuse(field, "must be one of %s", strings.Join(known, ", "))
	case meant != value:
		return refuse(field, "must be one of %s; did you mean %q?", strings.Join(known, ", "), meant)
	}
	return nil
}
