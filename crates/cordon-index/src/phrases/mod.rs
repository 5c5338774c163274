//! Finds the phrases that a reply shares with a memory.
//!
//! A memory has two kinds of quotable phrase, each within one field:
//! - a *shingle*: a run of words that just reaches [`is_shingle_length`], whatever sentences it spans;
//! - a whole sentence that is shorter than that, and reaches [`is_sentence_length`].
//!
//! Every run that is long enough is covered by its shingles, so no quotation of any length is missed.

mod literals;
mod reply;
mod words;

use std::ops::Range;

pub use self::literals::Literals;
pub use self::reply::ReplyPhrases;
use self::words::{Word, split_hashed_words};

const MIN_SHINGLE_WORDS: usize = 6;
/// A shingle of short words, or of Chinese characters, is extended until it has this size.
const MIN_SHINGLE_BYTES: usize = 24;
const MAX_SHINGLE_WORDS: usize = 12;
const MIN_SENTENCE_WORDS: usize = 3;
const MIN_SENTENCE_BYTES: usize = 12;
/// A sentence of this size counts with any number of words, such as one that is written without spaces.
const LONG_SENTENCE_BYTES: usize = 40;

/// The unkeyed hash of a sequence of words. It is never stored.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Fingerprint(pub(crate) u64);

/// An occurrence of a phrase in a text.
pub struct PhraseMatch {
    pub fingerprint: Fingerprint,
    /// A byte range of the text that includes the phrase, and may include a few more words.
    pub span: Range<usize>,
}

impl Fingerprint {
    fn from_words(words: &[Word]) -> Self {
        words.iter().fold(Self::default(), Self::append)
    }

    fn append(self, word: &Word) -> Self {
        Self((self.0.rotate_left(23) ^ word.hash).wrapping_mul(0x9e37_79b9_7f4a_7c15))
    }
}

impl PhraseMatch {
    fn from_words(words: &[Word]) -> Self {
        let span = words.first().zip(words.last()).map(|(first, last)| first.chunk.start..last.chunk.end);
        Self { fingerprint: Fingerprint::from_words(words), span: span.unwrap_or_default() }
    }
}

/// Calls `visit` with each quotable phrase of `field`.
pub(crate) fn for_each_quotable_phrase(field: &str, mut visit: impl FnMut(PhraseMatch)) {
    let words = split_hashed_words(field);
    for_each_shingle(&words, |range| visit(PhraseMatch::from_words(words.get(range).unwrap_or_default())));
    for sentence in words.split_inclusive(|word| word.ends_sentence) {
        let byte_count = count_bytes(sentence);
        if is_sentence_length(sentence.len(), byte_count) && !is_shingle_length(sentence.len(), byte_count) {
            visit(PhraseMatch::from_words(sentence));
        }
    }
}

/// Calls `visit` once with each range of `words` that is the shortest shingle from its first word, or to its last.
fn for_each_shingle(words: &[Word], mut visit: impl FnMut(Range<usize>)) {
    let is_shingle = |range: Range<usize>| {
        words
            .get(range)
            .is_some_and(|run| run.len() >= MIN_SHINGLE_WORDS && is_shingle_length(run.len(), count_bytes(run)))
    };
    for start in 0..words.len() {
        let mut ends = start + MIN_SHINGLE_WORDS..=words.len().min(start + MAX_SHINGLE_WORDS);
        let Some(shortest_end) = ends.find(|&end| is_shingle(start..end)) else { break };
        visit(start..shortest_end);
        ends.take_while(|&end| !is_shingle(start + 1..end)).for_each(|end| visit(start..end));
    }
}

fn is_shingle_length(word_count: usize, byte_count: usize) -> bool {
    word_count >= MAX_SHINGLE_WORDS || (word_count >= MIN_SHINGLE_WORDS && byte_count >= MIN_SHINGLE_BYTES)
}

fn is_sentence_length(word_count: usize, byte_count: usize) -> bool {
    byte_count >= LONG_SENTENCE_BYTES || (word_count >= MIN_SENTENCE_WORDS && byte_count >= MIN_SENTENCE_BYTES)
}

fn count_bytes(words: &[Word]) -> usize {
    words.iter().map(|word| word.byte_count as usize).sum()
}
