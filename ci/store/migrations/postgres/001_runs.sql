-- +goose Up
-- Times are Unix milliseconds. Text from users and minions is kept as bytes, since it may hold
-- anything.
CREATE TABLE runs (
    seq             BIGINT GENERATED ALWAYS AS IDENTITY PRIMARY KEY, -- the order of arrival
    id              TEXT NOT NULL UNIQUE,
    caller          BYTEA NOT NULL,
    name            BYTEA NOT NULL,
    dry_run         BOOLEAN NOT NULL,
    idempotency_key BYTEA,
    fingerprint     BYTEA NOT NULL,
    status          TEXT NOT NULL,
    finished_at     BIGINT,
    head            BYTEA NOT NULL, -- JSON: the run without its minions and steps
    minion_ids      TEXT NOT NULL,  -- quoted, one a line
    fleet           BYTEA NOT NULL  -- zstd JSON: the minions and steps
);
CREATE UNIQUE INDEX runs_by_key ON runs (caller, idempotency_key) WHERE idempotency_key IS NOT NULL;
CREATE INDEX runs_by_caller ON runs (caller, seq);
CREATE INDEX runs_by_name ON runs (name, seq);
CREATE INDEX runs_by_status ON runs (status, seq);
CREATE INDEX runs_by_end ON runs (finished_at) WHERE finished_at IS NOT NULL;
CREATE INDEX runs_by_series ON runs (name, caller, dry_run, finished_at, seq) WHERE finished_at IS NOT NULL;

-- One small row for each unfinished run, so that renewing rewrites little.
CREATE TABLE leases (
    run          BIGINT PRIMARY KEY REFERENCES runs,
    id           TEXT NOT NULL UNIQUE,
    fence        BIGINT NOT NULL,
    expires_at   BIGINT NOT NULL, -- 0 once released
    lock_name    BYTEA,
    cancel_by    BYTEA,
    cancel_force BOOLEAN NOT NULL DEFAULT FALSE
);
CREATE INDEX leases_by_lock ON leases (lock_name, run) WHERE lock_name IS NOT NULL;

-- What the next owner of an unfinished run needs. It goes with the lease.
CREATE TABLE handovers (
    run        BIGINT PRIMARY KEY REFERENCES leases ON DELETE CASCADE,
    sealed     BYTEA,
    checkpoint BYTEA
);

CREATE TABLE results (
    run        BIGINT NOT NULL REFERENCES runs ON DELETE CASCADE,
    is_finally BOOLEAN NOT NULL,
    stage      BYTEA NOT NULL,
    step       BIGINT NOT NULL,
    minion     BYTEA NOT NULL,
    head       BYTEA NOT NULL, -- JSON: the result without its detail
    detail     BYTEA NOT NULL, -- zstd gob
    PRIMARY KEY (run, is_finally, stage, step, minion)
);

CREATE TABLE events (
    run  BIGINT NOT NULL REFERENCES runs ON DELETE CASCADE,
    seq  BIGINT NOT NULL,
    body BYTEA NOT NULL, -- JSON
    PRIMARY KEY (run, seq)
);

-- A webhook is known by its name alone: its URL is a secret.
CREATE TABLE outbox (
    id         BIGINT GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    run        BIGINT NOT NULL REFERENCES runs ON DELETE CASCADE,
    webhook    BYTEA NOT NULL,
    created_at BIGINT NOT NULL,
    attempts   BIGINT NOT NULL DEFAULT 0,
    due_at     BIGINT NOT NULL DEFAULT 0,
    held_until BIGINT NOT NULL DEFAULT 0,
    UNIQUE (run, webhook)
);
CREATE INDEX outbox_by_webhook ON outbox (webhook, id);

-- These are compressed already.
ALTER TABLE runs ALTER fleet SET STORAGE EXTERNAL;
ALTER TABLE results ALTER detail SET STORAGE EXTERNAL;
