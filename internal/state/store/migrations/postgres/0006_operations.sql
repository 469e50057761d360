-- A write is known by its operations, and by the error inside its reply.

-- A JSON list of names. A write with none stands for every operation at its target.
ALTER TABLE ledger ADD COLUMN operations TEXT COLLATE "C" NOT NULL DEFAULT '';
ALTER TABLE ledger ADD COLUMN error TEXT COLLATE "C" NOT NULL DEFAULT '';
ALTER TABLE ledger ADD COLUMN refused BOOLEAN NOT NULL DEFAULT FALSE;

-- The operations that the operator has said only read.
CREATE TABLE known_reads (
    origin    TEXT COLLATE "C" NOT NULL,
    tenant    TEXT COLLATE "C" NOT NULL, -- '' for all
    operation TEXT COLLATE "C" NOT NULL,
    added_by  TEXT COLLATE "C" NOT NULL,
    created   BIGINT NOT NULL,
    PRIMARY KEY (origin, tenant, operation)
);
