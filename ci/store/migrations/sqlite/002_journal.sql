-- +goose Up
-- With the other plain columns, this says what a run was when its head cannot be decoded. It is
-- NULL for the runs of format 1.
ALTER TABLE runs ADD COLUMN created_at BIGINT;

-- How the detail is written: 1 is zstd gob, 2 is S2 protobuf with a checksum.
ALTER TABLE results ADD COLUMN detail_version INTEGER NOT NULL DEFAULT 1;

-- Sealed records that the owner of an unfinished run leaves for the next. They go with the lease.
CREATE TABLE journal (
    run    BIGINT NOT NULL REFERENCES leases ON DELETE CASCADE,
    seq    BIGINT NOT NULL,
    record BLOB,
    PRIMARY KEY (run, seq)
);

-- Sealed parts of a checkpoint that have changed since it was stored whole. They go with the lease.
CREATE TABLE amendments (
    run    BIGINT NOT NULL REFERENCES leases ON DELETE CASCADE,
    part   BIGINT NOT NULL,
    record BLOB,
    PRIMARY KEY (run, part)
);

-- The minion refused the work, and the run will try again.
ALTER TABLE results ADD COLUMN busy BOOLEAN NOT NULL DEFAULT FALSE;
UPDATE results SET busy = TRUE
WHERE run IN (SELECT run FROM leases) AND instr(head, CAST('"status":"pending","reason":{"code":"busy"' AS BLOB)) > 0;
CREATE INDEX busy_by_run ON results (run, minion) WHERE busy;
CREATE INDEX busy_by_minion ON results (minion, run) WHERE busy;

-- The minions of each finished run, with the verdict on each in the work and in finally. A verdict is
-- NULL where the minion had no part. An unfinished run's minions are in runs.minion_ids.
CREATE TABLE run_minions (
    minion         BLOB NOT NULL,
    run            BIGINT NOT NULL REFERENCES runs ON DELETE CASCADE,
    work_status    TEXT,
    finally_status TEXT,
    PRIMARY KEY (minion, run)
) WITHOUT ROWID;
CREATE INDEX run_minions_by_run ON run_minions (run);
