-- A write is known by its operations, and by the error inside its reply.

-- A JSON list of names. A write with none stands for every operation at its target.
ALTER TABLE ledger ADD COLUMN operations TEXT NOT NULL DEFAULT '';
ALTER TABLE ledger ADD COLUMN error TEXT NOT NULL DEFAULT '';
ALTER TABLE ledger ADD COLUMN refused BOOLEAN NOT NULL DEFAULT FALSE;

-- The operations that the operator has said only read.
CREATE TABLE known_reads (
    origin    TEXT NOT NULL,
    tenant    TEXT NOT NULL, -- '' for all
    operation TEXT NOT NULL,
    added_by  TEXT NOT NULL,
    created   BIGINT NOT NULL,
    PRIMARY KEY (origin, tenant, operation)
);
