//! Channels.

use cordon_core::{
    Name, Room,
    api::{Channel, ChannelSummary},
};

use super::member_lists::{InactiveListState, MemberList};
use crate::{
    Page, Reader, Result, Transaction,
    db::{Row, Sql},
};

/// A channel, and one user's membership of it.
pub struct ChannelState {
    pub room: Room,
    pub made_by_app: bool,
    /// The person who made it, until someone else removes them.
    pub creator: Option<Name>,
    pub is_member: bool,
    pub member_list: MemberList,
    /// Incremented by each change to `member_list`.
    pub revision: i64,
}

impl Reader<'_> {
    pub async fn get_channel_state(
        &mut self,
        tenant: &Name,
        channel: &Name,
        user: Option<&Name>,
    ) -> Result<Option<ChannelState>> {
        let query = sql!("SELECT c.creator, c.list_id, c.revision,")
            .append(build_membership_select(tenant, user))
            .append(sql!("AND c.name = ?", channel));
        let Some(row) = self.fetch_optional(query).await? else { return Ok(None) };
        Ok(Some(ChannelState {
            room: Room::Channel { name: channel.clone(), has_outsiders: row.get("has_outsiders")? },
            made_by_app: row.get("made_by_app")?,
            creator: row.get_optional("creator")?,
            is_member: row.get("is_member")?,
            member_list: MemberList { tenant: tenant.clone(), channel: channel.clone(), id: row.get("list_id")? },
            revision: row.get("revision")?,
        }))
    }

    /// The channels of which `user` is a member or, with `includes_all`, all of the tenant's.
    pub async fn list_channels(
        &mut self,
        tenant: &Name,
        user: Option<&Name>,
        includes_all: bool,
        after: Option<&Name>,
        limit: u32,
    ) -> Result<Page<ChannelSummary, Name>> {
        let select_member_count = "SELECT (SELECT COUNT(*) FROM memberships o
            WHERE o.tenant = c.tenant AND o.channel = c.name AND o.list_id = c.list_id) AS member_count,";
        let query = sql!(select_member_count)
            .append(build_membership_select(tenant, user))
            .append_if(!includes_all, sql!("AND m.user_name IS NOT NULL"))
            .append_optional("AND c.name > ?", after)
            .append(sql!("ORDER BY c.name LIMIT ?", limit + 1));
        let channels = self.fetch_all(query).await?.iter().map(decode_channel_summary).collect::<Result<_>>()?;
        Ok(Page::new(channels, limit, |channel| channel.name.clone()))
    }

    pub async fn get_channel(&mut self, tenant: &Name, name: &Name) -> Result<Option<Channel>> {
        // One statement, so that the flags and the members are of one snapshot.
        let query = "SELECT c.external, c.made_by_app, m.user_name, m.outsider FROM channels c
            LEFT JOIN memberships m ON m.tenant = c.tenant AND m.channel = c.name AND m.list_id = c.list_id
            WHERE c.tenant = ? AND c.name = ? ORDER BY m.user_name";
        let rows = self.fetch_all(sql!(query, tenant, name)).await?;
        let Some(first_row) = rows.first() else { return Ok(None) };
        let mut channel = Channel {
            name: name.clone(),
            members: Vec::new(),
            guests: Vec::new(),
            external: first_row.get("external")?,
            made_by_app: first_row.get("made_by_app")?,
        };
        for row in rows {
            let Some(user) = row.get_optional::<Name>("user_name")? else { continue };
            if row.get("outsider")? {
                channel.guests.push(user.clone());
            }
            channel.members.push(user);
            tokio::task::consume_budget().await;
        }
        Ok(Some(channel))
    }
}

impl Transaction<'_> {
    /// Creates a channel without members, and returns its member list. `creator` is `None` for an app.
    pub async fn create_channel(&mut self, tenant: &Name, name: &Name, creator: Option<&Name>) -> Result<MemberList> {
        let list = MemberList::generate(tenant, name);
        let insert = "INSERT INTO channels (tenant, name, external, made_by_app, creator, list_id, created_at)
            VALUES (?, ?, FALSE, ?, ?, ?, ?)";
        self.execute(sql!(insert, tenant, name, creator.is_none(), creator, list.id, self.now)).await?;
        Ok(list)
    }

    pub async fn set_channel_external(&mut self, tenant: &Name, name: &Name, is_external: bool) -> Result<()> {
        self.execute(sql!("UPDATE channels SET external = ? WHERE tenant = ? AND name = ?", is_external, tenant, name))
            .await
    }

    /// Ends the rights of the channel's creator, if they are among `removed_users` and are not `remover`. Returns
    /// whether it did.
    pub async fn revoke_channel_creator(
        &mut self,
        tenant: &Name,
        name: &Name,
        removed_users: &[Name],
        remover: Option<&Name>,
    ) -> Result<bool> {
        let update = "UPDATE channels SET creator = NULL WHERE tenant = ? AND name = ? AND creator IN ?";
        let update = sql!(update, tenant, name, removed_users).append_optional("AND creator <> ?", remover);
        self.has_rows(update.append(sql!("RETURNING name"))).await
    }

    /// Ends every membership in constant time, and leaves their rows to [`Self::purge_member_list`].
    pub async fn remove_channel(&mut self, tenant: &Name, name: &Name) -> Result<()> {
        let delete = sql!("DELETE FROM channels WHERE tenant = ? AND name = ? RETURNING list_id", tenant, name);
        let Some(row) = self.fetch_optional(delete).await? else { return Ok(()) };
        let list = MemberList { tenant: tenant.clone(), channel: name.clone(), id: row.get("list_id")? };
        self.insert_inactive_list(&list, InactiveListState::Discarded).await
    }
}

/// The part after `SELECT` of a query for the tenant's channels `c`, joined to the membership `m` of `user`.
fn build_membership_select(tenant: &Name, user: Option<&Name>) -> Sql {
    sql!(
        "c.name, c.made_by_app, m.user_name IS NOT NULL AS is_member, c.external OR EXISTS (SELECT 1 FROM memberships o
            WHERE o.tenant = c.tenant AND o.channel = c.name AND o.list_id = c.list_id AND o.outsider) AS has_outsiders
        FROM channels c LEFT JOIN memberships m
            ON m.tenant = c.tenant AND m.channel = c.name AND m.list_id = c.list_id AND m.user_name = ?
        WHERE c.tenant = ?",
        user,
        tenant
    )
}

fn decode_channel_summary(row: &Row) -> Result<ChannelSummary> {
    Ok(ChannelSummary {
        name: row.get("name")?,
        member_count: row.get("member_count")?,
        has_outsiders: row.get("has_outsiders")?,
        made_by_app: row.get("made_by_app")?,
        is_member: row.get("is_member")?,
    })
}
