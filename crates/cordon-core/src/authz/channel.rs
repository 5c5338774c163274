//! Who may see, create, change and delete a channel.

use crate::{ApiError, Caller, ErrorCode};

/// The attributes of one channel that the rules depend on.
#[derive(Clone, Copy, Debug)]
pub struct ChannelAttributes {
    pub is_made_by_app: bool,
    /// Whether the caller's user is a member. False for an app.
    pub is_member: bool,
    /// Whether the caller's user made it, and nobody else has removed them since. False for an app.
    pub is_creator: bool,
}

/// An app or an admin sees every channel, and any other person those of which they are a member or the creator.
pub fn can_view_all(caller: &Caller) -> bool {
    caller.require_app_or_admin().is_ok()
}

pub fn can_view(caller: &Caller, channel: ChannelAttributes) -> bool {
    channel.is_member || channel.is_creator || can_view_all(caller)
}

pub fn check_can_create(caller: &Caller, tenant_has_app: bool) -> Result<(), ApiError> {
    caller.require_app_or_person()?;
    if caller.app().is_none() && tenant_has_app {
        return Err(ErrorCode::RoleRequired.with_detail("This tenant has an app, so only apps make channels."));
    }
    Ok(())
}

pub fn check_can_update(caller: &Caller, channel: ChannelAttributes) -> Result<(), ApiError> {
    caller.require_app_or_person()?;
    if channel.is_made_by_app && caller.app().is_none() {
        return Err(ErrorCode::RoleRequired.with_detail("An app made this channel, so only apps change it."));
    }
    if !channel.is_made_by_app && !channel.is_member && !channel.is_creator {
        return Err(ErrorCode::RoleRequired
            .with_detail("A person made this channel, so only its members and its maker change it."));
    }
    Ok(())
}

/// An admin removes a member of any channel, even one whose app has been removed. That lets no admin join it.
pub fn check_can_remove_member(caller: &Caller, channel: ChannelAttributes) -> Result<(), ApiError> {
    caller.require_admin().map(drop).or_else(|_| check_can_update(caller, channel))
}

/// An admin deletes any channel, and an app those that an app made.
pub fn check_can_delete(caller: &Caller, channel: ChannelAttributes) -> Result<(), ApiError> {
    caller.require_app_or_admin()?;
    if caller.app().is_some() { check_can_update(caller, channel) } else { Ok(()) }
}
