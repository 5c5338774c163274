//! Lists of values that share one label.

use std::ops::Range;

use super::matchers::match_value_at;
use crate::text::str_ext::StrExt;
use crate::values::harmless::has_harmless_label;
use crate::values::hit::Hit;
use crate::values::kind::ValueKind;
use crate::values::proximity::{CandidateCursor, LabelProximity};

const MAX_LIST_GAP_BYTES: usize = 64;

/// Adds hits for `first` and for the similar values that follow it. Returns the end offset of the last one.
pub(crate) fn collect_value_list(text: &str, first: Range<usize>, kind: ValueKind, hits: &mut Vec<Hit>) -> usize {
    let category = kind.category();
    let mut last = first;
    loop {
        hits.push(Hit { span: last.clone(), category });
        match match_next_list_item(text, &last, kind) {
            Some(next) => last = next,
            None => return last.end,
        }
    }
}

fn match_next_list_item(text: &str, last: &Range<usize>, kind: ValueKind) -> Option<Range<usize>> {
    if matches!(kind, ValueKind::Address | ValueKind::RecoveryPhrase | ValueKind::CardCode) {
        return None;
    }
    let mut cursor = CandidateCursor::new(text, last.end, LabelProximity::SameSentence);
    while let Some(start) = cursor.next_candidate(last.end + MAX_LIST_GAP_BYTES) {
        let gap = text.slice(last.end..start);
        let next_item = match_value_at(text, start, kind, LabelProximity::SameSentence).filter(|next| {
            let is_same_shape = has_same_shape(text.slice(last.clone()), text.slice(next.clone()));
            let is_listed = gap.len() <= 32 && !gap.contains(". ") || gap.contains('\n') && gap.len() <= 8;
            match kind {
                ValueKind::BirthDate => is_same_shape && gap.len() <= 6,
                ValueKind::Password | ValueKind::Phone => {
                    is_same_shape || match_value_at(text, start, kind, LabelProximity::Distant).is_some()
                }
                _ => is_same_shape && is_listed,
            }
        });
        if next_item.is_some() && !has_harmless_label(text, start, last.end, LabelProximity::SameSentence) {
            return next_item.filter(|next| next.start >= last.end);
        }
        cursor.skip_word(start);
    }
    None
}

fn has_same_shape(left: &str, right: &str) -> bool {
    let normalize_byte = |byte: u8| if byte.is_ascii_alphanumeric() { b'a' } else { byte };
    left.bytes().map(normalize_byte).eq(right.bytes().map(normalize_byte))
}
