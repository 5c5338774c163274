//! The per-passage columns of a shard. A passage's slot is its index in every column. Slots are append-only: those of
//! a removed memory stay empty until the partition is next loaded.

use std::sync::Arc;

use crate::record::{NO_NAME_HASH, NameHash, Passage, Record};
use crate::text::cues::Cues;
use crate::vector::{BitVector, QuantizedEmbedding};

pub(crate) type Slot = u32;

pub(crate) const NO_SLOT: Slot = Slot::MAX;

/// The fields that a search reads for every passage.
pub(crate) struct Row {
    pub occurred_at: i64,
    pub project: NameHash,
    pub speaker: NameHash,
    /// The two passages before this one in its thread and the two after, in order. With it they form its window.
    pub neighbours: [Slot; 4],
    /// The index of its thread in the `ThreadTable`, or `NO_SLOT`.
    pub thread_index: u32,
    /// The slot of its memory's first passage.
    pub first_slot: Slot,
    /// The mean term count of the passages in its window.
    pub window_length: f32,
    /// Normalizes the weighted sum of the cosines in its window.
    pub window_scale: f32,
    /// The query-independent part of its score as a turn.
    pub prior: f32,
    pub cues: Cues,
    pub follows_question: bool,
    /// False if its memory is removed or suspended.
    pub is_live: bool,
}

impl Row {
    pub fn is_in_project_scope(&self, bound_project: Option<NameHash>, masked_bound_project: Option<NameHash>) -> bool {
        bound_project.is_none_or(|project| {
            [Some(project), masked_bound_project, Some(NO_NAME_HASH)].contains(&Some(self.project))
        })
    }

    /// Whether the passage is part of a conversation. A passage that is alone in its thread ranks as a note.
    pub fn is_turn(&self) -> bool {
        self.neighbours[1] != NO_SLOT || self.neighbours[2] != NO_SLOT
    }
}

#[derive(Default)]
pub(crate) struct PassageTable {
    pub rows: Vec<Row>,
    pub sign_bits: Vec<BitVector>,
    pub(super) records: Vec<Option<Arc<Record>>>,
}

impl PassageTable {
    /// Appends a slot for each passage of `record`, and returns the first. They are not live yet.
    pub(super) fn append_record(&mut self, record: &Arc<Record>) -> Slot {
        let first_slot = self.rows.len() as Slot;
        for passage in &record.passages {
            self.rows.push(Row {
                occurred_at: record.occurred_at,
                project: record.project,
                speaker: record.speaker,
                neighbours: [NO_SLOT; 4],
                thread_index: NO_SLOT,
                first_slot,
                window_length: passage.term_count as f32,
                window_scale: 0.0,
                prior: 0.0,
                cues: passage.cues,
                follows_question: false,
                is_live: false,
            });
            self.sign_bits
                .push(passage.embedding.as_ref().map(QuantizedEmbedding::compute_sign_bits).unwrap_or_default());
            self.records.push(Some(Arc::clone(record)));
        }
        first_slot
    }

    pub(super) fn set_live(&mut self, first_slot: Slot, slot_count: usize, is_live: bool) {
        self.rows[first_slot as usize..][..slot_count].iter_mut().for_each(|row| row.is_live = is_live);
    }

    pub(super) fn clear_slots(&mut self, first_slot: Slot, slot_count: usize) {
        for slot in (first_slot as usize..).take(slot_count) {
            self.sign_bits[slot] = BitVector::default();
            self.records[slot] = None;
        }
    }

    pub(super) fn shrink_to_fit(&mut self) {
        self.rows.shrink_to_fit();
        self.sign_bits.shrink_to_fit();
        self.records.shrink_to_fit();
    }

    /// Returns `None` for an empty slot, and for `NO_SLOT`.
    pub fn get_record(&self, slot: Slot) -> Option<&Record> {
        self.records.get(slot as usize)?.as_deref()
    }

    pub fn get_passage(&self, slot: Slot) -> Option<&Passage> {
        self.get_record(slot)?.passages.get((slot - self.rows[slot as usize].first_slot) as usize)
    }
}
