package store

import (
	"context"
	"database/sql/driver"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

func testPingBesideWork(t *testing.T, d *site) {
	s := d.open(t)
	for range s.reader.Stats().MaxOpenConnections {
		conn, err := s.reader.Conn(t.Context())
		check(t, err)
		defer conn.Close()
	}
	check(t, s.Ping(t.Context()))
}

// muteDatabase never answers.
type muteDatabase struct {
	driver.Connector
	calls atomic.Int32
}

func (m *muteDatabase) Connect(ctx context.Context) (driver.Conn, error) {
	m.calls.Add(1)
	<-ctx.Done()
	return nil, ctx.Err()
}

func TestPingsOfAMuteDatabaseFailTogether(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, database, began := &Store{}, &muteDatabase{}, time.Now()
		s.pinger = s.pool(database, 1)
		defer s.pinger.Close()
		errs := make(chan error)
		for range 100 {
			go func() { errs <- s.Ping(t.Context()) }()
		}
		for range 100 {
			refused(t, <-errs, context.DeadlineExceeded)
		}
		equal(t, []any{time.Since(began), database.calls.Load()}, []any{10 * time.Second, int32(1)})
	})
}
