//! Creates or updates a channel. The change is planned without a lock, and takes effect in one transaction.
//!
//! Up to `MEMBER_BATCH_SIZE` changes are written in that transaction. For more, a new member list is filled in batches
//! first, the transaction only makes it current, and the old list is purged in batches afterwards.

use std::sync::Arc;

use cordon_core::{
    AuditRecord, Caller, Name,
    api::{AuditAction, Channel, ChannelUpdate},
    authz,
    limits::{self, MAX_CHANNEL_MEMBERS},
};
use cordon_store::{ChannelState, MEMBER_BATCH_SIZE, MemberList, Reader, Transaction};

use super::{
    channels::{build_attributes, channel_not_found_error},
    member_diff::{MemberDiff, Members, clear_tenant_guest_flags, count_guests, resolve_members},
    staged_list::StagedList,
};
use crate::{
    audit::PendingAudit,
    blocking::run_blocking,
    error::{Result, unavailable_error},
    service::Service,
    workers::{BatchTimer, purge_member_list},
};

const MAX_ATTEMPTS: u32 = 8;

struct UpdatePlan {
    /// The channel as it was before its members were read. `None` if it did not exist.
    state: Option<ChannelState>,
    /// The new members. Empty if the update leaves the members unchanged.
    members: Arc<Members>,
    diff: MemberDiff,
}

impl UpdatePlan {
    fn is_bulk(&self) -> bool {
        self.diff.count_changes() > MEMBER_BATCH_SIZE
    }

    /// Whether it is still the right plan for `update`, now that the channel has `current_state`.
    fn is_valid(&self, update: &ChannelUpdate, current_state: Option<&ChannelState>) -> bool {
        let is_complete_list = update.members.as_ref().is_some_and(|users| users.is_empty() || update.guests.is_some());
        match (&self.state, current_state) {
            (None, None) => true,
            (Some(planned), Some(current)) => {
                (planned.member_list == current.member_list && planned.revision == current.revision)
                    || !changes_members(update)
                    || (self.is_bulk() && is_complete_list)
            }
            _ => false,
        }
    }
}

impl Service {
    pub async fn put_channel(&self, caller: &Caller, name: &Name, update: ChannelUpdate) -> Result<Channel> {
        self.run_audited(AuditRecord::new(caller, AuditAction::ChannelChange), async |audit| {
            for (field, users) in [("members", &update.members), ("guests", &update.guests)] {
                limits::check_count(field, users.as_ref().map_or(0, Vec::len), MAX_CHANNEL_MEMBERS)?;
            }
            let update = Arc::new(update);
            let mut staged_list = None;
            for _ in 0..MAX_ATTEMPTS {
                if self.try_update_channel(caller, name, &update, &mut staged_list, audit).await? {
                    let channel = self.store.reader().get_channel(&caller.tenant, name).await?;
                    return channel.ok_or_else(channel_not_found_error);
                }
            }
            let detail = format!("The channel's members changed concurrently in each of {MAX_ATTEMPTS} attempts.");
            Err(unavailable_error(&detail))
        })
        .await
    }

    /// Returns false if a concurrent change invalidated the plan. The next attempt reuses `staged_list`, so it writes
    /// only that change.
    async fn try_update_channel(
        &self,
        caller: &Caller,
        name: &Name,
        update: &Arc<ChannelUpdate>,
        staged_list: &mut Option<StagedList>,
        audit: &mut PendingAudit,
    ) -> Result<bool> {
        let mut plan = plan_update(&mut self.store.reader(), caller, name, update).await?;
        let mut new_list = None;
        if plan.is_bulk() {
            let staged = self.stage_members(caller, name, staged_list.take(), plan.members.clone()).await?;
            self.add_tenant_users_in_batches(caller, &staged, &plan.diff.changed_members).await?;
            new_list = Some(staged_list.insert(staged).list.clone());
        }

        let mut transaction = self.begin_transaction(caller).await?;
        let state = load_updatable_state(&mut transaction, caller, name).await?;
        if !plan.is_valid(update, state.as_ref()) {
            // A small channel is planned again under the lock, so that it needs no further attempt.
            if plan.is_bulk() || plan.members.len() > MEMBER_BATCH_SIZE || is_large(&mut transaction, &state).await? {
                return Ok(false);
            }
            plan = plan_update(&mut transaction, caller, name, update).await?;
        }
        let old_list = match &state {
            Some(state) => state.member_list.clone(),
            None => transaction.create_channel(&caller.tenant, name, caller.user()).await?,
        };
        if let Some(is_external) = update.external {
            transaction.set_channel_external(&caller.tenant, name, is_external).await?;
        }
        // `removed_users` is sorted.
        let creator = state.and_then(|state| state.creator);
        if let Some(creator) = creator.filter(|creator| plan.diff.removed_users.binary_search(creator).is_ok()) {
            transaction.revoke_channel_creator(&caller.tenant, name, &[creator], caller.user()).await?;
        }
        match &new_list {
            None => plan.diff.apply_in_place(&mut transaction, caller, &old_list).await?,
            Some(new_list) if transaction.replace_member_list(&old_list, new_list).await? => {}
            Some(_) => return Err(StagedList::lease_expired_error()),
        }
        audit.event.count = Some(count_guests(&plan.members) + u64::from(update.external == Some(true)));
        audit.event.target = Some(name.to_string());
        audit.commit(transaction).await?;
        if new_list.is_some() {
            self.finish_replacement(caller, &old_list, &plan.diff.former_guests).await?;
        }
        Ok(true)
    }

    /// Purges `old_list` before the response, so that a later audit export names every removed member.
    async fn finish_replacement(&self, caller: &Caller, old_list: &MemberList, former_guests: &[Name]) -> Result<()> {
        for users in former_guests.chunks(MEMBER_BATCH_SIZE) {
            let mut transaction = self.begin_transaction(caller).await?;
            let timer = BatchTimer::start();
            transaction.renew_member_list_lease(old_list).await?;
            clear_tenant_guest_flags(&mut transaction, caller, users).await?;
            timer.commit_and_pause(transaction).await?;
        }
        purge_member_list(&self.context, old_list, &AuditRecord::new(caller, AuditAction::MemberRemove)).await
    }
}

async fn plan_update(
    reader: &mut Reader<'_>,
    caller: &Caller,
    name: &Name,
    update: &Arc<ChannelUpdate>,
) -> Result<UpdatePlan> {
    let state = load_updatable_state(reader, caller, name).await?;
    let old_members = match &state {
        Some(state) if changes_members(update) => reader.list_members(&state.member_list).await?,
        _ => Members::new(),
    };
    let creating_user = caller.user().filter(|_| state.is_none()).cloned();
    let update = update.clone();
    let compute_plan = move || {
        let members = resolve_members(&update, &old_members, creating_user.as_ref())?;
        Ok(UpdatePlan { state, diff: MemberDiff::compute(&old_members, &members), members: Arc::new(members) })
    };
    run_blocking(compute_plan).await?
}

/// Returns `None` if the channel does not exist, and the caller may create it.
async fn load_updatable_state(reader: &mut Reader<'_>, caller: &Caller, name: &Name) -> Result<Option<ChannelState>> {
    let state = reader.get_channel_state(&caller.tenant, name, caller.user()).await?;
    if let Some(state) = &state {
        authz::channel::check_can_update(caller, build_attributes(caller, state))?;
    } else {
        let tenant_has_app = !reader.list_apps(&caller.tenant, None, 1).await?.items.is_empty();
        authz::channel::check_can_create(caller, tenant_has_app)?;
    }
    Ok(state)
}

async fn is_large(transaction: &mut Transaction<'_>, state: &Option<ChannelState>) -> Result<bool> {
    let Some(state) = state else { return Ok(false) };
    Ok(transaction.count_members(&state.member_list, MEMBER_BATCH_SIZE + 1).await? > MEMBER_BATCH_SIZE)
}

fn changes_members(update: &ChannelUpdate) -> bool {
    update.members.is_some() || update.guests.is_some()
}
