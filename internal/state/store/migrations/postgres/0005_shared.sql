-- What the processes of a fleet share.

-- The process that claimed a write, so that after a restart it doubts only its own.
ALTER TABLE ledger ADD COLUMN claimant TEXT COLLATE "C" NOT NULL DEFAULT '';

-- A target is as long as a page makes it, and PostgreSQL indexes no more than 2,700 bytes.
DROP INDEX ledger_by_state;
CREATE INDEX ledger_by_state ON ledger (state, tenant);

-- What a lone daemon keeps in its home: the vault, the files of traces, the policy.
CREATE TABLE files (
    folder  TEXT COLLATE "C" NOT NULL,
    name    TEXT COLLATE "C" NOT NULL,
    content BYTEA NOT NULL,
    updated BIGINT NOT NULL,
    PRIMARY KEY (folder, name)
);
