-- +goose Up
-- Times are Unix milliseconds. Text from users and minions is kept as bytes, since it may hold
-- anything. Large columns come last: SQLite reads a row only as far as it must.
CREATE TABLE runs (
    seq             INTEGER PRIMARY KEY AUTOINCREMENT, -- the order of arrival
    id              TEXT NOT NULL UNIQUE,
    caller          BLOB NOT NULL,
    name            BLOB NOT NULL,
    dry_run         BOOLEAN NOT NULL,
    idempotency_key BLOB,
    fingerprint     BLOB NOT NULL,
    status          TEXT NOT NULL,
    finished_at     BIGINT,
    head            BLOB NOT NULL, -- JSON: the run without its minions and steps
    minion_ids      TEXT NOT NULL, -- quoted, one a line
    fleet           BLOB NOT NULL  -- zstd JSON: the minions and steps
);
CREATE UNIQUE INDEX runs_by_key ON runs (caller, idempotency_key) WHERE idempotency_key IS NOT NULL;
CREATE INDEX runs_by_caller ON runs (caller, seq);
CREATE INDEX runs_by_name ON runs (name, seq);
CREATE INDEX runs_by_status ON runs (status, seq);
CREATE INDEX runs_by_end ON runs (finished_at) WHERE finished_at IS NOT NULL;
CREATE INDEX runs_by_series ON runs (name, caller, dry_run, finished_at, seq) WHERE finished_at IS NOT NULL;

-- One small row for each unfinished run, so that renewing rewrites little.
CREATE TABLE leases (
    run          INTEGER PRIMARY KEY REFERENCES runs,
    id           TEXT NOT NULL UNIQUE,
    fence        BIGINT NOT NULL,
    expires_at   BIGINT NOT NULL, -- 0 once released
    lock_name    BLOB,
    cancel_by    BLOB,
    cancel_force BOOLEAN NOT NULL DEFAULT FALSE
);
CREATE INDEX leases_by_lock ON leases (lock_name, run) WHERE lock_name IS NOT NULL;

-- What the next owner of an unfinished run needs. It goes with the lease.
CREATE TABLE handovers (
    run        INTEGER PRIMARY KEY REFERENCES leases ON DELETE CASCADE,
    sealed     BLOB,
    checkpoint BLOB
);

CREATE TABLE results (
    run        BIGINT NOT NULL REFERENCES runs ON DELETE CASCADE,
    is_finally BOOLEAN NOT NULL,
    stage      BLOB NOT NULL,
    step       BIGINT NOT NULL,
    minion     BLOB NOT NULL,
    head       BLOB NOT NULL, -- JSON: the result without its detail
    detail     BLOB NOT NULL, -- zstd gob
    PRIMARY KEY (run, is_finally, stage, step, minion)
);

CREATE TABLE events (
    run  BIGINT NOT NULL REFERENCES runs ON DELETE CASCADE,
    seq  BIGINT NOT NULL,
    body BLOB NOT NULL, -- JSON
    PRIMARY KEY (run, seq)
) WITHOUT ROWID;

-- A webhook is known by its name alone: its URL is a secret.
CREATE TABLE outbox (
    id         INTEGER PRIMARY KEY AUTOINCREMENT,
    run        BIGINT NOT NULL REFERENCES runs ON DELETE CASCADE,
    webhook    BLOB NOT NULL,
    created_at BIGINT NOT NULL,
    attempts   BIGINT NOT NULL DEFAULT 0,
    due_at     BIGINT NOT NULL DEFAULT 0,
    held_until BIGINT NOT NULL DEFAULT 0,
    UNIQUE (run, webhook)
);
CREATE INDEX outbox_by_webhook ON outbox (webhook, id);
