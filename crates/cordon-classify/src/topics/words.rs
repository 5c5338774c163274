//! Splits a folded sentence into words, and tests their topic-independent properties.

use std::ops::Range;

use crate::text::bytes;
use crate::text::word_class::{WordClass, is_in_class};

/// Returns the word spans of `folded`: its runs of ASCII letters, digits and `$`.
pub(super) fn find_word_spans(folded: &str) -> impl Iterator<Item = Range<usize>> {
    bytes::find_runs(folded, |byte| byte.is_ascii_alphanumeric() | (byte == b'$'))
}

/// A folded sentence and its words.
pub(super) struct SentenceWords<'a> {
    pub folded: &'a str,
    pub tokens: Vec<&'a str>,
}

impl<'a> SentenceWords<'a> {
    pub fn new(folded: &'a str) -> Self {
        let mut tokens = Vec::with_capacity(folded.len() / 4);
        tokens.extend(find_word_spans(folded).filter_map(|span| folded.get(span)));
        Self { folded, tokens }
    }

    pub fn count_in_class(&self, class: WordClass) -> usize {
        self.tokens.iter().filter(|word| is_in_class(word, class)).count()
    }

    /// Whether the sentence is mostly in Latin script. The model's embeddings are unreliable for other scripts.
    pub fn is_mostly_latin(&self) -> bool {
        let non_ascii_count = self.folded.chars().filter(|character| !character.is_ascii()).count();
        self.folded.bytes().filter(u8::is_ascii_alphabetic).count() > 3 * non_ascii_count
    }

    /// Whether the sentence is in a language other than English.
    pub fn is_foreign(&self) -> bool {
        self.count_in_class(WordClass::Foreign) > self.count_in_class(WordClass::English)
    }

    pub fn has_person_reference(&self) -> bool {
        (0..self.tokens.len()).any(|index| self.is_person(index))
            || (self.count_in_class(WordClass::ForeignPerson) > 0 && self.is_foreign())
    }

    pub fn is_person(&self, index: usize) -> bool {
        self.has_class(index, WordClass::Person) || self.is_name(index)
    }

    /// Whether the word at `index` is a known first name, or is capitalised, is not a common word and follows no
    /// article.
    pub fn is_name(&self, index: usize) -> bool {
        let Some((first, rest)) = self.tokens.get(index).and_then(|word| word.as_bytes().split_first()) else {
            return false;
        };
        let is_capitalised = first.is_ascii_uppercase() && !rest.is_empty() && rest.iter().all(u8::is_ascii_lowercase);
        let non_name_classes = [WordClass::Common, WordClass::English, WordClass::Foreign];
        self.has_class(index, WordClass::Name)
            || (is_capitalised
                && !non_name_classes.into_iter().any(|class| self.has_class(index, class))
                && !self.has_class(index.wrapping_sub(1), WordClass::Article))
    }

    pub fn is_number(&self, index: usize) -> bool {
        self.tokens.get(index).is_some_and(|word| word.starts_with(|first: char| first.is_ascii_digit()))
    }

    /// Whether the word at `index` is part of an amount: `$`, a word such as "euros", or a number such as `$5`, `92k`
    /// or `140,000`.
    pub fn is_money(&self, index: usize) -> bool {
        let Some(&word) = self.tokens.get(index) else { return false };
        let unit = word.trim_start_matches(|first: char| first.is_ascii_digit());
        let has_unit = self.is_number(index) && matches!(unit, "k" | "K" | "m" | "M" | "bn");
        let has_currency_symbol = word.contains('$') && word.contains(|digit: char| digit.is_ascii_digit());
        has_unit || has_currency_symbol || word == "000" || self.has_class(index, WordClass::Money)
    }

    fn has_class(&self, index: usize, class: WordClass) -> bool {
        self.tokens.get(index).is_some_and(|word| is_in_class(word, class))
    }
}
