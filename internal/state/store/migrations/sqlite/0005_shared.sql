-- What the processes of a fleet share.

-- The process that claimed a write, so that after a restart it doubts only its own.
ALTER TABLE ledger ADD COLUMN claimant TEXT NOT NULL DEFAULT '';

-- A target is as long as a page makes it, and PostgreSQL indexes no more than 2,700 bytes.
-- postgres: DROP INDEX ledger_by_state;
-- postgres: CREATE INDEX ledger_by_state ON ledger (state, tenant);

-- What a lone daemon keeps in its home: the vault, the files of traces, the policy.
CREATE TABLE files (
    folder  TEXT NOT NULL,
    name    TEXT NOT NULL,
    content BLOB NOT NULL,
    updated BIGINT NOT NULL,
    PRIMARY KEY (folder, name)
);
