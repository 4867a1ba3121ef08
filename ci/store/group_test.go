package store

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"testing"
	"testing/synctest"

	"github.com/saltproof/saltproof/ci"
)

// forbid makes the database refuse a kind of change to the rows that meet a condition.
func forbid(t *testing.T, s *Store, change, table, when string) {
	t.Helper()
	action := `BEGIN SELECT RAISE(ABORT, 'forbidden'); END`
	if s.writeLock == nil {
		execute(t, s, `CREATE OR REPLACE FUNCTION forbid() RETURNS trigger LANGUAGE plpgsql AS $$BEGIN RAISE 'forbidden'; END$$`)
		action = `EXECUTE FUNCTION forbid()`
	}
	execute(t, s, fmt.Sprintf(`CREATE TRIGGER forbid_%s BEFORE %s ON %[1]s FOR EACH ROW WHEN (%[3]s) %s`, table, change, when, action))
}

// inOneGroup queues calls in order, and only then lets a worker take them. It gives their errors, and
// the size of each transaction.
func inOneGroup[W any](t *testing.T, g *group[W], calls ...func() error) (errs []error, sizes []int) {
	t.Helper()
	eventually(t, "the workers have ended", func() bool {
		g.mu.Lock()
		defer g.mu.Unlock()
		return g.workers == 0
	})
	commit, limit := g.commit, g.limit
	defer func() { g.commit, g.limit = commit, limit }()
	var mu sync.Mutex
	g.limit, g.commit = 0, func(ctx context.Context, writes []W) error {
		mu.Lock()
		sizes = append(sizes, len(writes))
		mu.Unlock()
		return commit(ctx, writes)
	}
	errs = make([]error, len(calls))
	var callers sync.WaitGroup
	for i, call := range calls {
		callers.Go(func() { errs[i] = call() })
		eventually(t, "the call is queued", func() bool {
			g.mu.Lock()
			defer g.mu.Unlock()
			return len(g.queue) == i+1
		})
	}
	g.workers = 1
	g.work()
	callers.Wait()
	return errs, sizes
}

func saving(t *testing.T, s *Store, lease Lease, update Update) func() error {
	return func() error { return s.Save(t.Context(), lease, update) }
}

func testSavesTogether(t *testing.T, d *site) {
	s, taken, other := d.open(t), newRun(ci.Request{}), newRun(ci.Request{})
	stale := create(t, s, taken)
	expire(t, s)
	current, lease := claim(t, s)[0].Lease, create(t, s, other)
	replica := d.open(t)
	hearsOthers(t, replica, s)
	changed, stop := replica.Watch(other.ID)
	defer stop()
	errs, sizes := inOneGroup(t, &s.saves,
		saving(t, s, stale, Update{Run: ended(taken, ci.Passed), Results: fleetResults(3)}),
		saving(t, s, current, Update{Run: ended(taken, ci.Failed), Results: fleetResults(1)}),
		saving(t, s, current, Update{Run: ended(taken, ci.Passed)}),
		saving(t, s, Lease{"unknown", 1}, Update{}),
		saving(t, s, lease, Update{Run: ended(other, ci.Passed)}))
	equal(t, sizes, []int{5})
	for i, want := range []error{ErrLeaseLost, nil, ErrLeaseLost, ErrLeaseLost, nil} {
		refused(t, errs[i], want)
	}
	equal(t, []any{get(t, s, taken.ID).Status, get(t, s, other.ID).Status, count(t, s, "results")}, []any{ci.Failed, ci.Passed, 1})
	eventually(t, "the last run's watcher wakes", fired(changed))
}

func testFailureInGroup(t *testing.T, d *site) {
	s := d.open(t)
	forbid(t, s, "INSERT", "run_minions", "NEW.work_status = 'failed'")
	var calls []func() error
	var ids []string
	for _, status := range []ci.Status{ci.Passed, ci.Failed, ci.Passed} {
		run := newRun(ci.Request{})
		lease := create(t, s, run)
		run.Minions = []ci.Minion{{ID: "web1", Status: status}}
		calls, ids = append(calls, saving(t, s, lease, Update{Run: ended(run, status), Events: []ci.Event{{At: noon}}})), append(ids, run.ID)
	}
	errs, sizes := inOneGroup(t, &s.saves, calls...)
	equal(t, sizes, []int{3, 1, 1, 1})
	check(t, errors.Join(errs[0], errs[2]))
	mentions(t, errs[1], "forbidden")
	for i, want := range [][]any{{ci.Passed, 1}, {ci.Queued, 0}, {ci.Passed, 1}} {
		equal(t, []any{get(t, s, ids[i]).Status, len(events(t, s, ids[i], 0))}, want)
	}
}

func testCreatesTogether(t *testing.T, d *site) {
	d.MaxUnfinished = 2
	s := d.open(t)
	outcomes := make([]string, 6)
	creating := func(i int, key, fingerprint string, dryRun bool) func() error {
		return func() error {
			run := newRun(ci.Request{Test: dryRun})
			run.ID = fmt.Sprint("run", i)
			run, lease, joined, err := s.Create(t.Context(), New{Run: run, Key: key, Fingerprint: fingerprint})
			outcomes[i] = fmt.Sprint(run.ID, lease, joined)
			return err
		}
	}
	// The second joins a run that is rolled back, so it must not keep that answer.
	forbid(t, s, "INSERT", "runs", "NEW.dry_run")
	errs, sizes := inOneGroup(t, &s.creates, creating(0, "a", "A", false), creating(1, "a", "A", false), creating(2, "b", "B", true))
	equal(t, sizes, []int{3, 1, 1, 1})
	check(t, errors.Join(errs[:2]...))
	mentions(t, errs[2], "forbidden")
	winner := listIDs(t, s, Filter{})[0]
	equal(t, outcomes[:2], map[string][]string{"run0": {"run0{run0 1} false", "run0{ 0} true"}, "run1": {"run1{ 0} true", "run1{run1 1} false"}}[winner])

	errs, sizes = inOneGroup(t, &s.creates, creating(2, "a", "other", false), creating(3, "c", "C", false), creating(4, "d", "D", false), creating(5, "c", "C", false))
	equal(t, sizes, []int{4})
	for i, want := range []error{ErrKeyReused, nil, ErrTooMany, nil} {
		refused(t, errs[i], want)
	}
	equal(t, listIDs(t, s, Filter{}), []string{"run3", winner})
	equal(t, outcomes[5], "run3{ 0} true")
}

func TestGroupAnswersOnlyAfterTheCommit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		type commit struct {
			ctx    context.Context
			writes []int
		}
		began, end := make(chan commit), make(chan error)
		g := group[int]{limit: 1, commit: func(ctx context.Context, writes []int) error {
			began <- commit{ctx, writes}
			return <-end
		}}
		answers := make(chan error, 4)
		write := func(n int) context.CancelFunc {
			ctx, cancel := context.WithCancel(t.Context())
			go func() { answers <- g.do(ctx, n) }()
			synctest.Wait()
			return cancel
		}
		write(0)
		equal(t, (<-began).writes, []int{0})
		cancel1, cancel2, cancel3 := write(1), write(2), write(3)
		cancel2()
		refused(t, <-answers, context.Canceled)
		end <- nil
		check(t, <-answers)

		second := <-began
		equal(t, second.writes, []int{1, 3})
		cancel1()
		synctest.Wait()
		check(t, second.ctx.Err())
		cancel3()
		synctest.Wait()
		refused(t, second.ctx.Err(), context.Canceled)
		equal(t, len(answers), 0)
		end <- nil
		check(t, errors.Join(<-answers, <-answers))
	})
}
