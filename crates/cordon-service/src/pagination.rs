//! Parses a list's cursor, and limits a page's size.

use std::{io, str::FromStr};

use cordon_core::{ApiError, limits::MAX_PAGE_BYTES};
use serde::Serialize;

use crate::error::Result;

pub(crate) fn parse_cursor<T: FromStr>(cursor: Option<&str>) -> Result<Option<T>> {
    let parsed = cursor.filter(|cursor| !cursor.is_empty()).map(str::parse).transpose();
    parsed.map_err(|_| ApiError::invalid("cursor", "is not one that this list gave"))
}

/// Keeps the leading `items` whose JSON fits `MAX_PAGE_BYTES`, and at least one. If that drops any, returns the cursor
/// after the last item that it kept.
pub(crate) fn truncate_to_byte_limit<T: Serialize, Cursor: ToString>(
    items: &mut Vec<T>,
    get_cursor: impl Fn(&T) -> Cursor,
) -> Option<String> {
    let mut counter = ByteCounter::default();
    let exceeds_limit = |item: &T| serde_json::to_writer(&mut counter, item).is_err();
    let kept_count = items.iter().position(exceeds_limit)?.max(1);
    if kept_count == items.len() {
        return None;
    }
    items.truncate(kept_count);
    items.last().map(|item| get_cursor(item).to_string())
}

/// Discards its input, and fails once that exceeds `MAX_PAGE_BYTES`.
#[derive(Default)]
struct ByteCounter {
    byte_count: usize,
}

impl io::Write for ByteCounter {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.byte_count += bytes.len();
        if self.byte_count > MAX_PAGE_BYTES { Err(io::ErrorKind::FileTooLarge.into()) } else { Ok(bytes.len()) }
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
