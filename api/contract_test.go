package api

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/uuid"

	"github.com/saltproof/saltproof/ci"
	"github.com/saltproof/saltproof/e2e/contract"
)

// runRoutes are the requests about one run, but for its pages.
func runRoutes(id string) []string {
	lines := []string{"POST /v1/runs/" + id + "/cancel"}
	for _, tail := range []string{"", "/verdict", "/events", "/report.txt", "/report.md", "/report.html", "/junit.xml", "/results"} {
		lines = append(lines, "GET /v1/runs/"+id+tail)
	}
	return lines
}

// Every answer in these tests is checked against the contract. This one provokes them all.
func TestEveryAnswerInTheContractIsGiven(t *testing.T) {
	repo := &repository{}
	watched := newFixedFleet()
	r := newRig(t, withHooks(repo), watched.use)
	watched.store = r.store
	fleetRoutes := []string{"GET /v1/fleet", "GET /v1/fleet/web1", "POST /v1/fleet/web1/dismiss"}
	withQuery := strings.NewReplacer("minions", "minions?target=*", "dismiss", "dismiss?sls=app").Replace
	for _, line := range fleetRoutes {
		r.try("admin", withQuery(line), "").want(200)
		r.try("nobody", withQuery(line), "").want(403)
		r.server.fleet = nil
		r.try("admin", withQuery(line), "").want(404)
		r.server.fleet = watched
	}
	r.deliver("states", pushOf(0, 1)).want(202)
	r.deliver("states", `{}`).want(400)
	r.deliver("states", pushOf(1, 0)).want(200)
	r.deliver("beyond", pushOf(0, 1)).want(403, "allow.minions")
	r.deliver("other", pushOf(0, 1)).want(404)
	r.deliver("states", strings.Repeat(" ", maxPush+1)).want(413, "8 MiB")
	r.deliver("proved", pushOf(0, 1)).want(502, "no such branch")
	passed := r.try("web", "POST /v1/runs", named("passed"), "Idempotency-Key: k").want(200).run()
	failed := r.try("web", "POST /v1/runs", named("failed")).want(424).run()
	running := r.start("web", "slow")
	huge := strings.Repeat(" ", maxBody+1)
	r.try("web", "POST /v1/runs", named("other"), "Idempotency-Key: k").want(422)
	r.try("web", "POST /v1/runs", huge).want(413, "1 MiB")
	r.try("web", "GET /v1/runs/"+failed.ID+"/verdict", "").want(424)
	r.try("web", "GET /v1/runs", "").want(200)
	r.try("web", "GET /v1/runs?name=f*&sls=app&search=web&minion_status=failed&since=7d&until=2999-01-01", "").want(200, failed.ID)
	r.try("web", "GET /v1/runs?since=yesterday", "").want(400, `"field":"since"`)
	r.try("web", "GET /v1/runs?caller=db", "").want(403)
	r.try("web", "GET /v1/minions?target=*", "").want(200)
	r.try("auditor", "GET /v1/minions?target=*", "").want(403)
	r.try("auditor", "POST /v1/runs", named("passed")).want(403)
	cancel := runRoutes(running.ID)[0]
	r.try("web", cancel, "").want(202)
	r.try("web", cancel, huge).want(413)
	r.try("auditor", cancel, "").want(403)
	for _, line := range runRoutes(running.ID)[4:] {
		r.try("web", line, "").want(409)
	}
	waiting := r.try("junior", "POST /v1/runs", named("slow"), "Prefer: respond-async").want(202).run()
	approve := "POST /v1/runs/" + waiting.ID + "/approve"
	r.try("lead", approve, huge).want(413)
	r.try("junior", approve, "").want(403)
	r.try("web", approve, "").want(404)
	r.try("lead", approve+"?point=canary", "").want(409)
	r.try("lead", approve, "").want(202) // the rig has no owner to take it up
	r.takeUpApproval(waiting.ID)
	r.try("lead", approve+"?point=start", "").want(200)
	for _, line := range runRoutes(uuid.NewString()) {
		r.try("web", line, "").want(404)
	}
	open := []string{"GET /healthz", "GET /readyz", "GET /metrics", "GET /openapi.yaml", "GET /v1/environment"}
	for _, line := range append(runRoutes(passed.ID), open...) {
		r.try("web", line, "").want(200)
	}
	guarded := append(runRoutes(passed.ID), "POST /v1/runs", "GET /v1/runs", "GET /v1/minions", "POST /v1/runs/"+passed.ID+"/approve")
	guarded = append(guarded, fleetRoutes...)
	for _, line := range slices.Concat(guarded, open) {
		r.try("web", line+"?test=true", "").want(400, `"field":"test"`)
	}

	r.store.away.Store(true)
	r.saltAway.Store(true)
	for _, line := range guarded {
		r.try("admin", withQuery(line), named("passed")).want(503).without("db.internal")
		r.try("", line, "").want(401)
	}
	r.deliver("states", pushOf(1, 2)).want(503).without("db.internal")
	r.try("admin", "POST /v1/hooks/states", pushOf(1, 2)).want(401)
	guarded = append(guarded, "POST /v1/hooks/states")
	r.eventually("it is not ready", func() bool { return r.try("", "GET /readyz", "").status == 503 })
	r.try("", "GET /readyz", "").want(503, "database, salt-api").without(".internal")
	r.try("", "GET /healthz", "").want(200)

	for range 10 * throttleBurst {
		r.server.throttle.countBadToken("127.0.0.1:1", time.Now().Add(time.Hour)) // so that none is forgiven meanwhile
	}
	var throttled sync.WaitGroup
	for _, line := range guarded {
		throttled.Go(func() { r.try("guess", line, "") })
	}
	throttled.Wait()

	if unseen := r.contract.Unseen(); len(unseen) > 0 {
		t.Errorf("never answered:\n%s", strings.Join(unseen, "\n"))
	}
	for _, route := range r.server.echo.Routes() {
		if strings.HasPrefix(route.Path, "/v1/") && !slices.Contains(slices.Concat(guarded, open), route.Method+" "+strings.NewReplacer(":id", passed.ID, ":name", "states", ":minion", "web1").Replace(route.Path)) {
			t.Errorf("%s %s is not checked against the contract", route.Method, route.Path)
		}
	}
}

func TestTheContractNamesEveryField(t *testing.T) {
	doc := contract.Load(t)
	for _, value := range []any{ci.Request{}, ci.Run{}, ci.Outcome{}, ci.Minion{}, ci.Step{}, ci.Stage{}, ci.Summary{}, ci.Result{}, ci.State{}, ci.Event{}, ci.Reason{}, ci.Approval{}, ci.Push{},
		ci.FleetMinion{}, ci.Failure{}, ci.History{}, ci.HistoryEntry{}} {
		var fields []string
		for _, field := range reflect.VisibleFields(reflect.TypeOf(value)) {
			if name, _, _ := strings.Cut(field.Tag.Get("json"), ","); name != "" && name != "-" {
				fields = append(fields, name)
			}
		}
		slices.Sort(fields)
		schema := doc.Schema(strings.TrimPrefix(fmt.Sprintf("%T", value), "ci."))
		if diff := cmp.Diff(fields, slices.Sorted(maps.Keys(schema.Properties))); diff != "" {
			t.Errorf("%T (-code +contract):\n%s", value, diff)
		}
	}
}
