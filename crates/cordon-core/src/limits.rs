//! The stated limits, and their checks.

use std::ops::RangeInclusive;

pub use crate::model::access_request::{MAX_GRANT_READS, MAX_GRANT_TTL_SECONDS};
use crate::{
    error::{ApiError, ErrorCode},
    model::text::Text,
};

pub const MAX_TITLE_BYTES: usize = 1 << 10;
pub const MAX_SUMMARY_BYTES: usize = 16 << 10;
pub const MAX_CONTENT_BYTES: usize = 1 << 20;
pub const MAX_TAG_COUNT: usize = 64;
pub const MAX_TAG_BYTES: usize = 256;
pub const MAX_QUERY_BYTES: usize = 8 << 10;
pub const MAX_REASON_BYTES: usize = 4 << 10;
pub const MAX_REPLY_BYTES: usize = 64 << 10;
pub const MAX_REQUEST_BYTES: usize = 16 << 20;
/// Higher than any valid body needs. A parsed JSON value takes far more memory than its two or three bytes on the wire.
pub const MAX_REQUEST_VALUES: usize = 300_000;
pub const MAX_REQUEST_CONTAINERS: usize = 20_000;
pub const MAX_BATCH_MEMORIES: usize = 1000;
pub const MAX_MEMORY_IDS: usize = 100;
pub const MAX_PROVENANCE_CLAIMS: usize = 32;
pub const MAX_CLAIM_BYTES: usize = 1 << 10;
pub const MAX_IDEMPOTENCY_KEY_BYTES: usize = 1 << 10;
pub const MAX_CHANNEL_MEMBERS: usize = 100_000;
/// For a policy's `terms`, and for its `allow`.
pub const MAX_TERM_COUNT: usize = 10_000;
pub const MAX_TERM_LIST_BYTES: usize = 256 << 10;
pub const MAX_PATTERN_COUNT: usize = 1000;
pub const MAX_PATTERN_LIST_BYTES: usize = 64 << 10;
/// For `findings` in a request body.
pub const MAX_FINDING_NUMBERS: usize = 100_000;
/// The most findings that a list shows for each access request.
pub const MAX_LISTED_FINDINGS: usize = 100;
/// For `audiences` in a request body, which may repeat a kind.
pub const MAX_AUDIENCE_KINDS: usize = 16;
/// A page ends early rather than exceed this size, but holds at least one item.
pub const MAX_PAGE_BYTES: usize = 8 << 20;
/// Ten years.
pub const MAX_TTL_SECONDS: u32 = 3650 * 86_400;
pub const DEFAULT_REQUEST_TTL_SECONDS: u32 = 3600;
pub const MAX_REQUEST_TTL_SECONDS: u32 = 86_400;
pub const DEFAULT_GRANT_TTL_SECONDS: u32 = 900;

pub fn check_bytes(field: &str, text: &str, limit: usize) -> Result<(), ApiError> {
    if text.len() > limit { Err(ApiError::too_large(field, text.len(), limit, "bytes")) } else { Ok(()) }
}

pub fn check_count(field: &str, count: usize, limit: usize) -> Result<(), ApiError> {
    if count > limit { Err(ApiError::too_large(field, count, limit, "items")) } else { Ok(()) }
}

pub fn check_range(field: &str, value: Option<u32>, range: RangeInclusive<u32>) -> Result<Option<u32>, ApiError> {
    match value {
        Some(number) if !range.contains(&number) => {
            Err(ApiError::invalid(field, format_args!("must be from {} to {}", range.start(), range.end())))
        }
        _ => Ok(value),
    }
}

pub fn check_required(field: &str, text: &str, limit: usize) -> Result<(), ApiError> {
    check_bytes(field, text, limit)?;
    if text.trim().is_empty() { Err(ApiError::invalid(field, "must not be empty")) } else { Ok(()) }
}

pub fn check_tags(tags: &[String]) -> Result<(), ApiError> {
    check_count("tags", tags.len(), MAX_TAG_COUNT)?;
    tags.iter().try_for_each(|tag| check_bytes("tags", tag, MAX_TAG_BYTES))
}

pub fn check_text(text: &Text) -> Result<(), ApiError> {
    check_bytes("title", &text.title, MAX_TITLE_BYTES)?;
    check_bytes("summary", &text.summary, MAX_SUMMARY_BYTES)?;
    check_bytes("content", &text.content, MAX_CONTENT_BYTES)?;
    check_tags(&text.tags)?;
    if text.parts().all(|part| part.trim().is_empty()) {
        return Err(
            ErrorCode::Invalid.with_detail("Some text is required, in `title`, `summary`, `content` or `tags`.")
        );
    }
    Ok(())
}

/// Validates a list's `limit`, and applies its default.
pub fn resolve_page_size(limit: Option<u32>) -> Result<u32, ApiError> {
    Ok(check_range("limit", limit, 1..=1000)?.unwrap_or(100))
}
