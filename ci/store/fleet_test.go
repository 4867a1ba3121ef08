package store

import (
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/saltproof/saltproof/ci"
)

// watched is a result that adds one failure to its minion's standing.
func watched(minion, jid string, at time.Time) Watched {
	return Watched{
		Minion: minion, Function: "state.apply",
		Entry: ci.HistoryEntry{At: at, Status: ci.Failed, Origin: ci.OriginSchedule, JID: jid, States: result(minion).States},
		Apply: func(s *Standing) {
			s.LastSeen, s.Failures = at, append(s.Failures, Failure{Key: jid, Pending: []string{"x"}, Failure: ci.Failure{SLS: "a\x00\"b"}})
		},
	}
}

func record(t testing.TB, s *Store, all ...Watched) {
	t.Helper()
	_, err := s.Fleet().Record(t.Context(), all)
	check(t, err)
}

func fleetIDs(t testing.TB, s *Store) (ids []string) {
	t.Helper()
	all, err := s.Fleet().Standings(t.Context())
	check(t, err)
	for _, m := range all {
		ids = append(ids, m.ID)
	}
	slices.Sort(ids)
	return ids
}

func standing(t testing.TB, s *Store, id string) Standing {
	t.Helper()
	m, err := s.Fleet().Standing(t.Context(), id)
	check(t, err)
	return m
}

// readHistory reads all pages, and gives each entry's run or jid.
func readHistory(t testing.TB, s *Store, q HistoryQuery) (names []string, entries []ci.HistoryEntry) {
	t.Helper()
	for {
		page, next, err := s.Fleet().History(t.Context(), q)
		check(t, err)
		for _, e := range page {
			names, entries = append(names, e.Run+e.JID), append(entries, e)
		}
		if q.Cursor = next; next == "" {
			return names, entries
		}
	}
}

func testRecordOnce(t *testing.T, d *site) {
	var all []Watched
	for i := range 120 {
		all = append(all, watched(fmt.Sprint("web", i%3), fmt.Sprint(i), noon))
	}
	var added atomic.Int64
	var replicas sync.WaitGroup
	for i := range 3 {
		s, own := d.open(t), slices.Clone(all)
		if i == 0 {
			slices.Reverse(own)
		}
		replicas.Go(func() {
			n, err := s.Fleet().Record(t.Context(), own)
			if added.Add(int64(n)); err != nil {
				t.Error(err)
			}
		})
	}
	replicas.Wait()
	m := standing(t, d.open(t), "web1")
	equal(t, added.Load(), 120)
	equal(t, len(m.Failures), 40)
	equal(t, m.Failures[0].SLS, "a\x00\"b")
	jids, err := d.open(t).Fleet().JIDsFrom(t.Context(), "97")
	check(t, err)
	equal(t, jids, []string{"97", "98", "99"})
}

func testPutKeys(t *testing.T, d *site) {
	s := d.open(t)
	list := func(syndic string, ids ...string) { check(t, s.Fleet().PutKeys(t.Context(), syndic, ids)) }
	record(t, s, watched("web1", "1", noon), watched("far1", "1", noon))
	list("", "web1", "web2", "syndic")
	list("syndic", "far1", "far2")
	list("", "web1", "web2", "syndic") // while the syndic is down
	equal(t, fleetIDs(t, s), []string{"far1", "far2", "web1", "web2"})

	record(t, s, watched("syndic", "1", noon)) // its machine runs a minion too
	list("syndic", "far1")
	list("", "web2", "syndic")
	equal(t, fleetIDs(t, s), []string{"far1", "syndic", "web2"})
	_, err := s.Fleet().Standing(t.Context(), "web1")
	equal(t, errors.Is(err, ErrNotFound), true)

	list("", "web1")
	equal(t, fleetIDs(t, s), []string{"web1"})
	equal(t, standing(t, s, "web1").Failing, true)
	check(t, s.Fleet().ForgetPasses(t.Context(), "web1", noon.Add(-time.Hour))) // from a replica that is behind
	equal(t, standing(t, s, "web1").LastSeen.IsZero(), false)
	check(t, s.Fleet().ForgetPasses(t.Context(), "web1", noon))
	equal(t, standing(t, s, "web1").LastSeen.IsZero(), true)
}

func testHistory(t *testing.T, d *site) {
	s := d.open(t)
	at := func(minutes int) time.Time { return noon.Add(time.Duration(minutes) * time.Minute) }
	failedElsewhere, failedInFinally, unfinished := newRun(ci.Request{}), newRun(ci.Request{}), newRun(ci.Request{})
	failedElsewhere.Minions = []ci.Minion{{ID: "web1", Status: ci.Passed}, {ID: "web2", Status: ci.Failed}}
	failedInFinally.Minions, failedInFinally.Finally = failedElsewhere.Minions[:1], &ci.Outcome{Minions: []ci.Minion{{ID: "web1", Status: ci.NoReturn}}}
	failedInFinally.CreatedAt, failedInFinally.Caller = at(2), "db-team"
	unfinished.CreatedAt, unfinished.Minions = at(4), []ci.Minion{{ID: "web1", Status: ci.Pending}}
	finish(t, s, failedElsewhere, ci.Failed)
	finish(t, s, failedInFinally, ci.Failed)
	check(t, s.Save(t.Context(), create(t, s, unfinished), Update{Run: &unfinished, JIDs: []string{"ours", "ours"}}))
	record(t, s, watched("web1", "a", at(-1)), watched("web1", "b", at(1)), watched("web2", "c", at(1)), watched("web1", "d", at(3)), watched("web1", "ours", at(5)))

	for _, limit := range []int{1, 2, 50} {
		names, entries := readHistory(t, s, HistoryQuery{Minion: "web1", Limit: limit})
		equal(t, names, []string{unfinished.ID, "d", failedInFinally.ID, "b", failedElsewhere.ID, "a"})
		equal(t, []ci.Status{entries[0].Status, entries[2].Status, entries[4].Status}, []ci.Status{ci.Pending, ci.NoReturn, ci.Passed})
		equal(t, entries[1], watched("web1", "d", at(3)).Entry)
	}
	names, _ := readHistory(t, s, HistoryQuery{Minion: "web1", Caller: "db-team", Limit: 2})
	equal(t, names, []string{"d", failedInFinally.ID, "b", "a"})
	_, _, err := s.Fleet().History(t.Context(), HistoryQuery{Minion: "web1", Cursor: "x", Limit: 1})
	equal(t, errors.Is(err, ErrBadCursor), true)
}

func testPruneFleet(t *testing.T, d *site) {
	s := d.open(t)
	var old []Watched
	for i := range 450 {
		old = append(old, Watched{Minion: "web1", Entry: ci.HistoryEntry{At: noon, JID: fmt.Sprint(i)}})
	}
	record(t, s, append(old, watched("web1", "old", noon), watched("gone", "old", noon), watched("web1", "new", time.Now()))...)
	check(t, s.Fleet().PutKeys(t.Context(), "", []string{"web1"}))
	check(t, s.Fleet().Prune(t.Context(), time.Hour))
	names, _ := readHistory(t, s, HistoryQuery{Minion: "web1", Limit: 50})
	equal(t, names, []string{"new"})

	check(t, s.Fleet().Prune(t.Context(), 0))
	check(t, s.Fleet().PutKeys(t.Context(), "", []string{"web1", "gone"}))
	equal(t, []bool{standing(t, s, "web1").Failing, standing(t, s, "gone").Failing}, []bool{true, false})
}

func testTellOnce(t *testing.T, d *site) {
	s := d.open(t)
	for _, want := range []int64{0, 1} {
		var note string
		version, err := s.Fleet().Note(t.Context(), "told", &note)
		check(t, err)
		equal(t, version, want)
		for _, replica := range []string{"first", "second"} {
			check(t, d.open(t).Fleet().EnqueueChange(t.Context(), "told", version, replica, []string{"ops"}, ci.FleetChange{Failing: []ci.FleetCause{{SLS: "app"}}}))
		}
		_, err = s.Fleet().Note(t.Context(), "told", &note)
		check(t, err)
		equal(t, note, "first")
	}
	var messages int
	check(t, s.row(t.Context(), `SELECT count(*) FROM outbox`, nil, &messages))
	equal(t, messages, 2)
}

func testSecretSteps(t *testing.T, d *site) {
	s, secrets := d.open(t), []string{ci.Masked}
	since := func(then time.Time) bool {
		found, err := s.Fleet().SecretStepsSince(t.Context(), then)
		check(t, err)
		return found
	}
	create(t, s, newRun(ci.Request{Kind: ci.KindOrchestration}))
	create(t, s, newRun(ci.Request{Secrets: secrets}))
	equal(t, since(noon), false)
	run := newRun(ci.Request{Secrets: secrets, Finally: &ci.Request{Kind: ci.KindOrchestration}})
	lease := create(t, s, run)
	equal(t, since(time.Now().Add(time.Hour)), true)
	check(t, s.Save(t.Context(), lease, Update{Run: ended(run, ci.Passed)}))
	equal(t, []bool{since(time.Now().Add(-time.Hour)), since(time.Now().Add(time.Hour))}, []bool{true, false})
	finish(t, s, newRun(run.Request), ci.Canceled)
	equal(t, []bool{since(time.Now().Add(time.Hour)), since(time.Now().Add(3 * time.Hour))}, []bool{true, false})
}

func testDamagedFleet(t *testing.T, d *site) {
	s := d.open(t)
	record(t, s, watched("web1", "1", noon), watched("web1", "2", noon))
	for _, statement := range []string{`UPDATE fleet_minions SET failures = $1`, `UPDATE fleet_results SET detail = $1 WHERE seq = 2`} {
		_, err := s.exec(t.Context(), statement, []byte("damage"))
		check(t, err)
	}
	equal(t, standing(t, s, "web1").Failures[0].Reason.Code, ci.CodeInternal)
	_, entries := readHistory(t, s, HistoryQuery{Minion: "web1", Limit: 5})
	equal(t, []ci.Status{entries[0].Status, entries[1].Status}, []ci.Status{ci.Unverified, ci.Failed})
}
