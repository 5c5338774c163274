//! Tenants' policies, each revision compiled once, in a cache of bounded size.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

use cordon_classify::TenantRules;
use cordon_core::{Category, Name, api::Policy};
use cordon_store::{Reader, Store};
use tokio::sync::OnceCell;

use crate::{
    blocking::run_blocking,
    error::{Result, policy_changing_error, unavailable_error},
};

const MAX_CACHE_BYTES: usize = 64 << 20;
const MIN_ENTRY_BYTES: usize = 8 << 10;
/// A policy from store format 1 can be larger than the cache. It is counted as this size, or every other tenant's
/// request would evict it.
const MAX_ENTRY_BYTES: usize = MAX_CACHE_BYTES / 4;
const MAX_LOAD_ATTEMPTS: u32 = 8;

pub(crate) struct CompiledPolicy {
    pub policy: Policy,
    pub rules: Arc<TenantRules>,
    pub revision: i64,
}

impl CompiledPolicy {
    /// Returns the categories that the tenant or `user` leaves unmasked in that user's private memories.
    pub async fn list_shown_in_private(
        &self,
        reader: &mut Reader<'_>,
        tenant: &Name,
        user: &Name,
    ) -> Result<Vec<Category>> {
        let mut categories = reader.get_personal_policy(tenant, user).await?.show_in_private;
        categories.extend(&self.policy.show_in_private);
        Ok(categories)
    }

    fn estimate_size_bytes(&self) -> usize {
        let Policy { terms, patterns, allow, .. } = &self.policy;
        let entries = terms.iter().chain(patterns).chain(allow);
        self.rules.estimate_size_bytes() + entries.map(|entry| size_of::<String>() + entry.len()).sum::<usize>()
    }
}

/// A tenant and a revision of its policy.
type CacheKey = (Name, i64);
/// Concurrent requests wait for one compilation. It holds `None` if the store does not have the revision.
type PolicyCell = Arc<OnceCell<Option<Arc<CompiledPolicy>>>>;

#[derive(Clone)]
pub(crate) struct PolicyCache {
    store: Arc<Store>,
    entries: Arc<Mutex<CacheEntries>>,
}

/// Evicts the least recently used entries.
#[derive(Default)]
struct CacheEntries {
    by_key: HashMap<CacheKey, CacheEntry>,
    total_bytes: usize,
    use_count: u64,
}

#[derive(Default)]
struct CacheEntry {
    cell: PolicyCell,
    size_bytes: usize,
    last_use: u64,
}

impl PolicyCache {
    pub fn new(store: Arc<Store>) -> Self {
        Self { store, entries: Arc::default() }
    }

    /// Returns the tenant's current policy. This may compile it, so call it before beginning a transaction.
    pub async fn get(&self, tenant: &Name) -> Result<Arc<CompiledPolicy>> {
        for _ in 0..MAX_LOAD_ATTEMPTS {
            let revision = self.store.reader().get_policy_revision(tenant).await?;
            if let Some(policy) = self.get_revision(tenant, revision).await? {
                return Ok(policy);
            }
        }
        Err(policy_changing_error())
    }

    /// Returns `None` if `revision` was replaced, and no stored memory was written under it.
    pub async fn get_revision(&self, tenant: &Name, revision: i64) -> Result<Option<Arc<CompiledPolicy>>> {
        let key = (tenant.clone(), revision);
        let cell = self.lock_entries().get_or_create_cell(&key);
        if let Some(policy) = cell.get() {
            return Ok(policy.clone());
        }
        let cache = self.clone();
        // In a task of its own, so that a cancelled request does not make the next one compile again.
        let task = tokio::spawn(async move { cell.get_or_try_init(|| cache.load(&key)).await.cloned() });
        task.await.map_err(|_| unavailable_error("The tenant's policy could not be loaded."))?
    }

    /// Adds a policy that this process has compiled and committed.
    pub fn insert(&self, tenant: &Name, policy: CompiledPolicy) {
        let key = (tenant.clone(), policy.revision);
        let size_bytes = policy.estimate_size_bytes();
        let mut entries = self.lock_entries();
        // This fails if a concurrent request is loading the same revision.
        if entries.get_or_create_cell(&key).set(Some(Arc::new(policy))).is_ok() {
            entries.set_size(&key, size_bytes);
        }
    }

    async fn load(&self, key: &CacheKey) -> Result<Option<Arc<CompiledPolicy>>> {
        let (tenant, revision) = key;
        let Some(policy) = self.store.reader().get_policy_at_revision(tenant, *revision).await? else {
            return Ok(None);
        };
        let (cache, key) = (self.clone(), key.clone());
        let compile = move || {
            let rules = match cache.find_compiled_rules(&key.0, &policy) {
                Some(rules) => rules,
                None => Arc::new(TenantRules::new(&policy.terms, &policy.patterns, &policy.allow).ok()?),
            };
            let compiled = CompiledPolicy { policy, rules, revision: key.1 };
            cache.lock_entries().set_size(&key, compiled.estimate_size_bytes());
            Some(Arc::new(compiled))
        };
        let compiled = run_blocking(compile).await?;
        compiled.map(Some).ok_or_else(|| unavailable_error("The tenant's policy does not compile."))
    }

    /// Returns the rules of a cached revision that has the same terms, patterns and allowed strings as `policy`.
    pub fn find_compiled_rules(&self, tenant: &Name, policy: &Policy) -> Option<Arc<TenantRules>> {
        let mut revisions = Vec::new();
        for ((name, _), entry) in &self.lock_entries().by_key {
            if name == tenant {
                revisions.extend(entry.cell.get().cloned().flatten());
            }
        }
        revisions.iter().find(|cached| cached.policy.has_same_rules(policy)).map(|cached| cached.rules.clone())
    }

    fn lock_entries(&self) -> MutexGuard<'_, CacheEntries> {
        self.entries.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl CacheEntries {
    fn get_or_create_cell(&mut self, key: &CacheKey) -> PolicyCell {
        self.use_count += 1;
        let entry = self.by_key.entry(key.clone()).or_default();
        entry.last_use = self.use_count;
        let cell = entry.cell.clone();
        if entry.size_bytes == 0 {
            self.set_size(key, MIN_ENTRY_BYTES);
        }
        cell
    }

    fn set_size(&mut self, key: &CacheKey, size_bytes: usize) {
        let Some(entry) = self.by_key.get_mut(key) else { return };
        self.total_bytes -= entry.size_bytes;
        entry.size_bytes = size_bytes.clamp(MIN_ENTRY_BYTES, MAX_ENTRY_BYTES);
        self.total_bytes += entry.size_bytes;
        while self.total_bytes > MAX_CACHE_BYTES {
            let others = self.by_key.iter().filter(|(other, _)| *other != key);
            let Some(oldest) = others.min_by_key(|(_, entry)| entry.last_use).map(|(key, _)| key.clone()) else {
                return;
            };
            self.total_bytes -= self.by_key.remove(&oldest).map_or(0, |entry| entry.size_bytes);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_least_recently_used_revision_is_evicted() {
        let build_key = |revision| ("acme".parse::<Name>().unwrap(), revision);
        let mut entries = CacheEntries::default();
        let first_cell = entries.get_or_create_cell(&build_key(0));
        for revision in 1..10 {
            assert!(Arc::ptr_eq(&first_cell, &entries.get_or_create_cell(&build_key(0))));
            entries.get_or_create_cell(&build_key(revision));
            entries.set_size(&build_key(revision), usize::MAX);
        }
        let mut revisions: Vec<i64> = entries.by_key.keys().map(|(_, revision)| *revision).collect();
        revisions.sort_unstable();
        assert_eq!(revisions, [0, 7, 8, 9]);
        assert_eq!(entries.total_bytes, MIN_ENTRY_BYTES + 3 * MAX_ENTRY_BYTES);
    }
}
