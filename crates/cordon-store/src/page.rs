//! Pagination by item count and by bytes.

use cordon_core::limits::MAX_PAGE_BYTES;
use uuid::Uuid;

use crate::{Result, db::Row};

/// The bytes that loading the memory `m` reads: its sealed projection with its findings, which can be several times
/// larger than its original. Neither database reads a value to return its length.
pub(crate) const PROJECTION_SIZE: &str =
    "COALESCE((SELECT length(p.sealed_projection) FROM projections p WHERE p.memory_id = m.id), m.size)";

/// The rows that one statement reads for a page whose filter needs their sealed fields.
pub(crate) const SCAN_ROW_COUNT: u32 = 256;

/// One page of a list.
pub struct Page<T, Cursor = Uuid> {
    pub items: Vec<T>,
    /// `None` on the last page.
    pub next: Option<Cursor>,
}

impl<T, Cursor> Page<T, Cursor> {
    /// `items` come from a query for `limit + 1` rows: the extra row shows that another page exists.
    pub(crate) fn new(mut items: Vec<T>, limit: u32, get_cursor: impl Fn(&T) -> Cursor) -> Self {
        let has_more = items.len() > limit as usize;
        items.truncate(limit as usize);
        let next = items.last().filter(|_| has_more).map(get_cursor);
        Self { items, next }
    }

    /// Ends the page after at most `limit` items.
    #[must_use]
    pub fn truncate(self, limit: u32, get_cursor: impl Fn(&T) -> Cursor) -> Self {
        let truncated = Self::new(self.items, limit, get_cursor);
        Self { next: truncated.next.or(self.next), ..truncated }
    }
}

impl<T, Cursor: ToString> Page<T, Cursor> {
    pub fn next_cursor(&self) -> Option<String> {
        self.next.as_ref().map(ToString::to_string)
    }
}

/// The number of leading items whose `sizes` sum to at most `MAX_PAGE_BYTES`, and at least 1.
pub(crate) fn count_within_byte_limit(sizes: impl IntoIterator<Item = u64>) -> u32 {
    let mut total_bytes = 0;
    let mut item_count = 0;
    for size in sizes {
        total_bytes += size;
        if total_bytes > MAX_PAGE_BYTES as u64 {
            break;
        }
        item_count += 1;
    }
    item_count.max(1)
}

/// [`count_within_byte_limit`] for rows that have a `size` column.
pub(crate) fn count_rows_within_byte_limit(rows: &[Row]) -> Result<u32> {
    let sizes: Vec<u64> = rows.iter().map(|row| row.get("size")).collect::<Result<_>>()?;
    Ok(count_within_byte_limit(sizes))
}
