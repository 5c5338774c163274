//! The newest keys that this process has loaded. `key_refresh` keeps them current.

use std::{
    sync::{Arc, PoisonError, RwLock},
    time::Instant,
};

use super::key_set::KeySet;

#[derive(Clone)]
pub(crate) struct KeyCache(Arc<RwLock<CacheState>>);

struct CacheState {
    keys: Arc<KeySet>,
    /// No rotation commits before this.
    lease_expires_at: Option<Instant>,
}

impl KeyCache {
    pub fn new(keys: KeySet) -> Self {
        Self(Arc::new(RwLock::new(CacheState { keys: Arc::new(keys), lease_expires_at: None })))
    }

    pub fn get_keys(&self) -> Arc<KeySet> {
        self.0.read().unwrap_or_else(PoisonError::into_inner).keys.clone()
    }

    pub fn has_lease(&self) -> bool {
        let lease_expires_at = self.0.read().unwrap_or_else(PoisonError::into_inner).lease_expires_at;
        lease_expires_at.is_some_and(|expires_at| Instant::now() < expires_at)
    }

    /// Concurrent refreshes can finish in any order, so neither the keys nor the lease is ever replaced by an older one.
    pub fn update_keys(&self, keys: Arc<KeySet>, lease_expires_at: Option<Instant>) {
        let get_version = |keys: &KeySet| (keys.generation(), keys.oldest_generation());
        let mut state = self.0.write().unwrap_or_else(PoisonError::into_inner);
        if get_version(&keys) > get_version(&state.keys) {
            state.keys = keys;
        }
        state.lease_expires_at = state.lease_expires_at.max(lease_expires_at);
    }
}
