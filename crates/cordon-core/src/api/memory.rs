//! Writing, reading and erasing memories.

use serde::{Deserialize, Serialize};
use strum::{Display, EnumString, IntoStaticStr};
use utoipa::{IntoParams, ToSchema};
use uuid::Uuid;

use super::pagination::Order;
use crate::{AudienceKind, Category, Field, Finding, Name, Provenance, SourceLink, Text, Time};

#[derive(Clone, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewMemory {
    pub title: Option<String>,
    pub summary: Option<String>,
    pub content: Option<String>,
    pub tags: Option<Vec<String>>,
    /// Default: `private`, or the agent's own room.
    pub audience: Option<AudienceKind>,
    /// The channel, for the audience `channel`.
    pub channel: Option<Name>,
    pub project: Option<Name>,
    /// Groups the turns of one conversation, which are then ranked with their neighbours.
    pub thread: Option<Name>,
    /// When it happened, if not now.
    pub occurred_at: Option<Time>,
    /// Seconds until it is erased.
    #[schema(minimum = 1, maximum = 315_360_000)]
    pub ttl_seconds: Option<u32>,
    /// The memories that it was made from. It is no wider than they are, and is erased with them.
    pub derived_from: Option<Vec<Uuid>>,
    /// The memory that it corrects.
    pub replaces: Option<Uuid>,
    /// Withhold all of its text until a request is approved.
    pub protect: Option<bool>,
    #[schema(value_type = Option<BTreeMap<String, String>>)]
    pub provenance: Option<Provenance>,
    /// Sending the same key and body again stores nothing new.
    pub idempotency_key: Option<String>,
    /// Makes it a pointer memory: its text is fetched from there, with each reader's own token.
    pub source: Option<SourceLink>,
}

impl NewMemory {
    /// Moves the four text fields out.
    pub fn take_text(&mut self) -> Text {
        let Self { title, summary, content, tags, .. } = self;
        TextBody { title: title.take(), summary: summary.take(), content: content.take(), tags: tags.take() }.into()
    }
}

impl From<Text> for NewMemory {
    fn from(Text { title, summary, content, tags }: Text) -> Self {
        Self { title: Some(title), summary: Some(summary), content: Some(content), tags: Some(tags), ..Self::default() }
    }
}

#[derive(Clone, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct TextBody {
    pub title: Option<String>,
    pub summary: Option<String>,
    pub content: Option<String>,
    pub tags: Option<Vec<String>>,
}

impl From<TextBody> for Text {
    fn from(body: TextBody) -> Self {
        Self {
            title: body.title.unwrap_or_default(),
            summary: body.summary.unwrap_or_default(),
            content: body.content.unwrap_or_default(),
            tags: body.tags.unwrap_or_default(),
        }
    }
}

#[derive(Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewMemoryBatch {
    #[schema(min_items = 1, max_items = 1000)]
    pub memories: Vec<NewMemory>,
}

#[derive(Clone, Serialize, Deserialize, ToSchema)]
pub struct BatchWriteResponse {
    /// In the order sent.
    pub memories: Vec<BatchItem>,
    /// The number of new memories. The rest were stored earlier, under the same idempotency key.
    pub created: usize,
}

/// The result of one write in a batch.
#[derive(Clone, Serialize, Deserialize, ToSchema)]
#[serde(untagged)]
pub enum BatchItem {
    Stored(Box<Memory>),
    /// The memory of this idempotency key was erased or has expired, and nothing was stored.
    Erased {
        id: Uuid,
        status: ErasedStatus,
    },
}

impl BatchItem {
    pub fn as_memory(&self) -> Option<&Memory> {
        match self {
            Self::Stored(memory) => Some(memory),
            Self::Erased { .. } => None,
        }
    }
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum ErasedStatus {
    Erased,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema, Display, EnumString, IntoStaticStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum MemoryStatus {
    Pending,
    Ready,
    Withheld,
}

/// A memory's projection. Its text is empty unless it is `ready`.
#[derive(Clone, Serialize, Deserialize, ToSchema)]
pub struct Memory {
    pub id: Uuid,
    pub status: MemoryStatus,
    pub owner: Name,
    pub audience: AudienceKind,
    pub channel: Option<Name>,
    pub conversation: Option<Name>,
    pub title: String,
    pub summary: String,
    pub content: String,
    pub tags: Vec<String>,
    pub findings: Vec<FindingSummary>,
    /// Null also while a rule or the tenant's policy masks the name. The same holds for `thread`.
    pub project: Option<Name>,
    pub thread: Option<Name>,
    pub created_at: Time,
    pub occurred_at: Option<Time>,
    pub expires_at: Option<Time>,
    pub replaces: Option<Uuid>,
    /// Set once a correction has replaced it in search.
    pub replaced_by: Option<Uuid>,
    /// Set once it has left search because it descends from a copy of a memory that was corrected since.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub withdrawn: bool,
    /// Set in a write's response that leaves out its text, findings, `project` and `thread`: the caller may no longer
    /// read this version, or the response has reached its size limit.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub text_omitted: bool,
    /// Set for a pointer memory.
    pub source: Option<SourceSummary>,
    /// Only for the owner in person, and for investigators.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<BTreeMap<String, String>>)]
    pub provenance: Option<Provenance>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct FindingSummary {
    pub number: u32,
    /// A category, or `withheld` for a topic whose category this caller may not know.
    pub category: String,
    /// The sentence's other topics. Omitted if it has none, or this caller may not know them.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub other_categories: Vec<Category>,
    pub field: Field,
}

impl FindingSummary {
    pub fn new(finding: &Finding, show_topic_category: bool) -> Self {
        let is_named = show_topic_category || finding.category.is_value();
        let category = if is_named { finding.category.into() } else { "withheld" };
        let other_categories = if is_named { finding.other_topics.clone() } else { Vec::new() };
        Self { number: finding.number, category: category.to_owned(), other_categories, field: finding.field }
    }

    /// `category`, then `other_categories`.
    pub fn list_category_names(&self) -> Vec<&str> {
        let other_names = self.other_categories.iter().map(|category| -> &str { category.into() });
        std::iter::once(self.category.as_str()).chain(other_names).collect()
    }
}

/// The provider of a pointer memory. The path is the writer's text, and stays sealed.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct SourceSummary {
    pub provider: Name,
}

#[derive(Clone, Default, Serialize, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct MemoryQuery {
    #[param(inline)]
    pub audience: Option<AudienceKind>,
    pub tag: Option<String>,
    #[param(inline)]
    pub project: Option<Name>,
    /// `true` selects only memories with a masked finding, and `false` only those without.
    pub masked: Option<bool>,
    #[param(inline)]
    pub order: Option<Order>,
    #[param(minimum = 1, maximum = 1000)]
    pub limit: Option<u32>,
    pub cursor: Option<String>,
}

#[derive(Clone, Serialize, Deserialize, ToSchema)]
pub struct MemoryPage {
    pub memories: Vec<Memory>,
    pub next: Option<String>,
}

/// A memory as its owner wrote it.
#[derive(Clone, Serialize, Deserialize, ToSchema)]
pub struct MemoryOriginal {
    pub id: Uuid,
    pub title: String,
    pub summary: String,
    pub content: String,
    pub tags: Vec<String>,
    pub audience: AudienceKind,
    pub channel: Option<Name>,
    pub project: Option<Name>,
    pub thread: Option<Name>,
    pub created_at: Time,
    pub occurred_at: Option<Time>,
    pub protect: bool,
    #[schema(value_type = BTreeMap<String, String>)]
    pub provenance: Provenance,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub source: Option<SourceLink>,
    /// The offsets of each masked finding.
    pub spans: Vec<FindingSpan>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct FindingSpan {
    #[serde(flatten)]
    pub finding: FindingSummary,
    /// Which tag, if the field is `tags`.
    pub tag: u32,
    /// Offsets in the field's UTF-8 bytes.
    pub start: u32,
    pub end: u32,
}

#[derive(Clone, Serialize, Deserialize, ToSchema)]
pub struct OriginalPage {
    pub originals: Vec<MemoryOriginal>,
    pub next: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewCopy {
    pub audience: AudienceKind,
    pub channel: Option<Name>,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize, ToSchema)]
pub struct ErasureResult {
    /// The number of memories erased, including history, copies and derivatives.
    pub erased: u64,
}

/// The other memories that deleting a memory would erase.
#[derive(Clone, Serialize, Deserialize, ToSchema)]
pub struct ErasurePreview {
    /// Up to 100, and 8 MiB, of those that the caller can see.
    pub memories: Vec<Memory>,
    /// The number of those that are not in `memories`.
    pub others: u64,
}

#[derive(Clone, Serialize, Deserialize, ToSchema)]
pub struct Classification {
    pub projection: Text,
    pub findings: Vec<FindingSummary>,
}

/// A memory's metadata, without its text.
#[derive(Clone, Serialize, Deserialize, ToSchema)]
pub struct Entry {
    pub id: Uuid,
    pub status: MemoryStatus,
    pub owner: Name,
    pub audience: AudienceKind,
    pub channel: Option<Name>,
    pub conversation: Option<Name>,
    pub created_at: Time,
    pub expires_at: Option<Time>,
    /// Set for a filed copy that is no longer served, because its source was corrected.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub withdrawn: bool,
    /// Only for investigators.
    #[serde(flatten)]
    pub investigation: Option<Investigation>,
}

#[derive(Clone, Serialize, Deserialize, ToSchema)]
pub struct Investigation {
    pub findings: Vec<FindingSummary>,
    pub derived_from: Vec<Uuid>,
    pub copied_from: Option<Uuid>,
    pub replaces: Option<Uuid>,
    pub replaced_by: Option<Uuid>,
    #[schema(value_type = BTreeMap<String, String>)]
    pub provenance: Provenance,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct EntryQuery {
    #[param(inline)]
    pub owner: Option<Name>,
    #[param(minimum = 1, maximum = 1000)]
    pub limit: Option<u32>,
    pub cursor: Option<String>,
}

#[derive(Clone, Serialize, Deserialize, ToSchema)]
pub struct EntryPage {
    pub entries: Vec<Entry>,
    pub next: Option<String>,
}
