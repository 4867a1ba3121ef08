package store

import (
	"context"
	"database/sql"
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/saltproof/saltproof/ci"
)

func waitingAt(run ci.Run, point ci.ApprovalPoint) ci.Run {
	run.AwaitingApproval = true
	run.Approvals = append(slices.Clone(run.Approvals), ci.Approval{Point: point, Until: time.Now().Add(time.Hour)})
	return run
}

// drain delivers a destination's messages.
func drain(t *testing.T, s *Store, destination string) (messages []Message) {
	t.Helper()
	for m := take(t, s, destination); m.Attempt > 0; m = take(t, s, destination) {
		messages = append(messages, m)
		check(t, s.DeleteMessage(t.Context(), m))
	}
	return messages
}

func testApprovalMessages(t *testing.T, d *site) {
	s, next, ctx, notify := d.open(t), d.open(t), t.Context(), []string{"ops", "web"}
	delivered := func(destination string) (points []ci.ApprovalPoint) {
		for _, m := range drain(t, s, destination) {
			points = append(points, m.Approval)
		}
		return points
	}
	run := waitingAt(newRun(ci.Request{}), ci.ApproveStart)
	answered := func(point ci.ApprovalPoint) bool {
		answered, err := s.Answered(ctx, run.ID, point)
		check(t, err)
		return answered
	}
	_, lease, _, err := s.Create(ctx, New{Run: run, Notify: notify})
	check(t, err)
	equal(t, delivered("ops"), []ci.ApprovalPoint{ci.ApproveStart})

	// Neither a repeated create, a later save nor the next owner tells it again.
	_, _, _, err = s.Create(ctx, New{Run: run, Notify: notify})
	check(t, err)
	check(t, s.Save(ctx, lease, Update{Run: &run, Notify: notify}))
	expire(t, s)
	lease = claim(t, next)[0].Lease
	check(t, next.Save(ctx, lease, Update{Run: &run, Notify: notify}))
	equal(t, delivered("ops"), nil)

	equal(t, answered(ci.ApproveStart), false)
	_, err = s.Approve(ctx, run.ID, ci.ApproveStart, "ann")
	check(t, err)
	equal(t, answered(ci.ApproveStart), true)

	run = waitingAt(run, ci.ApproveCanary)
	for _, want := range [][]ci.ApprovalPoint{{ci.ApproveCanary}, nil} {
		check(t, next.Save(ctx, lease, Update{Run: &run, Notify: notify}))
		equal(t, delivered("ops"), want)
	}
	equal(t, answered(ci.ApproveCanary), false)
	check(t, s.RequestCancel(ctx, run.ID, ci.Cancel{By: "ann"}))
	equal(t, answered(ci.ApproveCanary), true)

	// A verdict is not lost to the messages about the same run that still wait.
	check(t, next.Save(ctx, lease, Update{Run: ended(run, ci.Canceled), Notify: notify}))
	equal(t, delivered("web"), []ci.ApprovalPoint{ci.ApproveStart, ci.ApproveCanary, ""})
}

func changeFleet(ctx context.Context, s *Store, change ci.FleetChange, then error, destinations ...string) error {
	return s.write(ctx, func(ctx context.Context, tx *sql.Tx) error {
		return errors.Join(s.enqueueFleetChange(ctx, tx, destinations, change), then)
	})
}

func testFleetMessages(t *testing.T, d *site) {
	s, ctx := d.open(t), t.Context()
	causes := []ci.FleetCause{{SLS: "app", State: "a\x00b", Reason: *ci.CodeStateFailed.Because("disk full"), Since: noon, Count: 2, Minions: []string{"web1", "web2"}}}
	failing, recovered := ci.FleetChange{Failing: causes}, ci.FleetChange{Recovered: causes}
	check(t, changeFleet(ctx, s, failing, nil, "ops", "web"))
	id := finish(t, s, newRun(ci.Request{}), ci.Failed, "ops")
	check(t, changeFleet(ctx, s, ci.FleetChange{}, nil, "ops"))
	mentions(t, changeFleet(ctx, s, failing, errors.New("rolled back"), "ops"), "rolled back")
	check(t, changeFleet(ctx, s, recovered, nil, "ops"))

	first := take(t, s, "ops")
	check(t, s.DelayMessage(ctx, first, 0))
	var got []any
	var keys []string
	for _, m := range drain(t, s, "ops") {
		change, err := m.FleetChange()
		check(t, err)
		got, keys = append(got, m.RunID, change), append(keys, m.Key())
	}
	equal(t, got, []any{"", &failing, id, (*ci.FleetChange)(nil), "", &recovered})
	equal(t, keys[0], first.Key())
	equal(t, len(slices.Compact(slices.Sorted(slices.Values(keys)))), 3)

	execute(t, s, `UPDATE outbox SET fleet_change = $1`, []byte("rubbish"))
	_, err := take(t, s, "web").FleetChange()
	equal(t, errors.Is(err, ErrUnreadable), true)
}

func testPruneMessages(t *testing.T, d *site) {
	s, ctx, change := d.open(t), t.Context(), ci.FleetChange{Failing: []ci.FleetCause{{SLS: "app"}}}
	check(t, changeFleet(ctx, s, change, nil, "ops", "web", "gone"))
	finish(t, s, newRun(ci.Request{}), ci.Failed, "gone")
	execute(t, s, `UPDATE outbox SET created_at = created_at - $1`, MessageLife.Milliseconds())
	check(t, changeFleet(ctx, s, change, nil, "gone"))
	deleted, err := s.PruneMessages(ctx, []string{"ops", "web"})
	check(t, err)
	equal(t, []int{deleted, len(drain(t, s, "ops")), len(drain(t, s, "web")), len(drain(t, s, "gone"))}, []int{2, 1, 1, 1})
}
