//! Scores one passage: approximately for the scan, and exactly for the shortlist.

use super::lexical::LexicalScores;
use super::semantic::SemanticScorer;
use super::view::PartitionView;
use crate::error::IndexError;
use crate::record::{NameHash, hash_speaker};
use crate::shard::{CorpusStatistics, Row, Slot};
use crate::text::cues::is_temporal_question;
use crate::text::dates::DateRange;
use crate::text::{is_mostly_latin, split_words};
use crate::types::Query;
use crate::vector::QuantizedEmbedding;
use crate::weights::{DATE_WEIGHT, note, turn, window};

/// The approximate score that relevance feedback will add to a note, per unit of its own cosine.
const EXPECTED_FEEDBACK_WEIGHT: f32 = 0.8 * note::FEEDBACK_WEIGHT;

pub(super) struct Scorer {
    pub semantic: Option<SemanticScorer>,
    /// Approximate cosines, indexed by slot. Empty if `semantic` is `None`.
    cosine_estimates: Vec<f32>,
    lexical: LexicalScores,
    /// These normalize BM25 scores and matched term weights for this query.
    inverse_query_norm: f32,
    inverse_total_weight: f32,
    note_bm25_weight: f32,
    note_bias: f32,
    date_range: Option<DateRange>,
    speaker: Option<NameHash>,
    is_temporal_question: bool,
}

impl Scorer {
    pub fn new(views: &[PartitionView<'_>], query: &Query<'_>) -> Result<Self, IndexError> {
        let mut statistics = CorpusStatistics::default();
        views.iter().flat_map(PartitionView::get_statistics).for_each(|part| statistics.merge(part));
        let words = split_words(query.text);
        let lexical = LexicalScores::compute(views, &statistics, query.text)?;
        let vector = query.vector.filter(|_| is_mostly_latin(&words));
        let semantic = vector.and_then(|vector| SemanticScorer::new(vector, &statistics.vector_sum));
        let invert_or_zero = |value: f32| if value > 0.0 { value.recip() } else { 0.0 };
        let inverse_query_norm = invert_or_zero(lexical.query_norm);
        let (note_bias, note_bm25_weight) = match semantic {
            Some(_) => (note::BIAS, note::BM25_WEIGHT * (note::MAX_QUERY_NORM * inverse_query_norm).min(1.0)),
            None => (note::KEYWORD_BIAS, note::KEYWORD_BM25_WEIGHT * inverse_query_norm),
        };
        Ok(Self {
            cosine_estimates: semantic.as_ref().map(|semantic| semantic.estimate_cosines(views)).unwrap_or_default(),
            inverse_total_weight: invert_or_zero(lexical.total_weight),
            date_range: DateRange::parse_query(&words, query.now),
            speaker: if statistics.thread_count > 0 { find_first_speaker(views, &words) } else { None },
            is_temporal_question: is_temporal_question(&words),
            semantic,
            lexical,
            inverse_query_norm,
            note_bm25_weight,
            note_bias,
        })
    }

    pub fn has_term_match(&self, view: &PartitionView<'_>, slot: Slot) -> bool {
        self.lexical.passages[view.slot_offset + slot as usize].matched_weight > 0.0
    }

    #[inline(always)]
    pub fn estimate_score(&self, view: &PartitionView<'_>, slot: Slot, row: &Row) -> f32 {
        let score = self.compute_non_semantic_score(view, slot, row);
        if self.semantic.is_none() {
            return score;
        }
        let cosine_estimates = &self.cosine_estimates[view.slot_offset..view.slot_end()];
        let get_cosine = |slot: Slot| cosine_estimates.get(slot as usize).copied().unwrap_or(0.0);
        if row.is_turn() {
            return score + turn::COSINE_WEIGHT * compute_window_cosine(slot, row, get_cosine);
        }
        score + (note::COSINE_WEIGHT + EXPECTED_FEEDBACK_WEIGHT) * get_cosine(slot)
    }

    /// Returns `None` if the passage neither contains a query term nor meets the minimum cosine.
    pub fn compute_exact_score(&self, view: &PartitionView<'_>, slot: Slot) -> Option<f32> {
        let row = &view.shard.table.rows[slot as usize];
        let get_embedding =
            |slot: Slot| -> Option<&QuantizedEmbedding> { view.shard.table.get_passage(slot)?.embedding.as_ref() };
        if !self.has_term_match(view, slot) && !self.semantic.as_ref()?.meets_min_cosine(get_embedding(slot)?) {
            return None;
        }
        let score = self.compute_non_semantic_score(view, slot, row);
        let Some(semantic) = &self.semantic else { return Some(score) };
        if row.is_turn() {
            let get_cosine = |slot| get_embedding(slot).map_or(0.0, |embedding| semantic.compute_cosine(embedding));
            return Some(score + turn::COSINE_WEIGHT * compute_window_cosine(slot, row, get_cosine));
        }
        let similarity = get_embedding(slot).map_or(0.0, |embedding| semantic.compute_note_similarity(embedding));
        Some(score + note::COSINE_WEIGHT * similarity)
    }

    #[inline(always)]
    fn compute_non_semantic_score(&self, view: &PartitionView<'_>, slot: Slot, row: &Row) -> f32 {
        let lexical_score = self.lexical.passages[view.slot_offset + slot as usize];
        let date_score =
            self.date_range.map_or(0.0, |date_range| DATE_WEIGHT * date_range.compute_proximity(row.occurred_at));
        if !row.is_turn() {
            let coverage = lexical_score.matched_weight * self.inverse_total_weight;
            let coverage_score = (coverage * coverage) * (coverage * coverage);
            return date_score
                + self.note_bias
                + self.note_bm25_weight * lexical_score.window_bm25
                + note::TERM_COVERAGE_WEIGHT * coverage_score;
        }
        let thread_bm25 = self.lexical.threads[view.thread_offset + row.thread_index as usize];
        let to_indicator = |condition: bool| f32::from(u8::from(condition));
        date_score
            + (turn::BM25_WEIGHT * lexical_score.window_bm25 + turn::THREAD_BM25_WEIGHT * thread_bm25)
                * self.inverse_query_norm
            + turn::SPEAKER_WEIGHT * to_indicator(self.speaker == Some(row.speaker))
            + turn::TIME_MENTION_WEIGHT * to_indicator(self.is_temporal_question & row.cues.mentions_time)
            + row.prior
    }
}

/// `get_cosine` must return 0 for `NO_SLOT`.
#[inline(always)]
fn compute_window_cosine(slot: Slot, row: &Row, get_cosine: impl Fn(Slot) -> f32) -> f32 {
    let mut sum = window::SELF_WEIGHT as f32 * get_cosine(slot);
    for (neighbour, weight) in row.neighbours.into_iter().zip(window::get_incoming_weights(row.follows_question)) {
        sum += weight as f32 * get_cosine(neighbour);
    }
    sum * row.window_scale
}

/// Returns the first of `words` that is the name of a speaker in a visible thread.
fn find_first_speaker(views: &[PartitionView<'_>], words: &[String]) -> Option<NameHash> {
    let is_speaker = |name: &NameHash| {
        views
            .iter()
            .flat_map(PartitionView::get_statistics)
            .any(|statistics| statistics.memories_by_speaker.contains_key(name))
    };
    words.iter().map(|word| hash_speaker(word)).find(is_speaker)
}
