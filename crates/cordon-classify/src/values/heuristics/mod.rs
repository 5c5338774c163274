//! Values without a label, detected by their shape, their context or an earlier match in the record.

pub(super) mod long_tokens;
pub(super) mod repeats;
pub(super) mod unlabelled_numbers;
pub(super) mod unlabelled_tokens;
