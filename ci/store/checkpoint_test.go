package store

import (
	"testing"

	"github.com/saltproof/saltproof/ci"
)

func amendments(t testing.TB, s *Store, id string) (parts []string) {
	t.Helper()
	records, err := s.Amendments(t.Context(), id)
	check(t, err)
	for _, record := range records {
		parts = append(parts, string(record))
	}
	return parts
}

func testAmendments(t *testing.T, d *site) {
	s, ctx, run := d.open(t), t.Context(), newRun(ci.Request{})
	lease, other := create(t, s, run), create(t, s, newRun(ci.Request{}))
	check(t, s.Save(ctx, other, Update{Amendments: map[int][]byte{2: []byte("other")}}))
	check(t, s.Save(ctx, lease, Update{Checkpoint: []byte("first"), Amendments: map[int][]byte{10: []byte("ten"), 2: []byte("two")}}))
	for range 2 {
		check(t, s.Save(ctx, lease, Update{Amendments: map[int][]byte{2: []byte("\x00\xff"), -1: []byte("head")}}))
		equal(t, amendments(t, d.open(t), run.ID), []string{"head", "\x00\xff", "ten"})
	}

	expire(t, s)
	next := claim(t, s)[0]
	refused(t, s.Save(ctx, lease, Update{Checkpoint: []byte("of the earlier owner")}), ErrLeaseLost)
	equal(t, append(amendments(t, s, run.ID), string(next.Checkpoint)), []string{"head", "\x00\xff", "ten", "first"})

	check(t, s.Save(ctx, next.Lease, Update{Checkpoint: []byte("second")}))
	equal(t, amendments(t, s, run.ID), nil)
	check(t, s.Save(ctx, next.Lease, Update{Amendments: map[int][]byte{2: []byte("two")}}))
	check(t, s.Save(ctx, next.Lease, Update{Checkpoint: []byte("third"), Amendments: map[int][]byte{3: []byte("three")}}))
	equal(t, amendments(t, s, run.ID), []string{"three"})

	check(t, s.Save(ctx, next.Lease, Update{Run: ended(run, ci.Passed), Amendments: map[int][]byte{4: []byte("too late")}}))
	equal(t, amendments(t, s, run.ID), nil)
	pruned, err := s.Prune(ctx, 0)
	check(t, err)
	equal(t, []int{pruned, count(t, s, "amendments")}, []int{1, 1})
	equal(t, amendments(t, s, other.RunID), []string{"other"})
	equal(t, amendments(t, s, "unknown"), nil)
}

func testSaveWithoutRun(t *testing.T, d *site) {
	s, ctx := d.open(t), t.Context()
	lease := create(t, s, newRun(ci.Request{}))
	check(t, s.Save(ctx, lease, Update{Checkpoint: []byte("whole")}))
	forbid(t, s, "UPDATE", "runs", "TRUE")
	forbid(t, s, "UPDATE", "handovers", "TRUE")
	for _, update := range []Update{
		{Results: fleetResults(2)}, {Amendments: map[int][]byte{1: []byte("part")}}, {Journal: [][]byte{[]byte("record")}}, {Events: []ci.Event{{At: noon}}},
	} {
		expire(t, s)
		check(t, s.Save(ctx, lease, update))
		equal(t, claim(t, s), nil)
	}
	equal(t, []int{count(t, s, "results"), count(t, s, "amendments"), count(t, s, "journal"), count(t, s, "events")}, []int{2, 1, 1, 1})
	mentions(t, s.Save(ctx, lease, Update{Run: new(get(t, s, lease.RunID))}), "forbidden")
}
