package ci

import "testing"

func TestMatches(t *testing.T) {
	for name, want := range map[string]bool{"web1": true, "/etc/app/a.conf": true, "a[1]": true, "db1": false, "aweb": false} {
		if got := Matches([]string{"web*", "/etc/*.conf", "a[1]"}, name); got != want {
			t.Errorf("%s: got %v", name, got)
		}
	}
}
