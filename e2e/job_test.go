//go:build salt

package e2e

import (
	"fmt"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/saltproof/saltproof/e2e/harness"
	"github.com/saltproof/saltproof/e2e/lab"
	"github.com/saltproof/saltproof/saltclient"
	"github.com/saltproof/saltproof/saltclient/wire"
)

// otherUser is another user of the lab's salt-api.
func otherUser(t *testing.T, l *lab.Lab) *saltclient.Client {
	salt, err := saltclient.New(saltclient.Config{URL: l.URL, Username: lab.Username, Password: lab.Password, Eauth: lab.Eauth})
	harness.Must(t, err)
	t.Cleanup(salt.Close)
	harness.Must(t, salt.Connected(t.Context()))
	return salt
}

// saltCommand prepares the salt command for minions that are meant to answer. By default, it gives up on a slow one after 15 s.
func saltCommand(l *lab.Lab, args ...string) *exec.Cmd {
	return l.Command("salt", append([]string{fmt.Sprint("--timeout=", harness.Patience.Seconds())}, args...)...)
}

// awaitCachedReturn waits for the job cache, which Salt writes only after it has fired a return's event.
func awaitCachedReturn(t *testing.T, salt *saltclient.Client, jid string) {
	t.Helper()
	harness.Eventually(t, "the job cache has a return of "+jid, func() bool {
		job, _, err := salt.Job(t.Context(), jid)
		return err == nil && len(job.Returns) > 0
	})
}

func TestJobsThatOthersStarted(t *testing.T) {
	t.Parallel()
	l := harness.Borrow(t)
	service, salt := harness.Serve(t, harness.Options{Lab: l}), otherUser(t, l)
	judge := func(what, jid, status string, minions map[string]string) string {
		t.Helper()
		run := service.Submit(fmt.Sprintf(`{"kind": "job", "jid": %q}`, jid)).Run()
		if run.Status != status || !cmp.Equal(minions, run.Statuses()) {
			t.Errorf("%s: got %s on %v: %+v", what, run.Status, run.Statuses(), run.Reason)
		}
		return service.File(run.ID, "results")
	}
	byHand := func(args ...string) string {
		out, err := l.Command("salt", append([]string{"--async"}, args...)...).Output()
		harness.Must(t, err)
		return regexp.MustCompile(`\d{20}`).FindString(string(out))
	}

	jid := byHand("web*", "state.apply", "slow", `pillar={"seconds": 4}`)
	judge("running", jid, "passed", map[string]string{"web1": "passed", "web2": "passed"})
	judge("finished", jid, "passed", map[string]string{"web1": "passed", "web2": "passed"})
	judge("unknown", "20200101000000000000", "error", map[string]string{})

	jid = byHand("web1", "state.apply", "secret", `pillar={"db_password": "not-in-our-request"}`)
	if results := judge("with a secret", jid, "failed", map[string]string{"web1": "failed"}); strings.Contains(results, "not-in-our-request") {
		t.Error("the job's own secret is shown")
	}

	jid, err := salt.Start(t.Context(), "state.orchestrate", nil, map[string]any{"mods": "orch.fails"})
	harness.Must(t, err)
	harness.Eventually(t, "the master knows the orchestration", func() bool {
		_, found, _ := salt.Job(t.Context(), jid)
		return found
	})
	judge("an orchestration", jid, "failed", map[string]string{"web1": "passed", "web2": "failed"})

	sub := salt.Subscribe()
	byHand("web2", "schedule.add", "drift", "function=state.apply", `job_args=["fails_on_web2"]`, "seconds=86400", "persist=False")
	var scheduled wire.Return
	harness.Eventually(t, "the schedule has run", func() bool {
		for _, event := range sub.Take() {
			switch ret, _ := event.Return(); ret.Function {
			case "schedule.add":
				byHand("web2", "schedule.run_job", "drift")
			case "state.apply":
				scheduled = ret
			}
		}
		return scheduled.JID != ""
	})
	t.Logf("Salt gives the scheduled failure retcode %d and success %t", *scheduled.Retcode, *scheduled.Success)
	awaitCachedReturn(t, salt, scheduled.JID)
	judge("scheduled", scheduled.JID, "failed", map[string]string{"web2": "failed"})
}
