-- The origin that a run starts at. An earlier run gets the first origin that it was allowed.
ALTER TABLE runs ADD COLUMN site TEXT NOT NULL DEFAULT '';
UPDATE runs SET site = COALESCE(json_extract(checkpoint, '$.allow[0]'), '') WHERE json_valid(checkpoint);
CREATE INDEX runs_of_site ON runs (site, id);
CREATE INDEX runs_of_task ON runs (task, id);
CREATE INDEX runs_of_state ON runs (state, id);
CREATE INDEX runs_of_key ON runs (business_key, id);

CREATE TABLE alerts (
    id          INTEGER PRIMARY KEY AUTOINCREMENT,
    tenant      TEXT NOT NULL,
    trace       TEXT NOT NULL,
    session     TEXT NOT NULL,
    kind        TEXT NOT NULL,
    subject     TEXT NOT NULL,
    message     TEXT NOT NULL,
    times       INTEGER NOT NULL DEFAULT 1,
    resolved_by TEXT NOT NULL DEFAULT '',
    created     BIGINT NOT NULL,
    updated     BIGINT NOT NULL
);
CREATE UNIQUE INDEX alerts_open_once ON alerts (tenant, trace, kind, subject) WHERE resolved_by = '';
CREATE INDEX alerts_open ON alerts (id) WHERE resolved_by = '';
CREATE INDEX alerts_by_trace ON alerts (tenant, trace, id);

-- What the webhook must announce, or has. One that is over has no due time.
CREATE TABLE announcements (
    subject  TEXT PRIMARY KEY,
    attempts INTEGER NOT NULL DEFAULT 0,
    due      BIGINT,
    created  BIGINT NOT NULL
);
CREATE INDEX announcements_due ON announcements (due) WHERE due IS NOT NULL;

CREATE TABLE helper_uses (
    id      INTEGER PRIMARY KEY AUTOINCREMENT,
    tenant  TEXT NOT NULL,
    helper  TEXT NOT NULL,
    verb    TEXT NOT NULL,
    trace   TEXT NOT NULL,
    status  TEXT NOT NULL,
    message TEXT NOT NULL,
    checks  TEXT NOT NULL,
    created BIGINT NOT NULL
);
CREATE INDEX helper_uses_by_name ON helper_uses (tenant, helper, id);
