//! Making a workspace memory public, which is an approval of its own.

use serde::{Deserialize, Serialize};
use strum::{Display, EnumString, IntoStaticStr};
use utoipa::{IntoParams, ToSchema};
use uuid::Uuid;

use super::access_request::DecisionKind;
use crate::{Name, Text, Time};

#[derive(Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewPublication {
    pub memory_id: Uuid,
    #[schema(min_length = 1)]
    pub reason: String,
}

#[derive(Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct PublicationDecision {
    pub decision: DecisionKind,
    pub reason: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema, Display, EnumString, IntoStaticStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum PublicationStatus {
    Pending,
    Approved,
    Denied,
    Withdrawn,
}

#[derive(Clone, Serialize, Deserialize, ToSchema)]
pub struct Publication {
    pub id: Uuid,
    pub status: PublicationStatus,
    pub memory_id: Uuid,
    pub requester: Name,
    pub reason: String,
    pub created_at: Time,
    pub decided_by: Option<Name>,
    pub decision_reason: String,
    pub may_decide: bool,
    /// What would be published, for a caller who can see the memory.
    pub projection: Option<Text>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct PublicationQuery {
    #[param(inline)]
    pub status: Option<PublicationStatus>,
    #[param(minimum = 1, maximum = 1000)]
    pub limit: Option<u32>,
    pub cursor: Option<String>,
}

#[derive(Clone, Serialize, Deserialize, ToSchema)]
pub struct PublicationPage {
    pub publications: Vec<Publication>,
    pub next: Option<String>,
}

/// An approved projection, or a marker that it is withdrawn.
#[derive(Clone, Serialize, Deserialize, ToSchema)]
#[serde(untagged)]
pub enum FeedItem {
    Withdrawn { memory_id: Uuid, withdrawn: bool },
    Published { memory_id: Uuid, title: String, summary: String, content: String, tags: Vec<String> },
}

/// Each memory appears once, at the position of its last change.
#[derive(Clone, Serialize, Deserialize, ToSchema)]
pub struct Feed {
    pub items: Vec<FeedItem>,
    pub next: Option<String>,
    /// The cursor for polling later changes. Unlike `next`, it is also set on the last page.
    pub resume: String,
}
