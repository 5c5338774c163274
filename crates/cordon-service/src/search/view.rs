//! Builds a search hit from a memory and its match.

use std::collections::HashSet;

use cordon_core::{Field, Viewer, api::SearchHit};
use cordon_index::Hit;

use crate::{memories::build_memory_view, projection::FreshMemory};

/// A longer `content` is truncated to the passage that matched.
const MAX_CONTENT_BYTES: usize = 4000;

pub(super) fn build_hit_view(viewer: &Viewer, memory: FreshMemory, hit: &Hit) -> SearchHit {
    let mut memory = build_memory_view(viewer, memory);
    let mut passage = hit.passage.clone().and_then(|span| memory.content.get(span)).map(str::to_owned);
    let truncated = memory.content.len() > MAX_CONTENT_BYTES;
    if truncated {
        let prefix = memory.content.get(..memory.content.floor_char_boundary(MAX_CONTENT_BYTES)).unwrap_or_default();
        memory.content = passage.get_or_insert_with(|| prefix.to_owned()).clone();
        let placeholder_numbers: HashSet<u32> =
            memory.content.split(']').filter_map(|piece| piece.rsplit_once(':')?.1.parse().ok()).collect();
        memory
            .findings
            .retain(|finding| finding.field != Field::Content || placeholder_numbers.contains(&finding.number));
        memory.findings.shrink_to_fit();
    }
    SearchHit { memory, score: hit.score, passage, truncated }
}
