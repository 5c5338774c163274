//! Who may call a provider with a user's own grant.

use crate::{ApiError, Caller, ErrorCode, Viewer};

/// A provider's response is private context, so it needs a person, or a direct room that cannot pass it on.
pub fn require_private_room(caller: &Caller) -> Result<&Viewer, ApiError> {
    let viewer = caller.require_user()?;
    if viewer.channel().is_some() {
        return Err(ErrorCode::RoomForbids
            .with_detail("A user's own accounts are closed in a channel. Ask in a direct message."));
    }
    if viewer.is_sharing() {
        return Err(ErrorCode::RoomForbids.with_detail("A sharing agent cannot use the user's own accounts."));
    }
    Ok(viewer)
}
