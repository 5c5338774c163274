//! Tokens, users, apps and channels.

use serde::{Deserialize, Serialize};
use strum::{Display, EnumString, IntoStaticStr};
use utoipa::{IntoParams, ToSchema};
use uuid::Uuid;

use crate::{Name, Role, Time};

#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema, Display, EnumString, IntoStaticStr,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum TokenKind {
    #[default]
    Agent,
    Person,
    App,
}

#[derive(Clone, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewToken {
    /// `agent` or `person`. Only the operator makes apps.
    pub kind: TokenKind,
    /// Apps only.
    pub user: Option<Name>,
    /// Apps only: marks or unmarks the user as a guest.
    pub guest: Option<bool>,
    /// Required for an agent.
    pub agent: Option<Name>,
    pub channel: Option<Name>,
    pub conversation: Option<Name>,
    /// The agent writes to the workspace, and sees nothing private.
    pub share: Option<bool>,
    pub project: Option<Name>,
    #[schema(minimum = 1, maximum = 315_360_000)]
    pub ttl_seconds: Option<u32>,
}

#[derive(Clone, Serialize, Deserialize, ToSchema)]
pub struct IssuedToken {
    pub id: Uuid,
    /// Returned once.
    pub token: String,
    pub expires_at: Option<Time>,
}

/// A token's principal and bindings.
#[derive(Clone, Serialize, Deserialize, ToSchema)]
pub struct TokenSummary {
    pub id: Uuid,
    pub kind: TokenKind,
    pub user: Option<Name>,
    /// The app that holds or issued it.
    pub app: Option<Name>,
    pub agent: Option<Name>,
    pub channel: Option<Name>,
    pub conversation: Option<Name>,
    pub share: bool,
    pub project: Option<Name>,
    pub issuer_id: Option<Uuid>,
    pub created_at: Time,
    pub expires_at: Option<Time>,
}

#[derive(Clone, Serialize, Deserialize, ToSchema)]
pub struct TokenPage {
    pub tokens: Vec<TokenSummary>,
    pub next: Option<String>,
}

/// The authenticated caller.
#[derive(Clone, Serialize, Deserialize, ToSchema)]
pub struct Identity {
    pub tenant: Name,
    pub token_id: Uuid,
    pub kind: TokenKind,
    pub user: Option<Name>,
    pub app: Option<Name>,
    pub roles: Vec<Role>,
    pub guest: bool,
    pub agent: Option<Name>,
    pub channel: Option<Name>,
    pub conversation: Option<Name>,
    pub share: bool,
    pub project: Option<Name>,
    pub expires_at: Option<Time>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct UserSummary {
    pub name: Name,
    pub roles: Vec<Role>,
    pub guest: bool,
    pub active: bool,
    pub created_at: Time,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct UserPage {
    pub users: Vec<UserSummary>,
    pub next: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct AppSummary {
    pub name: Name,
    pub person_tokens: bool,
    pub roles: Vec<Role>,
    pub created_at: Time,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct AppPage {
    pub apps: Vec<AppSummary>,
    pub next: Option<String>,
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct DryRunQuery {
    /// Counts the memories that would be erased, and changes nothing.
    pub dry_run: Option<bool>,
}

/// A field left out keeps its value.
#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct ChannelUpdate {
    /// The complete list.
    #[schema(max_items = 100_000)]
    pub members: Option<Vec<Name>>,
    /// Those among the members who are guests.
    #[schema(max_items = 100_000)]
    pub guests: Option<Vec<Name>>,
    /// Shared with another organisation.
    pub external: Option<bool>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct MemberUpdate {
    pub guest: Option<bool>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Channel {
    pub name: Name,
    pub members: Vec<Name>,
    pub guests: Vec<Name>,
    pub external: bool,
    pub made_by_app: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct ChannelSummary {
    pub name: Name,
    pub member_count: u64,
    /// It is external or has a guest, so workspace memory is unavailable in it.
    pub has_outsiders: bool,
    pub made_by_app: bool,
    /// Whether the caller is in it.
    pub is_member: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct ChannelPage {
    pub channels: Vec<ChannelSummary>,
    pub next: Option<String>,
}
