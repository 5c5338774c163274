//! Withheld memories: those that could not be classified, and so have no projection.

use cordon_core::{Name, Time};
use uuid::Uuid;

use super::record::MemoryRecord;
use crate::{QueueKey, Reader, Result, Transaction};

pub struct WithheldMemory {
    pub id: Uuid,
    pub owner: Name,
    pub created_at: Time,
}

impl Reader<'_> {
    /// Oldest first.
    pub async fn list_withheld_memories(&mut self, tenant: &Name) -> Result<Vec<WithheldMemory>> {
        let query = sql!("SELECT id, owner, created_at FROM memories WHERE tenant = ? AND status = 'withheld'", tenant);
        let mut memories = Vec::new();
        for row in self.fetch_all(query).await? {
            memories.push(WithheldMemory {
                id: row.get("id")?,
                owner: row.get("owner")?,
                created_at: row.get("created_at")?,
            });
        }
        memories.sort_by_key(|memory| memory.id);
        Ok(memories)
    }
}

impl Transaction<'_> {
    pub async fn withhold_memory(&mut self, record: &MemoryRecord) -> Result<()> {
        for table in ["projections", "tags", "outbox"] {
            self.execute(sql!("DELETE FROM").append(sql!(table)).append(sql!("WHERE memory_id = ?", record.id)))
                .await?;
        }
        let update = "UPDATE memories SET status = 'withheld', revision = ? WHERE id = ?";
        self.execute(sql!(update, i64::MAX, record.id)).await?;
        self.withdraw_publications(&record.stored_audience.tenant, &[record.id]).await?;
        self.log_changes(record.stored_audience.id, &[record.id]).await
    }

    /// Makes the withheld memories among `ids` pending again, on the tenant's bulk queue, and returns their ids.
    pub async fn requeue_withheld_memories(&mut self, tenant: &Name, ids: &[Uuid]) -> Result<Vec<Uuid>> {
        let update = "UPDATE memories SET status = 'pending' WHERE id IN ? AND tenant = ? AND status = 'withheld'
            RETURNING id, size";
        let rows = self.fetch_all(sql!(update, ids, tenant)).await?;
        let sizes: Vec<(Uuid, u64)> =
            rows.iter().map(|row| Ok((row.get("id")?, row.get("size")?))).collect::<Result<_>>()?;
        let requeued_ids: Vec<Uuid> = sizes.iter().map(|(id, _)| *id).collect();
        // Their findings will be renumbered, so an earlier grant could release findings that were not approved.
        self.expire_open_requests(tenant, Some(&requeued_ids)).await?;
        self.enqueue_memories(&QueueKey { tenant: tenant.clone(), user: None, is_bulk: true }, &sizes).await?;
        Ok(requeued_ids)
    }
}
