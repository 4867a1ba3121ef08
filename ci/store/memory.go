package store

import (
	"context"
	"database/sql/driver"

	"github.com/pressly/goose/v3"
	"modernc.org/sqlite"
)

// openMemory makes a SQLite database that touches no file, not even to sort. Such a database belongs
// to one connection, so readers and the writer take turns on it.
func (s *Store) openMemory(ctx context.Context) error {
	s.dialect, s.writeLock = sqliteDialect, make(chan struct{}, 1)
	connector, err := sqlite.NewConnector(":memory:?_pragma=foreign_keys(ON)&_pragma=temp_store(MEMORY)")
	if err == nil {
		db := s.pool(uninterruptedConnector{preparingConnector{connector}}, 1)
		s.writer, s.reader, s.pinger = db, db, db
		err = s.migrate(context.WithoutCancel(ctx), goose.DialectSQLite3, "sqlite")
	}
	return wrapError("open a database in memory", err)
}

// uninterruptedConnector gives connections whose queries run to their end when a context is canceled.
// SQLite interrupts a whole connection, so a reader that gives up could otherwise fail the next write,
// or have the connection replaced by one with an empty database.
type uninterruptedConnector struct{ preparingConnector }

func (c uninterruptedConnector) Connect(ctx context.Context) (driver.Conn, error) {
	conn, err := c.preparingConnector.Connect(ctx)
	if err != nil {
		return nil, err
	}
	return uninterruptedConn{conn.(sqliteConn)}, nil
}

type uninterruptedConn struct{ sqliteConn }

func (c uninterruptedConn) QueryContext(ctx context.Context, query string, args []driver.NamedValue) (driver.Rows, error) {
	return c.sqliteConn.QueryContext(context.WithoutCancel(ctx), query, args)
}
