//! Masks every other occurrence in the record of a value that was already detected.

use std::collections::BTreeMap;

use aho_corasick::{AhoCorasick, AhoCorasickKind, MatchKind};
use cordon_core::Category;

use crate::text::chars::is_letter_or_digit;
use crate::text::str_ext::StrExt;
use crate::values::hit::{Hit, ScannedPart};
use crate::values::shapes::MAX_TOKEN_BYTES;
use crate::values::words::{count_digits, is_word_start};

/// Up to this many values are searched for one at a time, which is faster than building an automaton.
const MAX_VALUES_WITHOUT_AUTOMATON: usize = 8;

pub(crate) fn scan_repeats(parts: &mut [ScannedPart<'_>]) {
    let mut values: BTreeMap<String, Category> = BTreeMap::new();
    for part in parts.iter() {
        for hit in part.hits.iter().filter(|hit| (4..=MAX_TOKEN_BYTES).contains(&hit.span.len())) {
            let value = part.text.slice(hit.span.clone());
            if count_digits(value) >= 7 && !value.contains(char::is_lowercase) {
                values.insert(value.replace(|character: char| !character.is_alphanumeric(), ""), hit.category);
            }
            values.insert(value.to_owned(), hit.category);
        }
    }
    if values.is_empty() {
        return;
    }
    let values: Vec<_> = values.into_iter().collect();
    let mut builder = AhoCorasick::builder();
    builder.match_kind(MatchKind::LeftmostLongest).kind(Some(AhoCorasickKind::NoncontiguousNFA));
    let automaton = (values.len() > MAX_VALUES_WITHOUT_AUTOMATON)
        .then(|| builder.build(values.iter().map(|(value, _)| value)).ok())
        .flatten();
    for part in parts {
        let text = part.text;
        let mut repeats = Vec::new();
        let mut add_repeat = |start: usize, (value, category): &(String, Category)| {
            let span = start..start + value.len();
            let is_whole =
                value.len() >= 16 || (is_word_start(text, start) && !is_letter_or_digit(text.char_at(span.end)));
            let covering_hit = part.hits.get(part.hits.partition_point(|hit| hit.span.end < span.end));
            if is_whole && covering_hit.is_none_or(|hit| hit.span.start > start) {
                repeats.push(Hit { span, category: *category });
            }
        };
        if let Some(automaton) = &automaton {
            for occurrence in automaton.find_iter(text) {
                if let Some(entry) = values.get(occurrence.pattern().as_usize()) {
                    add_repeat(occurrence.start(), entry);
                }
            }
        } else {
            for entry @ (value, _) in values.iter().filter(|(value, _)| text.contains(value)) {
                for (start, _) in text.match_indices(value) {
                    add_repeat(start, entry);
                }
            }
        }
        if !repeats.is_empty() {
            part.hits.append(&mut repeats);
            part.merge_hits();
        }
    }
}
