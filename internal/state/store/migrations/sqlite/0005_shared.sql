-- What the processes of a fleet share.

-- The process that claimed a write, so that after a restart it doubts only its own.
ALTER TABLE ledger ADD COLUMN claimant TEXT NOT NULL DEFAULT '';

-- What a lone daemon keeps in its home: the vault, the files of traces, the policy.
CREATE TABLE files (
    folder  TEXT NOT NULL,
    name    TEXT NOT NULL,
    content BLOB NOT NULL,
    updated BIGINT NOT NULL,
    PRIMARY KEY (folder, name)
);
