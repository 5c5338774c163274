//! Alphabet reduction for a set of regular expressions.
//!
//! A Unicode class such as `\w` compiles to about 50 KB for each repetition. Characters that no pattern of a set
//! distinguishes are equivalent, so each non-ASCII character of a text is replaced by one representative of its
//! equivalence class, and the patterns are compiled for representatives only. The matches are the same.

use std::borrow::Cow;
use std::collections::{BTreeMap, HashMap, HashSet};
use std::hash::{BuildHasher, RandomState};

use regex_syntax::hir::{Class, ClassUnicode, ClassUnicodeRange, Hir, HirKind, Repetition};

const FIRST_NON_ASCII: char = '\u{80}';

/// Collects the character sets that patterns distinguish. Each set has a random key, and a character's signature is
/// the XOR of the keys of the sets that contain it.
#[derive(Default)]
pub(super) struct AlphabetBuilder {
    hasher: RandomState,
    set_keys: HashSet<u128>,
    /// The XOR of a character's signature and its predecessor's.
    signature_changes: BTreeMap<char, u128>,
}

pub(super) struct Alphabet {
    /// The first character of each run of equivalent non-ASCII characters, in order, and the run's representative.
    runs: Vec<(char, char)>,
    /// Sorted. Every ASCII character represents itself.
    representatives: Vec<char>,
}

impl AlphabetBuilder {
    pub fn add_pattern(&mut self, pattern: &Hir) {
        match pattern.kind() {
            HirKind::Literal(literal) => {
                for character in String::from_utf8_lossy(&literal.0).chars().filter(|character| !character.is_ascii()) {
                    self.add_set(&[(character, character)]);
                }
            }
            HirKind::Class(Class::Unicode(class)) => {
                self.add_set(&class.iter().map(|range| (range.start(), range.end())).collect::<Vec<_>>());
            }
            kind => kind.subs().iter().for_each(|child| self.add_pattern(child)),
        }
    }

    fn add_set(&mut self, ranges: &[(char, char)]) {
        let key = u128::from(self.hasher.hash_one((0, ranges))) << 64 | u128::from(self.hasher.hash_one((1, ranges)));
        if !self.set_keys.insert(key) {
            return;
        }
        for &(start, end) in ranges {
            for boundary in [start].into_iter().chain((end..=char::MAX).nth(1)) {
                *self.signature_changes.entry(boundary.max(FIRST_NON_ASCII)).or_default() ^= key;
            }
        }
    }

    pub fn build(mut self) -> Alphabet {
        self.signature_changes.entry(FIRST_NON_ASCII).or_default();
        let mut representatives_by_signature = HashMap::new();
        let mut signature = 0;
        let mut runs = Vec::new();
        for (start, change) in self.signature_changes {
            signature ^= change;
            runs.push((start, *representatives_by_signature.entry(signature).or_insert(start)));
        }
        let mut representatives: Vec<char> =
            ('\0'..FIRST_NON_ASCII).chain(representatives_by_signature.into_values()).collect();
        representatives.sort_unstable();
        Alphabet { runs, representatives }
    }
}

impl Alphabet {
    pub fn reduce_text<'a>(&self, text: &'a str) -> Cow<'a, str> {
        if text.is_ascii() {
            return Cow::Borrowed(text);
        }
        let get_representative = |character: char| {
            let run_count = self.runs.partition_point(|&(start, _)| start <= character);
            self.runs.get(run_count.wrapping_sub(1)).map_or(character, |&(_, representative)| representative)
        };
        text.chars().map(get_representative).collect()
    }

    /// Returns a pattern that matches a reduced text wherever `pattern` matches the text itself.
    pub fn reduce_pattern(&self, pattern: &Hir) -> Hir {
        let reduce_all = |children: &[Hir]| children.iter().map(|child| self.reduce_pattern(child)).collect();
        match pattern.kind() {
            HirKind::Class(Class::Unicode(class)) => Hir::class(Class::Unicode(self.reduce_class(class))),
            HirKind::Repetition(Repetition { min, max, greedy, sub }) => Hir::repetition(Repetition {
                min: *min,
                max: *max,
                greedy: *greedy,
                sub: self.reduce_pattern(sub).into(),
            }),
            HirKind::Capture(capture) => self.reduce_pattern(&capture.sub),
            HirKind::Concat(children) => Hir::concat(reduce_all(children)),
            HirKind::Alternation(children) => Hir::alternation(reduce_all(children)),
            HirKind::Empty | HirKind::Literal(_) | HirKind::Look(_) | HirKind::Class(Class::Bytes(_)) => {
                pattern.clone()
            }
        }
    }

    /// Consecutive representatives become one range: the characters between them never occur in a reduced text.
    fn reduce_class(&self, class: &ClassUnicode) -> ClassUnicode {
        let mut ranges: Vec<ClassUnicodeRange> = Vec::new();
        let mut previous_end_index = None;
        for range in class.iter() {
            let start_index = self.representatives.partition_point(|&character| character < range.start());
            let end_index = self.representatives.partition_point(|&character| character <= range.end());
            let members = self.representatives.get(start_index..end_index).unwrap_or_default();
            let Some((&first, &last)) = members.first().zip(members.last()) else { continue };
            let adjacent = ranges.pop_if(|_| previous_end_index == Some(start_index));
            ranges.push(ClassUnicodeRange::new(adjacent.map_or(first, |adjacent| adjacent.start()), last));
            previous_end_index = Some(end_index);
        }
        ClassUnicode::new(ranges)
    }
}
