-- An edge links two version families, so a correction inherits lineage without copying an edge.
ALTER TABLE lineage ADD COLUMN child_family_id UUID;
ALTER TABLE lineage ADD COLUMN source_family_id UUID;
ALTER TABLE lineage ADD COLUMN source_generation BIGINT;
UPDATE lineage SET
    child_family_id = COALESCE((SELECT m.family_id FROM memories m WHERE m.id = lineage.child_id), child_id),
    source_family_id = COALESCE((SELECT m.family_id FROM memories m WHERE m.id = lineage.source_id), source_id),
    source_generation = COALESCE((SELECT m.generation FROM memories m WHERE m.id = lineage.source_id), 0);
CREATE INDEX lineage_of_child_family ON lineage (child_family_id);
CREATE INDEX lineage_of_source_family ON lineage (source_family_id, source_generation);

DROP INDEX memories_of_family;
CREATE INDEX memories_of_family ON memories (family_id, generation) WHERE family_id IS NOT NULL;
-- These are on expressions so that no planner prefers memories_of_family, and reads a whole history, for their queries.
CREATE INDEX corrections_current ON memories ((CASE WHEN replaced_by IS NULL THEN family_id END), generation)
    WHERE generation > 0;
CREATE INDEX corrections_replaced_by_ttl ON memories (
    (CASE WHEN replaced_by IS NOT NULL THEN family_id END), (COALESCE(ttl_ends_at, 9223372036854775807))
) WHERE generation > 0;

-- Set on a filed copy, and on its corrections, once its source is corrected. A withdrawn row that has no successor has
-- its own id in replaced_by, so `replaced_by IS NULL` is the only condition that selects current rows.
ALTER TABLE memories ADD COLUMN withdrawn BOOLEAN NOT NULL DEFAULT FALSE;

-- Format 1 gave a copy one more edge for each correction of its source, which outlives an expired source.
WITH RECURSIVE outdated (family_id) AS (
    SELECT child_family_id FROM (
        SELECT l.child_family_id FROM lineage l JOIN memories m ON m.id = l.source_id
            WHERE l.is_copy AND m.replaced_by IS NOT NULL
        UNION SELECT l.child_family_id FROM memories m JOIN lineage l ON l.source_id = m.replaces
            WHERE l.is_copy AND m.status = 'ready'
        UNION SELECT child_family_id FROM lineage WHERE is_copy GROUP BY child_family_id, child_id HAVING COUNT(*) > 1
    ) AS direct_copies
    UNION SELECT l.child_family_id FROM outdated o JOIN lineage l ON l.source_family_id = o.family_id WHERE l.is_copy
)
UPDATE memories SET withdrawn = TRUE, replaced_by = COALESCE(replaced_by, id)
    WHERE COALESCE(family_id, id) IN (SELECT family_id FROM outdated);

INSERT INTO changes (audience_id, version, memory_id)
    SELECT a.id, a.version + ROW_NUMBER() OVER (PARTITION BY a.id ORDER BY m.id), m.id
    FROM memories m JOIN audiences a ON a.id = m.audience_id WHERE m.withdrawn;
UPDATE audiences SET version = (SELECT MAX(c.version) FROM changes c WHERE c.audience_id = audiences.id)
    WHERE id IN (SELECT audience_id FROM memories WHERE withdrawn);
UPDATE publications SET status = 'withdrawn'
    WHERE status IN ('pending', 'approved') AND memory_id IN (SELECT id FROM memories WHERE withdrawn);
UPDATE feed SET withdrawn = TRUE, place = moved.place FROM (
    SELECT f.memory_id, (SELECT MAX(x.place) FROM feed x WHERE x.tenant = f.tenant)
        + ROW_NUMBER() OVER (PARTITION BY f.tenant ORDER BY f.place) AS place
    FROM feed f JOIN memories m ON m.id = f.memory_id WHERE m.withdrawn AND NOT f.withdrawn
) AS moved WHERE feed.memory_id = moved.memory_id;

CREATE INDEX publications_of_tenant ON publications (tenant, id);

-- Keeps a withdrawal in its project after the memory is erased. NULL without a project, and for an entry of format 1.
ALTER TABLE feed ADD COLUMN project_digest BYTEA;

-- The idempotency key of a memory that was erased or has expired.
CREATE TABLE tombstones (
    memory_id UUID PRIMARY KEY,
    tenant TEXT NOT NULL,
    idempotency_digest BYTEA NOT NULL UNIQUE
);
