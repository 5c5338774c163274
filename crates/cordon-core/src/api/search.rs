//! Searching, packing context, and checking a reply before it is posted.

use serde::{Deserialize, Serialize};
use strum::Display;
use utoipa::ToSchema;
use uuid::Uuid;

use super::memory::Memory;
use crate::{AudienceKind, ErrorCode, Name, Time};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum SearchMode {
    #[default]
    Hybrid,
    Keyword,
}

#[derive(Clone, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct SearchRequest {
    /// Plain words or a question. Nothing in it is syntax.
    #[schema(min_length = 1)]
    pub query: String,
    /// Default 10.
    #[schema(minimum = 1, maximum = 100)]
    pub limit: Option<u32>,
    /// Default: all that this room may see.
    #[schema(min_items = 1)]
    pub audiences: Option<Vec<AudienceKind>>,
    /// Only memories that have all of these tags.
    pub tags: Option<Vec<String>>,
    pub project: Option<Name>,
    /// Only memories that occurred at or after this time.
    pub after: Option<Time>,
    /// Only memories that occurred before this time.
    pub before: Option<Time>,
    pub mode: Option<SearchMode>,
    /// A context request's `within_project`. Not sent or received.
    #[serde(skip)]
    pub within_project: Option<Name>,
}

#[derive(Clone, Serialize, Deserialize, ToSchema)]
pub struct SearchResponse {
    pub results: Vec<SearchHit>,
    /// Matches in the user's channels, which open only there.
    pub pointers: Vec<Pointer>,
    /// The audiences that this room excludes.
    pub withheld: Vec<WithheldAudience>,
    /// Whose memory was and was not searched.
    pub scope: String,
    /// Whether memories were left out because a change of policy has not reached them yet. It does not depend on the
    /// query.
    #[serde(default)]
    pub incomplete: bool,
}

/// Ends the `scope` of an `incomplete` search, and is part of its context pack.
pub const INCOMPLETE_NOTICE: &str =
    "Some memories were not searched, because a change of policy is still being applied to them. Search again shortly.";

#[derive(Clone, Serialize, Deserialize, ToSchema)]
pub struct SearchHit {
    #[serde(flatten)]
    pub memory: Memory,
    pub score: f32,
    /// The part of a long memory that matched.
    pub passage: Option<String>,
    /// Whether `content` was truncated to the passage. Get the memory by id for all of it.
    pub truncated: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Pointer {
    pub id: Uuid,
    pub channel: Name,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct WithheldAudience {
    pub audience: AudienceKind,
    pub code: ErrorCode,
}

/// A search, and a token budget for its result.
#[derive(Clone, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct ContextRequest {
    /// Plain words or a question. Nothing in it is syntax.
    #[schema(min_length = 1)]
    pub query: String,
    /// The maximum estimated size of `text`. Default 2,000.
    #[schema(minimum = 1, maximum = 200_000)]
    pub max_tokens: Option<u32>,
    /// The maximum number of memories to pack. Default 10.
    #[schema(minimum = 1, maximum = 100)]
    pub limit: Option<u32>,
    #[schema(min_items = 1)]
    pub audiences: Option<Vec<AudienceKind>>,
    pub tags: Option<Vec<String>>,
    pub project: Option<Name>,
    /// Only this project's memories, and those with none.
    pub within_project: Option<Name>,
    /// Leave out this thread, whose turns the prompt holds already.
    pub except_thread: Option<Name>,
    pub after: Option<Time>,
    pub before: Option<Time>,
    pub mode: Option<SearchMode>,
}

impl From<ContextRequest> for SearchRequest {
    fn from(
        ContextRequest { query, limit, audiences, tags, project, after, before, mode, within_project, .. }: ContextRequest,
    ) -> Self {
        Self { query, limit, audiences, tags, project, after, before, mode, within_project }
    }
}

/// The first and last line of a context pack, by which a capture hook recognises recalled text.
pub const CONTEXT_OPEN: &str = "<recalled-memories>";
pub const CONTEXT_CLOSE: &str = "</recalled-memories>";

#[derive(Clone, Serialize, Deserialize, ToSchema)]
pub struct ContextPack {
    /// Ready for a prompt. Empty if nothing fits, or if a complete search found nothing.
    pub text: String,
    pub memory_ids: Vec<Uuid>,
    pub withheld: Vec<WithheldAudience>,
    pub scope: String,
    /// As in a search's response.
    #[serde(default)]
    pub incomplete: bool,
    /// Whether anything found was truncated or omitted to fit `max_tokens`.
    pub truncated: bool,
}

#[derive(Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct ReplyCheckRequest {
    /// Where it will be posted. Default: this token's own room.
    pub channel: Option<Name>,
    pub text: String,
    /// The memories that it used.
    #[serde(default)]
    pub memory_ids: Vec<Uuid>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema, Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum ReplyViolation {
    RoomForbids,
    ProtectedText,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct ReplyCheckResponse {
    pub allowed: bool,
    pub code: Option<ReplyViolation>,
}
