//! BM25 over the live postings that are visible to the caller, for each passage's window and for each thread.
//!
//! tantivy's scorer is unsuitable: its statistics include deleted documents and those of other projects.

use std::collections::BTreeMap;

use super::view::PartitionView;
use crate::error::IndexError;
use crate::record::hash_name;
use crate::shard::{CorpusStatistics, NO_SLOT, Slot};
use crate::text::terms::{TermKind, for_each_term};
use crate::weights::{BM25_B_PASSAGE, BM25_B_THREAD, BM25_K1, IDENTIFIER_PART_BOOST, window};

pub(super) struct LexicalScores {
    /// Indexed by slot.
    pub passages: Vec<PassageScore>,
    /// BM25 scores, indexed by thread.
    pub threads: Vec<f32>,
    /// The sum and the L2 norm of the weights of the query terms that occur in a visible passage.
    pub total_weight: f32,
    pub query_norm: f32,
}

#[derive(Clone, Copy, Default)]
pub(super) struct PassageScore {
    /// BM25 of the passage and its neighbours.
    pub window_bm25: f32,
    /// The total weight of the query terms that occur in the passage itself.
    pub matched_weight: f32,
}

/// One term's frequencies, by slot or by thread.
struct FrequencyAccumulator {
    frequencies: Vec<u32>,
    /// The index and the document length of each nonzero entry of `frequencies`.
    nonzero_entries: Vec<(u32, f32)>,
}

impl FrequencyAccumulator {
    fn new(size: usize) -> Self {
        Self { frequencies: vec![0; size], nonzero_entries: Vec::new() }
    }

    #[inline(always)]
    fn add(&mut self, index: usize, frequency: u32, length: impl FnOnce() -> f32) {
        if self.frequencies[index] == 0 {
            self.nonzero_entries.push((index as u32, length()));
        }
        self.frequencies[index] = self.frequencies[index].saturating_add(frequency);
    }

    /// Yields the index, frequency and document length of each nonzero entry, and resets the accumulator.
    fn drain(&mut self) -> impl Iterator<Item = (usize, f32, f32)> {
        let take_entry = |(index, length): (u32, f32)| {
            (index as usize, std::mem::take(&mut self.frequencies[index as usize]) as f32, length)
        };
        self.nonzero_entries.drain(..).map(take_entry)
    }
}

impl LexicalScores {
    pub fn compute(views: &[PartitionView<'_>], statistics: &CorpusStatistics, text: &str) -> Result<Self, IndexError> {
        let (slot_count, thread_count) = views.last().map_or((0, 0), |view| (view.slot_end(), view.thread_end()));
        let mut passages = vec![PassageScore::default(); slot_count];
        let mut thread_scores = vec![0.0; thread_count];
        let (mut total_weight, mut squared_weight_sum) = (0.0, 0.0);
        let mut window_frequencies = FrequencyAccumulator::new(slot_count);
        let mut thread_frequencies = FrequencyAccumulator::new(thread_count);
        let mut matching_slots = Vec::new();
        let passage_bm25 = Bm25::new(BM25_B_PASSAGE, statistics.term_count, statistics.passage_count);
        let thread_bm25 = Bm25::new(BM25_B_THREAD, statistics.threaded_term_count, statistics.thread_count);
        for (stem, boost) in extract_query_terms(text) {
            for view in views {
                let term = hash_name(view.shard.partition.key.as_ref(), &stem);
                view.shard.for_each_posting(term, |slot, frequency| {
                    if view.is_visible(&view.shard.table.rows[slot as usize]) {
                        matching_slots.push(view.slot_offset + slot as usize);
                        accumulate_posting(view, slot, frequency, &mut window_frequencies, &mut thread_frequencies);
                    }
                })?;
            }
            if matching_slots.is_empty() {
                continue;
            }
            let weight = boost * compute_idf(matching_slots.len(), statistics.passage_count);
            total_weight += weight;
            squared_weight_sum += weight * weight;
            matching_slots.drain(..).for_each(|index| passages[index].matched_weight += weight);
            for (index, weighted_frequency, length) in window_frequencies.drain() {
                passages[index].window_bm25 += weight
                    * passage_bm25.compute_tf_score(weighted_frequency * (1.0 / window::SELF_WEIGHT as f32), length);
            }
            let weight = boost * compute_idf(thread_frequencies.nonzero_entries.len(), statistics.thread_count);
            for (index, frequency, length) in thread_frequencies.drain() {
                thread_scores[index] += weight * thread_bm25.compute_tf_score(frequency, length);
            }
        }
        Ok(Self { passages, threads: thread_scores, total_weight, query_norm: f32::sqrt(squared_weight_sum) })
    }
}

/// Adds a posting to the frequencies of its passage's window, its neighbours' windows and its thread.
#[inline]
fn accumulate_posting(
    view: &PartitionView<'_>,
    slot: Slot,
    frequency: u32,
    window_frequencies: &mut FrequencyAccumulator,
    thread_frequencies: &mut FrequencyAccumulator,
) {
    let rows = &view.shard.table.rows;
    let row = &rows[slot as usize];
    window_frequencies.add(view.slot_offset + slot as usize, frequency * window::SELF_WEIGHT, || row.window_length);
    if row.thread_index == NO_SLOT {
        return;
    }
    let thread_index = row.thread_index as usize;
    thread_frequencies
        .add(view.thread_offset + thread_index, frequency, || view.shard.threads.get_term_count(thread_index) as f32);
    for (neighbour, weight) in row.neighbours.into_iter().zip(window::get_outgoing_weights(row.cues.has_question)) {
        if let Some(other) = rows.get(neighbour as usize) {
            window_frequencies.add(view.slot_offset + neighbour as usize, frequency * weight, || other.window_length);
        }
    }
}

/// Returns the distinct stems with their boosts, in an order that is independent of any partition's key.
fn extract_query_terms(text: &str) -> BTreeMap<String, f32> {
    let mut terms = BTreeMap::new();
    for_each_term(text, &mut |stem, kind| {
        let boost = match kind {
            TermKind::Word => 1.0,
            TermKind::IdentifierPart => IDENTIFIER_PART_BOOST,
            TermKind::InnerCharacter => return,
        };
        let max_boost = terms.entry(stem.to_owned()).or_insert(boost);
        *max_boost = boost.max(*max_boost);
    });
    terms
}

/// Returns the inverse document frequency, which is positive however common the term is.
fn compute_idf(document_frequency: usize, document_count: i64) -> f32 {
    (((document_count - document_frequency as i64) as f64 + 0.5) / (document_frequency as f64 + 0.5)).ln_1p() as f32
}

/// BM25's term frequency saturation and document length normalization.
struct Bm25 {
    constant_norm: f32,
    norm_per_term: f32,
}

impl Bm25 {
    fn new(length_normalization: f32, total_length: i64, document_count: i64) -> Self {
        let mean_length = total_length.max(1) as f32 / document_count.max(1) as f32;
        Self {
            constant_norm: BM25_K1 * (1.0 - length_normalization),
            norm_per_term: BM25_K1 * length_normalization / mean_length,
        }
    }

    fn compute_tf_score(&self, frequency: f32, length: f32) -> f32 {
        frequency * (BM25_K1 + 1.0) / (frequency + self.constant_norm + self.norm_per_term * length)
    }
}
