-- Callers of the HTTP API.

CREATE TABLE tokens (
    id      INTEGER PRIMARY KEY AUTOINCREMENT,
    hash    TEXT NOT NULL,
    name    TEXT NOT NULL,
    tenant  TEXT NOT NULL,
    role    TEXT NOT NULL,
    revoked BOOLEAN NOT NULL DEFAULT FALSE,
    created BIGINT NOT NULL,
    expires BIGINT NOT NULL
);
CREATE UNIQUE INDEX tokens_by_hash ON tokens (hash);

-- The names that started, or acted in, a run or a session. A run's rows have no session.
CREATE TABLE starters (
    tenant  TEXT NOT NULL,
    run     BIGINT NOT NULL,
    session TEXT NOT NULL,
    name    TEXT NOT NULL,
    PRIMARY KEY (tenant, run, session, name)
);

-- Calls that came with an idempotency key. Only the caller's token opens a row.
CREATE TABLE keyed_calls (
    name    TEXT PRIMARY KEY,
    digest  TEXT NOT NULL,
    answer  TEXT NOT NULL DEFAULT '',
    created BIGINT NOT NULL
);
CREATE INDEX keyed_calls_by_time ON keyed_calls (created);

CREATE TABLE events (
    id      BIGINT PRIMARY KEY,
    tenant  TEXT NOT NULL,
    body    TEXT NOT NULL,
    created BIGINT NOT NULL
);
CREATE INDEX events_by_tenant ON events (tenant, id);

-- One row. Its lock numbers events in the order of their commits.
CREATE TABLE event_head (
    latest BIGINT NOT NULL
);
INSERT INTO event_head (latest) VALUES (0);

-- What the latest event said of each row, so that whoever changes one need know nothing of events.
ALTER TABLE runs ADD COLUMN told TEXT NOT NULL DEFAULT '';
UPDATE runs SET told = state;
CREATE INDEX runs_untold ON runs (id) WHERE told <> state;
ALTER TABLE approvals ADD COLUMN told TEXT NOT NULL DEFAULT '';
UPDATE approvals SET told = state;
CREATE INDEX approvals_untold ON approvals (id) WHERE told <> state;
ALTER TABLE alerts ADD COLUMN told TEXT NOT NULL DEFAULT '?';
UPDATE alerts SET told = resolved_by;
CREATE INDEX alerts_untold ON alerts (id) WHERE told <> resolved_by;
