package api

import (
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/saltproof/saltproof/ci"
	"github.com/saltproof/saltproof/ci/store"
)

func (r *rig) wantRuns(n int) {
	r.t.Helper()
	runs, _, err := r.store.Store.List(r.t.Context(), store.Filter{})
	if err != nil || len(runs) != n {
		r.t.Fatalf("%d runs are stored (%v), want %d", len(runs), err, n)
	}
}

func TestOnlyAPassIs200(t *testing.T) {
	r := newRig(t)
	for name, status := range map[string]int{"passed": 200, "failed": 424, "error": 424, "canceled": 424} {
		for accept, want := range map[string]string{
			"": "application/json", "*/*": "application/json", "image/png": "application/json",
			"text/plain": "text/plain", "*/*, Text/Plain": "text/plain", "application/json, text/plain": "application/json",
			"text/plain;q=0.2, application/xml; q=0.9": "application/xml", "text/plain;q=0": "application/json",
		} {
			a := r.try("web", "POST /v1/runs", named(name), "Accept: "+accept).want(status)
			again := r.try("web", "GET "+a.header.Get("Location")+"/verdict", "", "Accept: "+accept).want(status)
			if got := a.header.Get("Content-Type"); !strings.HasPrefix(got, want) || again.body != a.body {
				t.Errorf("Accept %q: got %s, want %s; /verdict agrees: %v", accept, got, want, again.body == a.body)
			}
		}
	}
}

func TestABodyIsReadAsPeopleSaveIt(t *testing.T) {
	r := newRig(t)
	want := ci.Request{Kind: ci.KindState, Target: "web*", TargetType: "glob", SLS: []string{"app"}, Name: "passed"}
	for _, body := range []string{
		named("passed"),
		named("passed") + strings.Repeat(" ", maxBody-len(named("passed"))),
		"\uFEFFtarget: web*\r\nsls: [app] # the one\r\nname: passed\r\n",
		"\xff\xfe" + strings.Join(strings.Split(named("passed"), ""), "\x00") + "\x00",
	} {
		run := r.try("web", "POST /v1/runs", body, "Content-Type: application/x-www-form-urlencoded").want(200).run()
		if diff := cmp.Diff(want, run.Request); diff != "" {
			t.Error(diff)
		}
	}
}

func TestBadInputIsNamedAndStartsNothing(t *testing.T) {
	r := newRig(t)
	id := r.start("web", "slow").ID
	for _, c := range []struct{ line, body, header, want string }{
		{"POST /v1/runs", "", "", "request: "},
		{"POST /v1/runs", `{"target": "web*", "sls": `, "", "request: "},
		{"POST /v1/runs", `{"target": "web*", "sls": "app", "tset": true}`, "", `"field":"tset"`},
		{"POST /v1/runs", `{"target": "web*", "sls": "app", "test": "false"}`, "", `"field":"test"`},
		{"POST /v1/runs", `{"target": "web*", "sls": "app", "test": true, "test": false}`, "", "test"},
		{"POST /v1/runs", `{"target": "web*", "sls": ""}`, "", `"field":"sls"`},
		{"POST /v1/runs?test=true", named("passed"), "", `"field":"test"`},
		{"POST /v1/runs?test=%zz", named("passed"), "", `"field":"query"`},
		{"POST /v1/runs?a=1;test=true", named("passed"), "", `"field":"query"`},
		{"POST /v1/runs", named("passed"), "Idempotency-Key:", `"field":"Idempotency-Key"`},
		{"POST /v1/runs", named("passed"), "Idempotency-Key: " + strings.Repeat("k", 256), `"field":"Idempotency-Key"`},
		{"GET /v1/runs?staus=failed", "", "", `did you mean \"status\"`},
		{"GET /v1/runs?status=faild", "", "", `did you mean \"failed\"`},
		{"GET /v1/runs?name=a&name=b", "", "", "more than once"},
		{"GET /v1/runs?name=%00", "", "", `"field":"name"`},
		{"GET /v1/runs?limit=0", "", "", `"field":"limit"`},
		{"GET /v1/runs?limit=501", "", "", `"field":"limit"`},
		{"GET /v1/runs?cursor=x", "", "", `"field":"cursor"`},
		{"GET /v1/runs/ID?wait=soon", "", "", `"field":"wait"`},
		{"GET /v1/runs/ID/events", "", "Last-Event-ID: -1", `"field":"Last-Event-ID"`},
		{"GET /v1/minions", "", "", `"field":"target"`},
		{"GET /v1/minions?target=a&target_type=globs", "", "", `"field":"target_type"`},
		{"POST /v1/runs/ID/cancel?force=yes", "", "", `"field":"force"`},
		{"POST /v1/runs/ID/cancel", `{"force": "true"}`, "", `"field":"force"`},
		{"POST /v1/runs/ID/cancel", `{"forse": true}`, "", `did you mean \"force\"`},
		{"POST /v1/runs/ID/cancel", `[true]`, "", "must be empty, or an object"},
		{"POST /v1/runs/ID/cancel?force=true", `{"force": false}`, "", "both"},
	} {
		headers := strings.FieldsFunc(c.header, func(rune) bool { return false })
		r.try("web", strings.Replace(c.line, "ID", id, 1), c.body, headers...).want(400, c.want)
	}
	r.try("web", "GET /v1/runs/not%00a-run", "").want(404)
	r.try("web", "GET /v2/runs", "").want(404, "no_route")
	r.try("web", "DELETE /v1/runs", "").want(405, "no_route")

	// A body of unknown length meets the limit only as it is read.
	req, _ := http.NewRequest(http.MethodPost, r.url+"/v1/runs", io.MultiReader(strings.NewReader(strings.Repeat(" ", maxBody+1))))
	req.Header.Set("Authorization", "Bearer "+r.tokens["web"])
	response, err := r.client.Do(req)
	r.must(err)
	response.Body.Close()
	if response.StatusCode != http.StatusRequestEntityTooLarge || len(r.submitted()) != 1 || r.heldOf(id).Cancel != nil {
		t.Errorf("a long body got %d; submitted: %d; cancel: %v", response.StatusCode, len(r.submitted()), r.heldOf(id).Cancel)
	}
}

func TestKeysJoinAndTheLimitHolds(t *testing.T) {
	r := newRig(t, func(_ *Config, c *store.Config) { c.MaxUnfinished = 2 })
	ours, theirs := r.start("web", "slow", "Idempotency-Key: k"), r.start("db", "slow", "Idempotency-Key: k")
	if again := r.start("web", "slow", "Idempotency-Key: k"); again.ID != ours.ID || theirs.ID == ours.ID {
		t.Errorf("first %s, retry %s, another caller's %s", ours.ID, again.ID, theirs.ID)
	}
	r.try("web", "POST /v1/runs", named("slow")).want(429, "max_unfinished")
	r.wantRuns(2)
}

func TestALimitedCallersTargetIsResolvedAndPinned(t *testing.T) {
	r := newRig(t)
	post := func(caller, fields string) answer {
		return r.try(caller, "POST /v1/runs", "{sls: app, name: passed, "+fields+"}")
	}
	post("web", `target: "*1"`).want(403, `"rule":"allow.minions"`, `"field":"target"`).without("db1")
	post("web", `target: web1, finally: {sls: app, target: "*"}`).want(403, `"field":"finally.target"`).without("db1")
	for _, field := range []string{"before_wave", "after_wave", "rollback"} {
		post("web", `target: web1, `+field+`: {sls: app, target: "*"}`).want(403, `"field":"`+field+`.target"`).without("db1")
		post("web", `target: web1, `+field+`: {sls: other}`).want(403, `"field":"`+field+`.sls"`)
	}
	if len(r.submitted()) != 0 || !strings.Contains(r.logged(), "beyond the limit: db1") {
		t.Fatalf("submitted %v; log:\n%s", r.submitted(), r.logged())
	}
	post("web", `target: "w*", finally: {sls: app, target: "*2"}`).want(200)
	post("web", `target: nobody`).want(200)
	post("db", `target: "*"`).want(200)
	var got [][]string
	for _, s := range r.submitted() {
		got = append(got, s.Fleet, s.FinallyFleet)
	}
	if diff := cmp.Diff([][]string{{"web1", "web2"}, {"web2"}, {}, nil, nil, nil}, got); diff != "" {
		t.Error(diff)
	}

	first := r.start("web", "slow", "Idempotency-Key: k")
	r.saltAway.Store(true)
	post("web", `target: web1`).want(503, "salt_unavailable")
	if again := r.start("web", "slow", "Idempotency-Key: k"); again.ID != first.ID {
		t.Error("the retry did not join")
	}
	r.wantRuns(4)
}

func TestMinionsAreListedWithinTheLimit(t *testing.T) {
	r := newRig(t)
	r.try("web", "GET /v1/minions?target=*", "").want(200, `"up":["web1","web2"]`).without("db1")
	r.try("web", "GET /v1/minions?target=db*", "").want(200, `"up":[]`)
	if diff := cmp.Diff([]string{"web1", "web2"}, locked(r, func() []string { return r.pinged })); diff != "" {
		t.Error(diff)
	}
	r.try("db", "GET /v1/minions?target=*", "").want(200, "db1")
}

func TestALostCommitIsNotAnsweredWith503(t *testing.T) {
	r := newRig(t)
	fault := func(f func(create func() error) error) {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.aroundStore = f
	}
	fault(func(func() error) error { return errAway }) // as when the disk is full
	r.try("db", "POST /v1/runs", named("passed")).want(503)
	r.wantRuns(0)

	fault(func(create func() error) error {
		r.aroundStore = func(create func() error) error { return create() }
		_ = create()
		return errAway
	})
	r.try("db", "POST /v1/runs", named("passed")).want(200)
	r.wantRuns(1)

	fault(func(create func() error) error {
		_ = create()
		r.store.away.Store(true)
		return errAway
	})
	r.try("db", "POST /v1/runs", named("passed")).dropped()
	r.wantRuns(2)
}
