//go:build all

package e2e

import (
	"strings"
	"testing"

	"github.com/saltproof/saltproof/e2e/harness"
	"github.com/saltproof/saltproof/e2e/lab"
)

// doctorSays runs doctor until it is ready and has a line that starts and ends as each pair says.
// doctor listens for a fixed time, so on a loaded machine one try may miss an answer.
func doctorSays(t *testing.T, l *lab.Lab, target string, lines ...[2]string) {
	t.Helper()
	harness.Eventually(t, "doctor says what is wanted", func() bool {
		cmd := harness.Command(t, "doctor", "--target", target)
		cmd.Env = append(cmd.Env, saltSettings(l.URL)...)
		out, err := cmd.CombinedOutput()
		t.Logf("doctor --target %s:\n%s", target, out)
		for _, want := range lines {
			_, rest, found := strings.Cut(string(out), "\n"+want[0])
			if line, _, _ := strings.Cut(rest, "\n"); !found || !strings.HasSuffix(line, want[1]) {
				return false
			}
		}
		return err == nil
	})
}

// One lab serves every case, in order: each stops a part of it.
func TestDoctorOnASyndicAndTwoMachinesWithOneID(t *testing.T) {
	t.Parallel()
	l := lab.New(t, lab.Options{Syndic: lab.SyndicSalt, Twin: true})
	syndicUp := [2]string{"ok    syndics", "syndic is up, and has the keys of 2"}

	t.Run("the whole fleet", func(t *testing.T) {
		doctorSays(t, l, "*", syndicUp,
			[2]string{"warn  minions      2 of 5", ": farghost ghost"},
			[2]string{"warn  minion ids   1 answered", ": web1"})
	})
	t.Run("a target that is all below the syndic", func(t *testing.T) {
		doctorSays(t, l, "far1", syndicUp, [2]string{"ok    minions", " 1 answered"}, [2]string{"ok    job cache"})
	})
	t.Run("one machine for each id, and a target that leaves the syndic out", func(t *testing.T) {
		harness.Must(t, l.Stop(lab.Twin))
		doctorSays(t, l, "web*", syndicUp, [2]string{"ok    minions", " 2 answered"}, [2]string{"ok    minion ids"})
	})
	t.Run("the syndic is down", func(t *testing.T) {
		harness.Must(t, l.Stop(lab.Syndic))
		doctorSays(t, l, "web*", [2]string{"warn  syndics", "expect.minions"})
	})
}
