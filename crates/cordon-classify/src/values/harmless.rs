//! Recognises candidates that the preceding words identify as harmless.

use super::proximity::{LabelProximity, is_copula};
use super::vocabulary::{COMPLEMENT_PREPOSITIONS, HARMLESS_LABELS, NUMBER_DESIGNATORS};
use super::words::{find_word_before, get_word_after};
use crate::text::str_ext::StrExt;

/// Whether the words between `label_end` and `start` give the candidate a harmless label, as in "order 4471902".
pub(crate) fn has_harmless_label(text: &str, start: usize, label_end: usize, proximity: LabelProximity) -> bool {
    let mut word = find_word_before(text, start);
    if word.is_empty() && text.byte_before(word.end, 1) == b'.' {
        word = find_word_before(text, word.end - 1);
    }
    let mut has_number_designator = false;
    for _ in 0..3 {
        let name = text.slice(word.clone());
        if word.start < label_end {
            return false;
        }
        let is_copula_word = is_copula(name);
        if !is_copula_word && !NUMBER_DESIGNATORS.contains(name) {
            // In "the PIN for the server is 4471", the label is still the subject.
            let is_object = proximity == LabelProximity::Stated
                && !has_number_designator
                && (word.end + 2 < start || COMPLEMENT_PREPOSITIONS.contains(get_word_after(text, label_end)))
                && !is_in_new_clause(text, word.start, label_end);
            return !is_object && HARMLESS_LABELS.contains(name);
        }
        has_number_designator |= !is_copula_word;
        word = find_word_before(text, word.start);
    }
    false
}

fn is_in_new_clause(text: &str, offset: usize, label_end: usize) -> bool {
    let between = text.slice(label_end..offset);
    between.contains([',', ';']) || between.contains(" and ") || between.contains(" is ")
}
