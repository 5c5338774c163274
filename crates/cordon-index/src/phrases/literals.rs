//! Finds given sequences of words in a text, whatever their length, case and punctuation.

use std::collections::HashSet;

use super::words::split_hashed_words;
use super::{Fingerprint, PhraseMatch};

#[derive(Default)]
pub struct Literals {
    fingerprints: HashSet<Fingerprint>,
    /// Every non-empty prefix of a literal, which makes this set a trie.
    prefixes: HashSet<Fingerprint>,
}

impl Literals {
    /// Adds `literal`, and returns the fingerprint of its matches. A literal without a word matches nothing.
    pub fn insert(&mut self, literal: &str) -> Fingerprint {
        let mut fingerprint = Fingerprint::default();
        for word in split_hashed_words(literal) {
            fingerprint = fingerprint.append(&word);
            self.prefixes.insert(fingerprint);
        }
        self.fingerprints.insert(fingerprint);
        fingerprint
    }

    pub fn find_matches(&self, field: &str) -> Vec<PhraseMatch> {
        let words = split_hashed_words(field);
        let mut matches = Vec::new();
        for (start, first) in words.iter().enumerate() {
            let mut fingerprint = Fingerprint::default();
            for last in words.split_at(start).1 {
                fingerprint = fingerprint.append(last);
                if !self.prefixes.contains(&fingerprint) {
                    break;
                }
                if self.fingerprints.contains(&fingerprint) {
                    matches.push(PhraseMatch { fingerprint, span: first.chunk.start..last.chunk.end });
                }
            }
        }
        matches
    }
}
