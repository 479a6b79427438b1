-- The tool list as it was last seen, so that tools/list need not wait for n8n.
CREATE TABLE tool_lists (
    tenant TEXT PRIMARY KEY,
    tools  {{blob}} NOT NULL
);

-- Every name that was ever given out. Rows stay, so that no name moves to another workflow.
CREATE TABLE tool_names (
    tenant      TEXT NOT NULL,
    name        TEXT NOT NULL,
    workflow_id TEXT NOT NULL,
    PRIMARY KEY (tenant, name)
);

-- Calls of workflow tools. Rate and concurrency limits count these rows.
CREATE TABLE runs (
    seq             {{serial}},
    id              TEXT NOT NULL UNIQUE,
    tenant          TEXT NOT NULL,
    key_digest      TEXT NOT NULL,
    workflow_id     TEXT NOT NULL,
    tool            TEXT NOT NULL,
    correlation_id  TEXT NOT NULL,
    trace_id        TEXT NOT NULL,
    idempotency_key TEXT,
    arguments_hash  TEXT NOT NULL,
    created_at      BIGINT NOT NULL,
    finished_at     BIGINT,
    status          TEXT NOT NULL,
    holds_slot      BOOLEAN NOT NULL,
    execution_id    TEXT NOT NULL DEFAULT '',
    handle          {{blob}},
    outcome         {{blob}},
    callback_url    TEXT NOT NULL,
    callback_state  TEXT NOT NULL DEFAULT '',
    callback_tries  INTEGER NOT NULL DEFAULT 0,
    -- When any process may next look at a pending run or send a callback. NULL once nothing is left to do.
    due_at          BIGINT
);
CREATE INDEX runs_by_workflow ON runs (tenant, workflow_id, created_at);
CREATE INDEX runs_by_correlation ON runs (tenant, correlation_id, seq);
CREATE UNIQUE INDEX runs_by_key ON runs (tenant, workflow_id, idempotency_key) WHERE idempotency_key IS NOT NULL;
CREATE INDEX runs_due ON runs (tenant, due_at) WHERE due_at IS NOT NULL;
CREATE INDEX runs_in_slots ON runs (tenant, workflow_id) WHERE holds_slot;

-- Workflows that rest because a service behind them answered 429.
CREATE TABLE run_pauses (
    tenant      TEXT NOT NULL,
    workflow_id TEXT NOT NULL,
    ends_at     BIGINT NOT NULL,
    PRIMARY KEY (tenant, workflow_id)
);
