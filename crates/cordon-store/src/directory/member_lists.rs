//! The life cycle of member lists. A channel names its current list, so one row's update replaces all its members.
//!
//! ```text
//! staged -> current -> replaced | discarded
//!        -> discarded
//! ```
//!
//! A list that is not current grants nothing, and is filled or purged in batches.

use cordon_core::{Name, Time};
use uuid::Uuid;

use super::name_condition::build_name_condition;
use crate::{Reader, Result, Transaction, db::Sql};

/// The most members that one transaction adds, changes or removes.
pub const MEMBER_BATCH_SIZE: usize = 250;
const LEASE_SECONDS: u32 = 15;

#[derive(Clone, PartialEq, Eq)]
pub struct MemberList {
    pub tenant: Name,
    pub channel: Name,
    pub(super) id: i64,
}

#[derive(Clone, Copy)]
pub(super) enum InactiveListState {
    Staged,
    Replaced,
    Discarded,
}

pub struct PurgedMembers {
    /// The purged members of a replaced list who are not in the channel's current list.
    pub removed_users: Vec<Name>,
    /// Whether the list no longer exists.
    pub is_finished: bool,
}

impl MemberList {
    pub(super) fn generate(tenant: &Name, channel: &Name) -> Self {
        let (_, random_bits) = Uuid::new_v4().as_u64_pair();
        Self { tenant: tenant.clone(), channel: channel.clone(), id: random_bits.cast_signed() }
    }

    /// Selects its rows of `memberships` or of `inactive_member_lists`.
    pub(super) fn build_condition(&self) -> Sql {
        sql!("tenant = ? AND channel = ? AND list_id = ?", &self.tenant, &self.channel, self.id)
    }
}

impl InactiveListState {
    fn as_str(self) -> &'static str {
        match self {
            Self::Staged => "staged",
            Self::Replaced => "replaced",
            Self::Discarded => "discarded",
        }
    }
}

impl Reader<'_> {
    /// Up to 100 inactive lists on which no request holds a lease.
    pub async fn list_unleased_member_lists(&mut self) -> Result<Vec<MemberList>> {
        let query = sql!("SELECT * FROM inactive_member_lists WHERE lease_ends_at <= ? LIMIT 100", self.now);
        let mut lists = Vec::new();
        for row in self.fetch_all(query).await? {
            let id = row.get("list_id")?;
            lists.push(MemberList { tenant: row.get("tenant")?, channel: row.get("channel")?, id });
        }
        Ok(lists)
    }
}

impl Transaction<'_> {
    /// Creates an empty, leased list. The channel need not exist yet.
    pub async fn stage_member_list(&mut self, tenant: &Name, channel: &Name) -> Result<MemberList> {
        let list = MemberList::generate(tenant, channel);
        self.insert_inactive_list(&list, InactiveListState::Staged).await?;
        Ok(list)
    }

    /// Renews the lease on a staged or replaced list. Returns false if the list has been discarded or purged.
    pub async fn renew_member_list_lease(&mut self, list: &MemberList) -> Result<bool> {
        let update = "UPDATE inactive_member_lists SET lease_ends_at = ? WHERE state <> 'discarded' AND";
        let update = sql!(update, self.now.plus_seconds(LEASE_SECONDS)).append(list.build_condition());
        self.has_rows(update.append(sql!("RETURNING list_id"))).await
    }

    /// Makes `staged` the channel's list, and leases the `current` one for its purge. Returns false, and changes
    /// nothing, if `staged` has been discarded.
    pub async fn replace_member_list(&mut self, current: &MemberList, staged: &MemberList) -> Result<bool> {
        let delete = sql!("DELETE FROM inactive_member_lists WHERE state = 'staged' AND");
        if !self.has_rows(delete.append(staged.build_condition()).append(sql!("RETURNING list_id"))).await? {
            return Ok(false);
        }
        let update = "UPDATE channels SET list_id = ? WHERE tenant = ? AND name = ?";
        self.execute(sql!(update, staged.id, &staged.tenant, &staged.channel)).await?;
        self.insert_inactive_list(current, InactiveListState::Replaced).await?;
        Ok(true)
    }

    /// Deletes one batch of an inactive list's rows. A staged list is discarded first, so that it cannot become
    /// current with rows missing.
    pub async fn purge_member_list(&mut self, list: &MemberList) -> Result<PurgedMembers> {
        let update =
            "UPDATE inactive_member_lists SET state = CASE state WHEN 'staged' THEN 'discarded' ELSE state END WHERE";
        let update = sql!(update).append(list.build_condition()).append(sql!("RETURNING state"));
        let Some(state) = self.fetch_column::<String>("state", update).await?.pop() else {
            return Ok(PurgedMembers { removed_users: Vec::new(), is_finished: true });
        };
        let select = sql!("SELECT user_name FROM memberships WHERE")
            .append(list.build_condition())
            .append(sql!("ORDER BY user_name LIMIT ?", MEMBER_BATCH_SIZE as u64));
        let mut users: Vec<Name> = self.fetch_column("user_name", select).await?;
        self.remove_members(list, &users).await?;
        let is_finished = users.len() < MEMBER_BATCH_SIZE;
        if is_finished {
            self.execute(sql!("DELETE FROM inactive_member_lists WHERE").append(list.build_condition())).await?;
        }
        if state != InactiveListState::Replaced.as_str() {
            return Ok(PurgedMembers { removed_users: Vec::new(), is_finished });
        }
        let select_retained = "SELECT user_name FROM memberships WHERE tenant = ? AND channel = ?
            AND list_id = (SELECT c.list_id FROM channels c WHERE c.tenant = ? AND c.name = ?) AND";
        let MemberList { tenant, channel, .. } = list;
        let select_retained =
            sql!(select_retained, tenant, channel, tenant, channel).append(build_name_condition("user_name", &users));
        let retained_users: Vec<Name> = self.fetch_column("user_name", select_retained).await?;
        users.retain(|user| !retained_users.contains(user));
        Ok(PurgedMembers { removed_users: users, is_finished })
    }

    pub(super) async fn insert_inactive_list(&mut self, list: &MemberList, state: InactiveListState) -> Result<()> {
        let lease_ends_at = match state {
            InactiveListState::Staged | InactiveListState::Replaced => self.now.plus_seconds(LEASE_SECONDS),
            InactiveListState::Discarded => Time::from_millis(0),
        };
        let row = values![&list.tenant, &list.channel, list.id, state.as_str(), lease_ends_at];
        self.insert_rows("inactive_member_lists (tenant, channel, list_id, state, lease_ends_at)", vec![row], "").await
    }
}
