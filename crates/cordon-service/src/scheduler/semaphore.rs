//! An async semaphore that grants its permits in the order of a [`FairQueue`].

use std::{
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::Duration,
};

use tokio::sync::oneshot;

use super::{
    fair_queue::{Capacity, FairQueue},
    submitter::UserKey,
};
use crate::error::{Result, unavailable_error};

const ACQUIRE_TIMEOUT: Duration = Duration::from_secs(20);

pub(crate) struct FairSemaphore {
    capacity: Capacity,
    queue: Mutex<FairQueue<oneshot::Sender<FairPermit>>>,
}

/// Released on drop.
pub(crate) struct FairPermit {
    /// `None` once it is released.
    semaphore: Option<Arc<FairSemaphore>>,
    key: UserKey,
}

impl FairSemaphore {
    pub fn new(capacity: Capacity) -> Arc<Self> {
        Arc::new(Self { capacity, queue: Mutex::new(FairQueue::new()) })
    }

    /// Fails with `unavailable` after `ACQUIRE_TIMEOUT`.
    pub async fn acquire(self: &Arc<Self>, key: &UserKey) -> Result<FairPermit> {
        tokio::time::timeout(ACQUIRE_TIMEOUT, self.acquire_without_timeout(key)).await.unwrap_or_else(|_| {
            metrics::counter!("cordon_shed_calls", "limit" => "turns").increment(1);
            let seconds = ACQUIRE_TIMEOUT.as_secs();
            Err(unavailable_error(&format!("The server is busy: the call timed out after {seconds} s in a queue.")))
        })
    }

    pub async fn acquire_without_timeout(self: &Arc<Self>, key: &UserKey) -> Result<FairPermit> {
        let (sender, receiver) = oneshot::channel();
        self.lock_queue().push(key, sender);
        self.grant_permits();
        receiver.await.map_err(|_| unavailable_error("A queue was closed."))
    }

    fn grant_permits(self: &Arc<Self>) {
        loop {
            let Some((key, sender)) = self.lock_queue().grant_next(self.capacity) else { return };
            // The permit of a cancelled waiter is released here, since its `drop` would recurse.
            if let Err(mut permit) = sender.send(FairPermit { semaphore: Some(self.clone()), key }) {
                permit.semaphore = None;
                self.lock_queue().release(&permit.key);
            }
        }
    }

    fn lock_queue(&self) -> MutexGuard<'_, FairQueue<oneshot::Sender<FairPermit>>> {
        self.queue.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl FairPermit {
    /// Returns the semaphore and the key with which to acquire this permit again.
    pub fn get_source(&self) -> Option<(Arc<FairSemaphore>, UserKey)> {
        Some((self.semaphore.clone()?, self.key.clone()))
    }
}

impl Drop for FairPermit {
    fn drop(&mut self) {
        if let Some(semaphore) = self.semaphore.take() {
            semaphore.lock_queue().release(&self.key);
            semaphore.grant_permits();
        }
    }
}

#[cfg(test)]
mod tests {
    use futures_util::FutureExt;

    use super::*;

    #[test]
    fn a_cancelled_waiter_keeps_no_permit() {
        let semaphore = FairSemaphore::new(Capacity { total: 1, per_tenant: 1, per_user: 1 });
        let key = UserKey::from_names("acme", "alice");
        let try_acquire = || semaphore.acquire_without_timeout(&key).now_or_never();
        let permit = try_acquire().unwrap();
        assert!((0..10_000).all(|_| try_acquire().is_none()));
        drop(permit);
        assert!(try_acquire().is_some());
    }
}
