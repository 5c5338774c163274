//! The classify worker: consumes memory ids from the bus, commits their projections, and publishes the outbox's next ids.
//!
//! It takes messages as they arrive, so that the scheduler orders them, and not the bus's first-in, first-out queue.

use std::{
    collections::HashMap,
    convert::Infallible,
    sync::Arc,
    time::{Duration, Instant},
};

use cordon_bus::Delivery;
use cordon_core::{Name, api::MemoryStatus};
use cordon_store::{MemoryBatch, MemoryRecord, QueueKey, SizeClass, abort_if_crash_point};
use tokio::{sync::Semaphore, time::sleep};
use uuid::Uuid;

use crate::{
    context::Context,
    error::Result,
    id_claims::IdClaims,
    projection::{BuildOutcome, build_projections, has_write_conflict, is_stale, write_projections},
    scheduler::{JobMode, UserKey},
};

/// A message holds only ids until its job is admitted, and the outbox limits how many each user has.
const MAX_HELD_MESSAGES: u16 = 1024;
const LEASE_RENEWAL_INTERVAL: Duration = Duration::from_secs(2);
const OBSOLESCENCE_POLL_INTERVAL: Duration = Duration::from_secs(1);
/// At shutdown a message has this long to finish. After that it is delivered again.
const SHUTDOWN_GRACE_PERIOD: Duration = Duration::from_secs(1);
/// The broker redelivers at once, so a message is held this long after a store error.
const REQUEUE_DELAY: Duration = Duration::from_millis(500);
/// A memory is withheld after this many classification failures. Crashes and outages are not counted.
const MAX_FAILURE_COUNT: u32 = 3;

struct ClassifyWorker {
    context: Arc<Context>,
    /// The memories of the messages that this process holds, so that a duplicated message does not double the work.
    claims: IdClaims,
}

pub(super) async fn run(context: Arc<Context>) {
    let worker = Arc::new(ClassifyWorker { context: context.clone(), claims: IdClaims::default() });
    tokio::select! {
        () = context.shutdown.cancelled() => {}
        never = worker.consume_forever() => match never {},
        never = worker.renew_leases_forever() => match never {},
    }
}

impl ClassifyWorker {
    async fn consume_forever(self: &Arc<Self>) -> Infallible {
        let mut consumer = self.context.bus.create_consumer(MAX_HELD_MESSAGES);
        let permits = Arc::new(Semaphore::new(MAX_HELD_MESSAGES.into()));
        loop {
            let permit = permits.clone().acquire_owned().await;
            let delivery = consumer.next().await;
            let worker = self.clone();
            self.context.tasks.spawn(async move {
                let grace_period_end = async {
                    worker.context.shutdown.cancelled().await;
                    sleep(SHUTDOWN_GRACE_PERIOD).await;
                };
                tokio::select! {
                    () = worker.handle_delivery(delivery) => drop(permit),
                    () = grace_period_end => {}
                }
            });
        }
    }

    async fn handle_delivery(&self, delivery: Delivery) {
        let started_at = Instant::now();
        let claim = self.claims.claim_available(&delivery.job.memory_ids);
        let result = self.classify_queued(&claim.ids).await;
        metrics::histogram!("cordon_stage_seconds", "stage" => "classify").record(started_at.elapsed());
        metrics::counter!("cordon_stage_memories", "stage" => "classify").increment(claim.ids.len() as u64);
        drop(claim);
        if result.is_ok() {
            delivery.ack().await;
        } else {
            sleep(REQUEUE_DELAY).await;
            delivery.requeue().await;
        }
    }

    /// Classifies those of `ids` that are still in the outbox, until none has to be repeated.
    async fn classify_queued(&self, ids: &[Uuid]) -> Result<()> {
        let mut remaining_ids = ids.to_vec();
        while !remaining_ids.is_empty() {
            let mut ids_by_queue: HashMap<QueueKey, Vec<Uuid>> = HashMap::new();
            for (id, queue) in self.context.store.reader().filter_queued(&remaining_ids).await? {
                ids_by_queue.entry(queue).or_default().push(id);
            }
            remaining_ids.clear();
            for (queue, ids) in ids_by_queue {
                remaining_ids.extend(self.classify_batch(&queue, &ids).await?);
            }
        }
        Ok(())
    }

    /// Returns the ids to classify again: those past the load's byte budget, and those whose policy changed meanwhile.
    async fn classify_batch(&self, queue: &QueueKey, ids: &[Uuid]) -> Result<Vec<Uuid>> {
        let context = &self.context;
        let key = UserKey { tenant: queue.tenant.clone(), user: queue.user.clone() };
        let MemoryBatch { mut memories, deferred_ids } = context.store.reader().load_memories_unchecked(ids).await?;
        let has_reprojection = memories.iter().any(|memory| memory.status != MemoryStatus::Pending);
        memories.retain(|memory| memory.status != MemoryStatus::Ready || is_stale(memory));
        let long_memory = memories.iter().find(|memory| memory.size_bytes > SizeClass::MAX_SHORT_BYTES);
        let long_record = long_memory.map(|memory| memory.record.clone());
        let build = key.clone().scope(JobMode::Queued.scope(build_projections(context, &queue.tenant, memories, None)));
        let outcomes = tokio::select! {
            outcomes = build => outcomes?,
            () = self.wait_until_obsolete(long_record) => return Ok(ids.to_vec()),
        };
        abort_if_crash_point("classified");

        let mut transaction = context.begin_transaction(&key).await?;
        let mut backed_off_ids = Vec::new();
        let mut final_outcomes = Vec::new();
        for (memory, outcome) in outcomes {
            if matches!(outcome, BuildOutcome::Failed)
                && transaction.record_failure(memory.id).await? < MAX_FAILURE_COUNT
            {
                backed_off_ids.push(memory.id);
            } else {
                final_outcomes.push((memory, outcome));
            }
        }
        let summary = write_projections(&mut transaction, final_outcomes).await?;
        let retry_ids = [deferred_ids, summary.conflicted_ids].concat();
        let mut finished_ids = ids.to_vec();
        finished_ids.retain(|id| !backed_off_ids.contains(id) && !retry_ids.contains(id));
        if has_reprojection {
            // The feed skips an entry while its reprojection is awaited, so its consumers need the entry again.
            let queued = transaction.find_queued_reprojections(&finished_ids).await?;
            let awaited_ids: Vec<Uuid> = queued.into_iter().filter_map(|(id, until)| until.and(Some(id))).collect();
            transaction.republish(&queue.tenant, &awaited_ids).await?;
        }
        transaction.dequeue(&finished_ids).await?;
        let next_messages = transaction.lease_classify_jobs(queue, context.max_in_flight).await?;
        transaction.commit().await?;
        abort_if_crash_point("projection-committed");

        context.notify_audiences_changed(summary.changed_audience_ids);
        context.publish_classify_jobs(next_messages).await;
        Ok(retry_ids)
    }

    /// Returns once a projection of `record` could no longer be committed: it is erased, or its policy has changed.
    /// Never returns for `None`.
    async fn wait_until_obsolete(&self, record: Option<MemoryRecord>) {
        let Some(record) = record else { return std::future::pending().await };
        loop {
            sleep(OBSOLESCENCE_POLL_INTERVAL).await;
            let current = self.context.store.reader().load_records_unchecked(&[record.id]).await;
            if current.is_ok_and(|current| current.iter().all(|current| has_write_conflict(&record, current))) {
                return;
            }
        }
    }

    /// Keeps the outbox from sending work again that is running here, or waiting to.
    async fn renew_leases_forever(&self) -> Infallible {
        loop {
            sleep(LEASE_RENEWAL_INTERVAL).await;
            let ids = self.claims.list_older_than(LEASE_RENEWAL_INTERVAL);
            if !ids.is_empty()
                && let Err(error) = self.renew_leases(&ids).await
            {
                tracing::warn!(%error, "a lease was not renewed");
            }
        }
    }

    async fn renew_leases(&self, ids: &[Uuid]) -> Result<()> {
        let mut ids_by_tenant: HashMap<Name, Vec<Uuid>> = HashMap::new();
        for (id, queue) in self.context.store.reader().filter_queued(ids).await? {
            ids_by_tenant.entry(queue.tenant).or_default().push(id);
        }
        // Concurrently, so that one tenant's lock delays no other tenant's renewal.
        let renewals = ids_by_tenant.into_iter().map(async |(tenant, ids)| {
            let mut transaction = self.context.store.begin(&tenant).await?;
            transaction.renew_leases(&ids).await?;
            transaction.commit().await
        });
        Ok(futures_util::future::join_all(renewals).await.into_iter().collect::<Result<(), _>>()?)
    }
}
