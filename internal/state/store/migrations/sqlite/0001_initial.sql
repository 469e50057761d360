-- Times are milliseconds since 1970, and JSON is kept as text.

CREATE TABLE sessions (
    tenant  TEXT NOT NULL,
    name    TEXT NOT NULL,
    scope   TEXT NOT NULL,
    tabs    TEXT NOT NULL,
    run     BIGINT NOT NULL,
    updated BIGINT NOT NULL,
    PRIMARY KEY (tenant, name)
);

CREATE TABLE runs (
    id           INTEGER PRIMARY KEY AUTOINCREMENT,
    tenant       TEXT NOT NULL,
    session      TEXT NOT NULL,
    task         TEXT NOT NULL,
    task_hash    TEXT NOT NULL,
    task_source  TEXT NOT NULL,
    trusted      BOOLEAN NOT NULL,
    business_key TEXT NOT NULL,
    inputs       TEXT NOT NULL,
    state        TEXT NOT NULL,
    reason       TEXT NOT NULL DEFAULT '',
    attempt      INTEGER NOT NULL DEFAULT 1,
    checkpoint   TEXT NOT NULL DEFAULT '',
    receipt      TEXT NOT NULL DEFAULT '',
    output       TEXT NOT NULL DEFAULT '',
    created      BIGINT NOT NULL,
    updated      BIGINT NOT NULL
);
CREATE INDEX runs_by_tenant ON runs (tenant, id);
CREATE INDEX runs_by_state ON runs (tenant, state, id);
CREATE INDEX runs_by_session ON runs (tenant, session, id);
CREATE INDEX runs_by_key ON runs (tenant, task, business_key, id);
CREATE UNIQUE INDEX runs_done_once ON runs (tenant, task, business_key)
    WHERE state = 'done' AND business_key <> '';

-- The one run that may commit a task's key.
CREATE TABLE key_holders (
    tenant       TEXT NOT NULL,
    task         TEXT NOT NULL,
    business_key TEXT NOT NULL,
    run          BIGINT NOT NULL,
    PRIMARY KEY (tenant, task, business_key)
);

CREATE TABLE approvals (
    id           INTEGER PRIMARY KEY AUTOINCREMENT,
    tenant       TEXT NOT NULL,
    session      TEXT NOT NULL,
    run          BIGINT NOT NULL,
    target       TEXT NOT NULL,
    content      TEXT NOT NULL,
    digest       TEXT NOT NULL,
    page_version TEXT NOT NULL,
    state        TEXT NOT NULL,
    decided_by   TEXT NOT NULL DEFAULT '',
    reason       TEXT NOT NULL DEFAULT '',
    created      BIGINT NOT NULL,
    expires      BIGINT NOT NULL
);
CREATE INDEX approvals_by_state ON approvals (state, tenant, id);
CREATE INDEX approvals_by_owner ON approvals (tenant, run, session, id);

CREATE TABLE ledger (
    id       INTEGER PRIMARY KEY AUTOINCREMENT,
    tenant   TEXT NOT NULL,
    session  TEXT NOT NULL,
    run      BIGINT NOT NULL,
    attempt  INTEGER NOT NULL,
    approval BIGINT NOT NULL,
    method   TEXT NOT NULL,
    url      TEXT NOT NULL,
    target   TEXT NOT NULL,
    digest   TEXT NOT NULL,
    once     BOOLEAN NOT NULL,
    commits  BOOLEAN NOT NULL,
    state    TEXT NOT NULL,
    status   INTEGER NOT NULL DEFAULT 0,
    location TEXT NOT NULL DEFAULT '',
    detail   TEXT NOT NULL DEFAULT '',
    -- Set when the session of a write outside any run is closed.
    released BOOLEAN NOT NULL DEFAULT FALSE,
    created  BIGINT NOT NULL,
    updated  BIGINT NOT NULL
);
CREATE INDEX ledger_by_owner ON ledger (tenant, run, session, id);
CREATE INDEX ledger_by_state ON ledger (state, tenant, target);
CREATE INDEX ledger_by_digest ON ledger (tenant, run, digest, id);
CREATE UNIQUE INDEX ledger_approval_once ON ledger (approval) WHERE approval <> 0;

-- What has, or may have, been done and must not be done again. A batch has several.
CREATE TABLE once_keys (
    tenant   TEXT NOT NULL,
    once_key TEXT NOT NULL,
    ledger   BIGINT NOT NULL,
    PRIMARY KEY (tenant, once_key)
);
CREATE INDEX once_keys_by_write ON once_keys (ledger);

CREATE TABLE chains (
    tenant  TEXT NOT NULL,
    name    TEXT NOT NULL,
    length  INTEGER NOT NULL,
    head    TEXT NOT NULL,
    updated BIGINT NOT NULL,
    PRIMARY KEY (tenant, name)
);
CREATE INDEX chains_by_time ON chains (tenant, updated);

CREATE TABLE steps (
    tenant TEXT NOT NULL,
    chain  TEXT NOT NULL,
    seq    INTEGER NOT NULL,
    body   TEXT NOT NULL,
    hash   TEXT NOT NULL,
    PRIMARY KEY (tenant, chain, seq)
);

CREATE TABLE trusted_tasks (
    tenant     TEXT NOT NULL,
    hash       TEXT NOT NULL,
    task       TEXT NOT NULL,
    trusted_by TEXT NOT NULL,
    created    BIGINT NOT NULL,
    PRIMARY KEY (tenant, hash)
);

CREATE TABLE freezes (
    tenant    TEXT NOT NULL,
    session   TEXT NOT NULL,
    site      TEXT NOT NULL,
    reason    TEXT NOT NULL,
    frozen_by TEXT NOT NULL,
    created   BIGINT NOT NULL,
    PRIMARY KEY (tenant, session, site)
);
