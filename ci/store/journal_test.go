package store

import (
	"bytes"
	"fmt"
	"testing"

	"github.com/saltproof/saltproof/ci"
)

func journal(t testing.TB, s *Store, id string) (records []string) {
	t.Helper()
	for record, err := range s.Journal(t.Context(), id) {
		check(t, err)
		records = append(records, string(record))
	}
	return records
}

func testJournal(t *testing.T, d *site) {
	s, ctx, run := d.open(t), t.Context(), newRun(ci.Request{})
	lease, other := create(t, s, run), create(t, s, newRun(ci.Request{}))
	equal(t, journal(t, s, run.ID), nil)
	check(t, s.Save(ctx, other, Update{Journal: [][]byte{nil, {}, []byte("other")}}))
	var want []string
	for range 3 {
		var update Update
		for range journalPage - 1 {
			want = append(want, fmt.Sprint("\x00\xff", len(want)))
			update.Journal = append(update.Journal, []byte(want[len(want)-1]))
		}
		check(t, s.Save(ctx, lease, update))
	}
	expire(t, s)
	next := claim(t, s)[0].Lease
	refused(t, s.Save(ctx, lease, Update{Journal: [][]byte{[]byte("of the earlier owner")}}), ErrLeaseLost)
	for range s.Journal(ctx, run.ID) {
		break
	}
	equal(t, journal(t, d.open(t), run.ID), want)

	var last error
	for record, err := range s.Journal(ctx, run.ID) {
		if last = err; string(record) == want[0] {
			check(t, s.Save(ctx, next, Update{Run: ended(run, ci.Passed), Journal: [][]byte{[]byte("too late")}}))
		}
	}
	refused(t, last, ErrLeaseLost)
	equal(t, journal(t, s, run.ID), nil)
	equal(t, journal(t, s, other.RunID), []string{"", "", "other"})
	equal(t, count(t, s, "journal"), 3)
	for _, last = range s.Journal(ctx, "unknown") {
	}
	refused(t, last, ErrNotFound)
}

func testJournalPages(t *testing.T, d *site) {
	s, ctx := d.open(t), t.Context()
	lease := create(t, s, newRun(ci.Request{}))
	half := bytes.Repeat([]byte("x"), journalPageBytes/2)
	records := append([][]byte{bytes.Repeat(half, 3), half, half}, make([][]byte, journalPage+1)...)
	check(t, s.Save(ctx, lease, Update{Journal: records}))
	run, err := s.runNumber(ctx, lease.RunID)
	check(t, err)
	for after, want := range map[int64]int{0: 1, 1: 2, 3: journalPage} {
		page, err := s.journalAfter(ctx, run, after)
		check(t, err)
		equal(t, len(page), want)
	}
	equal(t, len(journal(t, s, lease.RunID)), len(records))
}
