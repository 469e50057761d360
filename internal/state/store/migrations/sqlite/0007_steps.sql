-- The step of a transaction that a write carries out, and the values that it has kept, as JSON.
ALTER TABLE ledger ADD COLUMN step TEXT NOT NULL DEFAULT '';
ALTER TABLE ledger ADD COLUMN kept TEXT NOT NULL DEFAULT '';
