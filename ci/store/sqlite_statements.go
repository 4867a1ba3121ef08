package store

import (
	"context"
	"database/sql/driver"
	"errors"
	"fmt"
)

// keptStatements is more than the store has, counting each length of an insert and each filter of a list.
// The many forms of a search can exceed it, but only on the readers' connections.
const keptStatements = 256

// preparingConnector gives SQLite connections that keep their statements prepared, as pgx's do.
// Parsing a statement costs more than running it. database/sql's own prepared statements cannot
// serve: making one needs a free connection, and a transaction holds the only writer.
type preparingConnector struct{ driver.Connector }

type sqliteConn interface {
	driver.Conn
	driver.ConnBeginTx
	driver.ExecerContext
	driver.QueryerContext
	driver.SessionResetter
	driver.Validator
}

type sqliteStatement interface {
	driver.Stmt
	driver.StmtExecContext
	driver.StmtQueryContext
}

func (c preparingConnector) Connect(ctx context.Context) (driver.Conn, error) {
	conn, err := c.Connector.Connect(ctx)
	if err != nil {
		return nil, err
	}
	full, ok := conn.(sqliteConn)
	if !ok {
		return nil, errors.Join(fmt.Errorf("the SQLite driver's %T lacks a method that the store needs", conn), conn.Close())
	}
	return &preparingConn{full, map[string]sqliteStatement{}}, nil
}

// preparingConn needs a query's rows to be closed before the same query is made again, as collect does.
type preparingConn struct {
	sqliteConn
	statements map[string]sqliteStatement
}

// prepared gives nil for a statement that is not kept. One without arguments may be a pragma, which
// takes effect as it is parsed. One that cannot be prepared gives its error when it is run.
func (c *preparingConn) prepared(query string, args []driver.NamedValue) sqliteStatement {
	if c.statements[query] == nil && len(args) > 0 && len(c.statements) < keptStatements {
		if statement, err := c.Prepare(query); err == nil {
			c.statements[query] = statement.(sqliteStatement)
		}
	}
	return c.statements[query]
}

func (c *preparingConn) ExecContext(ctx context.Context, query string, args []driver.NamedValue) (driver.Result, error) {
	if statement := c.prepared(query, args); statement != nil {
		return statement.ExecContext(ctx, args)
	}
	return c.sqliteConn.ExecContext(ctx, query, args)
}

func (c *preparingConn) QueryContext(ctx context.Context, query string, args []driver.NamedValue) (driver.Rows, error) {
	if statement := c.prepared(query, args); statement != nil {
		return statement.QueryContext(ctx, args)
	}
	return c.sqliteConn.QueryContext(ctx, query, args)
}

func (c *preparingConn) Close() (err error) {
	for _, statement := range c.statements {
		err = errors.Join(err, statement.Close())
	}
	return errors.Join(err, c.sqliteConn.Close())
}
