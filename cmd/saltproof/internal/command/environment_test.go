package command

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/saltproof/saltproof/ci"
	"github.com/saltproof/saltproof/e2e/lab"
	"github.com/saltproof/saltproof/e2e/sim"
)

func TestTheServicesEnvironmentReachesTheClient(t *testing.T) {
	s, salt := newServed(t), httptest.NewServer(sim.New(t.Context(), sim.Options{}))
	t.Cleanup(salt.Close)
	for name, value := range map[string]string{
		"SALT_URL": salt.URL, "SALT_PASSWORD": lab.Password, "SALT_EAUTH": lab.Eauth, "TOKEN": "a-token-of-enough-length", "WATCH": "true", "ENVIRONMENT": "production",
	} {
		s.env["SALTPROOF_"+name] = value
	}
	env := map[string]string{"SALTPROOF_TOKEN": s.env["SALTPROOF_TOKEN"]}
	env["SALTPROOF_URL"] = s.start(t)

	got := invoke(t.Context(), env, strings.Fields("run --target web* --sls app --junit junit.xml")...)
	first, _, _ := strings.Cut(got.err, "\n")
	if !strings.HasSuffix(first, " in production: state app on web*") || !strings.HasPrefix(got.out, "PASSED  [production]  state app") ||
		!strings.Contains(junitFile(t), `value="production"`) {
		t.Errorf("got %+v", got)
	}
	for line, want := range map[string]string{"fleet": "  [production]  2 minions", "history web1": "web1 in production: ", "list --format json": `"environment":"production"`} {
		if got := invoke(t.Context(), env, strings.Fields(line)...); !strings.Contains(got.out, want) {
			t.Errorf("%s: got %+v, want %q", line, got, want)
		}
	}
}

func TestEachEnvironmentHasItsOwnStatusAndComment(t *testing.T) {
	markers := map[string]string{} // of the comments, by the name of the status
	for _, c := range []struct{ service, job, flags, name, states string }{
		{"", "", "", "saltproof/web", "running success"},
		{"earlier release", "production", "", "saltproof/web", "running success"},
		{"production", "", "", "saltproof/web [production]", "running success"},
		{"staging", "production", "", "saltproof/web [staging]", "running success"},
		{"production", "", "--sls=", "saltproof/web [production]", "failed"},
		{"away", "production", "", "saltproof/web [production]", "failed"},
	} {
		s := newStandIn(t, ci.Passed)
		s.instead = func(call string, w http.ResponseWriter, _ *http.Request) bool {
			switch {
			case call != "GET /v1/environment":
				return call == "GET r1/report.md" && answer(w, 200, "text/markdown", "the Markdown")
			case c.service == "earlier release":
				return answer(w, 404, "application/problem+json", `{"code":"no_route"}`)
			case c.service == "away":
				return answer(w, 502, "text/html", "")
			}
			return answer(w, 200, "application/json", `{"environment":"`+c.service+`"}`)
		}
		g := newGitLab(t, s)
		g.env["SALTPROOF_ENVIRONMENT"] = c.job
		got := invoke(t.Context(), g.env, strings.Fields(forgeLine+c.flags)...)
		want := c.name + ": " + strings.ReplaceAll(c.states, " ", ", "+c.name+": ")
		if strings.Join(g.statuses, ", ") != want || (s.count("POST /v1/runs") == 0) != (c.states == "failed") {
			t.Errorf("%+v: got %q, %+v", c, g.statuses, got)
		}
		marker, _, _ := strings.Cut(g.comment, "\n")
		for name, other := range markers {
			if (name == c.name) != (marker == other) {
				t.Errorf("%+v has the marker %s, and %s has %s", c, marker, name, other)
			}
		}
		markers[c.name] = marker
	}
}
