//! Loads a partition, and saves it in three steps so that searches and writes can continue: `Shard::plan_flush` under a
//! read lock, `FlushPlan::write` without a lock, and `Shard::apply_saved` under a write lock.

use std::iter::repeat_n;
use std::ops::Range;
use std::sync::Arc;

use uuid::Uuid;

use super::Shard;
use super::segment::Segment;
use super::table::Slot;
use crate::directory::{IndexDirectory, Manifest, ManifestEntry};
use crate::error::IndexError;
use crate::record::{Record, TermHash};
use crate::term_index::TermIndexFiles;
use crate::types::Partition;

/// Bounds the cost of purging a removed memory from the files.
const MAX_SEGMENT_PASSAGES: usize = 4096;
/// A segment this small is always merged with the next one written, so that a small partition has just one.
const SMALL_SEGMENT_PASSAGES: usize = 128;

/// A contiguous range of slots that will be one segment.
struct SlotRun {
    span: Range<Slot>,
    passage_count: usize,
    /// The segments that currently hold its postings.
    sources: Vec<Arc<Segment>>,
    is_rewritten: bool,
}

enum FlushStep {
    Keep { segment: Arc<Segment>, removed_ids: Vec<Uuid> },
    Write { run: SlotRun, records: Vec<(Slot, Arc<Record>)> },
}

/// A snapshot of a partition at `version`, and the steps that bring its files to that version.
pub(crate) struct FlushPlan {
    partition: Partition,
    version: u64,
    slot_count: Slot,
    steps: Vec<FlushStep>,
    /// Triples of slot, term and frequency, which `write` sorts by slot.
    unflushed_postings: Vec<(Slot, TermHash, u32)>,
    /// The first slots of the removed memories that this flush purges from the files.
    purged_slots: Vec<Slot>,
}

pub(crate) struct SavedState {
    version: u64,
    slot_count: Slot,
    segments: Vec<Arc<Segment>>,
    purged_slots: Vec<Slot>,
}

impl Shard {
    pub fn load(directory: &IndexDirectory, partition: &Partition, version: u64) -> Result<Self, IndexError> {
        let manifest = directory.read_manifest(partition.id)?;
        if manifest.version != version {
            return Err(IndexError::Corrupt("a manifest's version differs from the partition's"));
        }
        let mut shard = Self::empty(partition);
        for entry in manifest.segments {
            let sealed = directory.read_segment(partition.id, entry.id)?;
            let plaintext =
                partition.key.open(entry.id, &sealed).ok_or(IndexError::Corrupt("a segment fails authentication"))?;
            let (records, files): (Vec<Record>, TermIndexFiles) = postcard::from_bytes(&plaintext)?;
            let start = shard.table.rows.len() as Slot;
            for record in records {
                shard.insert_record(Arc::new(record));
            }
            entry.removed_ids.into_iter().for_each(|id| shard.remove(id));
            let span = start..shard.table.rows.len() as Slot;
            let segment = Segment { id: entry.id, terms: files.open()?, slots: span.clone().collect(), span };
            shard.segments.push(Arc::new(segment));
        }
        shard.table.shrink_to_fit();
        shard.version = version;
        shard.saved_version = version;
        shard.saved_slot_count = shard.table.rows.len() as Slot;
        Ok(shard)
    }

    /// Whether the files contain every change, and no removed memory.
    pub fn is_saved(&self) -> bool {
        self.version == self.saved_version && self.tombstones.is_empty()
    }

    /// Plans to write unflushed changes, and to rewrite segments that contain removed memories while `purge_budget`, a
    /// number of passages, is positive. Returns `None` if there is nothing to write.
    pub fn plan_flush(&self, purge_budget: &mut i64) -> Option<FlushPlan> {
        if self.is_saved() {
            return None;
        }
        let runs = self.plan_runs(purge_budget);
        if self.version == self.saved_version && !runs.iter().any(|run| run.is_rewritten) {
            return None;
        }
        let mut purged_slots = Vec::new();
        let mut steps = Vec::new();
        for run in runs {
            let tombstones = self.tombstones.range(run.span.clone());
            if !run.is_rewritten
                && let [segment] = run.sources.as_slice()
            {
                steps.push(FlushStep::Keep {
                    segment: Arc::clone(segment),
                    removed_ids: tombstones.map(|(_, tombstone)| tombstone.id).collect(),
                });
                continue;
            }
            purged_slots.extend(tombstones.map(|(slot, _)| slot));
            let first_slots = run.span.clone().filter(|&slot| self.table.rows[slot as usize].first_slot == slot);
            let records =
                first_slots.filter_map(|slot| Some((slot, self.table.records[slot as usize].clone()?))).collect();
            steps.push(FlushStep::Write { run, records });
        }
        let postings = self.unflushed_postings.iter();
        let unflushed_postings = postings
            .flat_map(|(term, slots)| slots.iter().map(|&(slot, frequency)| (slot, *term, frequency)))
            .collect();
        let slot_count = self.table.rows.len() as Slot;
        Some(FlushPlan {
            partition: self.partition.clone(),
            version: self.version,
            slot_count,
            steps,
            unflushed_postings,
            purged_slots,
        })
    }

    fn plan_runs(&self, purge_budget: &mut i64) -> Vec<SlotRun> {
        let segments_to_purge = self.select_segments_to_purge(purge_budget);
        let mut runs = Vec::new();
        for segment in &self.segments {
            let (span, is_rewritten) = (segment.span.clone(), segments_to_purge.contains(&segment.id));
            let passage_count =
                if is_rewritten { self.count_stored_passages(span.clone()) } else { segment.slots.len() };
            push_run(&mut runs, SlotRun { span, passage_count, sources: vec![Arc::clone(segment)], is_rewritten });
        }
        let (mut start, slot_count) = (self.saved_slot_count, self.table.rows.len() as Slot);
        while start < slot_count {
            let mut end = slot_count.min(start + MAX_SEGMENT_PASSAGES as Slot);
            // A memory's passages must stay in one segment.
            while end < slot_count && self.table.rows[end as usize].first_slot != end {
                end += 1;
            }
            let passage_count = self.count_stored_passages(start..end);
            push_run(&mut runs, SlotRun { span: start..end, passage_count, sources: Vec::new(), is_rewritten: true });
            start = end;
        }
        runs
    }

    /// Oldest removal first, so that continual removals from one segment cannot starve another.
    fn select_segments_to_purge(&self, purge_budget: &mut i64) -> Vec<Uuid> {
        let get_oldest_removal = |segment: &Segment| {
            self.tombstones.range(segment.span.clone()).map(|(_, tombstone)| tombstone.version).min()
        };
        let mut candidates: Vec<_> =
            self.segments.iter().filter_map(|segment| Some((get_oldest_removal(segment)?, segment))).collect();
        candidates.sort_by_key(|(oldest_removal, _)| *oldest_removal);
        let mut segments_to_purge = Vec::new();
        for (_, segment) in candidates {
            if *purge_budget <= 0 {
                break;
            }
            *purge_budget -= self.count_stored_passages(segment.span.clone()) as i64;
            segments_to_purge.push(segment.id);
        }
        segments_to_purge
    }

    fn count_stored_passages(&self, span: Range<Slot>) -> usize {
        span.filter(|&slot| self.table.records[slot as usize].is_some()).count()
    }

    pub fn apply_saved(&mut self, saved: SavedState) {
        self.saved_version = saved.version;
        self.saved_slot_count = saved.slot_count;
        self.segments = saved.segments;
        for slot in saved.purged_slots {
            self.tombstones.remove(&slot);
        }
        self.unflushed_postings.retain(|_, postings| {
            postings.retain(|&(slot, _)| slot >= saved.slot_count);
            !postings.is_empty()
        });
        self.unflushed_postings.shrink_to_fit();
    }
}

/// A rewritten run is merged with the preceding runs that are no larger. So each passage is written a logarithmic
/// number of times, and the segment count stays low.
fn push_run(runs: &mut Vec<SlotRun>, mut run: SlotRun) {
    while let Some(mut previous) = runs.pop_if(|previous| {
        run.is_rewritten
            && previous.passage_count <= run.passage_count.max(SMALL_SEGMENT_PASSAGES)
            && previous.passage_count + run.passage_count <= MAX_SEGMENT_PASSAGES
    }) {
        previous.sources.append(&mut run.sources);
        run.sources = previous.sources;
        run.span.start = previous.span.start;
        run.passage_count += previous.passage_count;
    }
    runs.push(run);
}

impl FlushPlan {
    pub fn write(mut self, directory: &IndexDirectory) -> Result<SavedState, IndexError> {
        self.unflushed_postings.sort_unstable_by_key(|&(slot, ..)| slot);
        let mut manifest = Manifest { version: self.version, segments: Vec::new() };
        let mut segments = Vec::new();
        for step in &self.steps {
            let (segment, removed_ids) = match step {
                FlushStep::Keep { segment, removed_ids } => (Arc::clone(segment), removed_ids.clone()),
                FlushStep::Write { records, .. } if records.is_empty() => continue,
                FlushStep::Write { run, records } => {
                    (Arc::new(self.write_segment(directory, run, records)?), Vec::new())
                }
            };
            manifest.segments.push(ManifestEntry { id: segment.id, removed_ids });
            segments.push(segment);
        }
        directory.commit_manifest(self.partition.id, &manifest)?;
        Ok(SavedState { version: self.version, slot_count: self.slot_count, segments, purged_slots: self.purged_slots })
    }

    fn write_segment(
        &self,
        directory: &IndexDirectory,
        run: &SlotRun,
        records: &[(Slot, Arc<Record>)],
    ) -> Result<Segment, IndexError> {
        let slots: Vec<Slot> =
            records.iter().flat_map(|(first_slot, record)| (*first_slot..).take(record.passages.len())).collect();
        let mut terms = vec![Vec::new(); slots.len()];
        let mut add_posting = |slot: Slot, term: TermHash, frequency: u32| {
            if let Ok(passage) = slots.binary_search(&slot) {
                terms[passage].extend(repeat_n(term, frequency as usize));
            }
        };
        for source in &run.sources {
            source.terms.for_each_term_posting(|term, passage, frequency| {
                add_posting(source.slots[passage as usize], term, frequency)
            })?;
        }
        let find_position = |slot: Slot| self.unflushed_postings.partition_point(|&(other, ..)| other < slot);
        let unflushed_postings = &self.unflushed_postings[find_position(run.span.start)..find_position(run.span.end)];
        unflushed_postings.iter().for_each(|&(slot, term, frequency)| add_posting(slot, term, frequency));

        let files = TermIndexFiles::build(&terms)?;
        let records: Vec<&Record> = records.iter().map(|(_, record)| record.as_ref()).collect();
        let id = Uuid::new_v4();
        let sealed =
            self.partition.key.seal(id, &postcard::to_vec(&(records, &files))?).ok_or(IndexError::SealFailed)?;
        directory.write_segment(self.partition.id, id, &sealed)?;
        Ok(Segment { id, span: run.span.clone(), slots, terms: files.open()? })
    }
}
