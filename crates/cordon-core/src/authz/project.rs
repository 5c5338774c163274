//! Project scope: a token bound to a project sees that project and what has none, and writes only to that project.

use crate::{ApiError, Caller, ErrorCode, Name, Viewer};

pub fn is_in_scope(viewer: &Viewer, project: Option<&Name>) -> bool {
    viewer.project.is_none() || project.is_none() || viewer.project.as_ref() == project
}

/// Checks the `project` filter of a list or a search.
pub fn check_filter(viewer: &Viewer, project: Option<&Name>) -> Result<(), ApiError> {
    if !is_in_scope(viewer, project) {
        return Err(ErrorCode::RoomForbids.with_detail("This token is bound to a project, and sees no other."));
    }
    Ok(())
}

/// Returns the project of a memory or token that `viewer` creates.
pub fn resolve_for_write(viewer: &Viewer, requested: Option<&Name>) -> Result<Option<Name>, ApiError> {
    if !is_in_scope(viewer, requested) {
        return Err(ErrorCode::SharingForbidden
            .with_detail("This token is bound to a project, and so is every memory and token that it creates."));
    }
    Ok(requested.or(viewer.project.as_ref()).cloned())
}

/// Whether `caller` may bind a new token to a `project` whose name the tenant's policy masks. What such a token sees
/// would confirm a guess of the name.
pub fn can_bind_masked_name(caller: &Caller, project: &Name) -> bool {
    caller.viewer().is_none_or(|viewer| viewer.project.as_ref() == Some(project))
}

/// Checks a correction of a memory in `project`. A bound token would move a memory that has none into its own project,
/// and so take it from every other.
pub fn check_correction(viewer: &Viewer, project: Option<&Name>) -> Result<(), ApiError> {
    if viewer.project.is_some() && viewer.project.as_ref() != project {
        return Err(ErrorCode::SharingForbidden
            .with_detail("This token is bound to a project, and corrects only that project's memories."));
    }
    Ok(())
}
