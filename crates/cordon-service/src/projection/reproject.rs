//! Rebuilds stale projections: in line if that is brief, and otherwise through the outbox.
//!
//! A short memory is always rebuilt in line. So is a longer one whose projection is still correct, which the model is
//! not needed to tell. Any other becomes one queued job, which every reader on every node shares.

use std::time::Duration;

use cordon_core::Name;
use cordon_store::{MemoryBatch, MemoryRecord, QueueKey, Reader, SizeClass};
use tokio::time::{Instant, timeout_at};
use uuid::Uuid;

use super::{
    build::{BuildOutcome, build_projections},
    refresh::is_stale,
    write::write_projections,
};
use crate::{
    context::Context,
    error::Result,
    scheduler::{JobMode, UserKey},
};

/// Readers wait this long for a queued reprojection, counted from when the first of them needs it.
const QUEUED_WAIT: Duration = Duration::from_secs(2);
const POLL_INTERVAL: Duration = Duration::from_millis(50);

impl Context {
    /// Rebuilds the stale projections among one tenant's `ids`, or enqueues them. It does not wait for the queue.
    pub(crate) async fn reproject(&self, tenant: &Name, ids: Vec<Uuid>) -> Result<()> {
        let records = load_stale_records(&mut self.store.reader(), &ids).await?;
        for batch_ids in group_into_batches(records) {
            let claim = self.reprojection_claims.claim_all(&batch_ids).await;
            self.reproject_batch(tenant, &claim.ids).await?;
        }
        Ok(())
    }

    /// For a reader of `ids`. Rebuilds them in line until `deadline`, and gives the rest priority in the queue. On
    /// return each is fresh, or is queued and no longer waited for, unless policy has changed again.
    pub(super) async fn reproject_for_reader(&self, tenant: &Name, ids: &[Uuid], deadline: Instant) -> Result<()> {
        // The queue also takes over after an error, such as a timeout in admission.
        let is_complete = matches!(timeout_at(deadline, self.reproject(tenant, ids.to_vec())).await, Ok(Ok(())));
        let mut queued = self.store.reader().find_queued_reprojections(ids).await?;
        if !is_complete || queued.values().any(Option::is_none) {
            let wait = if is_complete { QUEUED_WAIT } else { Duration::ZERO };
            self.enqueue_reprojections(tenant, ids, Some(wait)).await?;
            queued = self.store.reader().find_queued_reprojections(ids).await?;
        }
        let wait_ends_at = Instant::now() + QUEUED_WAIT;
        while queued.values().any(|until| *until > Some(self.clock.now())) && Instant::now() < wait_ends_at {
            tokio::time::sleep(POLL_INTERVAL).await;
            queued = self.store.reader().find_queued_reprojections(ids).await?;
        }
        Ok(())
    }

    /// `ids` are short memories, or a single longer one.
    async fn reproject_batch(&self, tenant: &Name, ids: &[Uuid]) -> Result<()> {
        let mut reader = self.store.reader();
        let queued = reader.find_queued_reprojections(ids).await?;
        let unqueued_ids: Vec<Uuid> = ids.iter().copied().filter(|id| !queued.contains_key(id)).collect();
        let MemoryBatch { mut memories, .. } = reader.load_memories_unchecked(&unqueued_ids).await?;
        memories.retain(|memory| needs_reprojection(memory));
        let Some(first) = memories.first() else { return Ok(()) };
        let is_short = SizeClass::from_bytes(first.size_bytes) == SizeClass::Short;
        let mode = if is_short { JobMode::Inline } else { JobMode::Bounded };
        let outcomes = mode.scope(build_projections(self, tenant, memories, None)).await?;
        if !is_short && outcomes.iter().any(|(_, outcome)| matches!(outcome, BuildOutcome::Failed)) {
            return self.enqueue_reprojections(tenant, ids, None).await;
        }
        let mut transaction = self.begin_transaction(&UserKey::get_current(tenant)).await?;
        let summary = write_projections(&mut transaction, outcomes).await?;
        transaction.commit().await?;
        self.notify_audiences_changed(summary.changed_audience_ids);
        Ok(())
    }

    /// Puts those of `ids` that are still stale in the current user's queue. With `wait`, a reader needs them.
    async fn enqueue_reprojections(&self, tenant: &Name, ids: &[Uuid], wait: Option<Duration>) -> Result<()> {
        let key = UserKey::get_current(tenant);
        let mut transaction = self.begin_transaction(&key).await?;
        let queue = QueueKey { is_bulk: key.user.is_none() && wait.is_none(), tenant: key.tenant, user: key.user };
        let records = load_stale_records(&mut transaction, ids).await?;
        transaction.enqueue_reprojections(&queue, &records).await?;
        if let Some(wait) = wait {
            let awaited_until = transaction.now.plus_millis(wait.as_millis() as i64);
            transaction.prioritize_reprojections(&queue, ids, awaited_until).await?;
        }
        let messages = transaction.lease_classify_jobs(&queue, self.max_in_flight).await?;
        transaction.commit().await?;
        self.publish_classify_jobs(messages).await;
        Ok(())
    }
}

/// Also true for a memory of an earlier revision that loads as withheld, because it is corrupt.
fn needs_reprojection(record: &MemoryRecord) -> bool {
    is_stale(record) || record.revision < record.stored_audience.revision
}

async fn load_stale_records(reader: &mut Reader<'_>, ids: &[Uuid]) -> Result<Vec<MemoryRecord>> {
    let mut records = reader.load_records_unchecked(ids).await?;
    records.retain(needs_reprojection);
    Ok(records)
}

/// Each batch is one memory, or has at most `MAX_SHORT_BYTES` in total. The shortest come first.
fn group_into_batches(mut records: Vec<MemoryRecord>) -> Vec<Vec<Uuid>> {
    records.sort_by_key(|record| record.size_bytes);
    let mut batches: Vec<Vec<Uuid>> = Vec::new();
    let mut batch_bytes = 0;
    for record in records {
        batch_bytes += record.size_bytes;
        match batches.last_mut() {
            Some(batch) if batch_bytes <= SizeClass::MAX_SHORT_BYTES => batch.push(record.id),
            _ => {
                batches.push(vec![record.id]);
                batch_bytes = record.size_bytes;
            }
        }
    }
    batches
}
