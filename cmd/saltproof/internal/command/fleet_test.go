package command

import (
	"net/http"
	"strings"
	"testing"

	"github.com/saltproof/saltproof/ci"
)

func TestFleetPassesOnlyIfEveryMinionHas(t *testing.T) {
	const passed, next = `{"id":"web1","status":"passed"}`, `],"next":"web1"}`
	for _, c := range []struct {
		name, flags, first, second string
		status, exit               int
	}{
		{name: "all passed", first: passed + next, second: `{"id":"web2","status":"passed"}]}`},
		{name: "stale on a later page", first: passed + next, second: `{"id":"web2","status":"stale"}]}`, exit: exitFailed},
		{name: "a status from a newer service", first: `{"id":"web1","status":"other"}]}`, exit: exitFailed},
		{name: "a failure that is not printed", flags: "--status passed --format json", first: passed + `,{"id":"web2","status":"failed"}]}`, exit: exitFailed},
		{name: "no minion", first: `]}`, exit: exitFailed},
		{name: "a name that matches none", flags: "--target web*,db1", first: passed + `]}`, exit: exitFailed},
		{name: "an empty target", flags: "--target=", first: passed + `]}`, exit: exitUsage},
		{name: "a misspelt flag", flags: "--taget web1", first: passed + `]}`, exit: exitUsage},
		{name: "half an answer", first: passed, exit: exitError},
		{name: "no service behind the proxy", status: 502, exit: exitError},
	} {
		t.Run(c.name, func(t *testing.T) {
			s := newStandIn(t, ci.Passed)
			s.instead = func(_ string, w http.ResponseWriter, r *http.Request) bool {
				if r.URL.Query().Has("cursor") {
					c.first = c.second
				}
				return answer(w, max(200, c.status), "application/json", `{"minions":[`+c.first)
			}
			got, junit := s.invoke(t.Context(), "fleet --junit junit.xml "+c.flags), junitFile(t)
			if red := strings.Contains(junit, "<failure") || strings.Contains(junit, "<error"); got.code != c.exit || red != (c.exit != 0) || junit == greenJUnit {
				t.Errorf("want exit code %d: %+v\n%s", c.exit, got, junit)
			}
		})
	}
}
