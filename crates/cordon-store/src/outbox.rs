//! The transactional outbox of memories that await classification. It, not the bus, records what is unfinished.

use std::collections::BTreeMap;

use cordon_core::{Name, Time, api::Backlog};
use uuid::Uuid;

use crate::{
    Reader, Result, SizeClass, Store, Transaction,
    db::{Row, Sql},
};

/// Leased work that is neither finished nor renewed within this time is sent again.
const LEASE_SECONDS: u32 = 10;
/// Half of the default in-flight limit, so that a queue has at most two large memories of a size class in flight.
const MAX_MEMORY_WEIGHT: u64 = 48;
/// A single heavier memory gets a message of its own.
const MAX_MESSAGE_WEIGHT: u64 = 16;

/// Identifies a queue. Each has its own limit on work in flight, for each [`SizeClass`]. So no user waits for another's
/// backlog, no single write for its own user's import, and no short memory for a long one.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct QueueKey {
    pub tenant: Name,
    /// `None` for work that no user asked for: reprojection, and the operator's retries.
    pub user: Option<Name>,
    pub is_bulk: bool,
}

impl QueueKey {
    pub(crate) fn from_row(row: &Row) -> Result<Self> {
        let user = Name::try_from(row.get::<String>("user_name")?).ok();
        Ok(Self { tenant: row.get("tenant")?, user, is_bulk: row.get("bulk")? })
    }

    /// The value of the column `user_name`.
    pub(crate) fn user_name(&self) -> &str {
        self.user.as_deref().unwrap_or_default()
    }

    fn build_condition(&self, size_class: SizeClass) -> Sql {
        let condition = "tenant = ? AND user_name = ? AND bulk = ? AND size_class = ?";
        sql!(condition, &self.tenant, self.user_name(), self.is_bulk, size_class as i64)
    }
}

impl Reader<'_> {
    pub async fn list_queues_with_due_work(&mut self) -> Result<Vec<QueueKey>> {
        let query = sql!("SELECT DISTINCT tenant, user_name, bulk FROM outbox WHERE due_at <= ?", self.now);
        let rows = self.fetch_all(query).await?;
        rows.iter().map(QueueKey::from_row).collect()
    }

    /// Those of `ids` that are still in the outbox, each with its queue.
    pub async fn filter_queued(&mut self, ids: &[Uuid]) -> Result<Vec<(Uuid, QueueKey)>> {
        let query = "SELECT memory_id, tenant, user_name, bulk FROM outbox WHERE memory_id IN ? ORDER BY memory_id";
        let rows = self.fetch_all(sql!(query, ids)).await?;
        rows.iter().map(|row| Ok((row.get("memory_id")?, QueueKey::from_row(row)?))).collect()
    }

    pub async fn get_backlog(&mut self, tenant: &Name) -> Result<Backlog> {
        let query = "SELECT
            (SELECT COUNT(*) FROM outbox WHERE tenant = ? AND NOT is_reprojection) AS pending,
            (SELECT MIN(m.created_at) FROM outbox o CROSS JOIN memories m
                WHERE o.tenant = ? AND NOT o.is_reprojection AND m.id = o.memory_id) AS oldest,
            (SELECT COUNT(*) FROM audiences a CROSS JOIN memories m WHERE a.reprojecting AND a.tenant = ?
                AND a.sealed_key IS NOT NULL AND m.audience_id = a.id AND m.revision < a.revision) AS reprojecting,
            (SELECT COUNT(*) FROM memories WHERE tenant = ? AND status = 'withheld') AS withheld";
        let row = self.fetch_one(sql!(query, tenant, tenant, tenant, tenant)).await?;
        Ok(Backlog {
            pending: row.get("pending")?,
            oldest_pending_at: row.get_optional("oldest")?,
            reprojecting: row.get("reprojecting")?,
            withheld: row.get("withheld")?,
        })
    }
}

impl Transaction<'_> {
    /// `sizes` holds each memory's id and size in bytes. A memory that is already queued is skipped.
    pub(crate) async fn enqueue_memories(&mut self, queue: &QueueKey, sizes: &[(Uuid, u64)]) -> Result<()> {
        self.insert_outbox_rows(queue, sizes, false).await
    }

    pub(crate) async fn insert_outbox_rows(
        &mut self,
        queue: &QueueKey,
        sizes: &[(Uuid, u64)],
        is_reprojection: bool,
    ) -> Result<()> {
        let mut rows = Vec::with_capacity(sizes.len());
        for &(id, size_bytes) in sizes {
            let mut row = values![id, &queue.tenant, queue.user_name(), queue.is_bulk, is_reprojection];
            row.extend(values![SizeClass::from_bytes(size_bytes) as i64, compute_weight(size_bytes)]);
            row.extend(values![false, self.now, 0_i64]);
            rows.push(row);
        }
        let target =
            "outbox (memory_id, tenant, user_name, bulk, is_reprojection, size_class, weight, sent, due_at, failures)";
        self.insert_rows(target, rows, "ON CONFLICT DO NOTHING").await
    }

    /// Leases the queue's oldest due rows until the weight in flight of each size class reaches `max_in_flight`, and
    /// returns their memory ids grouped into messages.
    pub async fn lease_classify_jobs(&mut self, queue: &QueueKey, max_in_flight: u32) -> Result<Vec<Vec<Uuid>>> {
        let expires_at = self.now.plus_seconds(LEASE_SECONDS);
        let mut update = sql!("UPDATE outbox SET sent = TRUE, due_at = ? WHERE memory_id IN (", expires_at);
        for (index, size_class) in SizeClass::ALL.into_iter().enumerate() {
            let select = build_leasable_query(&queue.build_condition(size_class), self.now, max_in_flight);
            update = update.append_if(index > 0, sql!("UNION ALL")).append(select);
        }
        let rows = self.fetch_all(update.append(sql!(") RETURNING memory_id, weight"))).await?;
        let weights_by_id =
            rows.iter().map(|row| Ok((row.get("memory_id")?, row.get("weight")?))).collect::<Result<_>>()?;
        Ok(group_into_messages(weights_by_id))
    }

    /// Extends the leases of work that is still in progress.
    pub async fn renew_leases(&mut self, ids: &[Uuid]) -> Result<()> {
        let update = "UPDATE outbox SET due_at = ? WHERE memory_id IN ? AND sent";
        self.execute(sql!(update, self.now.plus_seconds(LEASE_SECONDS), ids)).await
    }

    /// Returns work whose lease has expired to the front of its queue.
    pub async fn reclaim_expired_leases(&mut self, queue: &QueueKey) -> Result<()> {
        let update =
            "UPDATE outbox SET sent = FALSE, due_at = 0
            WHERE tenant = ? AND user_name = ? AND bulk = ? AND size_class IN (0, 1, 2) AND sent = TRUE AND due_at <= ?";
        self.execute(sql!(update, &queue.tenant, queue.user_name(), queue.is_bulk, self.now)).await
    }

    /// Counts a failure that the memory itself caused, and delays its retry by 500 ms for each failure so far. Returns
    /// the failure count, or 0 if the memory is not queued.
    pub async fn record_failure(&mut self, id: Uuid) -> Result<u32> {
        let update = "UPDATE outbox SET failures = failures + 1, sent = FALSE, due_at = ? + 500 * (failures + 1)
            WHERE memory_id = ? RETURNING failures";
        let update = sql!(update, self.now, id);
        Ok(self.fetch_column("failures", update).await?.pop().unwrap_or(0))
    }

    pub async fn dequeue(&mut self, ids: &[Uuid]) -> Result<()> {
        self.execute(sql!("DELETE FROM outbox WHERE memory_id IN ?", ids)).await
    }
}

impl Store {
    /// For startup with the in-process bus, whose messages were lost with the previous process.
    pub async fn reclaim_all_leases(&self) -> Result<()> {
        self.database.autocommit_executor().execute(sql!("UPDATE outbox SET sent = FALSE, due_at = 0 WHERE sent")).await
    }
}

/// Selects the oldest due rows that satisfy `condition`, until their weight and that in flight reach `max_in_flight`.
fn build_leasable_query(condition: &Sql, now: Time, max_in_flight: u32) -> Sql {
    let select = "SELECT memory_id FROM (
        SELECT memory_id, SUM(weight) OVER (ORDER BY due_at, memory_id) - weight AS preceding_weight FROM (
            SELECT memory_id, due_at, weight FROM outbox WHERE";
    sql!(select)
        .append(condition.clone())
        .append(sql!("AND sent = FALSE AND due_at <= ? ORDER BY due_at, memory_id LIMIT ?", now, max_in_flight))
        .append(sql!(") AS oldest) AS cumulative"))
        .append(sql!("WHERE preceding_weight + (SELECT COALESCE(SUM(weight), 0) FROM outbox WHERE"))
        .append(condition.clone())
        .append(sql!("AND sent = TRUE) < ?", max_in_flight))
}

/// Classification time is proportional to size, so a memory weighs 1 for each KiB.
fn compute_weight(size_bytes: u64) -> u64 {
    (size_bytes >> 10).clamp(1, MAX_MEMORY_WEIGHT)
}

fn group_into_messages(weights_by_id: BTreeMap<Uuid, u64>) -> Vec<Vec<Uuid>> {
    let mut messages: Vec<Vec<Uuid>> = Vec::new();
    let mut remaining_weight = 0;
    for (id, weight) in weights_by_id {
        match messages.last_mut() {
            Some(message) if weight <= remaining_weight => message.push(id),
            _ => {
                messages.push(vec![id]);
                remaining_weight = MAX_MESSAGE_WEIGHT;
            }
        }
        remaining_weight = remaining_weight.saturating_sub(weight);
    }
    messages
}
