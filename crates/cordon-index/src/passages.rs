//! Cuts a projection into passages, and pools the vectors of each passage's sentences.

use std::ops::Range;

use cordon_core::{Field, Projection, SentenceVector, Text};
use serde::{Deserialize, Serialize};

use crate::vector::{Meaning, unit};

/// The first byte of what `pool` returns. The database keeps those bytes, so every format must stay readable.
const FORMAT: u8 = 1;
/// Content up to this size is one passage.
const LONGEST_PASSAGE: usize = 1500;
/// Longer content is cut into passages of about this size.
const USUAL_PASSAGE: usize = 1000;
/// Where there is no break to cut at, passages overlap by this much, so that the word at the cut is whole in one.
const OVERLAP: usize = 64;
/// A title, summary and tags longer than this would drown the first passage, so they become one of their own.
const LONGEST_JOINED_HEADING: usize = 600;

#[derive(Serialize, Deserialize)]
pub(crate) struct Pooled {
    /// Bytes of the content. Empty for a heading that stands alone.
    pub content: Range<usize>,
    pub meaning: Option<Meaning>,
}

/// Chunks a projection into passages and pools its sentence vectors. The title, summary and tags belong to the first
/// passage.
pub fn pool(projection: &Projection, sentences: &[SentenceVector]) -> Vec<u8> {
    // Writing plain structs to a vector cannot fail, and `unpool` survives an empty one.
    let mut bytes = vec![FORMAT];
    postcard::to_extend(&pooled(projection.text(), sentences), &mut bytes).map_or_default(|()| bytes)
}

/// Reads what `pool` wrote. Bytes that do not fit the text cost the memory its vectors, and never its words.
pub(crate) fn unpool(text: &Text, bytes: &[u8]) -> Vec<Pooled> {
    let fits = |passages: &Vec<Pooled>| {
        passages.last().is_some_and(|last| last.content.end == text.content.len())
            && passages.iter().all(|passage| text.content.get(passage.content.clone()).is_some())
    };
    let stored = bytes.strip_prefix(&[FORMAT]).and_then(|body| postcard::from_bytes(body).ok());
    stored.filter(fits).unwrap_or_else(|| {
        tracing::warn!("a memory's vectors do not fit its projection, so only its words are indexed");
        pooled(text, &[])
    })
}

fn pooled(text: &Text, sentences: &[SentenceVector]) -> Vec<Pooled> {
    let mut ranges = chunk(&text.content);
    let heading_bytes = text.parts().map(str::len).sum::<usize>() - text.content.len();
    if heading_bytes > LONGEST_JOINED_HEADING && !text.content.is_empty() {
        ranges.insert(0, 0..0);
    }
    let mut members = vec![Vec::new(); ranges.len()];
    for sentence in sentences {
        let Some(vector) = unit(&sentence.vector) else { continue };
        let (start, end) = (sentence.span.start, sentence.span.end);
        let touched = match sentence.field {
            Field::Content => {
                ranges.partition_point(|range| range.end <= start)..ranges.partition_point(|range| range.start < end)
            }
            _ => 0..1,
        };
        for passage in members.get_mut(touched).unwrap_or_default() {
            passage.push((vector, sentence.tokens.max(1) as f32));
        }
    }
    ranges
        .into_iter()
        .zip(members)
        .map(|(content, members)| Pooled { content, meaning: Meaning::pool(&members) })
        .collect()
}

/// Ranges that cover the content, at least one.
fn chunk(content: &str) -> Vec<Range<usize>> {
    let mut ranges = Vec::new();
    let mut start = 0;
    while content.len() - start > LONGEST_PASSAGE {
        let length = length_to_break(content.split_at(start).1);
        let end = content.floor_char_boundary(start + length.unwrap_or(USUAL_PASSAGE));
        ranges.push(start..end);
        start = if length.is_some() { end } else { content.floor_char_boundary(end - OVERLAP) };
    }
    ranges.push(start..content.len());
    ranges
}

/// Finds the strongest kind of break that leaves a passage of at least half the usual size.
fn length_to_break(text: &str) -> Option<usize> {
    const BREAKS: [&[&str]; 5] = [
        &["\n\n", "\n\r\n"],
        &[". ", "? ", "! ", ".\n", "。", "？", "！"],
        &["\n"],
        &[" ", "\t", "，", "、"],
        &[",", ";", "]", "/"],
    ];
    let (shortest, longest) = (text.floor_char_boundary(USUAL_PASSAGE / 2), text.floor_char_boundary(USUAL_PASSAGE));
    let window = text.get(shortest..longest).unwrap_or_default();
    let last_of = |marks: &[&str]| marks.iter().filter_map(|mark| Some(window.rfind(mark)? + mark.len())).max();
    BREAKS.into_iter().find_map(last_of).map(|end| shortest + end)
}
