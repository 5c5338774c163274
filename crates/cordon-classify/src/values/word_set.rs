//! Case-insensitive sets of constant words.

use std::sync::OnceLock;

use rustc_hash::FxHashSet;

use crate::text::chars::is_letter;
use crate::text::str_ext::StrExt;

pub(crate) const MAX_WORD_BYTES: usize = 32;

/// A set of lower-case words, given as one whitespace-separated string and indexed on first use.
pub(crate) struct WordSet {
    list: &'static str,
    index: OnceLock<Index>,
}

struct Index {
    set: FxHashSet<&'static [u8]>,
    /// A bitmask of word lengths, indexed by five bits each of the first and last bytes. It rejects most words without
    /// hashing.
    length_masks: Vec<u32>,
}

fn hash_first_and_last_byte(word: &str) -> usize {
    usize::from(word.byte_at(0) & 31) << 5 | usize::from(word.byte_before(word.len(), 1) & 31)
}

impl WordSet {
    pub const fn new(list: &'static str) -> Self {
        Self { list, index: OnceLock::new() }
    }

    /// Ignores case.
    pub fn contains(&self, word: &str) -> bool {
        let Index { set, length_masks } = self.index.get_or_init(|| self.build_index());
        if !word.is_ascii() {
            return word.len() <= MAX_WORD_BYTES && set.contains(word.to_lowercase().as_bytes());
        }
        if length_masks.get(hash_first_and_last_byte(word)).is_none_or(|mask| mask & 1 << (word.len() % 32) == 0) {
            return false;
        }
        let mut buffer = [0; MAX_WORD_BYTES];
        let Some(lower_case) = buffer.get_mut(..word.len()) else { return false };
        lower_case.copy_from_slice(word.as_bytes());
        lower_case.make_ascii_lowercase();
        set.contains(&*lower_case)
    }

    fn build_index(&self) -> Index {
        let mut length_masks = vec![0; 1 << 10];
        for word in self.iter() {
            if let Some(mask) = length_masks.get_mut(hash_first_and_last_byte(word)) {
                *mask |= 1 << (word.len() % 32);
            }
        }
        Index { set: self.iter().map(str::as_bytes).collect(), length_masks }
    }

    pub fn matches_any_word_in(&self, text: &str) -> bool {
        text.split(|character| !is_letter(character)).any(|word| self.contains(word))
    }

    pub fn iter(&self) -> impl Iterator<Item = &'static str> + use<> {
        self.list.split_whitespace()
    }
}
