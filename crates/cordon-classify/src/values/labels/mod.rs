//! Labels, the words that name a value (`password`, `IBAN`), and the search from a label to its value.

pub(super) mod anchors;
pub(super) mod definitions;
pub(super) mod lists;
pub(super) mod matchers;
pub(super) mod resolver;
mod tables;
