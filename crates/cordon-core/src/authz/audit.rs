//! Who may read which audit events.

use crate::{
    Name, Role, Viewer,
    api::{AuditAction, AuditEvent},
};

/// Actions whose memory ids would reveal what someone searched for.
pub const LOOKUP_ACTIONS: [AuditAction; 2] = [AuditAction::MemorySearch, AuditAction::MemoryList];

/// The events of a tenant that a person may read.
#[derive(Debug, PartialEq, Eq)]
pub struct AuditScope<'a> {
    pub tenant: &'a Name,
    pub user: &'a Name,
    /// If false, only the user's own actions and the events whose subject they are.
    pub can_read_all_events: bool,
    /// If false, the memory ids of another user's lookup are neither shown nor matched by a filter.
    pub can_see_all_lookup_results: bool,
}

pub fn get_scope(person: &Viewer) -> AuditScope<'_> {
    let is_investigator = person.has_role(Role::Investigator);
    AuditScope {
        tenant: &person.tenant,
        user: &person.user,
        can_read_all_events: is_investigator || person.has_role(Role::Admin),
        can_see_all_lookup_results: is_investigator,
    }
}

pub fn can_see_memory_ids(scope: &AuditScope<'_>, event: &AuditEvent) -> bool {
    let is_lookup = event.action.parse().is_ok_and(|action| LOOKUP_ACTIONS.contains(&action));
    !is_lookup || scope.can_see_all_lookup_results || event.user.as_ref() == Some(scope.user)
}
