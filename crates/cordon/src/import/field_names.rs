//! The column names and keys that an import recognises.

// The accepted names of each field, in order of precedence.
pub const TITLE_NAMES: &[&str] = &["title", "subject", "name"];
pub const SUMMARY_NAMES: &[&str] = &["summary", "description"];
pub const CONTENT_NAMES: &[&str] = &["content", "memory", "text", "body", "note", "notes", "message"];
pub const TAG_NAMES: &[&str] = &["tags", "tag", "labels", "categories", "category", "keywords"];
pub const DATE_NAMES: &[&str] = &["occurred_at", "date", "timestamp", "created_at", "created", "datetime"];
const OTHER_NAMES: &[&str] = &["project", "thread", "audience", "channel", "protect", "id", "user_id"];

/// The exporting store's internal metadata, which is dropped without a warning.
pub const INTERNAL_NAMES: &[&str] = &[
    "id",
    "hash",
    "score",
    "status",
    "owner",
    "findings",
    "spans",
    "conversation",
    "created_at",
    "updated_at",
    "replaced_by",
];

/// Ignores case and separators: `Occurred At`, `occurred-at` and `occurredAt` all match `occurred_at`.
pub fn is_same_name(name: &str, known: &str) -> bool {
    fn normalize_name(name: &str) -> impl Iterator<Item = u8> {
        name.trim().bytes().filter(|byte| !b"_- ".contains(byte)).map(|byte| byte.to_ascii_lowercase())
    }
    normalize_name(name).eq(normalize_name(known))
}

pub fn matches_any_name(name: &str, known: &[&str]) -> bool {
    known.iter().any(|known| is_same_name(name, known))
}

pub fn is_text_field(name: &str) -> bool {
    [TITLE_NAMES, SUMMARY_NAMES, CONTENT_NAMES].iter().any(|known| matches_any_name(name, known))
}

pub fn is_known_field(name: &str) -> bool {
    is_text_field(name) || [TAG_NAMES, DATE_NAMES, OTHER_NAMES].iter().any(|known| matches_any_name(name, known))
}
