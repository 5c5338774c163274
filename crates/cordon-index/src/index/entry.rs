//! Locks, loads, evicts and discards one partition.

use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize};
use std::sync::{Arc, RwLock, RwLockReadGuard, RwLockWriteGuard};

use uuid::Uuid;

use super::{Index, WriterState};
use crate::error::IndexError;
use crate::shard::Shard;
use crate::types::Partition;

pub(super) type ShardReadGuard<'a> = RwLockReadGuard<'a, Option<Box<Shard>>>;

#[derive(Default)]
pub(super) struct PartitionEntry {
    /// `None` while the partition is not loaded.
    pub shard: RwLock<Option<Box<Shard>>>,
    pub version: AtomicU64,
    /// 0 while the partition is not loaded.
    pub size_bytes: AtomicUsize,
    pub last_used: AtomicU64,
    /// Its files held removed memories when the index was opened, and it has not been loaded since.
    pub has_unpurged_files: AtomicBool,
}

impl PartitionEntry {
    /// Frees the shard's memory, unless it is in use or has unsaved changes.
    pub fn unload(&self) {
        if let Ok(mut guard) = self.shard.try_write()
            && guard.take_if(|shard| shard.is_saved()).is_some()
        {
            self.size_bytes.store(0, Relaxed);
        }
    }
}

impl Index {
    pub(super) fn lock_for_read<'a>(
        &self,
        entry: &'a PartitionEntry,
        partition: &Partition,
    ) -> Result<ShardReadGuard<'a>, IndexError> {
        let guard = entry.shard.read()?;
        if guard.is_some() {
            return Ok(guard);
        }
        drop(guard);
        Ok(RwLockWriteGuard::downgrade(self.lock_for_write(entry, partition)?))
    }

    /// Read-locks `entry`, with exactly the partition's `suspended_ids` suspended.
    pub(super) fn lock_for_ranking<'a>(
        &self,
        entry: &'a PartitionEntry,
        partition: &Partition,
    ) -> Result<ShardReadGuard<'a>, IndexError> {
        let guard = entry.shard.read()?;
        if guard.as_ref().is_some_and(|shard| *shard.suspended_ids() == partition.suspended_ids) {
            return Ok(guard);
        }
        drop(guard);
        let mut guard = self.lock_for_write(entry, partition)?;
        if let Some(shard) = guard.as_mut() {
            shard.set_suspended_ids(&partition.suspended_ids);
        }
        Ok(RwLockWriteGuard::downgrade(guard))
    }

    /// Write-locks `entry` and loads its shard.
    pub(super) fn lock_for_write<'a>(
        &self,
        entry: &'a PartitionEntry,
        partition: &Partition,
    ) -> Result<RwLockWriteGuard<'a, Option<Box<Shard>>>, IndexError> {
        let mut guard = entry.shard.write()?;
        if guard.is_some() {
            return Ok(guard);
        }
        let shard = match entry.version.load(SeqCst) {
            0 => Shard::empty(partition),
            version => Shard::load(&self.directory, partition, version)?,
        };
        let size_bytes = shard.estimate_size_bytes();
        entry.size_bytes.store(size_bytes, Relaxed);
        entry.has_unpurged_files.store(false, Relaxed);
        let newly_loaded_bytes = self.newly_loaded_bytes.fetch_add(size_bytes, Relaxed) + size_bytes;
        *guard = Some(Box::new(shard));
        // A burst of loads must not wait for the next flush to evict. Nothing here blocks on a lock.
        if newly_loaded_bytes > self.memory_budget_bytes / 16
            && let Ok(_writer) = self.writer.try_lock()
        {
            self.newly_loaded_bytes.store(0, Relaxed);
            self.select_eviction_candidates().iter().for_each(|(_, entry)| entry.unload());
        }
        Ok(guard)
    }

    /// Discards the partition whose `entry` failed with `cause`, and returns the error for the caller, who must hold
    /// no lock.
    pub(super) fn discard_failed(&self, id: Uuid, entry: &Arc<PartitionEntry>, cause: &IndexError) -> IndexError {
        let discard = || self.discard_entry(&*self.writer.lock()?, id, entry, cause);
        discard().err().unwrap_or(IndexError::PartitionBehind)
    }

    /// Does nothing if another thread has already discarded `entry`, since the files may now be its successor's.
    pub(super) fn discard_entry(
        &self,
        _writer: &WriterState,
        id: Uuid,
        entry: &Arc<PartitionEntry>,
        cause: &IndexError,
    ) -> Result<(), IndexError> {
        let mut entries = self.entries.write()?;
        if !entries.get(&id).is_some_and(|current| Arc::ptr_eq(current, entry)) {
            return Ok(());
        }
        entries.remove(&id);
        drop(entries);
        tracing::warn!(audience = %id, error = %cause, "an index partition failed, and is rebuilt from the database");
        self.directory.remove_partition(id)
    }
}
