//go:build all

package e2e

import (
	"database/sql"
	"strings"
	"testing"

	_ "github.com/jackc/pgx/v5/stdlib" // registers the driver

	"github.com/saltproof/saltproof/e2e/harness"
	"github.com/saltproof/saltproof/e2e/pgtest"
)

// A deferred trigger runs within COMMIT, so the owner can be frozen after it has asked for the
// commit of its jid and before it hears that the commit is done.
const holdCommitOfJID = `
CREATE FUNCTION wait_for_test() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN PERFORM pg_advisory_xact_lock_shared(7); RETURN NULL; END';
CREATE CONSTRAINT TRIGGER hold_jid AFTER UPDATE ON runs DEFERRABLE INITIALLY DEFERRED FOR EACH ROW
	WHEN (position('"jids":["' IN NEW.head) > 0) EXECUTE FUNCTION wait_for_test();
SELECT pg_advisory_lock(7)`

func TestFaultsOfAnOwnerFrozenBeforeItsPublish(t *testing.T) {
	t.Parallel()
	l, database := harness.Borrow(t), pgtest.Start(t).NewDatabase(t)
	opts := harness.Options{Database: database, Env: map[string]string{"SALTPROOF_LEASE": "3s", "SALTPROOF_UNCERTAIN_WAIT": "3s"}}
	owner := newTrial(t, l, opts)
	owner.awaitReady()
	db, err := sql.Open("pgx", database)
	harness.Must(t, err)
	defer db.Close()
	db.SetMaxOpenConns(1) // the lock belongs to a connection
	_, err = db.ExecContext(t.Context(), holdCommitOfJID)
	harness.Must(t, err)

	d := owner.submit(owner.state())
	owner.open(d)
	harness.Eventually(t, "the owner commits its jid", func() (waits bool) {
		harness.Must(t, db.QueryRowContext(t.Context(), `SELECT count(*) > 0 FROM pg_locks WHERE locktype = 'advisory' AND objid = 7 AND NOT granted`).Scan(&waits))
		return waits
	})
	owner.Freeze()
	_, err = db.ExecContext(t.Context(), `SELECT pg_advisory_unlock(7)`)
	harness.Must(t, err)
	other := newTrial(t, l, opts)
	other.wantEnd(d, "error", "publish_unknown")

	owner.Thaw()
	harness.Eventually(t, "the old owner has let go", func() bool { return owner.Metric("saltproof_runs_active") == 0 })
	owner.wantPublishes(0)
	other.wantPublishes(0)
	owner.wantExecutions(d, executions{})
}

const failsThenWaits = `
first:
  salt.state:
    - tgt: web1
    - sls: fails

second:
  salt.state:
    - tgt: web2
    - sls: barrier
    - pillar: {tag: {{ pillar.tag }}}
`

func TestFaultsAfterAnOrchestrationsFailedStep(t *testing.T) {
	t.Parallel()
	l := harness.Borrow(t)
	harness.Must(t, l.WriteState("orch.fails_then_waits", failsThenWaits))
	begin := func(t *testing.T) (trial, deployment) {
		tr := newTrial(t, l, harness.Options{})
		d := tr.awaitStart(tr.submit(tr.orchestration().with(map[string]any{"sls": "orch.fails_then_waits"})))[0]
		tr.awaitListed(d.id, "web2")
		return tr, d
	}
	const cause = "is missing"

	t.Run("its cause shows while the next step runs", func(t *testing.T) {
		tr, d := begin(t)
		if run := tr.WaitFor(d.id, "running"); !strings.Contains(run.Minions[0].Reason.Message, cause) {
			t.Errorf("got %+v", run)
		}
		tr.open(d)
		tr.wantVerdict(d.id, "failed", causes{"web1": "state_failed", "web2": "passed"}, cause)
	})

	// A forced cancel, because Salt's own return would bring the first step back.
	t.Run("it outlasts a restart", func(t *testing.T) {
		tr, d := begin(t)
		tr.Kill()
		tr.Start()
		tr.cancel("?force=true", d)
		run := tr.WaitFor(d.id, "canceled")
		var shown struct{ Steps []struct{ Status string } }
		tr.Get("/v1/runs/" + d.id).Decode(&shown)
		if report := tr.File(d.id, "report.txt"); run.Statuses()["web1"] != "failed" || len(shown.Steps) != 2 || !strings.Contains(report, cause) {
			t.Errorf("want two steps, and web1 failed with its cause; got %+v, %+v:\n%s", shown, run, report)
		}
		tr.open(d)
		tr.awaitIdle()
	})
}
