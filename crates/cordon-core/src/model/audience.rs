//! The audience of a memory.

use serde::{Deserialize, Serialize};
use strum::{Display, EnumString, IntoStaticStr, VariantArray};
use utoipa::ToSchema;

use super::name::Name;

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
pub enum AudienceKind {
    Private,
    Conversation,
    Channel,
    Workspace,
}

/// The unit of visibility, keys and ranking, within one tenant. Its JSON is part of stored idempotency digests.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize)]
pub enum Audience {
    Private {
        owner: Name,
    },
    /// One user's memories in a conversation. Agents in a channel's conversation see those of every user.
    Conversation {
        owner: Name,
        channel: Option<Name>,
        name: Name,
    },
    Channel {
        name: Name,
    },
    Workspace,
}

impl Audience {
    pub fn kind(&self) -> AudienceKind {
        match self {
            Self::Private { .. } => AudienceKind::Private,
            Self::Conversation { .. } => AudienceKind::Conversation,
            Self::Channel { .. } => AudienceKind::Channel,
            Self::Workspace => AudienceKind::Workspace,
        }
    }

    pub fn owner(&self) -> Option<&Name> {
        match self {
            Self::Private { owner } | Self::Conversation { owner, .. } => Some(owner),
            Self::Channel { .. } | Self::Workspace => None,
        }
    }

    pub fn channel(&self) -> Option<&Name> {
        match self {
            Self::Conversation { channel, .. } => channel.as_ref(),
            Self::Channel { name } => Some(name),
            Self::Private { .. } | Self::Workspace => None,
        }
    }

    pub fn conversation(&self) -> Option<&Name> {
        match self {
            Self::Conversation { name, .. } => Some(name),
            _ => None,
        }
    }

    pub fn is_private(&self) -> bool {
        self.kind() == AudienceKind::Private
    }
}
