package command

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

const savedOutput = "../../../../ci/saved/testdata/"

func TestJudge(t *testing.T) {
	for _, c := range []struct {
		line        string
		code        int
		says, hides string
	}{
		{"salt-ok.json", 0, "PASSED", ""},
		{"salt-fails.yaml", 1, "health check", ""},
		{"salt-fails.yaml --allow-failures 50%", 0, "tolerated", ""},
		{"salt-fails.json --format markdown --secret health", 1, "[masked] check", "health"},
		{"salt-fails.json --format json --mask-pattern hea.th", 1, `[masked] check"`, "health"},
		{"event-secret.json --format json", 1, "login failed for [masked]", "hunter2"},
		{"salt-dry-run.json", 1, "--test", ""},
		{"salt-dry-run.json --test", 0, "PASSED", ""},
		{"salt-dry-run.json --test --expect-no-changes", 1, "would change", ""},
		{"salt-static-down.json --expect-minions web1,ghost", 1, "ghost", ""},
		{"salt-static-down.json --expect-min-minions 3", 1, "Only 2", ""},
		{"salt-down.json --allow-missing gh*", 0, "ghost", ""},
		{"salt-cmd.json", 3, "full_return", ""},
		{"salt-run-orch-changes.json", 3, "--allow-unverified", ""},
		{"salt-highstate.txt", 3, "--out=json", ""},
		{"no-such-file.json", 2, "no-such-file.json", ""},
		{".", 2, "directory", ""},
		{"salt-ok.json --max-document 0", 2, "1 or more", ""},
		{"salt-ok.json --expect-minions=", 2, "empty", ""},
		{"salt-ok.json --expect-returns null", 1, "asks for null", ""},
		{"salt-ok.json --expect-returns text", 2, "must be JSON", ""},
		{"salt-ok.json --allow-failures many", 2, "must be a count", ""},
		{"salt-ok.json --mask-pattern (", 2, "not a regular expression", ""},
	} {
		junit := filepath.Join(t.TempDir(), "salt.xml")
		got := invoke(t.Context(), nil, strings.Fields("judge "+savedOutput+c.line+" --junit "+junit)...)
		xml, err := os.ReadFile(junit)
		red := bytes.Contains(xml, []byte("<failure")) || bytes.Contains(xml, []byte("<error"))
		shown := got.out + got.err
		if got.code != c.code || !strings.Contains(shown, c.says) || err != nil || red != (c.code != 0) ||
			c.hides != "" && strings.Contains(shown+string(xml), c.hides) {
			t.Errorf("%s: exit %d, JUnit red %v (%v)\n%s", c.line, got.code, red, err, shown)
		}
	}
}

func TestJudgeReadsStandardInput(t *testing.T) {
	var out bytes.Buffer
	console := &Console{In: strings.NewReader(`{"web1": false}`), Out: &out, Err: &out, Getenv: func(string) string { return "" }}
	if code := Main(t.Context(), []string{"judge", "-"}, console, ""); code != 1 || !strings.Contains(out.String(), "returned false") {
		t.Errorf("exit %d\n%s", code, &out)
	}
}

func TestJudgeNamesTheFlagThatRaisesItsLimit(t *testing.T) {
	path := filepath.Join(t.TempDir(), "out.json")
	if err := os.WriteFile(path, []byte(`{"web1": `+strings.Repeat(" ", 1<<20)+"false}"), 0o600); err != nil {
		t.Fatal(err)
	}
	if got := invoke(t.Context(), nil, "judge", path, "--max-document=1"); got.code != 3 || !strings.Contains(got.err, "1 MiB") || !strings.Contains(got.err, "--max-document") {
		t.Errorf("over the limit: exit %d, %s", got.code, got.err)
	}
	if got := invoke(t.Context(), nil, "judge", path, "--max-document=2"); got.code != 1 {
		t.Errorf("within it: exit %d, %s", got.code, got.err)
	}
}

func TestJudgeNeverWritesOverItsInput(t *testing.T) {
	const content = `{"web1": false}`
	path := filepath.Join(t.TempDir(), "out.json")
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	got := invoke(t.Context(), nil, "judge", path, "--json", path)
	if after, _ := os.ReadFile(path); got.code != 2 || string(after) != content {
		t.Errorf("exit %d, and the file holds %s", got.code, after)
	}
}
