//! Audit events: ids, enums, counts and times, and nothing that a caller wrote.

use serde::{Deserialize, Serialize};
use strum::{Display, EnumString, IntoStaticStr, VariantArray};
use utoipa::{IntoParams, ToSchema};
use uuid::Uuid;

use super::pagination::Order;
use crate::{Name, Time};

/// What was done or attempted. `MemoryWrite` is written `memory.write`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Display, EnumString, IntoStaticStr, VariantArray)]
pub enum AuditAction {
    #[strum(serialize = "access.approve")]
    AccessApprove,
    #[strum(serialize = "access.deny")]
    AccessDeny,
    #[strum(serialize = "access.expire")]
    AccessExpire,
    #[strum(serialize = "access.read")]
    AccessRead,
    #[strum(serialize = "access.request")]
    AccessRequest,
    #[strum(serialize = "access.revoke")]
    AccessRevoke,
    #[strum(serialize = "app.add")]
    AppAdd,
    #[strum(serialize = "app.list")]
    AppList,
    #[strum(serialize = "app.remove")]
    AppRemove,
    #[strum(serialize = "audit.read")]
    AuditRead,
    #[strum(serialize = "audit.verify")]
    AuditVerify,
    #[strum(serialize = "call.admit")]
    CallAdmit,
    #[strum(serialize = "channel.change")]
    ChannelChange,
    #[strum(serialize = "channel.delete")]
    ChannelDelete,
    #[strum(serialize = "channel.list")]
    ChannelList,
    #[strum(serialize = "connection.add")]
    ConnectionAdd,
    #[strum(serialize = "connection.begin")]
    ConnectionBegin,
    #[strum(serialize = "connection.list")]
    ConnectionList,
    #[strum(serialize = "connection.refresh")]
    ConnectionRefresh,
    #[strum(serialize = "connection.remove")]
    ConnectionRemove,
    #[strum(serialize = "conversation.end")]
    ConversationEnd,
    #[strum(serialize = "entry.list")]
    EntryList,
    #[strum(serialize = "feed.read")]
    FeedRead,
    #[strum(serialize = "finding.dismiss")]
    FindingDismiss,
    #[strum(serialize = "identity_provider.add")]
    IdentityProviderAdd,
    #[strum(serialize = "identity_provider.remove")]
    IdentityProviderRemove,
    #[strum(serialize = "key.rotate")]
    KeyRotate,
    #[strum(serialize = "member.remove")]
    MemberRemove,
    #[strum(serialize = "memory.erase")]
    MemoryErase,
    #[strum(serialize = "memory.file")]
    MemoryFile,
    #[strum(serialize = "memory.list")]
    MemoryList,
    #[strum(serialize = "memory.original")]
    MemoryOriginal,
    #[strum(serialize = "memory.read")]
    MemoryRead,
    #[strum(serialize = "memory.retry")]
    MemoryRetry,
    #[strum(serialize = "memory.search")]
    MemorySearch,
    #[strum(serialize = "memory.withhold")]
    MemoryWithhold,
    #[strum(serialize = "memory.write")]
    MemoryWrite,
    #[strum(serialize = "policy.change")]
    PolicyChange,
    #[strum(serialize = "policy.read")]
    PolicyRead,
    #[strum(serialize = "provider.add")]
    ProviderAdd,
    #[strum(serialize = "provider.call")]
    ProviderCall,
    #[strum(serialize = "provider.remove")]
    ProviderRemove,
    #[strum(serialize = "publication.approve")]
    PublicationApprove,
    #[strum(serialize = "publication.deny")]
    PublicationDeny,
    #[strum(serialize = "publication.list")]
    PublicationList,
    #[strum(serialize = "publication.request")]
    PublicationRequest,
    #[strum(serialize = "publication.withdraw")]
    PublicationWithdraw,
    #[strum(serialize = "reply.check")]
    ReplyCheck,
    #[strum(serialize = "request.view")]
    RequestView,
    #[strum(serialize = "role.remove")]
    RoleRemove,
    #[strum(serialize = "sign_in.close")]
    SignInClose,
    #[strum(serialize = "sign_in.link")]
    SignInLink,
    #[strum(serialize = "sign_in.open")]
    SignInOpen,
    #[strum(serialize = "store.reapply")]
    StoreReapply,
    #[strum(serialize = "store.restore")]
    StoreRestore,
    #[strum(serialize = "text.classify")]
    TextClassify,
    #[strum(serialize = "token.issue")]
    TokenIssue,
    #[strum(serialize = "token.list")]
    TokenList,
    #[strum(serialize = "token.revoke")]
    TokenRevoke,
    #[strum(serialize = "token.rotate")]
    TokenRotate,
    #[strum(serialize = "user.add")]
    UserAdd,
    #[strum(serialize = "user.deactivate")]
    UserDeactivate,
    #[strum(serialize = "user.list")]
    UserList,
    #[strum(serialize = "webhook.remove")]
    WebhookRemove,
    #[strum(serialize = "webhook.set")]
    WebhookSet,
}

/// One audit event. The hash chain covers its JSON as stored, so a field added later must be optional.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct AuditEvent {
    /// From 1 within the tenant, without gaps.
    pub sequence: u64,
    pub at: Time,
    pub tenant: Name,
    pub action: String,
    /// `ok`, or the error's code.
    pub outcome: String,
    /// Null for an app, the operator, and background workers.
    pub user: Option<Name>,
    pub agent: Option<Name>,
    /// `direct` or `channel` for an agent.
    pub room: Option<String>,
    pub channel: Option<Name>,
    pub conversation: Option<Name>,
    pub memory_ids: Vec<Uuid>,
    pub request_id: Option<Uuid>,
    /// A provider connection that was used or changed.
    pub credential_id: Option<Uuid>,
    pub app: Option<Name>,
    /// The token that made the call.
    pub token_id: Option<Uuid>,
    /// The name or id of the user, app, channel, conversation or token that was acted on.
    pub target: Option<String>,
    pub count: Option<u64>,
}

impl AuditEvent {
    pub const COLUMNS: [&str; 17] = [
        "sequence",
        "at",
        "tenant",
        "action",
        "outcome",
        "user",
        "agent",
        "room",
        "channel",
        "conversation",
        "memory_ids",
        "request_id",
        "credential_id",
        "app",
        "token_id",
        "target",
        "count",
    ];

    /// The cells under [`Self::COLUMNS`]. A name that a spreadsheet would take for a formula, a number or a date
    /// gets a leading apostrophe.
    pub fn to_spreadsheet_cells(&self) -> [String; 17] {
        fn format_value(value: Option<impl ToString>) -> String {
            value.map(|value| value.to_string()).unwrap_or_default()
        }
        fn escape_name(name: Option<&str>) -> String {
            let name = name.unwrap_or_default();
            let is_safe = name.is_empty() || name.starts_with(char::is_alphabetic) || name.parse::<Uuid>().is_ok();
            if is_safe { name.to_owned() } else { format!("'{name}") }
        }
        [
            self.sequence.to_string(),
            self.at.to_string(),
            escape_name(Some(&self.tenant)),
            self.action.clone(),
            self.outcome.clone(),
            escape_name(self.user.as_deref()),
            escape_name(self.agent.as_deref()),
            format_value(self.room.as_ref()),
            escape_name(self.channel.as_deref()),
            escape_name(self.conversation.as_deref()),
            self.memory_ids.iter().map(Uuid::to_string).collect::<Vec<_>>().join(" "),
            format_value(self.request_id),
            format_value(self.credential_id),
            escape_name(self.app.as_deref()),
            format_value(self.token_id),
            escape_name(self.target.as_deref()),
            format_value(self.count),
        ]
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct AuditQuery {
    pub memory_id: Option<Uuid>,
    pub request_id: Option<Uuid>,
    #[param(inline)]
    pub user: Option<Name>,
    /// Such as `memory.write`.
    pub action: Option<String>,
    /// `true` selects only errors, and `false` only successes.
    pub refused: Option<bool>,
    #[param(inline)]
    pub after: Option<Time>,
    #[param(inline)]
    pub before: Option<Time>,
    /// Default `oldest`.
    #[param(inline)]
    pub order: Option<Order>,
    #[param(minimum = 1, maximum = 1000)]
    pub limit: Option<u32>,
    pub cursor: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct AuditEventPage {
    pub events: Vec<AuditEvent>,
    pub next: Option<String>,
}

/// A line of an export in JSON Lines.
#[derive(Serialize, Deserialize)]
pub struct AuditExportLine {
    #[serde(flatten)]
    pub event: AuditEvent,
    /// On the first line: the latest sequence number when the export began, so that truncation is detectable.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub export_last_sequence: Option<u64>,
}

/// The result of verifying a tenant's hash chain, and the tables that its filters and statistics read.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct AuditVerification {
    pub intact: bool,
    /// The number of events verified.
    pub lines: u64,
    /// The sequence number of the first event that is modified, missing, or misreported by a filter or a summary.
    pub broken_at: Option<u64>,
    /// Null if `intact`.
    pub broken_part: Option<AuditPart>,
}

/// A stored part of the audit log.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum AuditPart {
    Events,
    /// What the `memory_id` filter reads.
    MemoryIndex,
    /// What the time filters and the statistics read.
    DailyTotals,
}

impl AuditVerification {
    /// What is wrong with the event `broken_at`, as the predicate of a sentence.
    pub fn describe_defect(&self) -> &'static str {
        match self.broken_part {
            Some(AuditPart::Events) | None => "is edited or missing",
            Some(AuditPart::MemoryIndex) => "has edited rows in the index of the memory filter",
            Some(AuditPart::DailyTotals) => "has edited daily totals, which time filters and charts read",
        }
    }
}
