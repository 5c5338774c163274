//! Who may see a memory, and where a caller may write.
//!
//! An agent never reads what its user could not open, and private context never reaches a group room.

use strum::VariantArray;

use super::project;
use crate::{ApiError, Audience, AudienceKind, ErrorCode, Name, Role, Room, Viewer};

/// What a viewer sees of an audience's memories.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Visibility {
    Hidden,
    /// An id and a channel, without text.
    Pointer,
    Projection,
}

/// What corrections have left of a memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum VersionState {
    Current,
    /// Text that its owner wrote and that is no longer served. Only the owner reads it, in person.
    Outdated,
    /// A filed copy of an outdated memory. Its text is not its owner's, so nobody reads it.
    WithdrawnCopy,
}

/// The attributes of one memory that the rules depend on.
pub struct MemoryAttributes<'a> {
    pub audience: &'a Audience,
    pub owner: &'a Name,
    pub project: Option<&'a Name>,
    /// Whether the viewer's user is a member of the audience's channel.
    pub is_member: bool,
    /// False while it is pending or withheld.
    pub is_ready: bool,
    pub version_state: VersionState,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, VariantArray)]
pub enum Permission {
    /// Read its projection.
    Read,
    /// Learn its id and channel. `Read` implies it.
    ReadPointer,
    /// Read its original, or dismiss a finding.
    ReadOriginal,
    /// Name it in `replaces` or repeat its write, even if it is outdated. It discloses no text.
    Correct,
    Delete,
    /// Request its findings, or read them under a grant.
    RequestAccess,
    /// See that it exists, without text.
    ReadEntry,
}

/// Whether `viewer` has `permission` on the memory. Without it, the memory is reported as `not_found`.
pub fn is_permitted(viewer: &Viewer, permission: Permission, memory: &MemoryAttributes<'_>) -> bool {
    if !project::is_in_scope(viewer, memory.project) {
        return false;
    }
    let is_owner = *memory.owner == viewer.user;
    let audience_visibility = if memory.is_ready || is_owner {
        get_visibility(viewer, memory.audience, memory.is_member)
    } else {
        Visibility::Hidden
    };
    let is_served = is_version_served(viewer, memory);
    let visibility = if is_served { audience_visibility } else { Visibility::Hidden };
    let can_read = visibility == Visibility::Projection;
    let is_owner_in_person = is_owner && viewer.is_person();
    match permission {
        Permission::Read => can_read,
        Permission::ReadPointer => visibility != Visibility::Hidden,
        Permission::ReadOriginal => is_owner_in_person && is_served,
        Permission::Correct => {
            audience_visibility == Visibility::Projection && (is_owner || viewer.has_role(Role::Admin))
        }
        Permission::Delete => is_owner_in_person || (is_owner && can_read) || viewer.has_role(Role::Admin),
        Permission::RequestAccess => can_read || (is_served && viewer.has_role(Role::Investigator)),
        Permission::ReadEntry => viewer.has_role(Role::Admin) || viewer.has_role(Role::Investigator),
    }
}

/// Whether `memory.version_state` lets `viewer` have any of its text. No role or grant overrides it.
pub(super) fn is_version_served(viewer: &Viewer, memory: &MemoryAttributes<'_>) -> bool {
    match memory.version_state {
        VersionState::Current => true,
        VersionState::Outdated => viewer.is_person() && *memory.owner == viewer.user,
        VersionState::WithdrawnCopy => false,
    }
}

/// Rejects filing or publishing a version that is not current. `field` names it in the request.
pub fn check_is_current(field: &str, memory: &MemoryAttributes<'_>) -> Result<(), ApiError> {
    if memory.version_state != VersionState::Current {
        return Err(ApiError::invalid(field, "names a memory that has been corrected; use its live version"));
    }
    Ok(())
}

/// `is_member` says whether the viewer's user is a member of the audience's channel.
pub fn get_visibility(viewer: &Viewer, audience: &Audience, is_member: bool) -> Visibility {
    let is_own = audience.owner() == Some(&viewer.user);
    let can_read = match (audience, viewer.agent()) {
        _ if is_excluded_by_room(viewer, audience.kind()) => false,
        (Audience::Workspace, _) => true,
        (Audience::Private { .. }, _) | (Audience::Conversation { .. }, None) => is_own,
        (Audience::Conversation { channel, name, .. }, Some(agent)) => {
            agent.conversation.as_ref() == Some(name)
                && agent.room.channel() == channel.as_ref()
                && if channel.is_some() { is_member } else { is_own }
        }
        (Audience::Channel { .. }, None) => is_member,
        (Audience::Channel { name }, Some(agent)) => is_member && agent.room.channel() == Some(name),
    };
    match audience {
        _ if can_read => Visibility::Projection,
        Audience::Channel { .. } if is_member && can_see_pointers(viewer) => Visibility::Pointer,
        _ => Visibility::Hidden,
    }
}

/// Only an agent in a direct room gets pointers into its user's channels.
pub fn can_see_pointers(viewer: &Viewer) -> bool {
    viewer.agent().is_some_and(|agent| agent.room == Room::Direct)
}

/// Whether the viewer's room excludes every audience of this kind, whatever is stored there.
pub fn is_excluded_by_room(viewer: &Viewer, kind: AudienceKind) -> bool {
    let Some(agent) = viewer.agent() else {
        return kind == AudienceKind::Workspace && viewer.is_guest;
    };
    match kind {
        AudienceKind::Private => agent.room != Room::Direct,
        AudienceKind::Conversation => agent.conversation.is_none(),
        AudienceKind::Channel => agent.room.channel().is_none(),
        AudienceKind::Workspace => viewer.is_guest || matches!(agent.room, Room::Channel { has_outsiders: true, .. }),
    }
}

/// Rejects an audience that the caller named and that their room excludes.
pub fn check_room(viewer: &Viewer, kind: AudienceKind) -> Result<(), ApiError> {
    if !is_excluded_by_room(viewer, kind) {
        return Ok(());
    }
    Err(ErrorCode::RoomForbids.with_detail(match kind {
        AudienceKind::Private if viewer.is_sharing() => "A sharing agent has no private memory.",
        AudienceKind::Private => "Private memory is closed in a channel. Ask in a direct message.",
        AudienceKind::Conversation => "This token is in no conversation.",
        AudienceKind::Channel => "A channel's memory opens only in that channel. Ask there.",
        AudienceKind::Workspace => "Workspace memory is closed to guests, and in channels that have outsiders.",
    }))
}

/// Returns the audience of a write. Membership of its channel is checked later, inside the transaction.
pub fn resolve_write_audience(
    viewer: &Viewer,
    kind: Option<AudienceKind>,
    channel: Option<&Name>,
) -> Result<Audience, ApiError> {
    let default_kind = match viewer.agent().map(|agent| &agent.room) {
        None | Some(Room::Direct) => AudienceKind::Private,
        Some(Room::Sharing) => AudienceKind::Workspace,
        Some(Room::Channel { .. }) => AudienceKind::Channel,
    };
    let kind = kind.unwrap_or(if channel.is_some() { AudienceKind::Channel } else { default_kind });
    let is_own_channel = channel.is_none() || channel == viewer.channel();
    let is_shared = matches!(kind, AudienceKind::Channel | AudienceKind::Workspace);
    let is_own_room = kind == default_kind && (kind != AudienceKind::Channel || is_own_channel);
    if !viewer.is_person() && is_shared && !is_own_room {
        return Err(ErrorCode::SharingForbidden
            .with_detail("An agent writes only to its own room. The user can file a copy more widely, in person."));
    }
    check_room(viewer, kind)?;
    let accepts_channel = kind == AudienceKind::Channel || (kind == AudienceKind::Conversation && is_own_channel);
    if channel.is_some() && !accepts_channel {
        return Err(ApiError::invalid("channel", "goes only with the audience `channel`"));
    }
    let owner = viewer.user.clone();
    match kind {
        AudienceKind::Private => Ok(Audience::Private { owner }),
        AudienceKind::Workspace => Ok(Audience::Workspace),
        AudienceKind::Channel => match channel.or(viewer.channel()) {
            Some(name) => Ok(Audience::Channel { name: name.clone() }),
            None => Err(ApiError::invalid("channel", "is required for the audience `channel`")),
        },
        AudienceKind::Conversation => match viewer.conversation() {
            Some(name) => Ok(Audience::Conversation { owner, channel: viewer.channel().cloned(), name: name.clone() }),
            None => Err(ErrorCode::RoomForbids.with_detail("Only an agent in a conversation writes to it.")),
        },
    }
}

/// Checks that a memory in `derived` is no wider than its source in `source`.
pub fn check_derivation(source: &Audience, derived: &Audience) -> Result<(), ApiError> {
    let is_allowed = match source {
        Audience::Workspace => true,
        Audience::Channel { name } => derived.channel() == Some(name),
        Audience::Private { owner } => derived.owner() == Some(owner) && derived.channel().is_none(),
        Audience::Conversation { channel, name, .. } => {
            derived.conversation() == Some(name) && derived.channel() == channel.as_ref()
        }
    };
    if !is_allowed {
        return Err(
            ErrorCode::SharingForbidden.with_detail("A memory can be no wider than those that it is derived from.")
        );
    }
    Ok(())
}

/// Checks a deletion or a correction. The error tells that the memory exists only to a viewer who can read it.
pub fn check_can_delete(viewer: &Viewer, memory: &MemoryAttributes<'_>) -> Result<(), ApiError> {
    if is_permitted(viewer, Permission::Delete, memory) {
        return Ok(());
    }
    if !is_permitted(viewer, Permission::Read, memory) {
        return Err(ApiError::not_found("memory"));
    }
    let code = if viewer.is_person() { ErrorCode::RoleRequired } else { ErrorCode::PersonRequired };
    Err(code.with_detail("This memory is another user's. Only its owner or an admin can delete or correct it."))
}

pub fn check_can_end_conversation(viewer: &Viewer, conversation: &Name) -> Result<(), ApiError> {
    if viewer.conversation() != Some(conversation) {
        return Err(ErrorCode::RoomForbids.with_detail("Only an agent in a conversation can end it."));
    }
    Ok(())
}

/// Whether the viewer is told a topic finding's category, which is itself a disclosure.
pub fn can_see_topic_categories(viewer: &Viewer, audience: &Audience, owner: &Name) -> bool {
    let is_owner = *owner == viewer.user;
    (is_owner && (viewer.is_person() || audience.is_private())) || viewer.has_role(Role::Investigator)
}

pub fn can_see_provenance(viewer: &Viewer, owner: &Name) -> bool {
    (viewer.is_person() && viewer.user == *owner) || viewer.has_role(Role::Investigator)
}

/// Whether the viewer's entries include finding categories, lineage and provenance.
pub fn can_see_entry_details(viewer: &Viewer) -> bool {
    viewer.has_role(Role::Investigator)
}
