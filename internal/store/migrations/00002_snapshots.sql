-- A workflow as it was just before a write. The body is gzipped JSON; size is that of the JSON.
CREATE TABLE snapshots (
    id              {{serial}},
    instance        TEXT NOT NULL,
    workflow_id     TEXT NOT NULL,
    number          BIGINT NOT NULL,
    workflow_name   {{blob}} NOT NULL,
    version_id      TEXT NOT NULL,
    author          TEXT NOT NULL,
    cause           TEXT NOT NULL,
    intent          {{blob}} NOT NULL,
    operation_count INTEGER NOT NULL,
    created_at      BIGINT NOT NULL,
    size            BIGINT NOT NULL,
    body            {{blob}} NOT NULL
);
CREATE UNIQUE INDEX snapshots_by_workflow ON snapshots (instance, workflow_id, number);

-- For a published workflow, the last draft whose unpublished changes were all made through Patchbay.
CREATE TABLE own_drafts (
    instance    TEXT NOT NULL,
    workflow_id TEXT NOT NULL,
    version_id  TEXT NOT NULL,
    PRIMARY KEY (instance, workflow_id)
);
