//! Truncates text at a character boundary.

use cordon_core::limits::MAX_QUERY_BYTES;

pub fn truncate_to_bytes(text: &str, max_bytes: usize) -> &str {
    text.get(..text.floor_char_boundary(max_bytes)).unwrap_or_default()
}

pub fn truncate_query(text: &str) -> String {
    truncate_to_bytes(text, MAX_QUERY_BYTES).to_owned()
}
