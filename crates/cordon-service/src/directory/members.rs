//! Adds, updates or removes one member of a channel.

use cordon_core::{
    AuditRecord, Caller, Name,
    api::{AuditAction, MemberUpdate},
    authz,
    limits::{self, MAX_CHANNEL_MEMBERS},
};
use cordon_store::{MemberList, Reader};

use super::{
    channels::{build_attributes, load_channel_state},
    member_diff::{MemberDiff, Members, count_guests},
};
use crate::{error::Result, service::Service};

impl Service {
    /// Adds the member `user`, or updates their guest flag.
    pub async fn put_member(&self, caller: &Caller, channel: &Name, user: &Name, update: MemberUpdate) -> Result<()> {
        self.run_audited(AuditRecord::new(caller, AuditAction::ChannelChange), async |audit| {
            caller.require_app_or_person()?;
            // The count takes too long for the lock, so concurrent calls can exceed the limit by one member each.
            let mut reader = self.store.reader();
            let list = load_updatable_list(&mut reader, caller, channel).await?;
            if reader.get_guest_flag(&list, user).await?.is_none() {
                let member_count = reader.count_members(&list, MAX_CHANNEL_MEMBERS).await?;
                limits::check_count("members", member_count + 1, MAX_CHANNEL_MEMBERS)?;
            }

            let mut transaction = self.begin_transaction(caller).await?;
            let list = load_updatable_list(&mut transaction, caller, channel).await?;
            let was_guest = transaction.get_guest_flag(&list, user).await?;
            let old_members = Members::from_iter(was_guest.map(|was_guest| (user.clone(), was_guest)));
            let new_members = Members::from([(user.clone(), update.guest.or(was_guest).unwrap_or(false))]);
            MemberDiff::compute(&old_members, &new_members).apply_in_place(&mut transaction, caller, &list).await?;
            audit.event.count = Some(count_guests(&new_members));
            audit.event.target = Some(format!("{channel} {user}"));
            audit.commit(transaction).await
        })
        .await
    }

    /// If `user` made the channel and is not the caller, this also ends their right to change it, member or not.
    pub async fn remove_member(&self, caller: &Caller, channel: &Name, user: &Name) -> Result<()> {
        self.run_audited(AuditRecord::new(caller, AuditAction::ChannelChange), async |audit| {
            caller.require_app_or_person()?;
            let mut transaction = self.begin_transaction(caller).await?;
            let state = load_channel_state(&mut transaction, caller, channel).await?;
            authz::channel::check_can_remove_member(caller, build_attributes(caller, &state))?;
            let diff = MemberDiff { removed_users: vec![user.clone()], ..MemberDiff::default() };
            let was_creator =
                transaction.revoke_channel_creator(&caller.tenant, channel, &diff.removed_users, caller.user()).await?;
            if was_creator || transaction.get_guest_flag(&state.member_list, user).await?.is_some() {
                diff.apply_in_place(&mut transaction, caller, &state.member_list).await?;
            }
            audit.event.count = Some(0);
            audit.event.target = Some(format!("{channel} {user}"));
            audit.commit(transaction).await
        })
        .await
    }
}

async fn load_updatable_list(reader: &mut Reader<'_>, caller: &Caller, channel: &Name) -> Result<MemberList> {
    let state = load_channel_state(reader, caller, channel).await?;
    authz::channel::check_can_update(caller, build_attributes(caller, &state))?;
    Ok(state.member_list)
}
