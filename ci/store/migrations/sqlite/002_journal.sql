-- +goose Up
-- With the other plain columns, this says what a run was when its head cannot be decoded. It is
-- NULL for the runs of format 1.
ALTER TABLE runs ADD COLUMN created_at BIGINT;

-- How the detail is written: 1 is zstd gob, 2 is zstd JSON.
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
