//! The matches of the value rules in one part of a record.

use std::ops::Range;

use cordon_core::Category;

use super::shapes::{MAX_TOKEN_BYTES, find_token_end};
use crate::text::placeholder;
use crate::text::str_ext::StrExt;

/// A value's span in the folded text of one part.
#[derive(Clone)]
pub(crate) struct Hit {
    pub span: Range<usize>,
    pub category: Category,
}

impl Hit {
    pub fn credential(span: Range<usize>) -> Self {
        Self { span, category: Category::Credential }
    }

    pub fn contact(span: Range<usize>) -> Self {
        Self { span, category: Category::Contact }
    }
}

/// The folded text of one part, and its hits so far.
pub(crate) struct ScannedPart<'a> {
    pub text: &'a str,
    pub hits: Vec<Hit>,
}

impl ScannedPart<'_> {
    /// Sorts the hits, merges overlapping ones under the most sensitive category, and removes placeholders from their
    /// spans.
    pub fn merge_hits(&mut self) {
        let text = self.text;
        self.hits.sort_by_key(|hit| hit.span.start);
        let mut merged: Vec<Hit> = Vec::new();
        for mut hit in self.hits.drain(..) {
            let extends_previous = merged.last().is_none_or(|last| last.span.end < hit.span.end);
            if extends_previous && hit.category == Category::Credential && hit.span.len() >= MAX_TOKEN_BYTES - 8 {
                hit.span.end = find_token_end(text, hit.span.end);
            }
            match merged.last_mut() {
                Some(last) if hit.span.start < last.span.end => {
                    last.span.end = last.span.end.max(hit.span.end);
                    last.category = last.category.min(hit.category);
                }
                _ => merged.push(hit),
            }
        }
        if merged.is_empty() {
            return;
        }
        let unmasked_segments: Vec<_> = placeholder::find_gaps(text, |_| true).collect();
        for Hit { span, category } in merged {
            let segments =
                unmasked_segments.iter().skip(unmasked_segments.partition_point(|segment| segment.end <= span.start));
            let fragments = segments.take_while(|segment| segment.start < span.end);
            let fragments = fragments.map(|segment| segment.start.max(span.start)..segment.end.min(span.end));
            let fragments = fragments
                .filter(|fragment| *fragment == span || text.slice(fragment.clone()).contains(char::is_alphanumeric));
            self.hits.extend(fragments.map(|span| Hit { span, category }));
        }
    }
}
