//! Concurrency limits on the expensive steps of a call: embedding a query, ranking, and storing a batch.
//!
//! Each is charged to the current call's user, so no user waits behind another's burst, in their tenant or outside it.

use std::sync::Arc;

use cordon_core::Name;

use crate::{
    error::Result,
    scheduler::{Capacity, FairPermit, FairSemaphore, Scheduler, UserKey},
};

pub(crate) struct ConcurrencyLimiter {
    scheduler: Arc<Scheduler>,
    /// Keeps a burst of searches out of the queue for database connections, which all tenants share.
    searches: Arc<FairSemaphore>,
    /// Separate from `searches`, since a reply check may load many whole memories.
    reply_checks: Arc<FairSemaphore>,
    /// Limits a user to half of the cores for loading and decrypting long hits, which the scheduler cannot preempt.
    long_loads: Arc<FairSemaphore>,
    /// Lets one batch at a time wait for its tenant's lock, so that a single write waits for at most one.
    imports: Arc<FairSemaphore>,
}

impl ConcurrencyLimiter {
    pub fn new(scheduler: Arc<Scheduler>) -> Self {
        let core_count = scheduler.core_count();
        let search_capacity = Capacity { total: usize::MAX, per_tenant: 8 + 4 * core_count, per_user: 2 * core_count };
        Self {
            scheduler,
            searches: FairSemaphore::new(search_capacity),
            long_loads: FairSemaphore::new(Capacity {
                total: usize::MAX,
                per_tenant: core_count + 1,
                per_user: core_count.div_ceil(2),
            }),
            imports: FairSemaphore::new(Capacity { total: usize::MAX, per_tenant: 1, per_user: 1 }),
            reply_checks: FairSemaphore::new(Capacity {
                total: usize::MAX,
                per_tenant: 4 + core_count,
                per_user: core_count,
            }),
        }
    }

    pub async fn acquire_search_permit(&self, tenant: &Name) -> Result<FairPermit> {
        self.searches.acquire(&UserKey::get_current(tenant)).await
    }

    pub async fn acquire_reply_check_permit(&self, tenant: &Name) -> Result<FairPermit> {
        self.reply_checks.acquire(&UserKey::get_current(tenant)).await
    }

    pub async fn acquire_long_load_permit(&self, tenant: &Name) -> Result<FairPermit> {
        self.long_loads.acquire(&UserKey::get_current(tenant)).await
    }

    pub async fn acquire_import_permit(&self, tenant: &Name) -> Result<FairPermit> {
        self.imports.acquire(&UserKey::get_current(tenant)).await
    }

    /// Runs `work` as a job on a text of `text_bytes`. It keeps its core until it returns, so it must be brief.
    pub async fn run_blocking<T: Send + 'static>(
        &self,
        tenant: &Name,
        text_bytes: usize,
        work: impl FnOnce() -> T + Send + 'static,
    ) -> Result<T> {
        self.scheduler.admit_job(tenant, &[text_bytes as u64]).await?.run(work).await
    }
}
