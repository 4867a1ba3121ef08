// Package store keeps runs in SQLite, for one process, or in PostgreSQL, for several replicas.
//
// A process owns an unfinished run through a lease. Every takeover raises the lease's fence, and
// a write under an older fence is refused, so an owner that was frozen or cut off can do no harm.
package store

import (
	"cmp"
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/singleflight"
)

// The refusals that callers tell apart. Any other error is trouble with the database.
var (
	ErrNotFound    = errors.New("no such run")
	ErrKeyReused   = errors.New("the idempotency key belongs to a different request")
	ErrTooMany     = errors.New("too many runs are unfinished")
	ErrLeaseLost   = errors.New("the run has finished or has another owner")
	ErrNotAwaiting = errors.New("the run is not waiting for that approval")
	ErrBadCursor   = errors.New("the cursor is not one that a list of runs gave")
)

// ErrUnreadable is wrapped by every error that comes from a row that cannot be decoded. Trying
// again does not help.
var ErrUnreadable = errors.New("a row in the database is damaged")

// operationTimeout bounds one operation, so that a database that does not answer is an error, not a hang.
const operationTimeout = 30 * time.Second

// pingTimeout is how long a database may leave a trivial query unanswered before it counts as down.
const pingTimeout = 10 * time.Second

// Config says where and how runs are kept.
type Config struct {
	// Database is the path of a SQLite file, or a postgres:// URL.
	Database string
	// InMemory, in place of Database, keeps the runs only until the store is closed, and writes no file.
	InMemory bool
	// Lease is how long a run stays with an owner that does not renew it; 12s by default. Shorter,
	// and a slow database moves healthy runs; longer, and the runs of a dead replica wait.
	Lease time.Duration
	// MaxUnfinished limits the unfinished runs of all replicas together; 2,000 by default.
	MaxUnfinished int
	Log           *slog.Logger
}

// Store is an open database. It is safe for concurrent use.
type Store struct {
	dialect
	reader, writer *sql.DB
	// writeLock is nil on PostgreSQL. SQLite has one writer, and a channel serves those who wait for it
	// in order, which database/sql's pool does not.
	writeLock chan struct{}
	saves     group[*save]
	creates   group[*creation]
	listLock  chan struct{}
	pinger    *sql.DB // a connection that only Ping uses
	pings     singleflight.Group

	// searchLock is apart from listLock, since admitting a push or a retry reads a list.
	searchLock chan struct{}
	searchTime time.Duration

	lease         time.Duration
	maxUnfinished int
	log           *slog.Logger

	watchers watchers
	signals  chan struct{}
	erased   atomic.Bool // a run's sealed secrets were deleted
	cleanups []func() error
	close    func() error
}

// dialect is the SQL that differs between the databases.
type dialect struct {
	now              string // the database's clock, in Unix milliseconds
	jsonEach         string // the function that turns a JSON object into rows of key and value
	position         string // the function that finds text in text
	forUpdate        string // locks the selected rows
	skipLocked       string // locks the selected rows, leaving out those that are locked
	serializeCreates string // makes a transaction wait for others that have run this statement
	serializeFleet   string // likewise, for writes to the fleet
	notify           string // tells the other replicas each topic in $1, on commit
	planEachTime     []any  // put before a query's arguments, it has the query planned for their values
}

// Open connects, and brings the database to this binary's format.
func Open(ctx context.Context, config Config) (*Store, error) {
	s := &Store{
		lease:         cmp.Or(config.Lease, 12*time.Second),
		maxUnfinished: cmp.Or(config.MaxUnfinished, 2000),
		log:           cmp.Or(config.Log, slog.New(slog.DiscardHandler)),
		signals:       make(chan struct{}, 1),
		listLock:      make(chan struct{}, 1),
		searchLock:    make(chan struct{}, 1),
		searchTime:    searchTime,
	}
	s.saves.commit, s.saves.limit = s.commitSaves, 1
	s.creates.commit, s.creates.limit = s.commitCreations, 1
	s.close = sync.OnceValue(func() (err error) {
		for _, cleanup := range slices.Backward(s.cleanups) {
			err = errors.Join(err, cleanup())
		}
		return err
	})
	var err error
	switch scheme, _, isURL := strings.Cut(config.Database, "://"); {
	case s.lease < time.Millisecond || s.maxUnfinished < 0:
		err = errors.New("the lease time and the limit on unfinished runs must be positive")
	case config.InMemory:
		err = s.openMemory(ctx)
	case isURL && (scheme == "postgres" || scheme == "postgresql"):
		err = s.openPostgres(ctx, config.Database)
	case isURL || config.Database == "" || strings.Contains(config.Database, "password="):
		// The setting is not echoed, nor made a file's name: it may hold a password.
		err = errors.New("the database must be the path of a SQLite file or a postgres:// URL")
	default:
		err = s.openSQLite(ctx, config.Database)
	}
	if err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

// Close disconnects. It releases no lease.
func (s *Store) Close() error { return s.close() }

// LeaseTime is how long a lease lasts unless it is renewed.
func (s *Store) LeaseTime() time.Duration { return s.lease }

// Ping reports whether the database answers. It never waits behind other work, and calls at the
// same time share one query, so a crowd of requests cannot make a healthy database look down.
func (s *Store) Ping(ctx context.Context) error {
	answer := s.pings.DoChan("", func() (any, error) {
		ctx, cancel := context.WithTimeout(context.Background(), pingTimeout)
		defer cancel()
		var unfinished int
		return nil, s.pinger.QueryRowContext(ctx, `SELECT count(*) FROM leases`).Scan(&unfinished)
	})
	select {
	case a := <-answer:
		return wrapError("reach the database", a.Err)
	case <-ctx.Done():
		return wrapError("reach the database", ctx.Err())
	}
}

// pool gives up to so many connections, which stay open until the store is closed.
func (s *Store) pool(connector driver.Connector, connections int) *sql.DB {
	db := sql.OpenDB(connector)
	db.SetMaxOpenConns(connections)
	db.SetMaxIdleConns(connections)
	s.cleanups = append(s.cleanups, db.Close)
	return db
}

// background runs work until the store is closed.
func (s *Store) background(work func(context.Context)) {
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() { work(ctx) })
	s.cleanups = append(s.cleanups, func() error {
		cancel()
		running.Wait()
		return nil
	})
}

// wrapError says what was being done when the database failed. Refusals pass as they are.
func wrapError(doing string, err error) error {
	if err == nil || slices.Contains([]error{ErrNotFound, ErrKeyReused, ErrTooMany, ErrLeaseLost, ErrNotAwaiting}, err) {
		return err
	}
	return fmt.Errorf("%s: %w", doing, err)
}
