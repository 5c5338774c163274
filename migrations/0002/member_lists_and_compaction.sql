-- Member lists that are replaced atomically, id bounds for lists, and compaction of the change log.

-- The channel's current member list, and a counter of the changes to that list.
ALTER TABLE channels ADD COLUMN list_id BIGINT NOT NULL DEFAULT 0;
ALTER TABLE channels ADD COLUMN revision BIGINT NOT NULL DEFAULT 0;
-- The person who made it, until someone else removes them.
ALTER TABLE channels ADD COLUMN creator TEXT;

-- A row is a membership only if its list_id is its channel's.
CREATE TABLE memberships (
    tenant TEXT NOT NULL,
    channel TEXT NOT NULL,
    list_id BIGINT NOT NULL,
    user_name TEXT NOT NULL,
    -- Marked as a guest in this channel.
    guest BOOLEAN NOT NULL,
    -- A guest here or in the tenant; kept so that a call need not scan the channel.
    outsider BOOLEAN NOT NULL,
    PRIMARY KEY (tenant, channel, list_id, user_name)
);
INSERT INTO memberships (tenant, channel, list_id, user_name, guest, outsider)
    SELECT tenant, channel, 0, user_name, guest, outsider FROM members;
DROP TABLE members;
CREATE INDEX memberships_by_user ON memberships (tenant, user_name, channel, list_id);
CREATE INDEX memberships_outside ON memberships (tenant, channel, list_id) WHERE outsider;

-- The member lists that are not current.
CREATE TABLE inactive_member_lists (
    tenant TEXT NOT NULL,
    channel TEXT NOT NULL,
    list_id BIGINT NOT NULL,
    -- 'staged': being filled. 'replaced': its purge audits the removals. 'discarded': its purge audits nothing.
    state TEXT NOT NULL,
    -- Until then a request is filling or purging it. Afterwards a worker purges it.
    lease_ends_at BIGINT NOT NULL,
    PRIMARY KEY (tenant, channel, list_id)
);
CREATE INDEX inactive_member_lists_by_lease ON inactive_member_lists (lease_ends_at);

-- Bounds on the ids of its memories. A deletion can leave them wider than necessary.
ALTER TABLE audiences ADD COLUMN min_memory_id UUID;
ALTER TABLE audiences ADD COLUMN max_memory_id UUID;
UPDATE audiences SET
    min_memory_id = (SELECT m.id FROM memories m WHERE m.audience_id BETWEEN audiences.id AND audiences.id
        ORDER BY m.audience_id, m.id LIMIT 1),
    max_memory_id = (SELECT m.id FROM memories m WHERE m.audience_id BETWEEN audiences.id AND audiences.id
        ORDER BY m.audience_id DESC, m.id DESC LIMIT 1);

-- The last version that compaction has processed, and the last that made it delete a row of the change log.
ALTER TABLE audiences ADD COLUMN compacted_version BIGINT NOT NULL DEFAULT 0;
ALTER TABLE audiences ADD COLUMN pruned_version BIGINT NOT NULL DEFAULT 0;
CREATE INDEX audiences_uncompacted ON audiences (changed_at)
    WHERE compacted_version < version AND sealed_key IS NOT NULL;
CREATE INDEX changes_of_memory ON changes (memory_id, version);
