package store

import (
	"strings"
	"testing"

	"github.com/saltproof/saltproof/ci"
)

func testWaitingFor(t *testing.T, d *site) {
	s, ctx := d.open(t), t.Context()
	create(t, s, newRun(ci.Request{Lock: "db"}))
	first, second, last := newRun(ci.Request{Lock: "web"}), newRun(ci.Request{Lock: "web"}), newRun(ci.Request{Lock: "web"})
	leases := []Lease{create(t, s, first), create(t, s, second)}
	last.WaitingFor = first.ID // as its owner saves it, once
	_, _, _, err := s.Create(ctx, New{Run: last, Key: "last"})
	check(t, err)
	for i, holder := range []ci.Run{first, second, {}} {
		listed, _, err := s.List(ctx, Filter{})
		check(t, err)
		joined, _, _, err := s.Create(ctx, New{Run: newRun(ci.Request{}), Key: "last"})
		check(t, err)
		equal(t, []string{get(t, s, last.ID).WaitingFor, listed[0].WaitingFor, joined.WaitingFor}, []string{holder.ID, holder.ID, holder.ID})
		if holder.ID != "" {
			equal(t, get(t, s, holder.ID).WaitingFor, "")
			check(t, s.Save(ctx, leases[i], Update{Run: ended(holder, ci.Passed)}))
		}
	}
}

func busyResults(minions ...string) (results []ci.Result) {
	for _, id := range minions {
		results = append(results, ci.Result{Minion: ci.Minion{ID: id, Status: ci.Pending, Reason: ci.CodeBusy.Because("another job holds it")}})
	}
	return results
}

func firstInLine(t *testing.T, s *Store, lease Lease, busy ...string) []string {
	t.Helper()
	free, err := s.FirstInLine(t.Context(), lease.RunID, busy)
	check(t, err)
	return free
}

func testFirstInLine(t *testing.T, d *site) {
	s, ctx, run, long := d.open(t), t.Context(), newRun(ci.Request{}), strings.Repeat("\xff", 3000)
	older, ours, younger := create(t, s, run), create(t, s, newRun(ci.Request{})), create(t, s, newRun(ci.Request{}))
	busy := []string{"web1", "web2", "web3", "web4", long}
	theirs := busyResults("web1", "web2", "web3", long)
	theirs[1].Finally, theirs[2].Status = true, ci.Failed
	check(t, s.Save(ctx, older, Update{Results: theirs}))
	check(t, s.Save(ctx, ours, Update{Results: busyResults(busy...)}))
	check(t, s.Save(ctx, younger, Update{Results: busyResults(busy...)}))
	execute(t, s, `UPDATE runs SET fleet = $1`, []byte("never read"))
	equal(t, firstInLine(t, s, older, "web1", long), []string{"web1", long})
	equal(t, firstInLine(t, s, ours, busy...), []string{"web3", "web4"})
	equal(t, firstInLine(t, s, younger, busy...), []string{})

	check(t, s.Save(ctx, older, Update{Results: []ci.Result{result("web1")}}))
	equal(t, firstInLine(t, s, ours, busy...), []string{"web1", "web3", "web4"})
	check(t, s.Save(ctx, older, Update{Run: ended(run, ci.Error)})) // its pending results stay
	equal(t, firstInLine(t, s, ours, busy...), busy)
}
