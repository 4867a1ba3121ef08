package command

import (
	"bytes"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/saltproof/saltproof/ci"
)

// warningWatch notes that the warning has been written.
type warningWatch struct{ seen atomic.Int64 }

func (w *warningWatch) Write(p []byte) (int, error) {
	w.seen.Add(int64(bytes.Count(p, []byte("SALTPROOF_URL overrides url in staging.yaml"))))
	return len(p), nil
}

func TestEveryClientCommandWarnsOfAnOverriddenURLBeforeItSends(t *testing.T) {
	for _, line := range []string{
		"run --target web* --sls app", "wait r1", "report r1", "cancel r1", "approve r1", "list", "minions --target web*",
		"fleet", "history web1", "dismiss --target web1 --sls app",
	} {
		s, stderr := newStandIn(t, ci.Passed), &warningWatch{}
		s.instead = func(call string, _ http.ResponseWriter, _ *http.Request) bool {
			if stderr.seen.Load() == 0 {
				t.Errorf("%s: %s came before the warning", line, call)
			}
			return false
		}
		save(t, "staging.yaml", []byte("url: https://staging.test\n"))
		// In GitLab, other remarks go to standard output.
		env := map[string]string{"SALTPROOF_URL": s.URL, "SALTPROOF_TOKEN": "caller", "GITLAB_CI": "true"}
		Main(t.Context(), strings.Fields(line+" --config staging.yaml"), &Console{Out: io.Discard, Err: stderr, Getenv: func(name string) string { return env[name] }}, "")
		if stderr.seen.Load() != 1 || s.count("Bearer caller") == 0 {
			t.Errorf("%s: %d warnings, and %d calls", line, stderr.seen.Load(), s.count("Bearer caller"))
		}
	}
}

func TestTheWarningNamesBothAddressesAndNoSecret(t *testing.T) {
	s := newStandIn(t, ci.Passed)
	warning := "saltproof: --url overrides url in staging.yaml: using " + s.URL + ", not "
	for file, want := range map[string]string{
		"url: https://staging.test/salt/":                   warning + "https://staging.test/salt\n",
		"url: https://ann:hunter22@staging.test?k=hunter22": warning + "https://staging.test\n",
		"url: https://ann:22/hunter@staging.test":           warning + "an address that cannot be shown\n",
		"url: hunter22":       warning + "an address that cannot be shown\n",
		"url: " + s.URL + "/": "",
		"patience: 1s":        "",
	} {
		save(t, "staging.yaml", []byte(file))
		if got := s.invoke(t.Context(), "list --config staging.yaml --url "+s.URL); got.code != 0 || got.err != want {
			t.Errorf("%s: got %+v, want %q", file, got, want)
		}
	}
}
