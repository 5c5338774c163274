//! Access requests, their decisions, and protected reads.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use strum::{Display, EnumString, IntoStaticStr};
use utoipa::{IntoParams, ToSchema};
use uuid::Uuid;

use super::memory::FindingSummary;
use crate::{AccessRequestStatus, AudienceKind, Name, Text, Time, limits::MAX_LISTED_FINDINGS};

#[derive(Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewAccessRequest {
    pub memory_id: Uuid,
    /// Why the detail is needed. The person who decides reads it.
    #[schema(min_length = 1)]
    pub reason: String,
    /// The numbers in the placeholders. Default: all.
    #[schema(max_items = 100_000)]
    pub findings: Option<Vec<u32>>,
    /// Seconds until the request expires if undecided. Default 3,600.
    #[schema(minimum = 1, maximum = 86_400)]
    pub ttl_seconds: Option<u32>,
}

#[derive(Clone, Serialize, Deserialize, ToSchema)]
pub struct CreatedAccessRequest {
    pub id: Uuid,
    pub status: AccessRequestStatus,
    /// Returned once. It works only for this requester.
    pub handle: String,
    pub expires_at: Time,
}

#[derive(Clone, Serialize, Deserialize, ToSchema)]
pub struct AccessRequest {
    pub id: Uuid,
    pub status: AccessRequestStatus,
    pub memory_id: Uuid,
    pub owner: Name,
    pub audience: AudienceKind,
    pub requester: Name,
    /// The agent that asked, and its room. Null for a person.
    pub agent: Option<Name>,
    pub channel: Option<Name>,
    pub conversation: Option<Name>,
    /// Whether it was asked as an investigator, so that a grant opens the projection too.
    pub investigation: bool,
    pub reason: String,
    /// Those asked for, narrowed by each approval. A list holds the first 100.
    pub findings: Vec<FindingSummary>,
    /// How many more findings of each category a list left out of `findings`. Get the request by its id for all of them.
    #[serde(default)]
    pub omitted_findings: BTreeMap<String, u64>,
    pub created_at: Time,
    pub expires_at: Time,
    pub decided_at: Option<Time>,
    pub reads_left: u32,
    pub decisions: Vec<DecisionRecord>,
    /// Whether this caller is one of its deciders.
    pub may_decide: bool,
    /// For deciders.
    pub approvals_needed: Option<u32>,
    /// For deciders who are in the memory's audience. A long `content` is truncated.
    pub projection: Option<Text>,
}

impl AccessRequest {
    /// Moves all but the first `MAX_LISTED_FINDINGS` of `findings` to `omitted_findings`.
    pub fn truncate_findings(&mut self) {
        for finding in self.findings.drain(self.findings.len().min(MAX_LISTED_FINDINGS)..) {
            *self.omitted_findings.entry(finding.category).or_default() += 1;
        }
        self.findings.shrink_to_fit();
    }

    /// Includes `omitted_findings`.
    pub fn count_findings(&self) -> u64 {
        self.findings.len() as u64 + self.omitted_findings.values().sum::<u64>()
    }
}

#[derive(Clone, Serialize, Deserialize, ToSchema)]
pub struct DecisionRecord {
    pub user: Name,
    pub decision: DecisionKind,
    pub reason: String,
    pub at: Time,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct AccessRequestQuery {
    #[param(inline)]
    pub status: Option<AccessRequestStatus>,
    #[param(inline)]
    pub requester: Option<Name>,
    pub memory_id: Option<Uuid>,
    /// Seconds to wait while the list is empty.
    #[param(maximum = 60)]
    pub wait: Option<u32>,
    #[param(minimum = 1, maximum = 1000)]
    pub limit: Option<u32>,
    pub cursor: Option<String>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct WaitQuery {
    /// Seconds to wait for a decision.
    #[param(maximum = 60)]
    pub wait: Option<u32>,
}

#[derive(Clone, Serialize, Deserialize, ToSchema)]
pub struct AccessRequestPage {
    /// Newest first.
    pub requests: Vec<AccessRequest>,
    pub next: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema, Display, EnumString, IntoStaticStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum DecisionKind {
    Approve,
    Deny,
}

#[derive(Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct AccessDecision {
    pub decision: DecisionKind,
    pub reason: Option<String>,
    /// Approve only these. Default: all that were asked for.
    #[schema(max_items = 100_000)]
    pub findings: Option<Vec<u32>>,
    /// Default 1.
    #[schema(minimum = 1, maximum = 3)]
    pub reads: Option<u32>,
    /// Seconds until the grant expires. Default 900.
    #[schema(minimum = 1, maximum = 3600)]
    pub ttl_seconds: Option<u32>,
}

#[derive(Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct ProtectedReadRequest {
    pub handle: String,
    /// Seconds to wait for the decision.
    #[schema(maximum = 60)]
    pub wait: Option<u32>,
}

/// The projection, with the approved findings restored. Do not store it.
#[derive(Clone, Serialize, Deserialize, ToSchema)]
pub struct ProtectedReadResponse {
    pub title: String,
    pub summary: String,
    pub content: String,
    pub tags: Vec<String>,
    pub reads_left: u32,
}
