//! The lexicon's phrase patterns. The header of `data/english.txt` describes their syntax.

use std::ops::Range;

use super::words::SentenceWords;
use crate::text::word_class::{WordClass, is_in_class};

/// The maximum number of words that `~` skips.
const MAX_GAP_WORDS: usize = 3;

/// A phrase, stored as the elements on each side of its anchor. The anchor is the element whose words index the phrase.
pub(super) struct PhrasePattern {
    /// In reverse order: the element nearest the anchor is first.
    before: Vec<Element>,
    after: Vec<Element>,
}

enum Element {
    Gap,
    Word { alternatives: Vec<Alternative>, is_optional: bool },
}

#[derive(Clone, Copy)]
enum Alternative {
    Literal(WordPattern),
    Person,
    Number,
    Money,
}

/// A whole word, or a word prefix if `is_stem` is set.
#[derive(Clone, Copy)]
pub(super) struct WordPattern {
    pub text: &'static str,
    pub is_stem: bool,
}

impl WordPattern {
    /// Estimates how often the word occurs, from its word class and its length.
    fn estimate_frequency(&self) -> usize {
        let has_class = |class| is_in_class(self.text, class);
        let is_function_word = [WordClass::English, WordClass::Foreign, WordClass::Person].into_iter().any(has_class);
        let weight = match self.text.len() {
            length if is_function_word || length == 1 => 100_000,
            length if has_class(WordClass::Frequent) || length == 2 => 20_000,
            _ if has_class(WordClass::Common) => 300,
            _ => 30,
        };
        weight / self.text.len()
    }

    pub fn matches(self, word: &str) -> bool {
        let compared = if self.is_stem { word.get(..self.text.len()) } else { Some(word) };
        compared.is_some_and(|compared| compared.eq_ignore_ascii_case(self.text))
    }
}

/// Named lists of alternatives, defined by a file's `[lists]` section.
#[derive(Default)]
pub(super) struct NamedLists(rustc_hash::FxHashMap<&'static str, Vec<Alternative>>);

impl NamedLists {
    /// Parses a `line` such as `NAME a|b|c`. Repeating a name appends to its alternatives.
    pub fn define(&mut self, line: &'static str) -> Option<()> {
        let (name, alternatives) = line.split_once(' ')?;
        let alternatives = self.parse_alternatives(alternatives)?;
        self.0.entry(name).or_default().extend(alternatives);
        Some(())
    }

    fn parse_alternatives(&self, notation: &'static str) -> Option<Vec<Alternative>> {
        let mut alternatives = Vec::new();
        for alternative in notation.split('|') {
            let text = alternative.trim_end_matches('*');
            match alternative {
                "@" => alternatives.push(Alternative::Person),
                "#" => alternatives.push(Alternative::Number),
                "$" => alternatives.push(Alternative::Money),
                _ if alternative.starts_with(char::is_uppercase) => alternatives.extend(self.0.get(alternative)?),
                _ if text.is_empty() || !text.bytes().all(|byte| byte.is_ascii_alphanumeric()) => return None,
                _ => alternatives.push(Alternative::Literal(WordPattern { text, is_stem: text != alternative })),
            }
        }
        Some(alternatives)
    }
}

impl PhrasePattern {
    /// Returns the pattern and its anchor's words, or `None` if `notation` is invalid.
    pub fn parse(notation: &'static str, lists: &NamedLists) -> Option<(Self, Vec<WordPattern>)> {
        let parse_element = |element: &'static str| match element {
            "~" => Some(Element::Gap),
            _ => Some(Element::Word {
                alternatives: lists.parse_alternatives(element.trim_end_matches('?'))?,
                is_optional: element.ends_with('?'),
            }),
        };
        let mut before: Vec<Element> = notation.split(' ').map(parse_element).collect::<Option<_>>()?;
        // Anchoring on the rarest words minimises how often the pattern is evaluated.
        let candidates =
            before.iter().enumerate().filter_map(|(index, element)| Some((index, element.get_required_words()?)));
        let (index, anchor) =
            candidates.min_by_key(|(_, words)| words.iter().map(WordPattern::estimate_frequency).sum::<usize>())?;
        let after = before.split_off(index + 1);
        before.pop();
        before.reverse();
        Some((Self { before, after }, anchor))
    }

    /// Whether the other elements match on both sides of the word at index `anchor`.
    pub fn matches_around(&self, words: &SentenceWords<'_>, anchor: usize) -> bool {
        let following: Range<usize> = anchor + 1..words.tokens.len();
        match_elements(&self.after, words, following) && match_elements(&self.before, words, (0..anchor).rev())
    }
}

impl Element {
    /// Returns the element's words if it is mandatory and every alternative is a literal.
    fn get_required_words(&self) -> Option<Vec<WordPattern>> {
        let Self::Word { alternatives, is_optional: false } = self else { return None };
        let as_literal = |alternative: &Alternative| {
            if let Alternative::Literal(word_pattern) = alternative { Some(*word_pattern) } else { None }
        };
        alternatives.iter().map(as_literal).collect()
    }
}

fn match_elements(
    elements: &[Element],
    words: &SentenceWords<'_>,
    mut indices: impl Iterator<Item = usize> + Clone,
) -> bool {
    match elements.split_first() {
        None => true,
        Some((Element::Gap, rest)) => (0..=MAX_GAP_WORDS).any(|_| {
            let remaining_indices = indices.clone();
            indices.next();
            match_elements(rest, words, remaining_indices)
        }),
        Some((Element::Word { alternatives, is_optional }, rest)) => {
            if *is_optional && match_elements(rest, words, indices.clone()) {
                return true;
            }
            let Some(index) = indices.next() else { return false };
            alternatives.iter().any(|alternative| alternative.matches(words, index))
                && match_elements(rest, words, indices)
        }
    }
}

impl Alternative {
    fn matches(self, words: &SentenceWords<'_>, index: usize) -> bool {
        match self {
            Self::Literal(word_pattern) => words.tokens.get(index).is_some_and(|word| word_pattern.matches(word)),
            Self::Person => words.is_person(index),
            Self::Number => words.is_number(index),
            Self::Money => words.is_money(index),
        }
    }
}
