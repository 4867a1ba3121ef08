package store

import (
	"sync/atomic"
	"testing"
	"time"

	"github.com/saltproof/saltproof/ci"
)

func events(t testing.TB, s *Store, id string, after int64) []ci.Event {
	t.Helper()
	events, err := s.Events(t.Context(), id, after)
	check(t, err)
	return events
}

func testRepeatedSave(t *testing.T, d *site) {
	s := d.open(t)
	lease := create(t, s, newRun(ci.Request{}))
	var want []ci.Event
	for i := range 70 {
		want = append(want, ci.Event{Seq: int64(i + 1), At: noon.Add(time.Duration(i)), Type: "minion", Status: ci.Passed})
	}
	want[1].At = want[0].At // twins in one update are two events
	for _, span := range [][2]int{{0, 3}, {0, 3}, {3, 5}, {3, 5}, {3, 60}, {3, 60}, {60, 70}} {
		check(t, s.Save(t.Context(), lease, Update{Events: want[span[0]:span[1]], Results: fleetResults(span[1])}))
		equal(t, events(t, s, lease.RunID, 0), want[:span[1]])
		equal(t, count(t, s, "results"), span[1])
	}
	equal(t, events(t, s, lease.RunID, 68), want[68:])
}

func testFinishedIsFinal(t *testing.T, d *site) {
	s, ctx, run := d.open(t), t.Context(), newRun(ci.Request{})
	_, lease, _, err := s.Create(ctx, New{Run: run, Sealed: []byte("sealed")})
	check(t, err)
	check(t, s.Save(ctx, lease, Update{Run: &run, Notify: []string{"too early"}}))
	if s.Save(ctx, lease, Update{Run: ended(newRun(ci.Request{}), ci.Passed)}) == nil {
		t.Fatal("one run's lease stored another run's verdict")
	}
	verdict := Update{Run: ended(run, ci.Failed), Checkpoint: []byte("done"), Events: []ci.Event{{At: noon}}, Notify: []string{"ops", "web", "ops"}}
	check(t, s.Save(ctx, lease, verdict))

	refused(t, s.Save(ctx, lease, verdict), ErrLeaseLost)
	refused(t, s.Save(ctx, lease, Update{Run: ended(run, ci.Passed)}), ErrLeaseLost)
	equal(t, get(t, s, run.ID), *verdict.Run)
	equal(t, []int{count(t, s, "handovers"), count(t, s, "events"), count(t, s, "outbox")}, []int{0, 1, 2})
	equal(t, len(renew(t, s, lease)), 0)
	expire(t, s)
	equal(t, claim(t, s), nil)
}

func testWatch(t *testing.T, d *site) {
	owner, other, run := d.open(t), d.open(t), newRun(ci.Request{})
	hearsOthers(t, other, owner)
	lease := create(t, owner, run)
	first, stopFirst := other.Watch(run.ID)
	second, stopSecond := other.Watch(run.ID)
	unrelated, stopUnrelated := other.Watch("another run")
	check(t, owner.Save(t.Context(), lease, Update{}))
	eventually(t, "one watcher wakes", fired(first))
	eventually(t, "the other watcher wakes", fired(second))
	stopFirst()
	stopFirst()
	check(t, owner.Save(t.Context(), lease, Update{Run: ended(run, ci.Passed)}))
	eventually(t, "the remaining watcher wakes", fired(second))
	equal(t, get(t, other, run.ID).Status, ci.Passed)
	equal(t, fired(first)() || fired(unrelated)(), false)
	stopSecond()
	stopUnrelated()
	equal(t, len(other.watchers.byRun), 0)
}

func take(t testing.TB, s *Store, webhook string) Message {
	t.Helper()
	m, _, err := s.TakeMessage(t.Context(), webhook, time.Hour)
	check(t, err)
	return m
}

func testOutbox(t *testing.T, d *site) {
	s, ctx := d.open(t), t.Context()
	first, second := finish(t, s, newRun(ci.Request{}), ci.Failed, "ops", "web"), finish(t, s, newRun(ci.Request{}), ci.Passed, "ops")
	stale := take(t, s, "ops")
	equal(t, []any{stale.RunID, stale.Attempt, stale.Age < time.Hour}, []any{first, 1, true})
	equal(t, take(t, s, "ops").RunID, "") // the second waits behind the first
	equal(t, take(t, s, "web").RunID, first)

	execute(t, s, `UPDATE outbox SET held_until = held_until - 3600000, created_at = created_at - 3600000`)
	m := take(t, s, "ops")
	equal(t, []any{m.RunID, m.Attempt, m.Age >= time.Hour}, []any{first, 2, true})
	check(t, s.DelayMessage(ctx, stale, 0))
	equal(t, take(t, s, "ops").RunID, "")

	check(t, s.DelayMessage(ctx, m, time.Hour))
	equal(t, take(t, s, "ops").RunID, "")
	check(t, s.DelayMessage(ctx, m, 0))
	m = take(t, s, "ops")
	equal(t, m.Attempt, 3)
	check(t, s.DeleteMessage(ctx, m))
	equal(t, take(t, s, "ops").RunID, second)
}

func testOneSender(t *testing.T, d *site) {
	finish(t, d.open(t), newRun(ci.Request{}), ci.Failed, "ops")
	var senders atomic.Int32
	together(t, d, 20, func(s *Store, _ int) error {
		_, found, err := s.TakeMessage(t.Context(), "ops", time.Hour)
		if found {
			senders.Add(1)
		}
		return err
	})
	equal(t, senders.Load(), 1)
}
