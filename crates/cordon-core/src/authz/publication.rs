//! Who may see and decide a publication request.

use super::project;
use crate::{ApiError, Audience, Caller, ErrorCode, Name, Role, Viewer};

/// The publication requests of a tenant among which [`can_view`] can hold.
#[derive(Debug, PartialEq, Eq)]
pub enum PublicationScope<'a> {
    All,
    /// Those whose requester or owner is this user.
    OfUser {
        user: &'a Name,
    },
}

pub fn get_scope(person: &Viewer) -> PublicationScope<'_> {
    if person.has_role(Role::Reviewer) {
        PublicationScope::All
    } else {
        PublicationScope::OfUser { user: &person.user }
    }
}

/// Whether `person` may list and withdraw a request. `owner` and `project` are those of its memory.
pub fn can_view(person: &Viewer, requester: &Name, owner: &Name, project: Option<&Name>) -> bool {
    let is_in_scope = match get_scope(person) {
        PublicationScope::All => true,
        PublicationScope::OfUser { user } => requester == user || owner == user,
    };
    is_in_scope && project::is_in_scope(person, project)
}

/// Whether the caller's feed has the entry of a memory in `project`.
pub fn is_in_feed(caller: &Caller, project: Option<&Name>) -> bool {
    caller.viewer().is_none_or(|person| project::is_in_scope(person, project))
}

pub fn check_audience(audience: &Audience) -> Result<(), ApiError> {
    if *audience != Audience::Workspace {
        return Err(ErrorCode::SharingForbidden
            .with_detail("Only a workspace memory can be published. File a copy there first."));
    }
    Ok(())
}

pub fn require_reviewer(caller: &Caller) -> Result<&Viewer, ApiError> {
    caller.require_any_role(&[Role::Reviewer])
}

pub fn can_decide(person: &Viewer, requester: &Name) -> bool {
    person.has_role(Role::Reviewer) && *requester != person.user
}

pub fn check_can_decide(reviewer: &Viewer, requester: &Name) -> Result<(), ApiError> {
    if !can_decide(reviewer, requester) {
        return Err(ErrorCode::SelfApproval.with_detail("You cannot decide your own request. Another reviewer must."));
    }
    Ok(())
}
