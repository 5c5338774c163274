//! Who may make, see and decide an access request, and what its grant releases.

use std::collections::BTreeSet;

use super::{
    memory::{self, MemoryAttributes, Permission},
    project,
};
use crate::{
    AccessRequestAttributes, AccessState, ApiError, Audience, Category, ErrorCode, Finding, FindingOrigin,
    FindingState, Name, Role, Viewer, api::Policy,
};

/// The requests of a tenant among which [`can_view`] can hold.
#[derive(Debug, PartialEq, Eq)]
pub enum AccessRequestScope<'a> {
    /// Those that this user's agent made in this room. `conversation` restricts requests about a conversation's
    /// memories.
    MadeByAgent {
        user: &'a Name,
        agent: &'a Name,
        is_sharing: bool,
        channel: Option<&'a Name>,
        conversation: Option<&'a Name>,
    },
    /// All but other owners' owner-only requests.
    Reviewable { user: &'a Name },
    /// Those whose requester or owner is this user.
    OfUser { user: &'a Name },
}

pub fn get_scope(viewer: &Viewer) -> AccessRequestScope<'_> {
    let user = &viewer.user;
    match viewer.agent_name() {
        Some(agent) => AccessRequestScope::MadeByAgent {
            user,
            agent,
            is_sharing: viewer.is_sharing(),
            channel: viewer.channel(),
            conversation: viewer.conversation(),
        },
        None if viewer.has_role(Role::Reviewer) => AccessRequestScope::Reviewable { user },
        None => AccessRequestScope::OfUser { user },
    }
}

/// A person sees their own requests and those that they may decide. An agent sees its own, made in its present room.
/// `audience` is the memory's.
pub fn can_view(viewer: &Viewer, request: &AccessRequestAttributes, audience: &Audience) -> bool {
    let is_in_scope = match get_scope(viewer) {
        AccessRequestScope::MadeByAgent { is_sharing, channel, conversation, .. } => {
            let is_other_conversation = audience.conversation().is_some()
                && request.conversation.as_ref().is_some_and(|name| Some(name) != conversation);
            is_requester(viewer, request)
                && request.is_sharing == is_sharing
                && request.channel.as_ref() == channel
                && !is_other_conversation
        }
        AccessRequestScope::Reviewable { user } => !request.is_owner_only || request.owner == *user,
        AccessRequestScope::OfUser { user } => request.requester == *user || request.owner == *user,
    };
    is_in_scope && project::is_in_scope(viewer, request.project.as_ref())
}

/// Whether the request's handle works for `viewer`: the same user, and the same agent or both in person.
pub fn is_requester(viewer: &Viewer, request: &AccessRequestAttributes) -> bool {
    request.requester == viewer.user && request.agent.as_ref() == viewer.agent_name()
}

/// Returns the attributes of a request that `viewer` makes about `memory`.
pub fn build_attributes(viewer: &Viewer, memory: &MemoryAttributes<'_>) -> AccessRequestAttributes {
    AccessRequestAttributes {
        owner: memory.owner.clone(),
        project: memory.project.cloned(),
        requester: viewer.user.clone(),
        agent: viewer.agent_name().cloned(),
        channel: viewer.channel().cloned(),
        conversation: viewer.conversation().cloned(),
        is_sharing: viewer.is_sharing(),
        is_owner_only: *memory.owner == viewer.user && memory.audience.owner().is_some(),
        is_investigation: !memory::is_permitted(viewer, Permission::Read, memory),
    }
}

/// Returns those of a memory's `findings` that `numbers` selects, or by default all that can be requested.
pub fn select_findings(
    findings: &[Finding],
    numbers: Option<&[u32]>,
    is_investigation: bool,
) -> Result<Vec<Finding>, ApiError> {
    // An investigator must learn no more by trying numbers than the entry lists.
    let is_known =
        |finding: &Finding| if is_investigation { finding.is_listed_in_entries() } else { finding.is_masked() };
    let Some(numbers) = numbers else {
        let is_hidden = |finding: &Finding| finding.is_masked() || (is_investigation && finding.is_shown_by_category());
        return Ok(findings.iter().filter(|finding| is_hidden(finding) || is_known(finding)).cloned().collect());
    };
    let numbers: BTreeSet<u32> = numbers.iter().copied().collect();
    let selected: Vec<Finding> =
        findings.iter().filter(|finding| is_known(finding) && numbers.contains(&finding.number)).cloned().collect();
    if selected.len() < numbers.len() {
        return Err(ApiError::invalid("findings", "holds a number that is not a masked finding of this memory"));
    }
    Ok(selected)
}

/// Credentials are never restored.
pub fn is_releasable(finding: &Finding) -> bool {
    finding.category != Category::Credential
}

/// Rejects a request or an approval that would release nothing. An investigator's grant opens the projection, so it
/// needs no finding.
pub fn check_grant_not_empty(request: &AccessRequestAttributes, numbers: &BTreeSet<u32>) -> Result<(), ApiError> {
    if numbers.is_empty() && !request.is_investigation {
        return Err(ErrorCode::NothingReleasable.with_detail(
            "There is nothing to release: no such detail is masked, or it is a credential, which is never released.",
        ));
    }
    Ok(())
}

pub fn can_decide(viewer: &Viewer, request: &AccessRequestAttributes) -> bool {
    let is_reviewer = viewer.has_role(Role::Reviewer) && !request.is_owner_only && request.requester != viewer.user;
    viewer.is_person() && (request.owner == viewer.user || is_reviewer)
}

/// For a request that `person` can view, and so either made or may decide.
pub fn check_can_decide(person: &Viewer, request: &AccessRequestAttributes) -> Result<(), ApiError> {
    if can_decide(person, request) {
        return Ok(());
    }
    let code = if person.has_role(Role::Reviewer) { ErrorCode::SelfApproval } else { ErrorCode::RoleRequired };
    Err(code.with_detail("You cannot decide your own request. The memory's owner or another reviewer must."))
}

/// Whether the request's view lists `finding`. An investigator must not learn that a tenant's term matched.
pub fn can_see_finding(viewer: &Viewer, request: &AccessRequestAttributes, finding: &Finding) -> bool {
    can_decide(viewer, request) || !request.is_investigation || finding.origin != FindingOrigin::Tenant
}

pub fn can_see_topic_categories(viewer: &Viewer, request: &AccessRequestAttributes, audience: &Audience) -> bool {
    can_decide(viewer, request) || memory::can_see_topic_categories(viewer, audience, &request.owner)
}

/// Returns the number of different deciders who must approve the release of `findings`.
pub fn count_required_approvals<'a>(
    request: &AccessRequestAttributes,
    findings: impl IntoIterator<Item = &'a Finding>,
    policy: &Policy,
) -> u32 {
    if request.is_owner_only {
        return 1;
    }
    let mut required_approvals = 1;
    for finding in findings {
        for (category, count) in &policy.approvals {
            // A sentence under `protect` was never classified, so it may be of any topic.
            if finding.categories().any(|own| own == *category)
                || (finding.origin == FindingOrigin::Writer && !category.is_value())
            {
                required_approvals = required_approvals.max(*count);
            }
        }
    }
    required_approvals
}

/// Returns `findings` as they apply outside their memory's audience: what only `show_in_private` unmasks is masked.
pub fn mask_shown_findings(findings: &[Finding]) -> Vec<Finding> {
    let mut findings = findings.to_vec();
    for finding in findings.iter_mut().filter(|finding| finding.is_shown_by_category()) {
        finding.state = FindingState::Masked;
    }
    findings
}

/// Whether a protected read by `viewer` leaves unmasked what the memory's audience is shown.
pub fn can_read_shown_findings(viewer: &Viewer, memory: &MemoryAttributes<'_>) -> bool {
    memory::is_permitted(&get_grant_viewer(viewer), Permission::Read, memory)
}

/// Returns the numbers that a read restores: those granted, except findings that have since been given a topic which
/// needs more approvals than the grant has. `requested` holds the findings as they were when the request was made.
pub fn select_restored_numbers(
    request: &AccessRequestAttributes,
    state: &AccessState,
    requested: &[Finding],
    current: &[Finding],
    policy: &Policy,
) -> Vec<u32> {
    let is_granted = |finding: &&Finding| state.terms.findings.contains(&finding.number);
    let approval_count =
        count_required_approvals(request, requested.iter().filter(is_granted), policy).max(state.approval_count);
    let is_approved = |finding: &&Finding| count_required_approvals(request, [*finding], policy) <= approval_count;
    current.iter().filter(is_granted).filter(is_approved).map(|finding| finding.number).collect()
}

/// Returns the principal that must still have [`Permission::RequestAccess`] on the memory when a grant is read: the
/// requester's user, in person.
pub fn get_grant_viewer(viewer: &Viewer) -> Viewer {
    if viewer.is_person() { viewer.clone() } else { viewer.to_person() }
}

/// Checks a protected read by the request's requester. `memory` is `None` if it no longer exists.
pub fn check_can_read(viewer: &Viewer, memory: Option<&MemoryAttributes<'_>>) -> Result<(), ApiError> {
    if viewer.channel().is_some() {
        return Err(ErrorCode::RoomForbids
            .with_detail("A protected detail cannot be read in a channel. Read it in a direct message."));
    }
    let principal = get_grant_viewer(viewer);
    let memory = memory.filter(|memory| memory::is_permitted(&principal, Permission::RequestAccess, memory));
    let memory = memory.filter(|memory| memory::is_version_served(viewer, memory));
    let memory = memory.ok_or_else(|| ApiError::not_found("request"))?;
    if viewer.is_sharing() && !memory::is_permitted(viewer, Permission::Read, memory) {
        return Err(
            ErrorCode::RoomForbids.with_detail("A sharing agent reads details only of memories that it can see.")
        );
    }
    Ok(())
}
