//! Splits a text into hashed words, with its sentence boundaries.

use std::ops::Range;

use siphasher::sip::SipHasher13;
use unicode_normalization::char::is_combining_mark;

use crate::text::terms::parse_placeholder;
use crate::text::{find_word, fold_text, is_unspaced_script};

/// Folding changes byte offsets, so a text is folded in chunks of at least this size, which locate their words.
const MIN_CHUNK_BYTES: usize = 64;
const SENTENCE_TERMINATORS: [char; 9] = ['.', '!', '?', '\n', '\r', '。', '।', '\u{2028}', '\u{2029}'];

pub(super) struct Word {
    pub hash: u64,
    /// The size of its folded form.
    pub byte_count: u32,
    pub ends_sentence: bool,
    /// The byte range of the text that it was found in.
    pub chunk: Range<usize>,
}

/// Returns the words that [`split_words`](crate::split_words) returns, except those of placeholders, whose numbers
/// differ between a memory and its copies. A withheld sentence's placeholder ends the sentence before it.
pub(super) fn split_hashed_words(text: &str) -> Vec<Word> {
    let mut words = Vec::new();
    let mut start = 0;
    while start < text.len() {
        let chunk = start..find_chunk_end(text, start);
        append_words(&fold_text(text.get(chunk.clone()).unwrap_or_default()), &chunk, &mut words);
        start = chunk.end;
    }
    words
}

/// A chunk ends only where neither a word nor a Unicode composition continues.
fn find_chunk_end(text: &str, start: usize) -> usize {
    let min_end = text.ceil_char_boundary(start + MIN_CHUNK_BYTES);
    let starts_chunk =
        |character: char| character.is_whitespace() || (is_unspaced_script(character) && !is_combining_mark(character));
    text.split_at(min_end).1.find(starts_chunk).map_or(text.len(), |offset| min_end + offset)
}

fn append_words(folded: &str, chunk: &Range<usize>, words: &mut Vec<Word>) {
    let mut rest = folded;
    while !rest.is_empty() {
        let range = find_word(rest).unwrap_or(rest.len()..rest.len());
        let (separator, from_word) = rest.split_at(range.start);
        let (word, after_word) = from_word.split_at(range.len());
        let is_inner_dot = separator == "." && word.starts_with(|first: char| first.is_ascii_alphanumeric());
        let mut ends_sentence = !is_inner_dot && separator.contains(SENTENCE_TERMINATORS);
        let from_bracket = separator.strip_suffix('[').map(|before| rest.split_at(before.len()).1);
        let placeholder = from_bracket.and_then(|text| Some((text, parse_placeholder(text)?)));
        rest = after_word;
        if let Some((text, (name, length))) = placeholder {
            ends_sentence |= !name.parse().is_ok_and(cordon_core::Category::is_value);
            rest = text.split_at(length).1;
        }
        if ends_sentence && let Some(previous) = words.last_mut() {
            previous.ends_sentence = true;
        }
        if placeholder.is_none() && !word.is_empty() {
            let word = word.to_lowercase();
            let hash = SipHasher13::new().hash(word.as_bytes());
            words.push(Word { hash, byte_count: word.len() as u32, ends_sentence: false, chunk: chunk.clone() });
        }
    }
}
