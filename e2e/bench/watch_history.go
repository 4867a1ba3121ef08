package main

import (
	"database/sql"
	"strings"

	_ "github.com/jackc/pgx/v5/stdlib" // the driver "pgx"
	_ "modernc.org/sqlite"             // the driver "sqlite"

	"github.com/saltproof/saltproof/ci"
	"github.com/saltproof/saltproof/e2e/harness"
)

// historyTable reaches the watched results in a service's database, since no route gives those of a whole fleet.
type historyTable struct {
	t         harness.T
	db        *sql.DB
	sizeQuery string
}

func openHistory(t harness.T, database string) historyTable {
	driver, sizeQuery := "pgx", `SELECT pg_total_relation_size('fleet_results')`
	if !strings.HasPrefix(database, "postgres") {
		driver, database = "sqlite", database+"?_pragma=busy_timeout(5000)"
		sizeQuery = `SELECT sum(pgsize) FROM dbstat WHERE name IN (SELECT name FROM sqlite_schema WHERE tbl_name = 'fleet_results')`
	}
	db, err := sql.Open(driver, database)
	harness.Must(t, err)
	t.Cleanup(func() { db.Close() })
	return historyTable{t, db, sizeQuery}
}

func (h historyTable) number(query string, args ...any) (n int) {
	harness.Must(h.t, h.db.QueryRow(query, args...).Scan(&n))
	return n
}

// size is in bytes, with the indexes.
func (h historyTable) size() int { return h.number(h.sizeQuery) }

func (h historyTable) lastSeq() int {
	return h.number(`SELECT coalesce(max(seq), 0) FROM fleet_results`)
}

func (h historyTable) has(seq int) bool {
	return h.number(`SELECT count(*) FROM fleet_results WHERE seq = $1`, seq) > 0
}

// storedOnceSince gives the minions that have just one later highstate, if it has that status.
func (h historyTable) storedOnceSince(seq int, status ci.Status) map[string]bool {
	rows, err := h.db.Query(`SELECT minion FROM fleet_results WHERE seq > $1 AND function = 'state.highstate'
		GROUP BY minion HAVING count(*) = 1 AND min(status) = $2`, seq, string(status))
	harness.Must(h.t, err)
	defer rows.Close()
	once := map[string]bool{}
	for rows.Next() {
		var id string
		harness.Must(h.t, rows.Scan(&id))
		once[id] = true
	}
	harness.Must(h.t, rows.Err())
	return once
}

// doubleAndAge copies every result, makes them all older than any retention, and counts them.
func (h historyTable) doubleAndAge() int {
	_, err := h.db.Exec(`UPDATE fleet_results SET at = 1;
		INSERT INTO fleet_results (minion, jid, function, status, at, head, detail)
		SELECT minion, jid, 'copy', status, at, head, detail FROM fleet_results ORDER BY seq`)
	harness.Must(h.t, err)
	return h.number(`SELECT count(*) FROM fleet_results`)
}
