//go:build all

package pgtest_test

import (
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/saltproof/saltproof/e2e/pgtest"
)

func TestDatabasesAreSeparateAndSurviveARestart(t *testing.T) {
	server := pgtest.Start(t)
	first, second := server.NewDatabase(t), server.NewDatabase(t)
	run := func(url, statement string) error {
		conn, err := pgx.Connect(t.Context(), url)
		if err != nil {
			return err
		}
		defer conn.Close(t.Context())
		_, err = conn.Exec(t.Context(), statement)
		return err
	}

	if err := run(first, "CREATE TABLE kept (n int)"); err != nil {
		t.Fatal(err)
	}
	if run(second, "TABLE kept") == nil {
		t.Error("a table of one database shows in another")
	}
	server.Stop()
	if run(first, "SELECT 1") == nil {
		t.Error("a stopped server answers")
	}
	server.Restart()
	if err := run(first, "TABLE kept"); err != nil {
		t.Errorf("after a restart: %v", err)
	}
}
