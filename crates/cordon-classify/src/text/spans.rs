//! Queries on sorted lists of byte ranges.

use std::ops::Range;

/// Returns the `spans` that overlap `span`. `spans` must be sorted and disjoint.
pub(crate) fn find_overlapping_spans<'a>(spans: &'a [Range<usize>], span: &Range<usize>) -> &'a [Range<usize>] {
    let first = spans.partition_point(|other| other.end <= span.start);
    spans.get(first..spans.partition_point(|other| other.start < span.end)).unwrap_or_default()
}

/// `spans` must be sorted, and none may contain another.
pub(crate) fn is_within_any_span(spans: &[Range<usize>], span: &Range<usize>) -> bool {
    spans.get(spans.partition_point(|other| other.end < span.end)).is_some_and(|outer| outer.start <= span.start)
}
