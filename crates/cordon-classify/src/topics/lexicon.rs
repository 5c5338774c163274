//! Finds the lexicon's phrases in a sentence. The header of `data/english.txt` describes the file syntax.

use std::ops::Range;
use std::sync::LazyLock;

use aho_corasick::AhoCorasick;
use cordon_core::Category;
use rustc_hash::{FxHashMap, FxHashSet};
use strum::EnumString;

use super::pattern::{NamedLists, PhrasePattern, WordPattern};
use super::words::{SentenceWords, find_word_spans};
use crate::text::bytes;
use crate::text::chars::is_cjk;
use crate::text::fold::fold_for_topics;
use crate::text::word_class::{WordClass, parse_sections};

const ENGLISH_FILE: &str = include_str!("data/english.txt");
const OTHER_SPACED_FILES: [&str; 5] = [
    include_str!("data/spanish.txt"),
    include_str!("data/german.txt"),
    include_str!("data/french.txt"),
    include_str!("data/portuguese.txt"),
    include_str!("data/italian.txt"),
];
const UNSPACED_FILES: [&str; 3] =
    [include_str!("data/japanese.txt"), include_str!("data/korean.txt"), include_str!("data/chinese.txt")];

/// The length of the word prefix that indexes the anchors. No anchor stem may be shorter.
const KEY_LENGTH: usize = 5;

static SPACED_LEXICON: LazyLock<SpacedLexicon> = LazyLock::new(SpacedLexicon::build);
static UNSPACED_LEXICON: LazyLock<UnspacedLexicon> = LazyLock::new(UnspacedLexicon::build);

/// How strongly a phrase alone indicates its topic.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, EnumString)]
#[strum(serialize_all = "snake_case")]
pub(super) enum MatchStrength {
    /// Related to the topic, but also has everyday senses. Used only as a feature of the head.
    Cue,
    /// Names the topic. It discloses something when the sentence is about a person.
    Term,
    /// A disclosure by itself.
    Statement,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct LexiconHit {
    pub category: Category,
    pub strength: MatchStrength,
}

/// The lexicon's matches in one sentence.
#[derive(Default)]
pub(super) struct LexiconEvidence {
    pub hits: Vec<LexiconHit>,
    /// Whether the sentence refers to a person. Computed only if `hits` is non-empty, as is `is_general`.
    pub has_person: bool,
    /// Whether the sentence is about a rule, a course, a story or people in general.
    pub is_general: bool,
}

impl LexiconEvidence {
    pub fn collect_from(words: &SentenceWords<'_>, min_strength: MatchStrength) -> Self {
        let mut evidence = Self::default();
        SPACED_LEXICON.collect_hits(words, min_strength, &mut evidence.hits);
        if has_cjk(words.folded) {
            UNSPACED_LEXICON.collect_hits(words.folded, &mut evidence);
        }
        if !evidence.hits.is_empty() {
            evidence.has_person |= words.has_person_reference();
            evidence.is_general |= words.count_in_class(WordClass::General) > 0;
        }
        evidence
    }

    /// Returns the topic of a `Statement` hit or, if the sentence refers to a person, of a hit of at least
    /// `min_strength`.
    pub fn find_disclosed_topic(&self, min_strength: MatchStrength) -> Option<Category> {
        let required_strength = if self.has_person { min_strength } else { MatchStrength::Statement };
        self.find_strongest_topic(required_strength).filter(|_| !self.is_general)
    }

    pub fn find_strongest_topic(&self, min_strength: MatchStrength) -> Option<Category> {
        let hits = self.hits.iter().rev().filter(|hit| hit.strength >= min_strength);
        hits.max_by_key(|hit| hit.strength).map(|hit| hit.category)
    }
}

/// Whether `folded` contains the anchor word of any term or statement.
pub(super) fn has_anchor(folded: &str) -> bool {
    let lexicon = &*SPACED_LEXICON;
    let is_anchor = |word| lexicon.find_anchored_entries(word, MatchStrength::Term).next().is_some();
    // The key rejects most words. It is read as one fixed-size load and then masked, to avoid branching on word length.
    let has_term_key = |span: &Range<usize>| lexicon.term_keys.contains(&compute_key_at(folded, span));
    find_word_spans(folded).filter(has_term_key).filter_map(|span| folded.get(span)).any(is_anchor) || has_cjk(folded)
}

fn has_cjk(folded: &str) -> bool {
    !folded.is_ascii()
        && bytes::find_runs(folded, |byte| !byte.is_ascii())
            .any(|run| folded.get(run).is_some_and(|run| run.contains(is_cjk)))
}

fn parse_heading(heading: &str) -> Option<LexiconHit> {
    let (category, strength) = heading.split_once(' ')?;
    Some(LexiconHit { category: category.parse().ok()?, strength: strength.parse().ok()? })
}

/// The lexicon of the languages that delimit words with spaces.
#[derive(Default)]
struct SpacedLexicon {
    entries: Vec<Entry>,
    anchors: FxHashMap<u64, Vec<(WordPattern, usize)>>,
    /// The keys of the anchors whose strength is above `Cue`.
    term_keys: FxHashSet<u64>,
    /// Entries that failed to parse. A test asserts that this is empty.
    invalid_entries: Vec<&'static str>,
}

struct Entry {
    pattern: PhrasePattern,
    hit: LexiconHit,
    is_foreign: bool,
}

impl SpacedLexicon {
    fn build() -> Self {
        let mut lexicon = Self::default();
        lexicon.add_file(ENGLISH_FILE, false);
        for file in OTHER_SPACED_FILES {
            lexicon.add_file(file, true);
        }
        lexicon
    }

    fn add_file(&mut self, file: &'static str, is_foreign: bool) {
        let mut lists = NamedLists::default();
        for (heading, line) in parse_sections(file) {
            for notation in line.split(", ") {
                let added = match heading {
                    "lists" => lists.define(notation),
                    _ => self.add_entry(heading, notation, &lists, is_foreign),
                };
                self.invalid_entries.extend(added.is_none().then_some(notation));
            }
        }
    }

    fn add_entry(&mut self, heading: &str, notation: &'static str, lists: &NamedLists, is_foreign: bool) -> Option<()> {
        let (pattern, anchor) = PhrasePattern::parse(notation, lists)?;
        let hit = parse_heading(heading)?;
        self.entries.push(Entry { pattern, hit, is_foreign });
        if hit.strength > MatchStrength::Cue {
            self.term_keys.extend(anchor.iter().map(|word_pattern| compute_key(word_pattern.text)));
        }
        for &word_pattern in &anchor {
            self.anchors
                .entry(compute_key(word_pattern.text))
                .or_default()
                .push((word_pattern, self.entries.len() - 1));
        }
        anchor.iter().all(|word_pattern| !word_pattern.is_stem || word_pattern.text.len() >= KEY_LENGTH).then_some(())
    }

    fn find_anchored_entries(&self, word: &str, min_strength: MatchStrength) -> impl Iterator<Item = &Entry> {
        let candidates = self.anchors.get(&compute_key(word)).map_or(&[][..], Vec::as_slice);
        let matching = candidates.iter().filter(move |(word_pattern, _)| word_pattern.matches(word));
        matching
            .filter_map(|&(_, entry_index)| self.entries.get(entry_index))
            .filter(move |entry| entry.hit.strength >= min_strength)
    }

    fn collect_hits(&self, words: &SentenceWords<'_>, min_strength: MatchStrength, hits: &mut Vec<LexiconHit>) {
        let is_foreign = std::cell::LazyCell::new(|| words.is_foreign());
        for (index, word) in words.tokens.iter().enumerate() {
            for entry in self.find_anchored_entries(word, min_strength) {
                // The same spelling can have different meanings in different languages.
                if !hits.contains(&entry.hit)
                    && entry.pattern.matches_around(words, index)
                    && (!entry.is_foreign || *is_foreign)
                {
                    hits.push(entry.hit);
                }
            }
        }
    }
}

fn compute_key(word: &str) -> u64 {
    compute_key_at(word, &(0..word.len()))
}

/// Packs the first `KEY_LENGTH` bytes of `word`. Setting bit 5 lower-cases an ASCII letter and leaves a digit
/// unchanged.
fn compute_key_at(text: &str, word: &Range<usize>) -> u64 {
    let rest = text.as_bytes().get(word.start..).unwrap_or_default();
    let bytes = match rest.first_chunk() {
        Some(chunk) => u64::from_le_bytes(*chunk),
        None => rest.iter().rev().fold(0, |bytes, &byte| bytes << 8 | u64::from(byte)),
    };
    (bytes | 0x2020_2020_2020_2020) & ((1 << (8 * word.len().min(KEY_LENGTH))) - 1)
}

/// The lexicon of the languages whose phrases are matched as substrings.
struct UnspacedLexicon {
    searcher: Option<AhoCorasick>,
    phrase_classes: Vec<PhraseClass>,
}

#[derive(Clone, Copy)]
enum PhraseClass {
    Topic(LexiconHit),
    Person,
    General,
    /// A harmless word that contains a listed phrase and suppresses its match.
    Harmless,
}

impl UnspacedLexicon {
    fn build() -> Self {
        let mut phrases = Vec::new();
        let mut phrase_classes = Vec::new();
        for (heading, line) in UNSPACED_FILES.into_iter().flat_map(parse_sections) {
            let phrase_class = match heading {
                "person" => PhraseClass::Person,
                "general" => PhraseClass::General,
                _ => parse_heading(heading).map_or(PhraseClass::Harmless, PhraseClass::Topic),
            };
            for phrase in line.split(", ") {
                phrases.push(remove_spaces(&fold_for_topics(phrase)));
                phrase_classes.push(phrase_class);
            }
        }
        let searcher = AhoCorasick::builder().match_kind(aho_corasick::MatchKind::LeftmostLongest).build(phrases).ok();
        Self { searcher, phrase_classes }
    }

    fn collect_hits(&self, folded: &str, evidence: &mut LexiconEvidence) {
        let text = remove_spaces(folded);
        for phrase_match in self.searcher.iter().flat_map(|searcher| searcher.find_iter(&text)) {
            match self.phrase_classes.get(phrase_match.pattern().as_usize()) {
                Some(PhraseClass::Topic(hit)) if !evidence.hits.contains(hit) => evidence.hits.push(*hit),
                Some(PhraseClass::Person) => evidence.has_person = true,
                Some(PhraseClass::General) => evidence.is_general = true,
                _ => {}
            }
        }
    }
}

/// Korean spacing varies between writers for the same phrase.
fn remove_spaces(text: &str) -> String {
    text.replace(' ', "")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_data_file_line_parses() {
        assert_eq!(SPACED_LEXICON.invalid_entries, [""; 0]);
        assert!(UNSPACED_LEXICON.searcher.is_some());
        for (heading, _) in UNSPACED_FILES.into_iter().flat_map(parse_sections) {
            assert!(
                parse_heading(heading).is_some() || ["person", "general", "harmless"].contains(&heading),
                "{heading}"
            );
        }
    }
}
