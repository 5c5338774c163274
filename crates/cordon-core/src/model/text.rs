//! A record's four text fields, and what the classifier can find in them.

use serde::{Deserialize, Serialize};
use strum::{Display, EnumString, IntoStaticStr, VariantArray};
use utoipa::ToSchema;

/// The four text fields of a memory. An absent field is empty.
#[derive(Clone, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(default)]
pub struct Text {
    pub title: String,
    pub summary: String,
    pub content: String,
    pub tags: Vec<String>,
}

impl Text {
    pub fn from_content(content: impl Into<String>) -> Self {
        Self { content: content.into(), ..Self::default() }
    }

    /// Title, summary, content, then each tag.
    pub fn parts(&self) -> impl Iterator<Item = &str> {
        [&self.title, &self.summary, &self.content].into_iter().chain(&self.tags).map(String::as_str)
    }
}

/// Shows sizes only, so that no log or error can carry the text.
impl std::fmt::Debug for Text {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "Text({} bytes)", self.parts().map(str::len).sum::<usize>())
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, ToSchema, Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Field {
    Title,
    Summary,
    Content,
    Tags,
}

/// What a finding is about.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Serialize,
    Deserialize,
    ToSchema,
    Display,
    EnumString,
    IntoStaticStr,
    VariantArray,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Category {
    Credential,
    GovernmentId,
    FinancialAccount,
    Contact,
    Health,
    PersonalFinance,
    Employment,
    Legal,
    PersonalLife,
    BusinessConfidential,
    Custom,
}

impl Category {
    /// A value is masked in place under its category's name. Anything else is a topic, whose whole
    /// sentence is masked and whose name is itself a disclosure.
    pub fn is_value(self) -> bool {
        matches!(self, Self::Credential | Self::GovernmentId | Self::FinancialAccount | Self::Contact)
    }
}

/// A protected span of an original. Stored as JSON: a new field needs a default.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Finding {
    /// From 1 within its memory, and never reused.
    pub number: u32,
    /// A sentence's main topic, or a value's kind.
    pub category: Category,
    /// The other topics that the sentence discloses, sorted.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub other_topics: Vec<Category>,
    pub field: Field,
    /// The tag's index, if `field` is `Tags`; otherwise 0.
    pub tag: u32,
    /// Byte offsets in that field of the original.
    pub start: u32,
    pub end: u32,
    pub origin: FindingOrigin,
    pub state: FindingState,
    /// Masked under any policy, because the policy at its memory's write is unknown. The owner can still dismiss it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_pinned: bool,
}

impl Finding {
    pub fn is_masked(&self) -> bool {
        self.state == FindingState::Masked
    }

    /// Whether it is unmasked only for its own audience, by a list of categories such as `show_in_private`.
    pub fn is_shown_by_category(&self) -> bool {
        self.state == FindingState::Shown && self.start < self.end
    }

    /// `category`, then `other_topics`.
    pub fn categories(&self) -> impl Iterator<Item = Category> {
        std::iter::once(self.category).chain(self.other_topics.iter().copied())
    }

    /// Whether an investigator's entry lists it. This must not depend on policy, or an admin could probe originals.
    pub fn is_listed_in_entries(&self) -> bool {
        self.origin != FindingOrigin::Tenant && self.state != FindingState::Dismissed && self.start < self.end
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum FindingOrigin {
    /// Cordon's rules or model.
    Classifier,
    /// The writer's `protect`.
    Writer,
    /// One of the tenant's own terms or patterns.
    Tenant,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum FindingState {
    /// Replaced by a placeholder.
    Masked,
    /// Left in the projection because policy shows its categories. It keeps its number in case a later policy masks it.
    Shown,
    /// Left in the projection because it is one of the policy's allowed strings.
    Allowed,
    /// Marked as a false positive by the owner.
    Dismissed,
}
