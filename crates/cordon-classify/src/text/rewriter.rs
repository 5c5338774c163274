//! Span replacement that keeps a mapping from output offsets back to source offsets.

use std::borrow::Cow;
use std::ops::Range;

use super::str_ext::StrExt;

pub(crate) struct RewrittenText<'a> {
    pub text: Cow<'a, str>,
    edits: Vec<Edit>,
}

struct Edit {
    source: Range<usize>,
    output: Range<usize>,
}

impl<'a> RewrittenText<'a> {
    pub fn from_unchanged(source: &'a str) -> Self {
        Self { text: Cow::Borrowed(source), edits: Vec::new() }
    }

    /// Maps `span` of the rewritten text to the source. A span that overlaps a replacement covers all of its source.
    pub fn map_to_source(&self, span: &Range<usize>) -> Range<usize> {
        let get_last_edit = |count: usize| self.edits.get(count.wrapping_sub(1));
        let start = match get_last_edit(self.edits.partition_point(|edit| edit.output.start <= span.start)) {
            Some(edit) if span.start < edit.output.end => edit.source.start,
            Some(edit) => edit.source.end + (span.start - edit.output.end),
            None => span.start,
        };
        let end = match get_last_edit(self.edits.partition_point(|edit| edit.output.start < span.end)) {
            Some(edit) => edit.source.end + span.end.saturating_sub(edit.output.end),
            None => span.end,
        };
        start..end
    }
}

/// Applies replacements from left to right. Allocates only if there is at least one.
pub(crate) struct Rewriter<'a> {
    source: &'a str,
    copied_end: usize,
    text: String,
    edits: Vec<Edit>,
}

impl<'a> Rewriter<'a> {
    pub fn new(source: &'a str) -> Self {
        Self { source, copied_end: 0, text: String::new(), edits: Vec::new() }
    }

    /// If `span` overlaps an earlier replacement, only its remainder is replaced.
    pub fn replace(&mut self, span: Range<usize>, replacement: &str) {
        let source = span.start.max(self.copied_end)..span.end;
        if source.is_empty() {
            return;
        }
        if self.edits.is_empty() {
            self.text.reserve(self.source.len());
        }
        self.text.push_str(self.source.slice(self.copied_end..source.start));
        self.copied_end = source.end;
        let start = self.text.len();
        self.text.push_str(replacement);
        self.edits.push(Edit { source, output: start..self.text.len() });
    }

    pub fn finish(mut self) -> RewrittenText<'a> {
        if self.edits.is_empty() {
            return RewrittenText::from_unchanged(self.source);
        }
        self.text.push_str(self.source.slice_from(self.copied_end));
        RewrittenText { text: Cow::Owned(self.text), edits: self.edits }
    }
}
