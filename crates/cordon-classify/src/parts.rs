//! A record as one list of parts: title, summary, content, then each tag.

use std::ops::Range;

use cordon_core::{Category, Field, Finding, Text};

pub(crate) const SUMMARY_INDEX: usize = 1;
pub(crate) const CONTENT_INDEX: usize = 2;
const FIRST_TAG_INDEX: usize = 3;

/// A span to protect, as byte offsets in one part.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Detection {
    pub part_index: usize,
    pub span: Range<usize>,
    pub category: Category,
}

pub(crate) fn get_field_and_tag(part_index: usize) -> (Field, u32) {
    match part_index {
        0 => (Field::Title, 0),
        SUMMARY_INDEX => (Field::Summary, 0),
        CONTENT_INDEX => (Field::Content, 0),
        _ => (Field::Tags, u32::try_from(part_index - FIRST_TAG_INDEX).unwrap_or(u32::MAX)),
    }
}

pub(crate) fn get_part_index(finding: &Finding) -> usize {
    match finding.field {
        Field::Title => 0,
        Field::Summary => SUMMARY_INDEX,
        Field::Content => CONTENT_INDEX,
        Field::Tags => FIRST_TAG_INDEX + finding.tag as usize,
    }
}

pub(crate) fn get_span(finding: &Finding) -> Range<usize> {
    finding.start as usize..finding.end as usize
}

pub(crate) fn assemble_text(mut parts: impl Iterator<Item = String>) -> Text {
    let mut next_part = || parts.next().unwrap_or_default();
    Text { title: next_part(), summary: next_part(), content: next_part(), tags: parts.collect() }
}
