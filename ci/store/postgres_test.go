//go:build all

package store

import (
	"context"
	"database/sql"
	"errors"
	"math/rand/v2"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"golang.org/x/sync/errgroup"

	"github.com/saltproof/saltproof/ci"
	"github.com/saltproof/saltproof/e2e/pgtest"
)

func TestSuiteOnPostgres(t *testing.T) {
	server := pgtest.Start(t)
	for name, test := range suite {
		t.Run(name, func(t *testing.T) { test(t, &site{Config: Config{Database: server.NewDatabase(t), Lease: time.Hour}}) })
	}
}

func TestEveryPostgresFormatOpens(t *testing.T) {
	server := pgtest.Start(t)
	if *update {
		d := site{Config: Config{Database: server.NewDatabase(t)}}
		writeFixture(t, d.open(t))
		dump, err := exec.Command("pg_dump", "--inserts", "--no-owner", "--no-privileges", d.Database).Output()
		check(t, err)
		// Comments, psql's commands and settings depend on the version of pg_dump.
		dump = regexp.MustCompile(`(?m)^(--.*|\\.*|SET .*|)\n`).ReplaceAll(dump, nil)
		check(t, os.WriteFile(currentFormat+".sql", dump, 0o644))
	}
	eachFixture(t, "testdata/format*.sql", func(t *testing.T, format int, content []byte) {
		readFixture(t, restore(t, server, content).open(t), format)
	})
	t.Run("upgrade", func(t *testing.T) {
		dump, err := os.ReadFile("testdata/format1.sql")
		check(t, err)
		testUpgrade(t, restore(t, server, dump), "pgx")
	})
}

func restore(t *testing.T, server *pgtest.Server, dump []byte) *site {
	d := &site{Config: Config{Database: server.NewDatabase(t), Lease: time.Hour}}
	conn, err := pgx.Connect(t.Context(), d.Database)
	check(t, err)
	defer disconnect(conn)
	_, err = conn.Exec(t.Context(), string(dump))
	check(t, err)
	return d
}

func TestPostgres(t *testing.T) {
	t.Parallel()
	server := pgtest.Start(t)
	newSite := func(t *testing.T) *site {
		return &site{Config: Config{Database: server.NewDatabase(t), Lease: time.Hour}}
	}

	t.Run("replicas start at once", func(t *testing.T) {
		d := newSite(t)
		var group errgroup.Group
		for range 6 {
			group.Go(func() error {
				s, err := Open(t.Context(), d.Config)
				if err != nil {
					return err
				}
				return errors.Join(s.Ping(t.Context()), s.Close())
			})
		}
		check(t, group.Wait())
		equal(t, count(t, d.open(t), "format_versions WHERE version_id = 1"), 1)
	})

	t.Run("a lease runs out by itself", func(t *testing.T) {
		d := newSite(t)
		d.Lease = 300 * time.Millisecond
		s, start := d.open(t), time.Now()
		create(t, s, newRun(ci.Request{}))
		eventually(t, "the run is claimed", func() bool { return len(claim(t, s)) == 1 })
		equal(t, time.Since(start) >= d.Lease, true)
	})

	t.Run("a replica freezes inside a transaction", func(t *testing.T) {
		d := newSite(t)
		frozen, other := d.open(t), d.open(t)
		lease := create(t, frozen, newRun(ci.Request{}))
		expire(t, frozen)
		err := frozen.write(t.Context(), func(ctx context.Context, tx *sql.Tx) error {
			_, err := frozen.lockLeases(ctx, tx, lease)
			check(t, err)
			eventually(t, "the run is taken over", func() bool { return len(claim(t, other)) == 1 })
			return nil
		})
		if err == nil {
			t.Fatal("the frozen transaction committed after the takeover")
		}
		refused(t, frozen.Save(t.Context(), lease, Update{}), ErrLeaseLost)
	})

	t.Run("saves and renewals do not deadlock", func(t *testing.T) {
		d := newSite(t)
		s := d.open(t)
		leases := make([]Lease, 200)
		for i := range leases {
			leases[i] = create(t, s, newRun(ci.Request{}))
		}
		// Renew is not repeated, and commitSaves is what Save would repeat after a deadlock.
		together(t, d, 30, func(s *Store, i int) error {
			if i%2 == 0 {
				_, err := s.Renew(t.Context(), leases)
				return err
			}
			var saves []*save
			for _, n := range rand.New(rand.NewPCG(uint64(i), 0)).Perm(len(leases))[:groupLimit] {
				saves = append(saves, &save{lease: leases[n]})
			}
			return s.commitSaves(t.Context(), saves)
		})
	})

	t.Run("a change while nobody listens", func(t *testing.T) {
		d, run := newSite(t), newRun(ci.Request{})
		owner, other := d.open(t), d.open(t)
		hearsOthers(t, other, owner)
		hearsOthers(t, owner, other)
		lease := create(t, owner, run)
		changed, stop := other.Watch(run.ID)
		defer stop()
		execute(t, owner, `SELECT pg_terminate_backend(pid, 30000) FROM pg_stat_activity WHERE query = 'LISTEN saltproof' AND datname = current_database()`)
		check(t, owner.Save(t.Context(), lease, Update{Run: ended(run, ci.Passed)}))
		eventually(t, "the watcher wakes", fired(changed))
		eventually(t, "the runner wakes", fired(other.Signals()))
	})

	t.Run("unreachable, then back", func(t *testing.T) {
		d, ctx, run := newSite(t), t.Context(), newRun(ci.Request{})
		owner, other := d.open(t), d.open(t)
		lease := create(t, owner, run)
		changed, stop := other.Watch(run.ID)
		defer stop()
		verdict := Update{Run: ended(run, ci.Failed), Events: []ci.Event{{At: noon}}}

		server.Stop()
		mentions(t, owner.Ping(ctx), "reach the database")
		mentions(t, owner.Save(ctx, lease, verdict), "save run")
		_, err := other.Get(ctx, run.ID)
		mentions(t, err, "read a run") // and not that there is none
		_, err = owner.Ahead(ctx, run.ID)
		mentions(t, err, "same lock")
		_, err = Open(ctx, Config{Database: strings.Replace(d.Database, "@", ":hunter2@", 1)})
		mentions(t, err, "connection refused")
		equal(t, strings.Contains(err.Error(), "hunter2"), false)

		server.Restart()
		eventually(t, "the verdict is stored", func() bool { return owner.Save(ctx, lease, verdict) == nil })
		eventually(t, "the other replica wakes", fired(changed))
		eventually(t, "it reads the verdict", func() bool {
			got, _ := other.Get(ctx, run.ID)
			return got.Status == ci.Failed
		})
		equal(t, len(events(t, owner, run.ID, 0)), 1)
	})
}

func TestListenerGoesSilent(t *testing.T) {
	t.Parallel()
	d, run := site{Config: Config{Database: pgtest.Start(t).NewDatabase(t), Lease: time.Hour}}, newRun(ci.Request{})
	other := d.open(t)
	var backend int
	eventually(t, "the replica listens", func() bool {
		return other.row(t.Context(), `SELECT pid FROM pg_stat_activity WHERE query = 'LISTEN saltproof'`, nil, &backend) == nil
	})
	owner := d.open(t)
	hearsOthers(t, other, owner)
	lease := create(t, owner, run)
	changed, stop := other.Watch(run.ID)
	defer stop()
	check(t, syscall.Kill(backend, syscall.SIGSTOP))
	defer func() { check(t, syscall.Kill(backend, syscall.SIGCONT)) }()
	check(t, owner.Save(t.Context(), lease, Update{Run: ended(run, ci.Passed)}))
	eventually(t, "the watcher wakes", fired(changed))
}
