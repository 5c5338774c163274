//! Ranks in three stages: an approximate scan of every visible passage, exact rescoring of a shortlist, and
//! pseudo-relevance feedback from the top notes.
//!
//! Sums across memories use integers, and the order of every float sum depends only on the query, so the same visible
//! memories always give bit-identical scores.
#![expect(
    clippy::indexing_slicing,
    reason = "the score arrays of a search are sized from the shards that it has locked"
)]

mod lexical;
mod scorer;
mod semantic;
mod shortlist;
mod view;

use uuid::Uuid;

use self::scorer::Scorer;
use self::semantic::SemanticScorer;
use self::shortlist::{MemoryLocation, Shortlist};
use self::view::PartitionView;
use crate::error::IndexError;
use crate::record::Passage;
use crate::shard::{Shard, Slot};
use crate::types::{Hit, Query};
use crate::weights::note;

/// The number of memories beyond `limit` to rescore, in each of the two shortlists.
const SHORTLIST_MARGIN: usize = 70;
/// The number of passages of a long memory to rescore.
const MAX_RESCORED_PASSAGES: usize = 16;
/// The sigmoid that maps a raw score to the range from 0 to 1.
const SIGMOID_MIDPOINT: f32 = 9.0;
const SIGMOID_SCALE: f32 = 4.0;

struct ScoredMemory<'a> {
    id: Uuid,
    score: f32,
    passage: &'a Passage,
    content_bytes: usize,
    is_turn: bool,
}

pub(crate) fn search(shards: &[&Shard], query: &Query<'_>) -> Result<Vec<Hit>, IndexError> {
    let views = PartitionView::from_shards(shards, query);
    let scorer = Scorer::new(&views, query)?;
    let candidates = select_candidates(&views, &scorer, query.limit.saturating_add(SHORTLIST_MARGIN));
    let mut scored: Vec<ScoredMemory<'_>> = candidates
        .into_iter()
        .filter_map(|(view_index, first_slot)| rescore_memory(&views[view_index], &scorer, first_slot))
        .collect();
    if let Some(semantic) = &scorer.semantic {
        apply_relevance_feedback(&mut scored, semantic);
    }
    for memory in &mut scored {
        memory.score = 1.0 / (1.0 + ((SIGMOID_MIDPOINT - memory.score) / SIGMOID_SCALE).exp());
    }
    sort_by_descending_score(&mut scored);
    let to_hit = |memory: &ScoredMemory<'_>| {
        let passage = memory.passage.display_range.as_ref().map(|range| range.start as usize..range.end as usize);
        Hit { id: memory.id, score: memory.score, passage, content_bytes: memory.content_bytes }
    };
    Ok(scored.iter().take(query.limit).map(to_hit).collect())
}

/// Memories that contain a query term have a separate shortlist: the others may still fail the minimum cosine, and must
/// not displace them.
fn select_candidates(views: &[PartitionView<'_>], scorer: &Scorer, capacity: usize) -> Vec<MemoryLocation> {
    let mut shortlists = [Shortlist::new(views, capacity), Shortlist::new(views, capacity)];
    for (view_index, view) in views.iter().enumerate() {
        for (slot, row) in (0..).zip(&view.shard.table.rows) {
            let has_term_match = scorer.has_term_match(view, slot);
            if scorer.semantic.is_none() && !has_term_match {
                continue;
            }
            let estimate = scorer.estimate_score(view, slot, row);
            let shortlist = &mut shortlists[usize::from(has_term_match)];
            if estimate >= shortlist.threshold && view.matches_filters(slot, row) {
                shortlist.insert((view_index, row.first_slot), estimate);
            }
        }
    }
    let mut locations: Vec<MemoryLocation> = shortlists.into_iter().flat_map(Shortlist::into_locations).collect();
    locations.sort_unstable();
    locations.dedup();
    locations
}

/// Scores a memory by its best passage. Returns `None` if no passage matches.
fn rescore_memory<'a>(view: &PartitionView<'a>, scorer: &Scorer, first_slot: Slot) -> Option<ScoredMemory<'a>> {
    let record = view.shard.table.get_record(first_slot)?;
    let (slot, score) = match record.passages.len() {
        1 => (first_slot, scorer.compute_exact_score(view, first_slot)?),
        passage_count => {
            let slots = select_passages_to_rescore(view, scorer, first_slot, passage_count);
            let scores = slots.into_iter().filter_map(|slot| Some((slot, scorer.compute_exact_score(view, slot)?)));
            scores.reduce(|best, other| if other.1 > best.1 { other } else { best })?
        }
    };
    let is_turn = view.shard.table.rows[slot as usize].is_turn();
    Some(ScoredMemory {
        id: record.id,
        score,
        passage: view.shard.table.get_passage(slot)?,
        content_bytes: record.get_content_bytes(),
        is_turn,
    })
}

/// Returns the top passages by estimate, plus the best one that contains a query term, which is guaranteed to match.
fn select_passages_to_rescore(
    view: &PartitionView<'_>,
    scorer: &Scorer,
    first_slot: Slot,
    passage_count: usize,
) -> Vec<Slot> {
    let estimate = |slot: Slot| (slot, scorer.estimate_score(view, slot, &view.shard.table.rows[slot as usize]));
    let mut estimates: Vec<(Slot, f32)> = (first_slot..).take(passage_count).map(estimate).collect();
    estimates.sort_by(|left, right| right.1.total_cmp(&left.1));
    let slots = estimates.iter().map(|(slot, _)| *slot);
    let best_term_match = slots.clone().find(|&slot| scorer.has_term_match(view, slot));
    slots.take(MAX_RESCORED_PASSAGES).chain(best_term_match).collect()
}

/// Notes that answer the same question are more similar to each other than to the question, so each is boosted by its
/// similarity to the top notes.
fn apply_relevance_feedback(scored: &mut [ScoredMemory<'_>], semantic: &SemanticScorer) {
    sort_by_descending_score(scored);
    let notes = scored.iter().filter(|memory| !memory.is_turn);
    let mut top_notes: Vec<_> = notes
        .filter_map(|memory| Some((memory.passage.embedding.as_ref()?, memory.score)))
        .take(note::FEEDBACK_NOTE_COUNT)
        .collect();
    let Some(&(_, top_score)) = top_notes.first() else { return };
    top_notes.iter_mut().for_each(|(_, weight)| *weight = (*weight - top_score).exp());
    let feedback_query = semantic.build_feedback_query(&top_notes);
    for memory in scored.iter_mut().filter(|memory| !memory.is_turn) {
        if let Some(embedding) = &memory.passage.embedding {
            memory.score += note::FEEDBACK_WEIGHT * semantic.compute_similarity(&feedback_query, embedding);
        }
    }
}

fn sort_by_descending_score(scored: &mut [ScoredMemory<'_>]) {
    scored.sort_unstable_by(|left, right| right.score.total_cmp(&left.score).then_with(|| right.id.cmp(&left.id)));
}
