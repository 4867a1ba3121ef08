package verdict

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/saltproof/saltproof/ci"
	"github.com/saltproof/saltproof/saltclient/wire"
)

// The table's rows for cp, file, pkg, service, http, pillar, saltcheck and git_pillar.

// isEmpty is true of "", null, false, {} and [].
func isEmpty(v wire.Value) bool {
	if v.Type == gjson.JSON {
		return strings.TrimSpace(v.Raw[1:len(v.Raw)-1]) == ""
	}
	return v.Type != gjson.True && v.Type != gjson.Number && v.Str == ""
}

// falseKeys names the entries of a map that are false.
func falseKeys(v wire.Value) (keys []string) {
	for key, value := range v.ForEach {
		if v.IsObject() && value.Type == gjson.False {
			keys = append(keys, key.Str)
		}
	}
	return keys
}

func fetchedFile(c call, v wire.Value) *ci.Reason {
	// With a null dest, cp.get_url gives the content, which may be empty.
	if !isEmpty(v) || c.function == "cp.get_url" && c.args.get(1, "dest").Raw == "null" {
		return nil
	}
	return c.failed("returned %s, so it did not get %s: check the source, the saltenv, any template, and that the destination's folder exists.",
		v.Raw, cmp.Or(c.args.get(0, "path").Str, "the file"))
}

func fetchedFiles(c call, v wire.Value) *ci.Reason {
	if isEmpty(v) {
		return c.failed("found no file: check the source and the saltenv.")
	}
	if i := slices.IndexFunc(v.Array(), isEmpty); i >= 0 {
		return c.failed("did not get file %d of %d: check the source and the saltenv.", i+1, len(v.Array()))
	}
	return nil
}

// errorText is for a function that returns its error message in place of its answer.
func errorText(prefix string) func(call, wire.Value) *ci.Reason {
	return func(c call, v wire.Value) *ci.Reason {
		if v.Str != "" && strings.HasPrefix(v.Str, prefix) {
			return c.failed("failed: %s", strings.TrimSpace(v.Str))
		}
		return nil
	}
}

func packageResults(c call, v wire.Value) *ci.Reason {
	for name, entry := range v.ForEach {
		if result := entry.Get("result"); result.Type == gjson.False || result.Raw == "null" && !c.dryRun {
			return c.failed("failed for %s: %s", name.Str, wire.Text(entry.Get("comment")))
		}
	}
	return nil
}

// refreshedRepositories reads apt's answer. apt-get update exits 0 when a repository is out of
// reach, and Salt gives false both for that and for an optional file that apt did without.
// A repository is missing only if neither of its two kinds of index came.
func refreshedRepositories(c call, v wire.Value) *ci.Reason {
	files := v.Map()
	for _, file := range falseKeys(v) {
		repository, isIndex := strings.CutSuffix(file, " InRelease")
		if other, tried := files[repository+" Release"]; isIndex && (!tried || other.Type == gjson.False) {
			return c.failed("could not fetch the index of %s.", repository)
		}
	}
	return nil
}

// trueForEach is for a function that answers true or false, or a map of them for a glob or a job.
func trueForEach(c call, v wire.Value) *ci.Reason {
	switch names := falseKeys(v); {
	case v.IsObject() && isEmpty(v) && !c.allow.Empty:
		return c.failed("matched nothing. If that is intended, set allow.empty.")
	case len(names) > 0 && !c.allow.FalseReturn:
		return ci.CodeFalseReturn.Because("%s returned false for %s. If that is a good answer, set allow.false_return.", c.name(), nameSome(names))
	}
	return nil
}

func httpResponse(c call, v wire.Value) *ci.Reason {
	if text := cmp.Or(wire.Text(v.Get("error")), wire.Text(v.Get("Error"))); text != "" {
		return c.failed("failed: %s", text)
	}
	if status := v.Get("status"); status.Num >= 400 { // with raise_error false
		return c.failed("got HTTP status %s. If that is a good answer, say so in expect.returns.", status.Raw)
	}
	if _, given := c.args.keywords["raise_error"]; given && !c.args.on("raise_error") && !v.Get("status").Exists() {
		return ci.CodeUnverified.Because("With raise_error false, %s shows no HTTP status, so an error page looks like a good answer. "+
			"Add status: true, or set allow.unverified.", c.name())
	}
	return nil
}

// errorUnder is for a function that puts its errors under a key of its answer.
func errorUnder(key string) func(call, wire.Value) *ci.Reason {
	return func(c call, v wire.Value) *ci.Reason {
		if text := wire.Text(v.Get(key)); text != "" {
			return c.failed("failed: %s", text)
		}
		return nil
	}
}

// summaryOf finds the totals that end saltcheck's list.
func summaryOf(v wire.Value) wire.Value {
	if !v.IsArray() || isEmpty(v) {
		return wire.Value{}
	}
	entries := v.Array()
	return entries[len(entries)-1].Get("TEST RESULTS")
}

func testSummary(c call, v wire.Value) *ci.Reason {
	summary := summaryOf(v)
	switch {
	case c.args.on("junit") && v.Type == gjson.String:
		return ci.CodeUnverified.Because("%s gave JUnit text, which is not read. Leave out junit, or set allow.unverified.", c.name())
	case !summary.Exists():
		return c.failed("gave no test results: %s", wire.Text(v))
	case summary.Get("Failed").Num > 0 || summary.Get("Missing Tests").Num > 0 || summary.Get("Passed").Num == 0:
		return c.failed("did not pass. Passed: %d, Failed: %d, Skipped: %d, Missing Tests: %d", summary.Get("Passed").Int(),
			summary.Get("Failed").Int(), summary.Get("Skipped").Int(), summary.Get("Missing Tests").Int())
	case c.function == "saltcheck.run_highstate_tests":
		return nil
	}
	// From 3007 on, Salt returns after the first SLS of a list. Each one that it ran has an entry.
	asked := union(strings.Fields(strings.ReplaceAll(wire.Text(c.args.get(0, "state")), ",", " ")), nil)
	if ran := len(v.Array()) - 1; ran < len(asked) {
		return c.failed("ran the tests of only %d of %d SLS: call it once for each.", ran, len(asked))
	}
	return nil
}

func testStatus(c call, v wire.Value) *ci.Reason {
	if status := v.Get("status").Str; !strings.HasPrefix(status, "Pass") {
		return c.failed("did not pass: %s", cmp.Or(status, wire.Text(v)))
	}
	return nil
}

// fetchedRemotes reads true, null for "nothing new" (whatever Salt's manual says), or false.
func fetchedRemotes(c call, v wire.Value) *ci.Reason {
	if remotes := falseKeys(v); len(remotes) > 0 {
		return c.failed("could not fetch %s: see the master's log.", nameSome(remotes))
	}
	return nil
}
