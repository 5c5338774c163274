//! Applies a change of retention to stored memories in bounded batches, oldest first, since those expire first.

use cordon_core::{AudienceKind, Name};
use uuid::Uuid;

use crate::{Reader, Result, Transaction, db::Sql};

const BATCH_SIZE: u32 = 500;

impl Reader<'_> {
    /// The number of unexpired memories in audiences of this `kind` that are at least `retention_seconds` old.
    pub async fn count_memories_past_retention(
        &mut self,
        tenant: &Name,
        kind: AudienceKind,
        retention_seconds: u32,
    ) -> Result<u64> {
        let query = "SELECT COUNT(*) AS count FROM audiences a CROSS JOIN memories m
            WHERE a.tenant = ? AND a.sealed_key IS NOT NULL AND m.audience_id = a.id AND m.created_at <= ?
                AND (m.expires_at IS NULL OR m.expires_at > ?) AND";
        let query = sql!(query, tenant, self.now.plus_millis(-convert_to_millis(retention_seconds)), self.now);
        self.fetch_one(query.append(build_kind_condition(kind))).await?.get("count")
    }

    pub async fn list_tenants_with_retention_changes(&mut self) -> Result<Vec<Name>> {
        self.fetch_column("tenant", sql!("SELECT DISTINCT tenant FROM retention_changes")).await
    }
}

impl Transaction<'_> {
    /// Records a change for [`Self::apply_retention_batch`]. It replaces an unfinished change of the same `kind`.
    pub async fn start_retention_change(
        &mut self,
        tenant: &Name,
        kind: AudienceKind,
        retention_seconds: Option<u32>,
    ) -> Result<()> {
        let row = values![tenant, kind.to_string(), retention_seconds.map(convert_to_millis), Uuid::nil()];
        let upsert = "ON CONFLICT (tenant, audience_kind) DO UPDATE
            SET retention_millis = excluded.retention_millis, last_memory_id = excluded.last_memory_id";
        self.insert_rows(
            "retention_changes (tenant, audience_kind, retention_millis, last_memory_id)",
            vec![row],
            upsert,
        )
        .await
    }

    /// Recomputes `expires_at` for the next batch of each of the tenant's changes, and returns whether any change is
    /// still unfinished. Expired memories stay expired.
    pub async fn apply_retention_batch(&mut self, tenant: &Name) -> Result<bool> {
        let query = "SELECT audience_kind, retention_millis, last_memory_id FROM retention_changes WHERE tenant = ?";
        let mut is_unfinished = false;
        for change in self.fetch_all(sql!(query, tenant)).await? {
            let kind: AudienceKind = change.parse("audience_kind")?;
            let last_id: Uuid = change.get("last_memory_id")?;
            let select_ids = "SELECT id FROM memories WHERE tenant = ? AND id > ? ORDER BY id LIMIT ?";
            let ids: Vec<Uuid> = self.fetch_column("id", sql!(select_ids, tenant, last_id, BATCH_SIZE)).await?;
            self.update_expiry(&ids, kind, change.get_optional("retention_millis")?).await?;
            let statement = match ids.get(BATCH_SIZE as usize - 1) {
                Some(last_id) => {
                    is_unfinished = true;
                    sql!("UPDATE retention_changes SET last_memory_id = ?", *last_id)
                }
                None => sql!("DELETE FROM retention_changes"),
            };
            let condition = sql!("WHERE tenant = ? AND audience_kind = ?", tenant, kind.to_string());
            self.execute(statement.append(condition)).await?;
        }
        Ok(is_unfinished)
    }

    async fn update_expiry(&mut self, ids: &[Uuid], kind: AudienceKind, retention_millis: Option<i64>) -> Result<()> {
        let update = "UPDATE memories
            SET expires_at = CASE WHEN ttl_ends_at IS NULL OR created_at + ? < ttl_ends_at
                THEN created_at + ? ELSE ttl_ends_at END
            WHERE id IN ? AND (expires_at + 0 IS NULL OR expires_at + 0 > ?)
            AND EXISTS (SELECT 1 FROM audiences a WHERE a.id = memories.audience_id AND a.sealed_key IS NOT NULL AND";
        let update = sql!(update, retention_millis, retention_millis, ids, self.now);
        self.execute(update.append(build_kind_condition(kind)).append(sql!(")"))).await
    }
}

fn convert_to_millis(seconds: u32) -> i64 {
    i64::from(seconds) * 1000
}

/// A condition on `audiences a`.
fn build_kind_condition(kind: AudienceKind) -> Sql {
    sql!(match kind {
        AudienceKind::Private => "a.owner <> '' AND a.conversation = ''",
        AudienceKind::Conversation => "a.conversation <> ''",
        AudienceKind::Channel => "a.owner = '' AND a.channel <> ''",
        AudienceKind::Workspace => "a.owner = '' AND a.channel = ''",
    })
}
