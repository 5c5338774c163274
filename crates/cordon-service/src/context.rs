//! The dependencies that use cases and workers share.

use std::sync::Arc;

use cordon_bus::{Bus, ClassifyJob, Notification};
use cordon_classify::Classifier;
use cordon_embed::Embedder;
use cordon_store::{Clock, Store, StoreError, Transaction};
use tokio_util::{sync::CancellationToken, task::TaskTracker};
use uuid::Uuid;

use crate::{
    error::Result,
    id_claims::IdClaims,
    policy_cache::PolicyCache,
    scheduler::{Scheduler, UserKey},
};

pub struct Context {
    pub(crate) store: Arc<Store>,
    pub(crate) bus: Bus,
    pub(crate) embedder: Arc<Embedder>,
    pub(crate) classifier: Arc<Classifier>,
    pub(crate) policies: PolicyCache,
    pub(crate) clock: Clock,
    pub(crate) scheduler: Arc<Scheduler>,
    /// The memories that this process is reprojecting in line.
    pub(crate) reprojection_claims: IdClaims,
    /// The maximum weight of one queue's memories on the bus at once.
    pub(crate) max_in_flight: u32,
    /// The tasks that shutdown waits for.
    pub(crate) tasks: TaskTracker,
    pub(crate) shutdown: CancellationToken,
}

impl Context {
    /// Marks every projection as stale if the classifier is newer than the store's. The clock is the store's.
    pub async fn new(
        store: Arc<Store>,
        bus: Bus,
        embedder: Arc<Embedder>,
        max_in_flight: u32,
        shutdown: CancellationToken,
    ) -> Result<Arc<Self>, StoreError> {
        store.upgrade_rules_version(cordon_classify::VERSION).await?;
        Ok(Arc::new(Self {
            classifier: Arc::new(Classifier::with_model(embedder.clone())),
            policies: PolicyCache::new(store.clone()),
            clock: store.clock().clone(),
            scheduler: Arc::new(Scheduler::new()),
            reprojection_claims: IdClaims::default(),
            tasks: TaskTracker::new(),
            store,
            bus,
            embedder,
            max_in_flight,
            shutdown,
        }))
    }

    /// Takes the write lock of `key`'s tenant. Its users take turns.
    pub(crate) async fn begin_transaction(&self, key: &UserKey) -> Result<Transaction<'_>> {
        let _permit = self.scheduler.acquire_write_lock_permit(key).await?;
        Ok(self.store.begin(&key.tenant).await?)
    }

    pub(crate) fn notify_audiences_changed(&self, audience_ids: impl IntoIterator<Item = Uuid>) {
        for audience_id in audience_ids {
            self.bus.notify(Notification::Audience(audience_id));
        }
    }

    /// Publishes leased memory ids on the bus. If that fails, the outbox sends them again when their lease expires.
    pub(crate) async fn publish_classify_jobs(&self, messages: Vec<Vec<Uuid>>) {
        if messages.is_empty() {
            return;
        }
        let work = messages.into_iter().map(|memory_ids| ClassifyJob { memory_ids }).collect();
        if let Err(error) = self.bus.send(work).await {
            tracing::warn!(%error, "work was not sent; the outbox will send it again");
        }
    }
}
