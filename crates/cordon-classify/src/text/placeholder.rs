//! Placeholders such as `[contact:2]`, which replace findings. One typed by a user is treated the same: it is neither
//! scanned nor restored.

use std::borrow::Cow;
use std::ops::Range;

use cordon_core::{Category, Finding};

use super::rewriter::Rewriter;
use super::str_ext::StrExt;

const UNNAMED_TOPIC: &str = "withheld";
/// Enough for any record's finding count, and too few to contain a telephone or account number.
const MAX_NUMBER_DIGITS: usize = 6;

pub(crate) struct Placeholder {
    pub span: Range<usize>,
    /// `Custom` for an unnamed topic.
    pub category: Category,
}

pub(crate) fn format_for_finding(finding: &Finding, name_topics: bool) -> String {
    let name = if name_topics || finding.category.is_value() { finding.category.into() } else { UNNAMED_TOPIC };
    format!("[{name}:{}]", finding.number)
}

pub(crate) fn parse_at(text: &str, start: usize) -> Option<Placeholder> {
    if text.byte_at(start) != b'[' {
        return None;
    }
    let colon = text.find_run_end(start + 1, 24, |byte| byte.is_ascii_lowercase() || byte == b'_');
    let bracket = text.find_run_end(colon + 1, MAX_NUMBER_DIGITS, |byte| byte.is_ascii_digit());
    if text.byte_at(colon) != b':' || bracket == colon + 1 || text.byte_at(bracket) != b']' {
        return None;
    }
    let category = match text.slice(start + 1..colon) {
        UNNAMED_TOPIC => Category::Custom,
        name => name.parse().ok()?,
    };
    Some(Placeholder { span: start..bracket + 1, category })
}

pub(crate) fn find_all(text: &str) -> impl Iterator<Item = Placeholder> {
    text.match_indices('[').filter_map(|(start, _)| parse_at(text, start))
}

/// Returns the non-empty spans of `text` around the placeholders whose category satisfies `is_selected`.
pub(crate) fn find_gaps(text: &str, is_selected: impl Fn(Category) -> bool) -> impl Iterator<Item = Range<usize>> {
    let placeholders = find_all(text).filter(move |placeholder| is_selected(placeholder.category));
    let delimiters = placeholders.map(|placeholder| placeholder.span).chain(std::iter::once(text.len()..text.len()));
    delimiters.scan(0, |start, end| Some(std::mem::replace(start, end.end)..end.start)).filter(|span| !span.is_empty())
}

/// Rewrites `[contact:2]` as `[contact]`, because the number carries no meaning for the model.
pub(crate) fn strip_numbers(text: &str) -> Cow<'_, str> {
    let mut rewriter = Rewriter::new(text);
    for Placeholder { span, .. } in find_all(text) {
        rewriter.replace(text.find_run_end(span.start, span.len(), |byte| byte != b':')..span.end, "]");
    }
    rewriter.finish().text
}
