//! Lists, gets and deletes channels, which either an app mirrors from a chat system or people create.

use cordon_core::{
    ApiError, AuditRecord, Caller, Name,
    api::{AuditAction, Channel, ChannelPage, ErasureResult, PageQuery},
    authz::{self, channel::ChannelAttributes},
    limits,
};
use cordon_store::{ChannelState, ErasureScope, Reader};

use super::dry_run::complete_dry_run;
use crate::{error::Result, pagination::parse_cursor, service::Service};

impl Service {
    /// Lists the channels of which the person is a member, or all channels for an app or an admin.
    pub async fn list_channels(&self, caller: &Caller, query: PageQuery) -> Result<ChannelPage> {
        self.run_audited_on_error(AuditRecord::new(caller, AuditAction::ChannelList), async |_| {
            caller.require_app_or_person()?;
            let cursor: Option<Name> = parse_cursor(query.cursor.as_deref())?;
            let limit = limits::resolve_page_size(query.limit)?;
            let can_view_all = authz::channel::can_view_all(caller);
            let mut reader = self.store.reader();
            let page =
                reader.list_channels(&caller.tenant, caller.user(), can_view_all, cursor.as_ref(), limit).await?;
            Ok(ChannelPage { next: page.next_cursor(), channels: page.items })
        })
        .await
    }

    pub async fn get_channel(&self, caller: &Caller, name: &Name) -> Result<Channel> {
        self.run_audited_on_error(AuditRecord::new(caller, AuditAction::ChannelList), async |_| {
            caller.require_app_or_person()?;
            let mut reader = self.store.reader();
            let state = load_channel_state(&mut reader, caller, name).await?;
            if !authz::channel::can_view(caller, build_attributes(caller, &state)) {
                return Err(channel_not_found_error());
            }
            reader.get_channel(&caller.tenant, name).await?.ok_or_else(channel_not_found_error)
        })
        .await
    }

    /// Also erases the channel's memories.
    pub async fn delete_channel(&self, caller: &Caller, name: &Name) -> Result<ErasureResult> {
        self.run_audited(AuditRecord::new(caller, AuditAction::ChannelDelete), async |audit| {
            caller.require_app_or_admin()?;
            let mut transaction = self.begin_transaction(caller).await?;
            check_can_delete(&mut transaction, caller, name).await?;
            transaction.remove_channel(&caller.tenant, name).await?;
            audit.event.target = Some(name.to_string());
            let erasure = transaction.erase_audiences(&caller.tenant, ErasureScope::Channel(name)).await?;
            self.commit_erasure(transaction, erasure, audit).await
        })
        .await
    }

    /// Counts the memories that [`Self::delete_channel`] would erase, and changes nothing.
    pub async fn preview_channel_deletion(&self, caller: &Caller, name: &Name) -> Result<ErasureResult> {
        self.run_audited(AuditRecord::new(caller, AuditAction::ChannelDelete), async |audit| {
            caller.require_app_or_admin()?;
            let mut reader = self.store.reader();
            check_can_delete(&mut reader, caller, name).await?;
            Ok(complete_dry_run(audit, name, reader.count_channel_erasure(&caller.tenant, name).await?))
        })
        .await
    }
}

async fn check_can_delete(reader: &mut Reader<'_>, caller: &Caller, name: &Name) -> Result<()> {
    let state = load_channel_state(reader, caller, name).await?;
    authz::channel::check_can_delete(caller, build_attributes(caller, &state))
}

pub(super) async fn load_channel_state(reader: &mut Reader<'_>, caller: &Caller, name: &Name) -> Result<ChannelState> {
    reader.get_channel_state(&caller.tenant, name, caller.user()).await?.ok_or_else(channel_not_found_error)
}

/// `state` must have been loaded for the caller's user.
pub(super) fn build_attributes(caller: &Caller, state: &ChannelState) -> ChannelAttributes {
    ChannelAttributes {
        is_made_by_app: state.made_by_app,
        is_member: state.is_member,
        is_creator: state.creator.is_some() && state.creator.as_ref() == caller.user(),
    }
}

pub(super) fn channel_not_found_error() -> ApiError {
    ApiError::not_found("channel")
}
