//! The phrases of a reply that could be quotations.

use std::collections::HashSet;
use std::ops::Range;

use super::words::{Word, split_hashed_words};
use super::{
    Fingerprint, PhraseMatch, count_bytes, for_each_quotable_phrase, for_each_shingle, is_sentence_length,
    is_shingle_length,
};

pub struct ReplyPhrases {
    words: Vec<Word>,
    /// Each phrase, with its range of `words`.
    occurrences: Vec<(Fingerprint, Range<usize>)>,
    fingerprints: HashSet<Fingerprint>,
}

impl ReplyPhrases {
    pub fn new(reply: &str) -> Self {
        let words = split_hashed_words(reply);
        let mut ranges = Vec::new();
        for_each_shingle(&words, |range| ranges.push(range));
        // A quotation may drop the punctuation, so any short run could be a memory's whole sentence.
        for start in 0..words.len() {
            let mut byte_count = 0;
            for (word_count, word) in (1..).zip(words.iter().skip(start)) {
                byte_count += word.byte_count as usize;
                if is_shingle_length(word_count, byte_count) {
                    break;
                }
                if is_sentence_length(word_count, byte_count) {
                    ranges.push(start..start + word_count);
                }
            }
        }
        let occurrences: Vec<_> = ranges
            .into_iter()
            .map(|range| (Fingerprint::from_words(words.get(range.clone()).unwrap_or_default()), range))
            .collect();
        let fingerprints = occurrences.iter().map(|(fingerprint, _)| *fingerprint).collect();
        Self { words, occurrences, fingerprints }
    }

    pub fn fingerprints(&self) -> &HashSet<Fingerprint> {
        &self.fingerprints
    }

    /// Returns the quotable phrases of `field` that the reply repeats.
    pub fn find_matches(&self, field: &str) -> Vec<PhraseMatch> {
        let mut matches = Vec::new();
        for_each_quotable_phrase(field, |phrase| {
            if self.fingerprints.contains(&phrase.fingerprint) {
                matches.push(phrase);
            }
        });
        matches
    }

    /// Whether one of the `hidden` phrases says something that the `visible` phrases do not.
    ///
    /// A phrase is judged without its parts, split at the reply's sentence boundaries, that lie inside a visible
    /// phrase. So a visible sentence may be quoted even if the next word is the same as in a hidden memory.
    pub fn discloses(&self, hidden: &HashSet<Fingerprint>, visible: &HashSet<Fingerprint>) -> bool {
        // For each word, the furthest end of a visible phrase that includes it.
        let mut visible_ends = vec![0; self.words.len()];
        for range in self.list_ranges(visible) {
            for end in visible_ends.get_mut(range.clone()).unwrap_or_default() {
                *end = range.end.max(*end);
            }
        }
        self.list_ranges(hidden).any(|range| {
            let (mut start, mut word_count, mut byte_count) = (range.start, 0, 0);
            for part in self.words.get(range.clone()).unwrap_or_default().split_inclusive(|word| word.ends_sentence) {
                if visible_ends.get(start).is_none_or(|&end| end < start + part.len()) {
                    word_count += part.len();
                    byte_count += count_bytes(part);
                }
                start += part.len();
            }
            is_sentence_length(word_count, byte_count)
        })
    }

    fn list_ranges(&self, fingerprints: &HashSet<Fingerprint>) -> impl Iterator<Item = &Range<usize>> {
        self.occurrences.iter().filter(|(fingerprint, _)| fingerprints.contains(fingerprint)).map(|(_, range)| range)
    }
}
