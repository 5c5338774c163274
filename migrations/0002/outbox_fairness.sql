-- The user whose queue holds the row, or '' for the tenant's own.
ALTER TABLE outbox ADD COLUMN user_name TEXT NOT NULL DEFAULT '';
-- 0 for a short memory, 1 for a medium one and 2 for a long one.
ALTER TABLE outbox ADD COLUMN size_class BIGINT NOT NULL DEFAULT 0;
-- Whether the memory has a stale projection, rather than none.
ALTER TABLE outbox ADD COLUMN is_reprojection BOOLEAN NOT NULL DEFAULT FALSE;
-- When readers stop waiting for the reprojection. NULL until one needs it.
ALTER TABLE outbox ADD COLUMN awaited_until BIGINT;
UPDATE outbox SET
    user_name = (SELECT owner FROM memories m WHERE m.id = outbox.memory_id),
    size_class = (SELECT CASE WHEN size > 131072 THEN 2 WHEN size > 16384 THEN 1 ELSE 0 END
        FROM memories m WHERE m.id = outbox.memory_id);
DROP INDEX outbox_by_lane;
CREATE INDEX outbox_by_queue ON outbox (tenant, user_name, bulk, size_class, sent, due_at, memory_id);

DROP INDEX audiences_reprojecting;
CREATE INDEX audiences_reprojecting ON audiences (tenant, id) WHERE reprojecting;
