package admit

import (
	"bytes"
	"encoding/json"
	"slices"

	"github.com/saltproof/saltproof/ci"
)

// Both requests are masked. Secrets are not kept, and often differ from one CI job to the next, so
// they are not compared.

// fieldOfOtherWork names a field in which two requests ask for different work.
func fieldOfOtherWork(a, b ci.Request) string {
	return firstField([]fieldCheck{
		{"kind", a.Kind != b.Kind},
		{"target", a.Target != b.Target || a.TargetType != b.TargetType},
		{"subset", a.Subset != b.Subset},
		{"sls", differ(a.SLS, b.SLS)},
		{"pillar", differ(a.Pillar, b.Pillar)},
		{"saltenv", a.Saltenv != b.Saltenv},
		{"pillarenv", a.Pillarenv != b.Pillarenv},
		{"exclude", differ(a.Exclude, b.Exclude)},
		{"test", a.Test != b.Test},
		{"expect.files", differ(a.Expect.Files, b.Expect.Files)},
		{"function", a.Function != b.Function},
		{"args", differ(a.Args, b.Args)},
		{"kwargs", differ(a.Kwargs, b.Kwargs)},
		{"source.commit", a.Source.Commit != b.Source.Commit && a.Source.Commit != "" && b.Source.Commit != ""},
	})
}

// fieldOfNewCheck names a field by which a request asks something of each minion that the earlier one did not.
func fieldOfNewCheck(earlier, req ci.Request) string {
	newHook := func(was, is *ci.Request) bool {
		return is != nil && (was == nil || fieldOfOtherWork(*was, *is) != "" || fieldOfNewCheck(*was, *is) != "")
	}
	noLongerIgnored := func(glob string) bool { return !slices.Contains(req.Expect.IgnoreChanges, glob) }
	return firstField([]fieldCheck{
		{"expect.returns", req.Expect.Returns != nil && differ(earlier.Expect.Returns, req.Expect.Returns)},
		{"expect.no_changes", req.Expect.NoChanges && !earlier.Expect.NoChanges},
		{"expect.ignore_changes", (req.Expect.NoChanges || req.CheckIdempotent) && slices.ContainsFunc(earlier.Expect.IgnoreChanges, noLongerIgnored)},
		{"allow.empty", earlier.Allow.Empty && !req.Allow.Empty},
		{"allow.false_return", earlier.Allow.FalseReturn && !req.Allow.FalseReturn},
		{"check_idempotent", req.CheckIdempotent && !earlier.CheckIdempotent},
		{"await_restart", req.AwaitRestart.After != "" && req.AwaitRestart.After != earlier.AwaitRestart.After},
		{ci.FieldAfterWave, newHook(earlier.AfterWave, req.AfterWave)},
	})
}

type fieldCheck struct {
	field string
	holds bool
}

func firstField(checks []fieldCheck) string {
	if i := slices.IndexFunc(checks, func(f fieldCheck) bool { return f.holds }); i >= 0 {
		return checks[i].field
	}
	return ""
}

func differ(a, b any) bool {
	first, _ := json.Marshal(a) // both were read from JSON
	second, _ := json.Marshal(b)
	return !bytes.Equal(first, second)
}
