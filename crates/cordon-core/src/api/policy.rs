//! A tenant's and a person's policy, and the state of the pipeline that applies it.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::memory::FindingSummary;
use crate::{AudienceKind, Category, Text, Time, limits};

#[derive(Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(default)]
pub struct Policy {
    /// Categories left unmasked in `private` memories. Never `credential`.
    pub show_in_private: Vec<Category>,
    /// Words whose sentence is withheld.
    pub terms: Vec<String>,
    /// Regular expressions whose sentence is withheld.
    pub patterns: Vec<String>,
    /// Exact strings that are never masked, unless they are credentials.
    pub allow: Vec<String>,
    /// How long each audience's memories are kept, from when they were written. Default: indefinitely.
    pub retention_seconds: BTreeMap<AudienceKind, u32>,
    /// How many different deciders must approve a category. Default 1.
    pub approvals: BTreeMap<Category, u32>,
    pub max_grant_seconds: u32,
    pub max_grant_reads: u32,
}

impl Default for Policy {
    fn default() -> Self {
        Self {
            show_in_private: Vec::new(),
            terms: Vec::new(),
            patterns: Vec::new(),
            allow: Vec::new(),
            retention_seconds: BTreeMap::new(),
            approvals: BTreeMap::new(),
            max_grant_seconds: limits::MAX_GRANT_TTL_SECONDS,
            max_grant_reads: limits::MAX_GRANT_READS,
        }
    }
}

/// A field left out keeps its value.
#[derive(Clone, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct PolicyUpdate {
    pub show_in_private: Option<Vec<Category>>,
    pub terms: Option<Vec<String>>,
    pub patterns: Option<Vec<String>>,
    pub allow: Option<Vec<String>>,
    pub retention_seconds: Option<BTreeMap<AudienceKind, u32>>,
    pub approvals: Option<BTreeMap<Category, u32>>,
    #[schema(minimum = 1, maximum = 3600)]
    pub max_grant_seconds: Option<u32>,
    #[schema(minimum = 1, maximum = 3)]
    pub max_grant_reads: Option<u32>,
}

impl Policy {
    /// Whether `other` has the same terms, patterns and allowed strings.
    pub fn has_same_rules(&self, other: &Self) -> bool {
        self.terms == other.terms && self.patterns == other.patterns && self.allow == other.allow
    }

    #[must_use]
    pub fn with_update(&self, update: PolicyUpdate) -> Self {
        let old = self.clone();
        Self {
            show_in_private: update.show_in_private.unwrap_or(old.show_in_private),
            terms: update.terms.unwrap_or(old.terms),
            patterns: update.patterns.unwrap_or(old.patterns),
            allow: update.allow.unwrap_or(old.allow),
            retention_seconds: update.retention_seconds.unwrap_or(old.retention_seconds),
            approvals: update.approvals.unwrap_or(old.approvals),
            max_grant_seconds: update.max_grant_seconds.unwrap_or(old.max_grant_seconds),
            max_grant_reads: update.max_grant_reads.unwrap_or(old.max_grant_reads),
        }
    }
}

#[derive(Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct PolicyPreviewRequest {
    /// The draft. A field left out has its saved value.
    pub policy: PolicyUpdate,
    /// Classified as `content`, for a shared audience.
    pub text: Option<String>,
}

#[derive(Clone, Serialize, Deserialize, ToSchema)]
pub struct PolicyPreview {
    /// The number of memories that the draft's retention would erase now.
    pub erased: u64,
    /// Empty without `text`.
    pub projection: Text,
    pub findings: Vec<FindingSummary>,
}

/// What a person leaves unmasked in their own `private` memories, in addition to the tenant's list.
#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct PersonalPolicy {
    pub show_in_private: Vec<Category>,
}

/// A tenant's queued work.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Backlog {
    /// Memories that wait to be classified.
    pub pending: u64,
    pub oldest_pending_at: Option<Time>,
    /// Memories whose projection predates a change of policy or rules. None is served until it is reprojected.
    pub reprojecting: u64,
    /// Memories whose classification failed permanently.
    pub withheld: u64,
}
