package mask

import (
	"testing"

	"github.com/saltproof/saltproof/ci"
)

func TestAnIDThatIsShownEarlyIsNeverMaskedLater(t *testing.T) {
	for id, want := range map[string]bool{
		"migrate": true, "Restart": true, "db2": true,
		"swordfish": false, // the request's
		"hunter2":   false, "add user Xk29fjq": false, "correct horse": false, "correcthorse": false, "app-secret": false,
	} {
		m := New(nil, ci.Request{Secrets: []string{"swordfish"}})
		early := m.CanShowEarly(id)
		result := ci.Result{Detail: ci.Detail{States: []ci.State{{ID: id}, {ID: "later", Name: "login --password '" + id + "'"}}}}
		m.Result(&result)
		if final := result.States[0].ID; early != want || early && final != id {
			t.Errorf("%q: shown early is %t, and the report has %q", id, early, final)
		}
	}
}
