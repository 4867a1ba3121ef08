-- +goose Up
-- A message is about an event: a run's verdict, its wait for an approval, or a change of the fleet, which
-- has no run.
ALTER TABLE outbox ALTER run DROP NOT NULL;
ALTER TABLE outbox ADD COLUMN approval TEXT NOT NULL DEFAULT ''; -- the point at which the run waits; empty for its verdict
ALTER TABLE outbox ADD COLUMN fleet_change BYTEA;                -- JSON, compressed with zstd
ALTER TABLE outbox DROP CONSTRAINT outbox_run_webhook_key;
ALTER TABLE outbox ADD UNIQUE (run, webhook, approval);

-- The latest wait for an approval that has been put in the outbox. The outbox forgets what it has delivered.
ALTER TABLE leases ADD COLUMN notified_point TEXT NOT NULL DEFAULT '';

-- The jobs that runs have started.
CREATE TABLE run_jobs (
    jid BYTEA PRIMARY KEY,
    run BIGINT NOT NULL REFERENCES runs ON DELETE CASCADE
);
CREATE INDEX run_jobs_by_run ON run_jobs (run);

-- The run has secrets, and may start jobs that are not in run_jobs when they return.
ALTER TABLE runs ADD COLUMN secret_steps BOOLEAN NOT NULL DEFAULT FALSE;
UPDATE runs SET secret_steps = TRUE WHERE seq IN (SELECT run FROM leases);
CREATE INDEX runs_with_secret_steps ON runs (finished_at) WHERE secret_steps;

-- The tables below stay empty unless the service watches the fleet.
CREATE TABLE fleet_minions (
    id        BYTEA PRIMARY KEY,
    listed_by BYTEA NOT NULL, -- the syndic that has its key; empty for the master
    gone_at   BIGINT,        -- when its key was found to be deleted
    since     BIGINT NOT NULL,
    last_seen BIGINT NOT NULL, -- 0 before its first real result
    failures  BYTEA             -- JSON; NULL for none
);

-- One state run on one minion. Its unique key makes replicas count it once.
CREATE TABLE fleet_results (
    seq      BIGINT GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    minion   BYTEA NOT NULL,
    jid      BYTEA NOT NULL,
    function TEXT NOT NULL,
    status   TEXT NOT NULL,
    at       BIGINT NOT NULL,
    head     BYTEA NOT NULL, -- JSON: the entry without its states
    detail   BYTEA,          -- as version 2 of a result's; NULL where nothing failed or changed
    UNIQUE (minion, jid, function, status)
);

-- How far the events have been read, when some were missed, and what has been told.
CREATE TABLE fleet_notes (
    name    TEXT PRIMARY KEY,
    version BIGINT NOT NULL,
    body    BYTEA NOT NULL -- JSON
);
