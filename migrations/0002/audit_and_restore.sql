-- Verification reads a tenant's rows in chain order.
CREATE INDEX audit_memories_by_sequence ON audit_memories (tenant, sequence);

-- A restored tenant whose later erasures and revocations have not been reapplied. No server runs while a row exists.
CREATE TABLE pending_replays (
    tenant TEXT PRIMARY KEY,
    backup_taken_at BIGINT NOT NULL,
    -- The backup's audit records: those in the chain, and those together with the inbox's.
    chained_count BIGINT NOT NULL,
    record_count BIGINT NOT NULL
);
