package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/cenkalti/backoff/v7"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/stdlib"
	"github.com/pressly/goose/v3"
)

// The first number of an advisory lock is "salt" in ASCII.
const migrationLock = `SELECT pg_advisory_lock(1935764596, 1)`

var postgresDialect = dialect{
	now:              `CAST(floor(extract(epoch FROM statement_timestamp()) * 1000) AS BIGINT)`,
	jsonEach:         "json_each_text",
	position:         "strpos",
	forUpdate:        " FOR UPDATE",
	skipLocked:       " FOR UPDATE SKIP LOCKED",
	serializeCreates: `SELECT pg_advisory_xact_lock(1935764596, 2)`,
	serializeFleet:   `SELECT pg_advisory_xact_lock(1935764596, 3)`,
	notify:           `SELECT pg_notify('saltproof', topic) FROM unnest(CAST($1 AS TEXT[])) AS topic`,
	planEachTime:     []any{pgx.QueryExecModeCacheDescribe},
}

// sessionSettings overrule a server's defaults where the promises depend on it. The timeout ends
// the transaction of a frozen replica, whose locks would otherwise keep its runs from everyone.
const sessionSettings = `
	SET idle_in_transaction_session_timeout = '5s';
	SET default_transaction_isolation = 'read committed';
	SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off'`

const (
	poolSize      = 9               // besides one connection that listens and one for Ping
	listenerCheck = 5 * time.Second // how long the listening connection may be quiet before it is tested
)

func (s *Store) openPostgres(ctx context.Context, url string) (err error) {
	config, err := pgx.ParseConfig(url)
	if err != nil {
		// pgx quotes the URL, and cannot find the password in one that is malformed.
		return errors.New("the PostgreSQL URL is not usable: write postgres://USER:PASSWORD@HOST:PORT/DATABASE, " +
			"percent-encode the password, and check its options and the files that they name")
	}
	defer func() { err = wrapError("open the PostgreSQL database", err) }()
	config.ConnectTimeout = cmp.Or(config.ConnectTimeout, 10*time.Second)
	config.RuntimeParams["application_name"] = cmp.Or(config.RuntimeParams["application_name"], "saltproof")
	connector := stdlib.GetConnector(*config, stdlib.OptionAfterConnect(func(ctx context.Context, conn *pgx.Conn) error {
		_, err := conn.Exec(ctx, sessionSettings)
		return err
	}))
	db := s.pool(connector, poolSize)
	s.dialect, s.reader, s.writer, s.pinger = postgresDialect, db, db, s.pool(connector, 1)
	s.saves.limit = poolSize / 2

	// goose's own lock does not cover reading the version, which creates its table.
	conn, err := pgx.ConnectConfig(ctx, config)
	if err != nil {
		return err
	}
	defer disconnect(conn)
	if _, err := conn.Exec(ctx, migrationLock); err != nil {
		return fmt.Errorf("wait for another replica to finish upgrading it: %w", err)
	}
	if err := s.migrate(ctx, goose.DialectPostgres, "postgres"); err != nil {
		return err
	}
	s.background(func(ctx context.Context) { s.listen(ctx, config) })
	return nil
}

// listen passes on what the other replicas announce, for as long as the store is open.
func (s *Store) listen(ctx context.Context, config *pgx.ConnConfig) {
	first := true
	_, _ = backoff.Retry(ctx, func() (bool, error) { // it ends only with ctx
		// If only listening fails, as on a server with no connection to spare, this amounts to polling.
		if !first && s.Ping(ctx) == nil {
			s.wakeAll()
		}
		connected, err := s.listenOnce(ctx, config)
		if ctx.Err() == nil && (connected || first) {
			s.log.Warn("cannot listen to PostgreSQL for the changes of other replicas; trying again", "error", err)
		}
		first = false
		return connected, err
	}, backoff.WithBackOff(backoff.NewConstantBackOff(500*time.Millisecond)), backoff.WithMaxElapsedTime(0))
}

func (s *Store) listenOnce(ctx context.Context, config *pgx.ConnConfig) (connected bool, err error) {
	conn, err := pgx.ConnectConfig(ctx, config)
	if err != nil {
		return false, err
	}
	defer disconnect(conn)
	subscribe := func() error {
		ctx, cancel := context.WithTimeout(ctx, listenerCheck)
		defer cancel()
		_, err := conn.Exec(ctx, "LISTEN saltproof")
		return err
	}
	if err := subscribe(); err != nil {
		return false, err
	}
	s.wakeAll() // notifications sent until now were missed
	for {
		quiet, cancel := context.WithTimeout(ctx, listenerCheck)
		notification, err := conn.WaitForNotification(quiet)
		cancel()
		if notification != nil {
			s.wake(notification.Payload)
		}
		if errors.Is(err, context.DeadlineExceeded) {
			err = subscribe() // a dead connection is as quiet as an idle one
		}
		if err != nil {
			return true, err
		}
	}
}

func disconnect(conn *pgx.Conn) {
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	conn.Close(ctx)
}
