//! The rows of a member list.

use std::collections::BTreeMap;

use cordon_core::Name;

use super::{member_lists::MemberList, name_condition::build_name_condition};
use crate::{Reader, Result, Transaction, db::Sql};

const MEMBERS_PER_SELECT: u32 = 2000;

impl Reader<'_> {
    /// Maps each member to their guest flag in this channel. Outside a transaction the result is consistent only if
    /// the channel's revision is unchanged afterwards.
    pub async fn list_members(&mut self, list: &MemberList) -> Result<BTreeMap<Name, bool>> {
        let mut members = BTreeMap::new();
        let mut after: Option<Name> = None;
        loop {
            let query = sql!("SELECT user_name, guest FROM memberships WHERE")
                .append(list.build_condition())
                .append_optional("AND user_name > ?", after.as_ref())
                .append(sql!("ORDER BY user_name LIMIT ?", MEMBERS_PER_SELECT));
            let rows = self.fetch_all(query).await?;
            for row in &rows {
                members.insert(row.get("user_name")?, row.get("guest")?);
            }
            match rows.last() {
                Some(row) if rows.len() == MEMBERS_PER_SELECT as usize => after = Some(row.get("user_name")?),
                _ => return Ok(members),
            }
        }
    }

    /// `None` if `user` is not in `list`.
    pub async fn get_guest_flag(&mut self, list: &MemberList, user: &Name) -> Result<Option<bool>> {
        let query = sql!("SELECT guest FROM memberships WHERE user_name = ? AND", user).append(list.build_condition());
        Ok(self.fetch_column("guest", query).await?.pop())
    }

    /// Stops counting at `limit`.
    pub async fn count_members(&mut self, list: &MemberList, limit: usize) -> Result<usize> {
        let query = sql!("SELECT COUNT(*) AS count FROM (SELECT 1 FROM memberships WHERE")
            .append(list.build_condition())
            .append(sql!("LIMIT ?) AS counted", limit as u64));
        Ok(self.fetch_one(query).await?.get::<u32>("count")? as usize)
    }

    /// Those of `users` whose guest flag is set in at least one channel.
    pub async fn filter_channel_guests(&mut self, tenant: &Name, users: &[Name]) -> Result<Vec<Name>> {
        let query = "SELECT DISTINCT m.user_name FROM memberships m CROSS JOIN channels c
            WHERE m.tenant = ? AND m.guest AND c.tenant = m.tenant AND c.name = m.channel AND c.list_id = m.list_id AND";
        self.fetch_column("user_name", sql!(query, tenant).append(build_name_condition("m.user_name", users))).await
    }
}

impl Transaction<'_> {
    /// Adds or updates `members`: each is a user and their guest flag in this channel.
    pub async fn put_members(&mut self, list: &MemberList, members: &[(Name, bool)]) -> Result<()> {
        if members.is_empty() {
            return Ok(());
        }
        let MemberList { tenant, channel, id } = list;
        let rows = members.iter().map(|(user, is_guest)| values![tenant, channel, *id, user, *is_guest, *is_guest]);
        let upsert = "ON CONFLICT (tenant, channel, list_id, user_name) DO UPDATE SET guest = excluded.guest";
        self.insert_rows("memberships (tenant, channel, list_id, user_name, guest, outsider)", rows.collect(), upsert)
            .await?;
        let users: Vec<Name> = members.iter().map(|(user, _)| user.clone()).collect();
        self.recompute_outsider_flags(list.build_condition(), &users).await?;
        self.increment_channel_revision(list).await
    }

    pub async fn remove_members(&mut self, list: &MemberList, users: &[Name]) -> Result<()> {
        if users.is_empty() {
            return Ok(());
        }
        let delete = sql!("DELETE FROM memberships WHERE").append(list.build_condition()).append(sql!("AND"));
        self.execute(delete.append(build_name_condition("user_name", users))).await?;
        self.increment_channel_revision(list).await
    }

    /// Removes `user` from every member list, and ends their rights as a channel's creator.
    pub(super) async fn remove_from_all_channels(&mut self, tenant: &Name, user: &Name) -> Result<()> {
        let increment_revisions = "UPDATE channels SET revision = revision + 1
            WHERE tenant = ? AND name IN (SELECT channel FROM memberships WHERE tenant = ? AND user_name = ?)";
        self.execute(sql!(increment_revisions, tenant, tenant, user)).await?;
        for statement in [
            "DELETE FROM memberships WHERE tenant = ? AND user_name = ?",
            "UPDATE channels SET creator = NULL WHERE tenant = ? AND creator = ?",
        ] {
            self.execute(sql!(statement, tenant, user)).await?;
        }
        Ok(())
    }

    /// Updates `outsider`, which caches whether the user is a guest in that channel or in the tenant, in the rows of
    /// `users` that meet `condition`.
    pub(super) async fn recompute_outsider_flags(&mut self, condition: Sql, users: &[Name]) -> Result<()> {
        let update = "UPDATE memberships SET outsider = NOT outsider
            WHERE outsider <> (guest OR EXISTS (SELECT 1 FROM users u
                WHERE u.tenant = memberships.tenant AND u.name = memberships.user_name AND u.guest_by IS NOT NULL)) AND";
        let update = sql!(update).append(condition).append(sql!("AND"));
        self.execute(update.append(build_name_condition("user_name", users))).await
    }

    /// Does nothing unless `list` is its channel's current list.
    async fn increment_channel_revision(&mut self, list: &MemberList) -> Result<()> {
        let update = "UPDATE channels SET revision = revision + 1 WHERE tenant = ? AND name = ? AND list_id = ?";
        self.execute(sql!(update, &list.tenant, &list.channel, list.id)).await
    }
}
