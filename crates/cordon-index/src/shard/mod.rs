//! One partition, loaded in memory.
#![expect(clippy::indexing_slicing, reason = "slots and thread indices originate here, and the columns never shrink")]

mod lookup;
mod persistence;
mod segment;
mod statistics;
mod table;
mod threads;

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;

use uuid::Uuid;

use self::segment::Segment;
pub(crate) use self::statistics::CorpusStatistics;
use self::table::PassageTable;
pub(crate) use self::table::{NO_SLOT, Row, Slot};
use self::threads::ThreadTable;
use crate::error::IndexError;
use crate::record::{NO_NAME_HASH, NameHash, Record, TermHash};
use crate::types::Partition;
use crate::vector::BitVector;

/// Size estimates, for the memory budget, of allocations that are not measured directly.
const RECORD_OVERHEAD_BYTES: usize = 96;
const THREAD_BYTES: usize = 96;
const UNFLUSHED_TERM_BYTES: usize = 80;

struct Tombstone {
    id: Uuid,
    /// The partition's version when the memory was removed.
    version: u64,
}

pub(crate) struct Shard {
    pub partition: Partition,
    pub version: u64,
    pub table: PassageTable,
    pub threads: ThreadTable,
    first_slots: HashMap<Uuid, Slot>,
    /// Memories that stay stored, but are left out of the threads and the statistics, and whose rows are not live.
    suspended_ids: Arc<HashSet<Uuid>>,
    /// Includes the passages of suspended memories.
    stored_passage_count: usize,
    statistics: Box<CorpusStatistics>,
    project_statistics: HashMap<NameHash, Box<CorpusStatistics>>,
    record_bytes: usize,
    /// In slot order. They hold the postings of the slots below `saved_slot_count`.
    segments: Vec<Arc<Segment>>,
    saved_slot_count: Slot,
    saved_version: u64,
    /// The postings of the remaining slots, so that a write is searchable without a tantivy commit.
    unflushed_postings: HashMap<TermHash, Vec<(Slot, u32)>>,
    /// Removed memories whose terms are still in a segment or in `unflushed_postings`, by first slot.
    tombstones: BTreeMap<Slot, Tombstone>,
}

impl Shard {
    pub fn empty(partition: &Partition) -> Self {
        Self {
            partition: Partition::new(partition.id, Arc::clone(&partition.key)),
            version: 0,
            table: PassageTable::default(),
            threads: ThreadTable::default(),
            first_slots: HashMap::new(),
            suspended_ids: Arc::default(),
            stored_passage_count: 0,
            statistics: Box::default(),
            project_statistics: HashMap::new(),
            record_bytes: 0,
            segments: Vec::new(),
            saved_slot_count: 0,
            saved_version: 0,
            unflushed_postings: HashMap::new(),
            tombstones: BTreeMap::new(),
        }
    }

    pub fn put(&mut self, record: Record, terms_by_passage: Vec<Vec<TermHash>>) {
        let first_slot = self.insert_record(Arc::new(record));
        for (slot, mut terms) in (first_slot..).zip(terms_by_passage) {
            terms.sort_unstable();
            for occurrences in terms.chunk_by(TermHash::eq) {
                self.unflushed_postings.entry(occurrences[0]).or_default().push((slot, occurrences.len() as u32));
            }
        }
    }

    /// Adds `record` without its postings, and returns its first slot.
    fn insert_record(&mut self, record: Arc<Record>) -> Slot {
        self.remove(record.id);
        let first_slot = self.table.append_record(&record);
        self.first_slots.insert(record.id, first_slot);
        self.record_bytes += record.estimate_size_bytes() + RECORD_OVERHEAD_BYTES;
        self.stored_passage_count += record.passages.len();
        self.set_live(record.id, !self.suspended_ids.contains(&record.id));
        first_slot
    }

    pub fn remove(&mut self, id: Uuid) {
        self.set_live(id, false);
        let Some(first_slot) = self.first_slots.remove(&id) else { return };
        let Some(record) = self.table.records[first_slot as usize].clone() else { return };
        self.table.clear_slots(first_slot, record.passages.len());
        self.record_bytes -= record.estimate_size_bytes() + RECORD_OVERHEAD_BYTES;
        self.stored_passage_count -= record.passages.len();
        self.tombstones.insert(first_slot, Tombstone { id, version: self.version });
    }

    pub fn suspended_ids(&self) -> &Arc<HashSet<Uuid>> {
        &self.suspended_ids
    }

    /// Suspends exactly the memories of `ids`, and resumes any other.
    pub fn set_suspended_ids(&mut self, ids: &Arc<HashSet<Uuid>>) {
        let previous_ids = std::mem::replace(&mut self.suspended_ids, Arc::clone(ids));
        for id in previous_ids.symmetric_difference(ids) {
            self.set_live(*id, !ids.contains(id));
        }
    }

    /// Adds a stored memory to its thread and to the statistics, or subtracts it.
    fn set_live(&mut self, id: Uuid, is_live: bool) {
        let Some(&first_slot) = self.first_slots.get(&id) else { return };
        let Some(record) = self.table.records[first_slot as usize].clone() else { return };
        if self.table.rows[first_slot as usize].is_live == is_live {
            return;
        }
        self.table.set_live(first_slot, record.passages.len(), is_live);
        let is_alone_in_thread = record.thread != NO_NAME_HASH
            && match is_live {
                true => self.threads.add_record(&mut self.table, &record, first_slot),
                false => self.threads.remove_record(&mut self.table, &record, first_slot),
            };
        self.update_statistics(&record, is_alone_in_thread, if is_live { 1 } else { -1 });
    }

    pub fn list_memory_ids(&self) -> Vec<Uuid> {
        self.first_slots.keys().copied().collect()
    }

    fn update_statistics(&mut self, record: &Record, is_alone_in_thread: bool, multiplier: i64) {
        self.statistics.add(record, is_alone_in_thread, multiplier);
        let project_statistics = self.project_statistics.entry(record.project).or_default();
        project_statistics.add(record, is_alone_in_thread, multiplier);
        if project_statistics.passage_count == 0 {
            self.project_statistics.remove(&record.project);
        }
    }

    /// Returns the statistics of the whole shard, or those of the given projects and of the memories without one.
    pub fn get_visible_statistics(
        &self,
        bound_project: Option<NameHash>,
        masked_bound_project: Option<NameHash>,
    ) -> impl Iterator<Item = &CorpusStatistics> {
        let statistics = match bound_project {
            None => [Some(&self.statistics), None, None],
            Some(project) => [Some(project), masked_bound_project, Some(NO_NAME_HASH)]
                .map(|project| self.project_statistics.get(&project?)),
        };
        statistics.into_iter().flatten().map(Box::as_ref)
    }

    /// Calls `visit` with each slot that contains `term`, live or not, and the term's frequency in it.
    pub fn for_each_posting(&self, term: TermHash, mut visit: impl FnMut(Slot, u32)) -> Result<(), IndexError> {
        for segment in &self.segments {
            segment
                .terms
                .for_each_posting(term, |passage, frequency| visit(segment.slots[passage as usize], frequency))?;
        }
        self.unflushed_postings.get(&term).into_iter().flatten().for_each(|&(slot, frequency)| visit(slot, frequency));
        Ok(())
    }

    pub fn estimate_size_bytes(&self) -> usize {
        let slot_bytes = size_of::<Row>() + size_of::<BitVector>() + size_of::<Arc<Record>>() + 2 * size_of::<Slot>();
        let term_bytes: usize = self.segments.iter().map(|segment| segment.terms.size_bytes()).sum();
        let statistics_bytes = (1 + self.project_statistics.len()) * size_of::<CorpusStatistics>();
        self.table.rows.len() * slot_bytes
            + self.record_bytes
            + term_bytes
            + self.unflushed_postings.len() * UNFLUSHED_TERM_BYTES
            + self.threads.len() * THREAD_BYTES
            + statistics_bytes
    }

    /// Whether most slots are empty, so that reloading the shard would reclaim significant memory.
    pub fn is_sparse(&self) -> bool {
        self.table.rows.len() > 2 * self.stored_passage_count + 256
    }
}
