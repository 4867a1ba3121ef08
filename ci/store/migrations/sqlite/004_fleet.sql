-- +goose Up
-- A message is about an event: a run's verdict, its wait for an approval, or a change of the fleet, which
-- has no run. SQLite cannot alter a constraint, so the table is made anew.
CREATE TABLE new_outbox (
    id           INTEGER PRIMARY KEY AUTOINCREMENT,
    run          BIGINT REFERENCES runs ON DELETE CASCADE,
    webhook      BLOB NOT NULL,
    created_at   BIGINT NOT NULL,
    attempts     BIGINT NOT NULL DEFAULT 0,
    due_at       BIGINT NOT NULL DEFAULT 0,
    held_until   BIGINT NOT NULL DEFAULT 0,
    approval     TEXT NOT NULL DEFAULT '', -- the point at which the run waits; empty for its verdict
    fleet_change BLOB,                     -- JSON, compressed with zstd
    UNIQUE (run, webhook, approval)
);
INSERT INTO new_outbox (id, run, webhook, created_at, attempts, due_at, held_until)
SELECT id, run, webhook, created_at, attempts, due_at, held_until FROM outbox;
DROP TABLE outbox;
ALTER TABLE new_outbox RENAME TO outbox;
CREATE INDEX outbox_by_webhook ON outbox (webhook, id);

-- The latest wait for an approval that has been put in the outbox. The outbox forgets what it has delivered.
ALTER TABLE leases ADD COLUMN notified_point TEXT NOT NULL DEFAULT '';

-- The jobs that runs have started.
CREATE TABLE run_jobs (
    jid BLOB PRIMARY KEY,
    run BIGINT NOT NULL REFERENCES runs ON DELETE CASCADE
) WITHOUT ROWID;
CREATE INDEX run_jobs_by_run ON run_jobs (run);

-- The run has secrets, and may start jobs that are not in run_jobs when they return.
ALTER TABLE runs ADD COLUMN secret_steps BOOLEAN NOT NULL DEFAULT FALSE;
UPDATE runs SET secret_steps = TRUE WHERE seq IN (SELECT run FROM leases);
CREATE INDEX runs_with_secret_steps ON runs (finished_at) WHERE secret_steps;

-- The tables below stay empty unless the service watches the fleet.
CREATE TABLE fleet_minions (
    id        BLOB PRIMARY KEY,
    listed_by BLOB NOT NULL, -- the syndic that has its key; empty for the master
    gone_at   BIGINT,        -- when its key was found to be deleted
    since     BIGINT NOT NULL,
    last_seen BIGINT NOT NULL, -- 0 before its first real result
    failures  BLOB             -- JSON; NULL for none
);

-- One state run on one minion. Its unique key makes replicas count it once.
CREATE TABLE fleet_results (
    seq      INTEGER PRIMARY KEY AUTOINCREMENT,
    minion   BLOB NOT NULL,
    jid      BLOB NOT NULL,
    function TEXT NOT NULL,
    status   TEXT NOT NULL,
    at       BIGINT NOT NULL,
    head     BLOB NOT NULL, -- JSON: the entry without its states
    detail   BLOB,          -- as version 2 of a result's; NULL where nothing failed or changed
    UNIQUE (minion, jid, function, status)
);

-- How far the events have been read, when some were missed, and what has been told.
CREATE TABLE fleet_notes (
    name    TEXT PRIMARY KEY,
    version BIGINT NOT NULL,
    body    BLOB NOT NULL -- JSON
);
