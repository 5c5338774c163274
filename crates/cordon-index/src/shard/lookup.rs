//! Unranked lookups, which return every candidate for the caller to verify. They include suspended memories.

use std::collections::{BTreeSet, HashSet};

use uuid::Uuid;

use super::Shard;
use super::table::Slot;
use crate::error::IndexError;
use crate::record::{NameHash, Record, hash_name, hash_phrase};
use crate::types::PhraseQuery;

/// The size of the bit set that spares most of a partition's phrases a binary search.
const FILTER_BITS: usize = 1 << 18;
/// A record with this many times the query's phrases is probed by binary search, not scanned.
const PROBE_RATIO: usize = 32;

impl Shard {
    /// Appends the candidates for `query` to `ids`. `candidate_counts` has an entry for each of its fingerprints.
    pub fn find_phrase_candidates(&self, query: &PhraseQuery<'_>, candidate_counts: &mut [u32], ids: &mut Vec<Uuid>) {
        let key = self.partition.key.as_ref();
        let mut hashes: Vec<(u32, usize)> =
            query.fingerprints.iter().map(|&fingerprint| hash_phrase(key, fingerprint)).zip(0..).collect();
        hashes.sort_unstable();
        let get_filter_position = |hash: u32| (hash as usize % FILTER_BITS / 64, 1_u64 << (hash % 64));
        let mut filter = vec![0; FILTER_BITS / 64];
        for (word_index, bit) in hashes.iter().map(|&(hash, _)| get_filter_position(hash)) {
            filter[word_index] |= bit;
        }
        let bound_project = query.bound_project.map(|project| self.hash_project_scope(project));
        let mut matched_indices: Vec<usize> = Vec::new();
        for record in (0..self.table.rows.len() as Slot).filter_map(|slot| self.get_first_record(slot, bound_project)) {
            matched_indices.clear();
            if record.phrases.len() > PROBE_RATIO * hashes.len() {
                let is_in_record = |hash: u32| record.phrases.binary_search(&hash.to_be_bytes()).is_ok();
                matched_indices.extend(hashes.iter().filter(|(hash, _)| is_in_record(*hash)).map(|(_, index)| index));
            } else {
                for hash in record.phrases.iter().map(|&bytes| u32::from_be_bytes(bytes)) {
                    let (word_index, bit) = get_filter_position(hash);
                    if filter[word_index] & bit != 0 {
                        let from_hash = &hashes[hashes.partition_point(|&(other, _)| other < hash)..];
                        let equal = from_hash.iter().take_while(|(other, _)| *other == hash);
                        matched_indices.extend(equal.map(|(_, index)| index));
                    }
                }
            }
            if matched_indices.iter().any(|&index| candidate_counts[index] < query.candidates_per_phrase)
                && !query.excluded_ids.contains(&record.id)
            {
                matched_indices.iter().for_each(|&index| candidate_counts[index] += 1);
                ids.push(record.id);
            }
        }
    }

    /// Returns the memories that contain all of `stems`, or none if `stems` is empty.
    pub fn find_ids_with_stems(
        &self,
        stems: &BTreeSet<String>,
        bound_project: Option<&str>,
    ) -> Result<Vec<Uuid>, IndexError> {
        let key = self.partition.key.as_ref();
        let mut first_slots: Option<HashSet<Slot>> = None;
        for stem in stems {
            let mut remaining = HashSet::new();
            self.for_each_posting(hash_name(key, stem), |slot, _| {
                let first_slot = self.table.rows[slot as usize].first_slot;
                if first_slots.as_ref().is_none_or(|slots| slots.contains(&first_slot)) {
                    remaining.insert(first_slot);
                }
            })?;
            if first_slots.insert(remaining).is_empty() {
                break;
            }
        }
        let bound_project = bound_project.map(|project| self.hash_project_scope(project));
        let records = first_slots.into_iter().flatten().filter_map(|slot| self.get_first_record(slot, bound_project));
        Ok(records.map(|record| record.id).collect())
    }

    /// Returns the hashes of `project` and of its masked form, both of which a token bound to it sees.
    fn hash_project_scope(&self, project: &str) -> (NameHash, NameHash) {
        let key = self.partition.key.as_ref();
        (hash_name(key, project), hash_name(key, &crate::types::format_masked_project(project)))
    }

    /// Returns the record that starts at `slot`, if there is one and it is within `bound_project`.
    fn get_first_record(&self, slot: Slot, bound_project: Option<(NameHash, NameHash)>) -> Option<&Record> {
        let row = &self.table.rows[slot as usize];
        let (project, masked_project) = bound_project.unzip();
        self.table
            .get_record(slot)
            .filter(|_| row.first_slot == slot && row.is_in_project_scope(project, masked_project))
    }
}
