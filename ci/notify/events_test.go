package notify

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/tidwall/gjson"

	"github.com/saltproof/saltproof/ci"
	"github.com/saltproof/saltproof/ci/store"
)

// await stores a run that waits for an approval to start, as the runner does.
func (s *service) await(changes ...func(*ci.Run)) (ci.Run, store.Lease) {
	run := waiting(ci.ApproveStart, time.Now().Add(time.Hour))
	run.ID = uuid.Must(uuid.NewV7()).String()
	for _, change := range changes {
		change(&run)
	}
	_, lease, _, err := s.store.Create(s.t.Context(), store.New{Run: run, Notify: s.Destinations(run)})
	check(s.t, err)
	return run, lease
}

func (s *service) changeFleet(change ci.FleetChange) { s.tell(s.FleetDestinations(), change) }

func (s *service) tell(destinations []string, change ci.FleetChange) {
	version, err := s.store.Fleet().Note(s.t.Context(), "told", new(bool))
	check(s.t, err)
	check(s.t, s.store.Fleet().EnqueueChange(s.t.Context(), "told", version, true, destinations, change))
}

func TestWhoIsToldOfWhat(t *testing.T) {
	const url = "http://127.0.0.1/hook"
	web := []string{"deploy-web*"}
	n, err := New(Config{
		Webhooks: []Webhook{{"old", url, nil}, {"old-web", url, web}},
		Destinations: []Destination{
			{Name: "default", URL: url},
			{Name: "web", URL: url, Runs: web},
			{Name: "db-fleet", URL: url, Runs: []string{"db"}, Events: []Event{Fleet, Approval}},
			{Name: "passes", URL: url, Events: []Event{Passed}},
			{Name: "real", URL: url, SkipDryRuns: true},
		},
	})
	check(t, err)
	failed, _ := deployment("deploy-web", 1, 0)
	passed, _ := deployment("deploy-web", 0, 0)
	unnamed, _ := deployment("", 0, 0)
	waits := waiting(ci.ApproveCanary, noon)
	dryFailure, dryWait, running := failed, waits, waits
	dryFailure.Request.Test, dryWait.Request.Test, running.AwaitingApproval = true, true, false
	equal(t, n.Destinations(failed), []string{"old", "old-web", "default", "web", "real"})
	equal(t, n.Destinations(dryFailure), []string{"old", "old-web", "default", "web"})
	equal(t, n.Destinations(passed), []string{"old", "old-web", "default", "web", "passes", "real"})
	equal(t, n.Destinations(unnamed), []string{"passes"})
	equal(t, n.Destinations(waits), []string{"default", "web", "real"})
	equal(t, n.Destinations(dryWait), []string{"default", "web"})
	equal(t, n.Destinations(running), nil)
	equal(t, n.FleetDestinations(), []string{"old", "default", "db-fleet", "real"})

	_, err = New(Config{Webhooks: []Webhook{{"ops", url, nil}}, Destinations: []Destination{{Name: "ops", URL: url}}})
	contains(t, fmt.Sprint(err), `destination 1: the name "ops" is taken`)
}

func TestARecoveryIsOneMessage(t *testing.T) {
	both, passes, recoveries := newReceiver(t), newReceiver(t), newReceiver(t)
	s := newServiceWith(t, "", Config{Destinations: []Destination{
		jsonDestination("both", both, Passed, Recovered), jsonDestination("passes", passes, Passed), jsonDestination("recoveries", recoveries, Recovered),
	}})
	s.serve()
	first := s.finish("deploy", 0)
	s.finish("deploy", 1)
	recovery := s.finish("deploy", 0)
	s.finish("", 1)
	unnamed := s.finish("", 0)
	s.finish("deploy", 1)
	last := s.finish("deploy", 0)
	types := func(messages []string) (all []string) {
		for _, message := range messages {
			all = append(all, strings.TrimPrefix(gjson.Get(message, "type").Str, "run."))
		}
		return all
	}
	equal(t, types(heard(t, both, first, recovery, unnamed, last)), []string{"passed", "recovered", "passed", "recovered"})
	equal(t, types(heard(t, passes, first, recovery, unnamed, last)), []string{"passed", "passed", "passed", "passed"})
	equal(t, types(heard(t, recoveries, recovery, last)), []string{"recovered", "recovered"})
}

func TestOnlyAWaitThatStillLastsIsTold(t *testing.T) {
	slack, ctx := newSlack(t), t.Context()
	s := newServiceWith(t, "", Config{Destinations: []Destination{{Name: "leads", URL: slack.URL, Events: []Event{Approval}}}})
	save := func(lease store.Lease, run ci.Run) {
		check(t, s.store.Save(ctx, lease, store.Update{Run: &run, Notify: s.Destinations(run)}))
	}

	// No owner has taken up the approval, the cancel or the deadline of these three.
	approved, _ := s.await()
	_, err := s.store.Approve(ctx, approved.ID, ci.ApproveStart, "ann")
	check(t, err)
	turnedDown, _ := s.await()
	_, err = s.store.TurnDown(ctx, turnedDown.ID, "ann")
	check(t, err)
	s.await(func(run *ci.Run) { run.Approvals[0].Until = time.Now().Add(-time.Second) })

	ended, lease := s.await()
	ended.End(ci.Error, ci.CodeInternal.Because("it broke"))
	save(lease, ended)

	movedOn, lease := s.await()
	atCanary := waiting(ci.ApproveCanary, time.Now().Add(time.Hour))
	atCanary.ID = movedOn.ID
	save(lease, atCanary)

	open, _ := s.await()
	s.serve()
	messages := heard(t, slack, movedOn.ID+" --point canary", open.ID+" --point start")
	contains(t, messages[1], "<"+site+"/runs/"+open.ID+"|Review>")
	equal(t, strings.Contains(messages[1], "kept-out"), false)
	s.counted(0, 0, 2)
}

func TestFleetMessagesKeepTheirPlaceInEveryFormat(t *testing.T) {
	slack, teams, receiver := newSlack(t, answer(503, "")), newTeams(t, answer(503, "")), newReceiver(t, answer(503, ""))
	s := newServiceWith(t, "", Config{
		Webhooks:     []Webhook{{Name: "slack", URL: slack.URL}},
		Destinations: []Destination{{Name: "teams", URL: teams.URL, Format: Teams}, jsonDestination("json", receiver)},
	})
	widest := fleetCauses("widest", 1)
	s.changeFleet(ci.FleetChange{Failing: append(fleetCauses("narrow", 500)[1:], widest...)})
	id := s.finish("deploy", 1)
	s.changeFleet(ci.FleetChange{Recovered: widest})
	s.serve()
	for to, rest := range map[*standIn]string{slack: "489 more causes", teams: "489 more causes", receiver: `"failing_count":500`} {
		contains(t, heard(t, to, "500 causes of failure new", id, "1 cause of failure gone")[0], "widest", rest, site+"/fleet")
	}
}

func TestUndeliveredMessagesDoNotPileUp(t *testing.T) {
	slack := newSlack(t)
	s := newService(t, "", Webhook{Name: "ops", URL: slack.URL})
	for range 2 {
		s.tell([]string{"ops", "renamed"}, ci.FleetChange{Failing: fleetCauses("old", 1)})
	}
	verdict := s.finish("deploy", 1)
	s.execute(`UPDATE outbox SET created_at = created_at - $1`, store.MessageLife.Milliseconds())
	s.changeFleet(ci.FleetChange{Failing: fleetCauses("damaged", 1)})
	s.execute(`UPDATE outbox SET fleet_change = x'ff' WHERE id = (SELECT max(id) FROM outbox)`)
	s.changeFleet(ci.FleetChange{Failing: fleetCauses("fresh", 1)})
	s.serve()
	heard(t, slack, verdict, "fresh")
	s.counted(3, 0, 2)
	eventually(t, "the messages for nobody are deleted", func() bool { return strings.Contains(s.file("log"), `no longer in the settings" messages=2`) })
}
