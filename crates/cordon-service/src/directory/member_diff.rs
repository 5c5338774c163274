//! Computes the difference between two sets of a channel's members, and writes it.

use std::collections::{BTreeMap, BTreeSet};

use cordon_core::{
    ApiError, AuditRecord, Caller, Name,
    api::{AuditAction, ChannelUpdate},
};
use cordon_store::{GuestSource, MemberList, Transaction};

use crate::error::Result;

/// Maps each member to whether the channel marks them as a guest.
pub(super) type Members = BTreeMap<Name, bool>;

#[derive(Default)]
pub(super) struct MemberDiff {
    pub removed_users: Vec<Name>,
    /// The members who are new or whose guest flag changed, with that flag.
    pub changed_members: Vec<(Name, bool)>,
    /// The members whose guest flag was cleared.
    pub former_guests: Vec<Name>,
}

impl MemberDiff {
    pub fn compute(old_members: &Members, new_members: &Members) -> Self {
        let removed_users = old_members.keys().filter(|user| !new_members.contains_key(*user)).cloned().collect();
        let mut diff = Self { removed_users, ..Self::default() };
        for (user, &is_guest) in new_members {
            let was_guest = old_members.get(user).copied();
            if was_guest != Some(is_guest) {
                diff.changed_members.push((user.clone(), is_guest));
            }
            if was_guest == Some(true) && !is_guest {
                diff.former_guests.push(user.clone());
            }
        }
        diff
    }

    pub fn count_changes(&self) -> usize {
        self.removed_users.len() + self.changed_members.len()
    }

    /// Writes all of it to the channel's current `list`, and audits each removal.
    pub async fn apply_in_place(
        &self,
        transaction: &mut Transaction<'_>,
        caller: &Caller,
        list: &MemberList,
    ) -> Result<()> {
        transaction.remove_members(list, &self.removed_users).await?;
        let record = AuditRecord::new(caller, AuditAction::MemberRemove);
        let build_record = |user| record.clone().with_target(format!("{} {user}", list.channel));
        transaction.append_audit(&self.removed_users.iter().map(build_record).collect::<Vec<_>>()).await?;
        transaction.put_members(list, &self.changed_members).await?;
        add_tenant_users(transaction, caller, &self.changed_members).await?;
        clear_tenant_guest_flags(transaction, caller, &self.former_guests).await
    }
}

/// Applies `update` to `old_members`. Without `update.members`, the members are the old ones and `creating_user`.
/// Without `update.guests`, each member keeps their guest flag.
pub(super) fn resolve_members(
    update: &ChannelUpdate,
    old_members: &Members,
    creating_user: Option<&Name>,
) -> Result<Members> {
    let users: Vec<&Name> = match &update.members {
        Some(members) => members.iter().collect(),
        None => old_members.keys().chain(creating_user).collect(),
    };
    let guests: Option<BTreeSet<&Name>> = update.guests.as_ref().map(|guests| guests.iter().collect());
    let is_guest = |user: &Name| match &guests {
        Some(guests) => guests.contains(user),
        None => old_members.get(user) == Some(&true),
    };
    let members: Members = users.into_iter().map(|user| (user.clone(), is_guest(user))).collect();
    if update.guests.iter().flatten().any(|guest| !members.contains_key(guest)) {
        return Err(ApiError::invalid("guests", "must all be among `members`"));
    }
    Ok(members)
}

/// For the audit, so that `reapply` can tell which changes may have restricted access.
pub(super) fn count_guests(members: &Members) -> u64 {
    members.values().filter(|is_guest| **is_guest).count() as u64
}

/// Creates the users that an app added. A user whom an app marks as a guest is a guest throughout the tenant, and
/// remains one after leaving the channel. A person's guest flag applies to that channel only, so that nobody can
/// exclude a colleague from the workspace.
pub(super) async fn add_tenant_users(
    transaction: &mut Transaction<'_>,
    caller: &Caller,
    members: &[(Name, bool)],
) -> Result<()> {
    if caller.app().is_none() {
        return Ok(());
    }
    let users: Vec<Name> = members.iter().map(|(user, _)| user.clone()).collect();
    transaction.add_users(&caller.tenant, &users).await?;
    let guests: Vec<Name> = members.iter().filter(|(_, is_guest)| *is_guest).map(|(user, _)| user.clone()).collect();
    Ok(transaction.mark_guests(&caller.tenant, &guests, true, GuestSource::App).await?)
}

/// For an app, clears the tenant-wide flag of those `former_guests` who are no longer a guest of any channel.
pub(super) async fn clear_tenant_guest_flags(
    transaction: &mut Transaction<'_>,
    caller: &Caller,
    former_guests: &[Name],
) -> Result<()> {
    if caller.app().is_none() || former_guests.is_empty() {
        return Ok(());
    }
    let channel_guests = transaction.filter_channel_guests(&caller.tenant, former_guests).await?;
    let users: Vec<Name> = former_guests.iter().filter(|user| !channel_guests.contains(user)).cloned().collect();
    Ok(transaction.mark_guests(&caller.tenant, &users, false, GuestSource::App).await?)
}
