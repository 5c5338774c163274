-- The tenant's policy_revision when the memory was written. Null for a private memory, and for one from format 1.
ALTER TABLE memories ADD COLUMN policy_revision BIGINT;
CREATE INDEX memories_by_policy_revision ON memories (tenant, policy_revision) WHERE policy_revision IS NOT NULL;
-- Its project's name is masked, so no filter matches it.
ALTER TABLE memories ADD COLUMN project_masked BOOLEAN NOT NULL DEFAULT FALSE;

-- The numbers of the findings that were masked at its approval. Null until its memory's projection changes.
ALTER TABLE publications ADD COLUMN masked_at_approval TEXT;

-- Replaced policies under which a memory was written. sealed_policy is a copy of the column of tenants.
CREATE TABLE replaced_policies (
    tenant TEXT NOT NULL,
    revision BIGINT NOT NULL,
    sealed_policy BYTEA,
    PRIMARY KEY (tenant, revision)
);

-- Changes of retention that have reached the tenant's memories only up to last_memory_id.
CREATE TABLE retention_changes (
    tenant TEXT NOT NULL,
    audience_kind TEXT NOT NULL,
    retention_millis BIGINT,
    last_memory_id UUID NOT NULL,
    PRIMARY KEY (tenant, audience_kind)
);
