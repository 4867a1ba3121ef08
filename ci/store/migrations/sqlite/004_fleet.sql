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
