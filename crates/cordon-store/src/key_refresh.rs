//! Keeps a running process's keys current while another process rotates them.
//!
//! A transaction checks the stored keys when it begins, and no rotation commits until it ends. A query outside a
//! transaction relies on a lease instead: a rotation is announced in `store.rotation_started_at` for longer than
//! `KEY_LEASE` before it commits, and no lease is taken while one is announced.
//!
//! The new keys are never wrapped by a retired key, so a process needs the new master key's file. Until it can read
//! that, all its queries fail.

use std::{
    path::PathBuf,
    sync::Arc,
    time::{Duration, Instant},
};

use cordon_core::Time;

use crate::{
    Result, StoreError,
    crypto::{KeySet, StoreKeys, master_key},
    db::{Executor, Row, Sql},
};

pub(crate) const KEY_LEASE: Duration = Duration::from_millis(500);
const MAX_KEY_FILE_BYTES: u64 = 1024;

impl StoreKeys {
    /// Loads the keys that `executor` sees into the cache, and returns them.
    pub async fn refresh(&self, executor: &mut Executor<'_>) -> Result<Arc<KeySet>> {
        let (started_at, mut keys) = (Instant::now(), self.cache.get_keys());
        let rows = executor.fetch_all(sql!("SELECT sealed_keys, key_file, rotation_started_at FROM store")).await?;
        let row = rows.first().ok_or(StoreError::Corrupt("the table `store` is empty"))?;
        let sealed: Vec<u8> = row.get("sealed_keys")?;
        if sealed != keys.sealed {
            keys = Arc::new(self.unlock_successor(&keys, &sealed, row.get_optional("key_file")?)?);
        }
        let is_announced = row.get_optional::<Time>("rotation_started_at")?.is_some();
        self.cache.update_keys(keys.clone(), (!is_announced).then(|| started_at + KEY_LEASE));
        Ok(keys)
    }

    /// Runs a query outside a transaction, and repeats it if the keys changed meanwhile. So its digests have their
    /// stored form, and the cache opens its rows.
    pub async fn fetch_with_current_keys(&self, executor: &mut Executor<'_>, sql: Sql) -> Result<Vec<Row>> {
        loop {
            let keys = self.cache.get_keys();
            let rows = executor.fetch_all(sql.clone().convert_digests(&keys)).await?;
            if !self.cache.has_lease() {
                self.refresh(executor).await?;
            }
            if Arc::ptr_eq(&keys, &self.cache.get_keys()) {
                return Ok(rows);
            }
        }
    }

    /// `rotated_key_file` is where the latest rotation left the master key, on the machine that it ran on.
    fn unlock_successor(&self, known: &KeySet, sealed: &[u8], rotated_key_file: Option<String>) -> Result<KeySet> {
        let is_small_file =
            |path: &PathBuf| path.metadata().is_ok_and(|file| file.is_file() && file.len() <= MAX_KEY_FILE_BYTES);
        // A rotation renames the first of these to the second, so this order cannot miss the key.
        let paths = [master_key::get_next_key_path(&self.key_file), self.key_file.clone()].into_iter();
        let mut paths = paths.chain(rotated_key_file.map(PathBuf::from)).filter(is_small_file);
        let keys = KeySet::unwrap_keys(&known.master_key, known.store_id(), sealed)
            .or_else(|| paths.find_map(|path| master_key::unwrap_with_key_file(&path, known.store_id(), sealed).ok()))
            .ok_or_else(|| StoreError::RotatedKey(self.key_file.clone()))?;
        if !keys.is_successor_of(known) {
            return Err(StoreError::Corrupt("the store's keys were replaced by older or unrelated ones"));
        }
        Ok(keys)
    }
}
