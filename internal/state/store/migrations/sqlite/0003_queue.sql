-- One submission of a file of rows, with the terms that its runs are bound to.
CREATE TABLE batches (
    id           INTEGER PRIMARY KEY AUTOINCREMENT,
    tenant       TEXT NOT NULL,
    task         TEXT NOT NULL,
    task_hash    TEXT NOT NULL,
    task_source  TEXT NOT NULL,
    pack         TEXT NOT NULL,
    dir          TEXT NOT NULL,
    trusted      BOOLEAN NOT NULL,
    submitted_by TEXT NOT NULL,
    approved_by  TEXT NOT NULL,
    -- When one of its jobs was last dispatched.
    served       BIGINT NOT NULL DEFAULT 0,
    created      BIGINT NOT NULL
);
CREATE INDEX batches_by_tenant ON batches (tenant, id);

-- Workspaces, by hash.
CREATE TABLE packs (
    hash TEXT NOT NULL PRIMARY KEY,
    data TEXT NOT NULL
);

-- One piece of business, however often it is submitted.
CREATE TABLE jobs (
    id          INTEGER PRIMARY KEY AUTOINCREMENT,
    tenant      TEXT NOT NULL,
    task        TEXT NOT NULL,
    business_id TEXT NOT NULL,
    inputs      TEXT NOT NULL,
    inputs_hash TEXT NOT NULL,
    site        TEXT NOT NULL,
    -- The batch whose terms hold for it.
    batch       BIGINT NOT NULL,
    -- Names the sign-in that it shares with other jobs, if any.
    login       TEXT NOT NULL,
    signing_in  BOOLEAN NOT NULL DEFAULT FALSE,
    state       TEXT NOT NULL,
    ended_as    TEXT NOT NULL DEFAULT '',
    reason      TEXT NOT NULL DEFAULT '',
    due         BIGINT NOT NULL,
    -- Rises whenever it is dispatched or taken away, which fences its last worker.
    turn        INTEGER NOT NULL DEFAULT 0,
    mishaps     INTEGER NOT NULL DEFAULT 0,
    worker      TEXT NOT NULL DEFAULT '',
    lease       BIGINT NOT NULL DEFAULT 0,
    run         BIGINT NOT NULL DEFAULT 0,
    approval    BIGINT NOT NULL DEFAULT 0,
    updated     BIGINT NOT NULL
);
CREATE UNIQUE INDEX jobs_once ON jobs (tenant, task, business_id);
CREATE INDEX jobs_by_state ON jobs (state, batch, due, id);
CREATE INDEX jobs_by_run ON jobs (run);
CREATE UNIQUE INDEX jobs_one_sign_in ON jobs (tenant, login) WHERE signing_in;

CREATE TABLE batch_rows (
    batch   BIGINT NOT NULL,
    number  INTEGER NOT NULL,
    -- 0 for a row that was left out.
    job     BIGINT NOT NULL,
    row_key TEXT NOT NULL,
    earlier BOOLEAN NOT NULL,
    PRIMARY KEY (batch, number)
);

CREATE TABLE workers (
    name    TEXT NOT NULL PRIMARY KEY,
    slots   INTEGER NOT NULL,
    expires BIGINT NOT NULL
);

-- When each quota next allows a run to begin. The row with no name is the queue's lock.
CREATE TABLE meters (
    name    TEXT NOT NULL PRIMARY KEY,
    next_at BIGINT NOT NULL
);
INSERT INTO meters (name, next_at) VALUES ('', 0);
