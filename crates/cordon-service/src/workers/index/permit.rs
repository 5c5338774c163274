//! A search's or a reply check's slot in its tenant's concurrency limit.

use tokio::sync::Mutex;

use crate::scheduler::FairPermit;

pub(crate) struct SearchPermit(Mutex<Option<FairPermit>>);

impl SearchPermit {
    pub fn new(permit: FairPermit) -> Self {
        Self(Mutex::new(Some(permit)))
    }

    /// Frees the slot while `work` runs, so that a call that waits for something else blocks no other call.
    pub async fn release_during<T>(&self, work: impl Future<Output = T>) -> T {
        let mut slot = self.0.lock().await;
        let source = slot.take().and_then(|permit| permit.get_source());
        let output = work.await;
        if let Some((semaphore, key)) = source {
            *slot = semaphore.acquire(&key).await.ok();
        }
        output
    }
}

#[cfg(test)]
mod tests {
    use futures_util::FutureExt;

    use super::*;
    use crate::scheduler::{Capacity, FairSemaphore, UserKey};

    #[tokio::test]
    async fn the_slot_is_free_only_while_the_work_runs() {
        let semaphore = FairSemaphore::new(Capacity { total: 1, per_tenant: 1, per_user: 1 });
        let key = UserKey { tenant: "acme".parse().unwrap(), user: None };
        let is_free = || semaphore.acquire(&key).now_or_never().is_some();
        let permit = SearchPermit::new(semaphore.acquire(&key).await.unwrap());
        assert!(permit.release_during(async { is_free() }).await);
        assert!(!is_free());
    }
}
