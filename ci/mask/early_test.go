package mask

import (
	"testing"

	"github.com/saltproof/saltproof/ci"
)

func TestWhichIDsAreShownEarly(t *testing.T) {
	m := New(nil, ci.Request{Secrets: []string{"swordfish", "two words"}})
	for id, want := range map[string]bool{
		"migrate": true, "Restart": true, "db2": true, "migrate database": true, "/etc/nginx/nginx.conf": true,
		"swordfish": false, "use two words": false, // the request's
		"hunter2": false, "add user Xk29fjq": false, "correcthorse": false, "login p@ss!x": false,
	} {
		if got := m.CanShowEarly(id); got != want {
			t.Errorf("%q: shown early is %t", id, got)
		}
	}
}
