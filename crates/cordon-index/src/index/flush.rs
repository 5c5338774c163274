//! Writes partitions to disk, and keeps the loaded ones within the memory budget.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use uuid::Uuid;

use super::Index;
use super::entry::PartitionEntry;
use crate::error::IndexError;

/// The average number of passages that one flush may rewrite to purge removed memories from the files.
const PURGE_BUDGET_PER_FLUSH: i64 = 2048;

impl Index {
    /// Writes applied changes to disk, purges some removed memories from the files, and evicts partitions that exceed
    /// the memory budget. A partition that cannot be written is discarded. Call it about once a second.
    pub fn flush(&self) -> Result<(), IndexError> {
        let mut writer = self.writer.lock()?;
        self.directory.check_exists()?;
        writer.purge_budget = PURGE_BUDGET_PER_FLUSH + writer.purge_budget.min(0);
        let mut loaded = self.list_loaded_entries();
        loaded.sort_unstable_by_key(|(id, _)| (*id <= writer.last_purged_id, *id));
        for (id, entry) in loaded {
            let budget_before = writer.purge_budget;
            if let Err(cause) = self.save_partition(&entry, &mut writer.purge_budget) {
                self.discard_entry(&writer, id, &entry, &cause)?;
            }
            if writer.purge_budget < budget_before {
                writer.last_purged_id = id;
            }
            if entry.shard.read().is_ok_and(|shard| shard.as_ref().is_some_and(|shard| shard.is_sparse())) {
                entry.unload();
            }
        }
        for (id, entry) in self.select_eviction_candidates() {
            // The partition's key is dropped with its shard, so its files must be purged before eviction.
            let mut unlimited_budget = i64::MAX;
            match self.save_partition(&entry, &mut unlimited_budget) {
                Ok(()) => entry.unload(),
                Err(cause) => self.discard_entry(&writer, id, &entry, &cause)?,
            }
        }
        Ok(())
    }

    fn save_partition(&self, entry: &PartitionEntry, purge_budget: &mut i64) -> Result<(), IndexError> {
        let Some(plan) = entry.shard.read()?.as_ref().and_then(|shard| shard.plan_flush(purge_budget)) else {
            return Ok(());
        };
        let saved = plan.write(&self.directory)?;
        if let Some(shard) = entry.shard.write()?.as_mut() {
            shard.apply_saved(saved);
            entry.size_bytes.store(shard.estimate_size_bytes(), Relaxed);
        }
        Ok(())
    }

    /// Returns the partitions to evict to fit `memory_budget_bytes`. Those of the most recent call are never included.
    pub(super) fn select_eviction_candidates(&self) -> Vec<(Uuid, Arc<PartitionEntry>)> {
        let loaded = self.list_loaded_entries().into_iter();
        let mut loaded: Vec<_> = loaded.map(|(id, entry)| (entry.last_used.load(Relaxed), id, entry)).collect();
        loaded.sort_unstable_by_key(|(last_used, ..)| std::cmp::Reverse(*last_used));
        let latest_tick = loaded.first().map(|(last_used, ..)| *last_used);
        let mut total_bytes = 0;
        loaded.retain(|(last_used, _, entry)| {
            total_bytes += entry.size_bytes.load(Relaxed);
            total_bytes > self.memory_budget_bytes && Some(*last_used) != latest_tick
        });
        loaded.into_iter().map(|(_, id, entry)| (id, entry)).collect()
    }

    fn list_loaded_entries(&self) -> Vec<(Uuid, Arc<PartitionEntry>)> {
        self.list_entries(|entry| entry.size_bytes.load(Relaxed) > 0)
    }
}
