//! Counts what deleting a user or a channel would erase, without a lock.

use cordon_core::Name;
use uuid::Uuid;

use crate::{Reader, Result, db::Sql};

impl Reader<'_> {
    /// The `count` that erasing `ErasureScope::User` would return.
    pub async fn count_user_erasure(&mut self, tenant: &Name, user: &Name) -> Result<u64> {
        self.count_audience_erasure(sql!("tenant = ? AND owner = ?", tenant, user), false).await
    }

    /// The `count` that erasing `ErasureScope::Channel` would return.
    pub async fn count_channel_erasure(&mut self, tenant: &Name, channel: &Name) -> Result<u64> {
        self.count_audience_erasure(sql!("tenant = ? AND channel = ?", tenant, channel), true).await
    }

    async fn count_audience_erasure(&mut self, audience_condition: Sql, includes_copies: bool) -> Result<u64> {
        let select = sql!("SELECT id FROM audiences WHERE sealed_key IS NOT NULL AND").append(audience_condition);
        let audience_ids: &[Uuid] = &self.fetch_column("id", select).await?;
        let external_children = "SELECT DISTINCT l.child_id FROM lineage l WHERE l.source_audience_id IN ?
            AND NOT EXISTS (SELECT 1 FROM memories m WHERE m.id = l.child_id AND m.audience_id IN ?)
            AND (? OR NOT l.is_copy)";
        let select = sql!(external_children, audience_ids, audience_ids, includes_copies);
        let child_ids = self.fetch_column("child_id", select).await?;
        let closure_ids = self.compute_closure(child_ids, includes_copies).await?.list_accessible_ids();
        let count = "SELECT (SELECT COUNT(*) FROM memories WHERE audience_id IN ?)
            - (SELECT COUNT(*) FROM memories WHERE audience_id IN ? AND expires_at <= ?)
            + (SELECT COUNT(*) FROM memories m CROSS JOIN audiences a
                WHERE m.id IN ? AND a.id = m.audience_id AND a.sealed_key IS NOT NULL AND NOT (a.id IN ?)
                    AND (m.expires_at IS NULL OR m.expires_at > ?)) AS count";
        let count = sql!(count, audience_ids, audience_ids, self.now, closure_ids.as_slice(), audience_ids, self.now);
        self.fetch_one(count).await?.get("count")
    }
}
