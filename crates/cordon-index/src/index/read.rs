//! The index's queries. Each fails with `PartitionBehind` unless every partition has reached its `min_version`.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};

use uuid::Uuid;

use super::Index;
use super::entry::{PartitionEntry, ShardReadGuard};
use crate::error::IndexError;
use crate::rank;
use crate::shard::Shard;
use crate::text::split_words;
use crate::text::terms::for_each_term;
use crate::types::{Hit, Partition, PhraseQuery, Query};

type SelectedPartition<'a> = (&'a Partition, Arc<PartitionEntry>);

impl Index {
    /// Returns a single ranking over all `partitions`, by descending score.
    pub fn search(&self, partitions: &[Partition], query: &Query<'_>) -> Result<Vec<Hit>, IndexError> {
        let selected = self.select_entries(partitions)?;
        // Each is first prepared alone, so that no lock is held while another partition loads.
        self.for_each_entry(&selected, |entry, partition| self.lock_for_ranking(entry, partition).map(drop))?;
        let mut guards = Vec::with_capacity(selected.len());
        for (partition, entry) in &selected {
            match self.lock_for_ranking(entry, partition) {
                Ok(guard) => guards.push(guard),
                Err(cause) => {
                    drop(guards);
                    return Err(self.discard_failed(partition.id, entry, &cause));
                }
            }
        }
        let shards = guards.iter().map(get_shard).collect::<Result<Vec<_>, _>>()?;
        let ranking = rank::search(&shards, query);
        drop(guards);
        // A ranking's error does not name its partition.
        ranking.or_else(|cause| {
            let errors = selected.iter().map(|(partition, entry)| self.discard_failed(partition.id, entry, &cause));
            errors.reduce(IndexError::select_more_severe).map_or(Err(cause), Err)
        })
    }

    /// Returns memories that may contain the query's phrases. If any memory that is not excluded contains a phrase, at
    /// least one candidate for that phrase is returned. Stored hashes are short, so the caller must verify the text.
    pub fn find_phrase_candidates(
        &self,
        partitions: &[Partition],
        query: &PhraseQuery<'_>,
    ) -> Result<Vec<Uuid>, IndexError> {
        let mut candidate_counts = vec![0; query.fingerprints.len()];
        let mut ids = Vec::new();
        self.for_each_entry(&self.select_entries(partitions)?, |entry, partition| {
            let guard = self.lock_for_read(entry, partition)?;
            get_shard(&guard)?.find_phrase_candidates(query, &mut candidate_counts, &mut ids);
            Ok(())
        })?;
        Ok(ids)
    }

    /// Returns the memories that have the terms of `literal` in any order, newest first.
    pub fn find_literal_candidates(
        &self,
        partitions: &[Partition],
        literal: &str,
        bound_project: Option<&str>,
    ) -> Result<Vec<Uuid>, IndexError> {
        // A memory may punctuate it differently, so only the terms that do not depend on punctuation are required.
        let stems = &extract_stems(literal) & &extract_stems(&split_words(literal).join(" "));
        let mut ids = Vec::new();
        self.for_each_entry(&self.select_entries(partitions)?, |entry, partition| {
            let guard = self.lock_for_read(entry, partition)?;
            ids.extend(get_shard(&guard)?.find_ids_with_stems(&stems, bound_project)?);
            Ok(())
        })?;
        ids.sort_unstable_by(|left, right| right.cmp(left));
        Ok(ids)
    }

    /// Loads the partition, so that the following flushes purge its files.
    pub fn load_partition(&self, partition: &Partition) -> Result<(), IndexError> {
        let selected = self.select_entries(std::slice::from_ref(partition))?;
        self.for_each_entry(&selected, |entry, partition| self.lock_for_read(entry, partition).map(drop))
    }

    /// Returns the ids of the memories that the partition holds, in no particular order.
    pub fn list_memory_ids(&self, partition: &Partition) -> Result<Vec<Uuid>, IndexError> {
        let mut ids = Vec::new();
        self.for_each_entry(&self.select_entries(std::slice::from_ref(partition))?, |entry, partition| {
            ids = get_shard(&self.lock_for_read(entry, partition)?)?.list_memory_ids();
            Ok(())
        })?;
        Ok(ids)
    }

    /// Returns the entries of `partitions` in lock order, and marks them as used. An entry's version never decreases.
    fn select_entries<'a>(&self, partitions: &'a [Partition]) -> Result<Vec<SelectedPartition<'a>>, IndexError> {
        let tick = self.lru_clock.fetch_add(1, Relaxed);
        let entries = self.entries.read()?;
        let mut selected = Vec::with_capacity(partitions.len());
        for partition in partitions {
            let entry = entries.get(&partition.id);
            if entry.map_or(0, |entry| entry.version.load(SeqCst)) < partition.min_version {
                return Err(IndexError::PartitionBehind);
            }
            let Some(entry) = entry else { continue };
            entry.last_used.store(tick, Relaxed);
            selected.push((partition, Arc::clone(entry)));
        }
        selected.sort_unstable_by_key(|(partition, _)| partition.id);
        selected.dedup_by_key(|(partition, _)| partition.id);
        Ok(selected)
    }

    /// Calls `visit` with every entry, and discards each one that fails, so that one retry repairs them all.
    fn for_each_entry(
        &self,
        selected: &[SelectedPartition<'_>],
        mut visit: impl FnMut(&PartitionEntry, &Partition) -> Result<(), IndexError>,
    ) -> Result<(), IndexError> {
        let errors = selected.iter().filter_map(|(partition, entry)| {
            visit(entry, partition).err().map(|cause| self.discard_failed(partition.id, entry, &cause))
        });
        errors.reduce(IndexError::select_more_severe).map_or(Ok(()), Err)
    }
}

fn get_shard<'a>(guard: &'a ShardReadGuard<'_>) -> Result<&'a Shard, IndexError> {
    guard.as_deref().ok_or(IndexError::Corrupt("a locked partition is not loaded"))
}

fn extract_stems(text: &str) -> BTreeSet<String> {
    let mut stems = BTreeSet::new();
    for_each_term(text, &mut |stem, _| stems.extend([stem.to_owned()]));
    stems
}
