package mask_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/saltproof/saltproof/ci"
	"github.com/saltproof/saltproof/ci/mask"
)

func TestALeadShowsNothingThatItsMessageHides(t *testing.T) {
	for name, c := range map[string]struct{ secret, lead, output, wantLead string }{
		"a secret in each part":           {"correct-horse", "correct-horse failed", "used correct-horse", mask.Masked + " failed"},
		"a secret that spans both parts":  {"correct-horse: staple", "used correct-horse", "staple", ""},
		"a lead that names what follows":  {"unrelated", "password", "correct-horse", "password"},
		"output that is cut":              {"correct-horse", "It failed", strings.Repeat("correct-horse and ", 500), "It failed"},
		"a lead that is cut from its end": {"correct-horse", strings.Repeat("correct-horse and ", 500), "output", ""},
	} {
		t.Run(name, func(t *testing.T) {
			reason := ci.CodeRetcode.Because("%s", c.lead).Quoting(c.output)
			reason.SumsUp = true
			masker, minion := mask.New(nil, ci.Request{Secrets: []string{c.secret}}), ci.Minion{ID: "web1", Reason: reason}
			result, outcome := ci.Result{Minion: minion}, ci.Outcome{Reason: reason, Minions: []ci.Minion{minion}, Steps: []ci.Step{{Reason: reason}}}
			masker.Result(&result)
			masker.Outcome(&outcome)
			for _, got := range []*ci.Reason{result.Reason, outcome.Reason, outcome.Minions[0].Reason, outcome.Steps[0].Reason} {
				if text, _ := json.Marshal(got); strings.Contains(string(text), "horse") || got.Lead != c.wantLead || !got.SumsUp {
					t.Errorf("got %s, want the lead %q and no secret", text, c.wantLead)
				}
			}
		})
	}
}
