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
