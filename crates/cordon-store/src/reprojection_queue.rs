//! Reprojections that take too long to run in line. The outbox holds them, so that one worker does each of them once.

use std::collections::HashMap;

use cordon_core::Time;
use uuid::Uuid;

use crate::{MemoryRecord, QueueKey, Reader, Result, Transaction};

impl Reader<'_> {
    /// Maps those of `ids` whose reprojection is queued to the time at which readers stop waiting for it, which is
    /// `None` until a reader needs it.
    pub async fn find_queued_reprojections(&mut self, ids: &[Uuid]) -> Result<HashMap<Uuid, Option<Time>>> {
        if ids.is_empty() {
            return Ok(HashMap::new());
        }
        let query = sql!("SELECT memory_id, awaited_until FROM outbox WHERE memory_id IN ? AND is_reprojection", ids);
        let rows = self.fetch_all(query).await?;
        rows.iter().map(|row| Ok((row.get("memory_id")?, row.get_optional("awaited_until")?))).collect()
    }
}

impl Transaction<'_> {
    /// A memory that is already queued is skipped.
    pub async fn enqueue_reprojections(&mut self, queue: &QueueKey, records: &[MemoryRecord]) -> Result<()> {
        let sizes: Vec<(Uuid, u64)> = records.iter().map(|record| (record.id, record.size_bytes)).collect();
        self.insert_outbox_rows(queue, &sizes, true).await
    }

    /// Marks the queued reprojections among `ids` as awaited until `deadline`, and moves those that are not leased yet
    /// to `queue`. One that is awaited already is left as it is.
    pub async fn prioritize_reprojections(&mut self, queue: &QueueKey, ids: &[Uuid], deadline: Time) -> Result<()> {
        let update = "UPDATE outbox SET awaited_until = ?,
                user_name = CASE WHEN sent THEN user_name ELSE ? END, bulk = CASE WHEN sent THEN bulk ELSE ? END
            WHERE memory_id IN ? AND is_reprojection AND awaited_until IS NULL";
        self.execute(sql!(update, deadline, queue.user_name(), queue.is_bulk, ids)).await
    }
}
