//! Counts of pending and failed work across all tenants, for the operator's metrics.

use std::collections::HashMap;

use cordon_core::Time;

use crate::{QueueKey, Reader, Result};

pub struct Workload {
    /// The number of pending memories in each non-empty queue.
    pub queue_lengths: HashMap<QueueKey, u64>,
    pub oldest_pending_at: Option<Time>,
    pub withheld_count: u64,
    pub unchained_record_count: u64,
}

impl Reader<'_> {
    pub async fn get_workload(&mut self) -> Result<Workload> {
        let mut queue_lengths = HashMap::new();
        let count_by_queue = "SELECT tenant, user_name, bulk, COUNT(*) AS queue_length FROM outbox
            WHERE NOT is_reprojection GROUP BY tenant, user_name, bulk";
        for row in self.fetch_all(sql!(count_by_queue)).await? {
            queue_lengths.insert(QueueKey::from_row(&row)?, row.get("queue_length")?);
        }
        // Ids are UUIDv7, so the lowest is the oldest.
        let totals = "SELECT
            (SELECT created_at FROM memories
                WHERE id = (SELECT memory_id FROM outbox WHERE NOT is_reprojection ORDER BY memory_id LIMIT 1))
                AS oldest,
            (SELECT COUNT(*) FROM memories WHERE status = 'withheld') AS withheld,
            (SELECT COUNT(*) FROM audit_inbox) AS unchained";
        let row = self.fetch_one(sql!(totals)).await?;
        Ok(Workload {
            queue_lengths,
            oldest_pending_at: row.get_optional("oldest")?,
            withheld_count: row.get("withheld")?,
            unchained_record_count: row.get("unchained")?,
        })
    }
}
