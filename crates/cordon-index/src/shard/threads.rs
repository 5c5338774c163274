//! Keeps each thread's passages in order, and maintains each passage's links to its neighbours.

use std::collections::HashMap;
use std::ops::Range;

use super::table::{NO_SLOT, PassageTable, Slot};
use crate::record::{NameHash, Passage, Record};
use crate::weights::{turn, window};

/// The position of each of `Row::neighbours` in the thread, relative to the row.
const NEIGHBOUR_OFFSETS: [isize; 4] = [-2, -1, 1, 2];
const WINDOW_RADIUS: usize = 2;

#[derive(Default)]
pub(crate) struct ThreadTable {
    threads: Vec<Thread>,
    indices_by_name: HashMap<NameHash, u32>,
}

#[derive(Default)]
struct Thread {
    /// Sorted by `occurred_at`, then by id.
    slots: Vec<Slot>,
    term_count: u64,
}

impl ThreadTable {
    pub fn len(&self) -> usize {
        self.threads.len()
    }

    pub fn get_term_count(&self, thread_index: usize) -> u64 {
        self.threads[thread_index].term_count
    }

    /// Adds `record` to its thread. Returns whether the thread was empty.
    pub(super) fn add_record(&mut self, table: &mut PassageTable, record: &Record, first_slot: Slot) -> bool {
        let thread_index = *self.indices_by_name.entry(record.thread).or_insert_with(|| {
            self.threads.push(Thread::default());
            self.threads.len() as u32 - 1
        });
        let thread = &mut self.threads[thread_index as usize];
        let position = thread.find_position(table, record);
        let passage_count = record.passages.len();
        let was_empty = thread.slots.is_empty();
        thread.slots.splice(position..position, first_slot..first_slot + passage_count as Slot);
        thread.term_count += count_terms(record);
        thread.update_windows(table, thread_index, position..position + passage_count);
        was_empty
    }

    /// Removes `record` from its thread. Returns whether the thread is now empty.
    pub(super) fn remove_record(&mut self, table: &mut PassageTable, record: &Record, first_slot: Slot) -> bool {
        let thread_index = table.rows[first_slot as usize].thread_index;
        let thread = &mut self.threads[thread_index as usize];
        let position = thread.find_position(table, record);
        thread.slots.drain(position..position + record.passages.len());
        thread.term_count -= count_terms(record);
        thread.update_windows(table, thread_index, position..position);
        thread.slots.is_empty()
    }
}

impl Thread {
    fn find_position(&self, table: &PassageTable, record: &Record) -> usize {
        let is_earlier = |other: &Record| (other.occurred_at, other.id) < (record.occurred_at, record.id);
        self.slots.partition_point(|&slot| table.get_record(slot).is_some_and(is_earlier))
    }

    /// Recomputes the window fields of the rows within `WINDOW_RADIUS` of the `changed` positions.
    fn update_windows(&self, table: &mut PassageTable, thread_index: u32, changed: Range<usize>) {
        let slots = &self.slots;
        for position in changed.start.saturating_sub(WINDOW_RADIUS)..slots.len().min(changed.end + WINDOW_RADIUS) {
            let slot = slots[position];
            let neighbours = NEIGHBOUR_OFFSETS.map(|offset| {
                position.checked_add_signed(offset).and_then(|other| slots.get(other)).copied().unwrap_or(NO_SLOT)
            });
            let (mut term_count, mut passage_count) = (0, 0);
            for passage in neighbours.into_iter().chain([slot]).filter_map(|slot| table.get_passage(slot)) {
                term_count += passage.term_count;
                passage_count += 1;
            }
            let follows_question = table.rows.get(neighbours[1] as usize).is_some_and(|row| row.cues.has_question);
            let mut window_weight = window::SELF_WEIGHT;
            for (neighbour, weight) in neighbours.into_iter().zip(window::get_incoming_weights(follows_question)) {
                if neighbour != NO_SLOT {
                    window_weight += weight;
                }
            }
            let prior = table.get_passage(slot).map_or(0.0, |passage| compute_prior(passage, position == 0));
            let row = &mut table.rows[slot as usize];
            row.thread_index = thread_index;
            row.neighbours = neighbours;
            row.window_length = term_count as f32 / passage_count as f32;
            // Approximates the inverse norm of the window's weighted vector sum, which would need pairwise products.
            row.window_scale = ((window_weight * window::SELF_WEIGHT) as f32).sqrt().recip();
            row.prior = prior;
            row.follows_question = follows_question;
        }
    }
}

fn compute_prior(passage: &Passage, is_first_in_thread: bool) -> f32 {
    let cues = passage.cues;
    let cue_score = i8::from(is_first_in_thread) + i8::from(cues.is_first_person) + i8::from(cues.has_proper_noun)
        - i8::from(cues.ends_with_question);
    turn::LOG_LENGTH_WEIGHT * (passage.term_count as f32).ln_1p() + turn::CUE_WEIGHT * f32::from(cue_score)
}

fn count_terms(record: &Record) -> u64 {
    record.passages.iter().map(|passage| u64::from(passage.term_count)).sum()
}
