//! The memories that this process is working on, so that two tasks do not do the same work.

use std::{
    collections::HashMap,
    sync::{Mutex, MutexGuard, PoisonError},
    time::{Duration, Instant},
};

use tokio::sync::Notify;
use uuid::Uuid;

#[derive(Default)]
pub(crate) struct IdClaims {
    claim_times: Mutex<HashMap<Uuid, Instant>>,
    released: Notify,
}

/// Releases its ids on drop.
pub(crate) struct Claim<'a> {
    claims: &'a IdClaims,
    pub ids: Vec<Uuid>,
}

impl IdClaims {
    /// Claims those of `ids` that are not claimed.
    pub fn claim_available(&self, ids: &[Uuid]) -> Claim<'_> {
        let mut claim_times = self.lock_claim_times();
        let mut claimed_ids = Vec::new();
        for &id in ids {
            claim_times.entry(id).or_insert_with(|| {
                claimed_ids.push(id);
                Instant::now()
            });
        }
        Claim { claims: self, ids: claimed_ids }
    }

    /// Waits until none of `ids` is claimed, and claims all of them.
    pub async fn claim_all(&self, ids: &[Uuid]) -> Claim<'_> {
        loop {
            let released = self.released.notified();
            {
                let mut claim_times = self.lock_claim_times();
                if !ids.iter().any(|id| claim_times.contains_key(id)) {
                    claim_times.extend(ids.iter().map(|id| (*id, Instant::now())));
                    return Claim { claims: self, ids: ids.to_vec() };
                }
            }
            released.await;
        }
    }

    pub fn list_older_than(&self, age: Duration) -> Vec<Uuid> {
        self.lock_claim_times().iter().filter(|(_, time)| time.elapsed() >= age).map(|(id, _)| *id).collect()
    }

    fn lock_claim_times(&self) -> MutexGuard<'_, HashMap<Uuid, Instant>> {
        self.claim_times.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Drop for Claim<'_> {
    fn drop(&mut self) {
        let mut claim_times = self.claims.lock_claim_times();
        for id in &self.ids {
            claim_times.remove(id);
        }
        self.claims.released.notify_waiters();
    }
}
