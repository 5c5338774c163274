//! The partitions of one process: their versions, their locks, and which of them are loaded in memory.
//!
//! Lock order: `writer`, then partitions by ascending id. `entries` is never held while waiting for another lock.

mod entry;
mod flush;
mod read;

use std::collections::HashMap;
use std::fs::File;
use std::path::Path;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicU64, AtomicUsize};
use std::sync::{Arc, Mutex, PoisonError, RwLock};

use uuid::Uuid;

use self::entry::PartitionEntry;
use crate::directory::{IndexDirectory, Manifest};
use crate::error::IndexError;
use crate::record::Record;
use crate::types::{Change, Partition};

/// The search index of one serving process. Any number of threads may call it at once.
pub struct Index {
    directory: IndexDirectory,
    entries: RwLock<HashMap<Uuid, Arc<PartitionEntry>>>,
    /// Held while the files are modified.
    writer: Mutex<WriterState>,
    memory_budget_bytes: usize,
    /// A logical clock, incremented on each access, for least-recently-used eviction.
    lru_clock: AtomicU64,
    /// Bytes loaded since a load last triggered eviction.
    newly_loaded_bytes: AtomicUsize,
}

struct WriterState {
    lock_file: Option<File>,
    /// The remainder of `PURGE_BUDGET_PER_FLUSH`. A large segment makes it negative, which carries over to later
    /// flushes.
    purge_budget: i64,
    /// The partition that last used `purge_budget`. The next flush starts after it.
    last_purged_id: Uuid,
}

impl Index {
    /// Opens the index in `directory`. An index that is missing, corrupt, of another layout version or built for
    /// another `store_id` starts empty. Idle partitions are evicted once memory use exceeds `memory_budget_bytes`.
    pub fn open(directory: &Path, store_id: Uuid, memory_budget_bytes: usize) -> Result<Self, IndexError> {
        let directory = IndexDirectory::new(directory, store_id);
        let writer =
            WriterState { lock_file: Some(directory.acquire_lock()?), purge_budget: 0, last_purged_id: Uuid::nil() };
        let create_entry = |manifest: Manifest| PartitionEntry {
            version: manifest.version.into(),
            has_unpurged_files: manifest.segments.iter().any(|segment| !segment.removed_ids.is_empty()).into(),
            ..PartitionEntry::default()
        };
        let manifests = directory.recover_partitions()?.into_iter();
        let entries = manifests.map(|(id, manifest)| (id, Arc::new(create_entry(manifest)))).collect();
        Ok(Self {
            directory,
            entries: RwLock::new(entries),
            writer: writer.into(),
            memory_budget_bytes,
            lru_clock: 0.into(),
            newly_loaded_bytes: 0.into(),
        })
    }

    /// Returns 0 if the partition is unknown.
    pub fn get_version(&self, partition: &Partition) -> Result<u64, IndexError> {
        Ok(self.entries.read()?.get(&partition.id).map_or(0, |entry| entry.version.load(SeqCst)))
    }

    pub fn list_versions(&self) -> Vec<(Uuid, u64)> {
        self.list_entries(|_| true).into_iter().map(|(id, entry)| (id, entry.version.load(SeqCst))).collect()
    }

    /// Whether the partition's files hold removed memories that no flush can purge before [`Self::load_partition`].
    pub fn has_unpurged_files(&self, id: Uuid) -> bool {
        self.entries
            .read()
            .is_ok_and(|entries| entries.get(&id).is_some_and(|entry| entry.has_unpurged_files.load(Relaxed)))
    }

    /// Advances a partition from `from_version` to a later `to_version`. Does nothing unless it is at `from_version`.
    /// The `changes` are searchable on return, and are written to disk by the next flush.
    pub fn apply(
        &self,
        partition: &Partition,
        from_version: u64,
        to_version: u64,
        changes: Vec<Change>,
    ) -> Result<(), IndexError> {
        if to_version <= from_version || self.get_version(partition)? != from_version {
            return Ok(());
        }
        // Text analysis is slow, so it runs before the write lock blocks searches.
        let analyze = |change| match change {
            Change::Put(document) => (document.id, Some(Record::analyze(partition.key.as_ref(), &document))),
            Change::Remove(id) => (id, None),
        };
        let analyzed: Vec<_> = changes.into_iter().map(analyze).collect();
        let entry = Arc::clone(self.entries.write()?.entry(partition.id).or_default());
        entry.last_used.store(self.lru_clock.fetch_add(1, Relaxed), Relaxed);
        let mut guard = self
            .lock_for_write(&entry, partition)
            .map_err(|cause| self.discard_failed(partition.id, &entry, &cause))?;
        let Some(shard) = guard.as_mut().filter(|shard| shard.version == from_version) else { return Ok(()) };
        for (id, put) in analyzed {
            match put {
                Some((record, terms)) => shard.put(record, terms),
                None => shard.remove(id),
            }
        }
        shard.version = to_version;
        entry.version.store(to_version, SeqCst);
        entry.size_bytes.store(shard.estimate_size_bytes(), Relaxed);
        Ok(())
    }

    pub fn drop_partition(&self, id: Uuid) -> Result<(), IndexError> {
        let _writer = self.writer.lock()?;
        // Freeing a large shard is slow, so it happens after `entries` is unlocked.
        let _entry = self.entries.write()?.remove(&id);
        self.directory.remove_partition(id)
    }

    /// Seals the partition's files again, with the key that `partition` has now. Searches continue meanwhile.
    pub fn reseal_partition(&self, partition: &Partition) -> Result<(), IndexError> {
        let _writer = self.writer.lock()?;
        self.directory.rewrite_segments(partition.id, |segment_id, sealed| {
            partition.key.seal(segment_id, &partition.key.open(segment_id, sealed)?)
        })
    }

    /// Empties the index, even if its locks are poisoned or its directory is corrupt or missing.
    pub fn reset(&self) -> Result<(), IndexError> {
        let mut writer = self.writer.lock().unwrap_or_else(PoisonError::into_inner);
        self.writer.clear_poison();
        self.entries.write().unwrap_or_else(PoisonError::into_inner).clear();
        self.entries.clear_poison();
        // The lock file may have been deleted along with the directory.
        writer.lock_file = None;
        writer.lock_file = Some(self.directory.acquire_lock()?);
        self.directory.clear()
    }

    fn list_entries(&self, is_selected: impl Fn(&PartitionEntry) -> bool) -> Vec<(Uuid, Arc<PartitionEntry>)> {
        let entries = self.entries.read().unwrap_or_else(PoisonError::into_inner);
        entries.iter().filter(|(_, entry)| is_selected(entry)).map(|(id, entry)| (*id, Arc::clone(entry))).collect()
    }
}
