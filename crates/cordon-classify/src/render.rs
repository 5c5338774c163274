//! Replaces findings with placeholders.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use cordon_core::{Category, Finding, Text};

use crate::parts::{assemble_text, get_part_index, get_span};
use crate::text::placeholder;
use crate::text::rewriter::{Rewriter, RewrittenText};
use crate::text::str_ext::StrExt;

/// Returns `original` with every masked finding replaced, except those whose number is in `restore`. Credentials are
/// never restored.
///
/// A value inside a withheld sentence is restored independently of it: restoring the sentence leaves the value masked,
/// and restoring the value shows it after the sentence's placeholder. With an empty `restore`, the result is the
/// projection.
pub fn render(original: &Text, findings: &[Finding], restore: &[u32], name_topics: bool) -> Text {
    assemble_text(mask_parts(original, findings, restore, name_topics).into_iter().map(|part| part.text.into_owned()))
}

pub(crate) fn mask_parts<'a>(
    original: &'a Text,
    findings: &[Finding],
    restore: &[u32],
    name_topics: bool,
) -> Vec<RewrittenText<'a>> {
    let restore: BTreeSet<u32> = restore.iter().copied().collect();
    let mut masked: Vec<&Finding> = findings.iter().filter(|finding| finding.is_masked()).collect();
    masked.sort_by_key(|finding| {
        (get_part_index(finding), finding.start, finding.category.is_value(), Reverse(finding.end))
    });
    let mask_indexed_part = |(part_index, text)| {
        let first_index = masked.partition_point(|finding| get_part_index(finding) < part_index);
        let part_findings =
            masked.iter().skip(first_index).take_while(|finding| get_part_index(finding) == part_index).copied();
        let (restored, hidden): (Vec<_>, Vec<_>) = part_findings
            .partition(|finding| finding.category != Category::Credential && restore.contains(&finding.number));
        mask_part(text, &hidden, &restored, name_topics)
    };
    original.parts().enumerate().map(mask_indexed_part).collect()
}

fn mask_part<'a>(text: &'a str, hidden: &[&Finding], restored: &[&Finding], name_topics: bool) -> RewrittenText<'a> {
    let mut rewriter = Rewriter::new(text);
    let mut restored_values = filter_unobscured_values(hidden, restored).into_iter().peekable();
    for finding in hidden {
        let mut replacement = placeholder::format_for_finding(finding, name_topics);
        while let Some(value) = restored_values.next_if(|value| value.start < finding.end) {
            if value.start >= finding.start {
                replacement.push(' ');
                replacement.push_str(text.slice(value.start as usize..value.end.min(finding.end) as usize));
            }
        }
        rewriter.replace(get_span(finding), &replacement);
    }
    rewriter.finish()
}

/// Returns the `restored` values that overlap no `hidden` value. Both slices must be sorted by start offset.
fn filter_unobscured_values<'a>(hidden: &[&Finding], restored: &[&'a Finding]) -> Vec<&'a Finding> {
    let mut hidden_values = hidden.iter().filter(|finding| finding.category.is_value()).peekable();
    let mut hidden_end = 0;
    let is_unobscured = |value: &&Finding| {
        while let Some(earlier) = hidden_values.next_if(|other| other.start < value.end) {
            hidden_end = hidden_end.max(earlier.end);
        }
        hidden_end <= value.start
    };
    restored.iter().copied().filter(|finding| finding.category.is_value()).filter(is_unobscured).collect()
}
