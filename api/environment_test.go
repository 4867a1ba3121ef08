package api

import (
	"testing"

	"github.com/saltproof/saltproof/ci/store"
)

func TestEveryPageAndTheFleetShowTheEnvironment(t *testing.T) {
	r := newRig(t, newFixedFleet().use, func(config *Config, _ *store.Config) { config.Environment = "<eu>" })
	run := "/runs/" + r.try("web", "POST /v1/runs", named("passed")).want(200).run().ID
	for path, status := range map[string]int{"/": 200, "/login": 200, "/fleet": 200, "/fleet/web1": 200, run: 200, run + "?minion=web1": 200, "/nowhere": 404} {
		r.try("admin", "GET "+path, "", "Accept: text/html").want(status, "<title>[&lt;eu&gt;] ", "<b>&lt;eu&gt;</b></span></div></header>")
	}
	const field = `"environment":"\u003ceu\u003e"`
	r.try("", "GET /v1/environment", "").want(200, field)
	r.try("admin", "GET /v1/fleet", "").want(200, field)
	r.try("admin", "GET /v1/fleet/web1", "").want(200, field)
}
