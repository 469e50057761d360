-- When an approval was decided or withdrawn, which bounds the writes of a handoff. 0 if that is not known.
ALTER TABLE approvals ADD COLUMN ended BIGINT NOT NULL DEFAULT 0;

-- A run that a person settled, and one that was part of a helper's proof.
ALTER TABLE runs ADD COLUMN reconciled BOOLEAN NOT NULL DEFAULT FALSE;
ALTER TABLE runs ADD COLUMN rehearsal BOOLEAN NOT NULL DEFAULT FALSE;
UPDATE runs SET reconciled = TRUE
    WHERE reason LIKE '% recorded it as committed%' OR reason LIKE '% recorded it as absent%';
UPDATE runs SET rehearsal = TRUE WHERE business_key = '' AND session LIKE 'proof-__________%';

-- The task and key of an alert's run.
ALTER TABLE alerts ADD COLUMN task TEXT COLLATE "C" NOT NULL DEFAULT '';
ALTER TABLE alerts ADD COLUMN business_key TEXT COLLATE "C" NOT NULL DEFAULT '';
UPDATE alerts SET task = r.task, business_key = r.business_key FROM runs r
    WHERE r.tenant = alerts.tenant AND 'r' || r.id = alerts.trace;

-- The file that a batch was submitted from, for its results to be written in the same form.
CREATE TABLE batch_files (
    batch   BIGINT NOT NULL PRIMARY KEY,
    source  TEXT NOT NULL,
    created BIGINT NOT NULL
);
