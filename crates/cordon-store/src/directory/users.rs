//! Users, their roles and their guest flags.

use cordon_core::{Name, Role, Roles, api::UserSummary};

use super::name_condition::build_name_condition;
use crate::{Page, Reader, Result, Transaction, db::Row};

/// Who sets or clears a user's guest flag. An app cannot change a flag that the operator set.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum GuestSource {
    App,
    Operator,
}

impl Reader<'_> {
    pub async fn get_user(&mut self, tenant: &Name, user: &Name) -> Result<Option<UserSummary>> {
        let row = self.fetch_optional(sql!("SELECT * FROM users WHERE tenant = ? AND name = ?", tenant, user)).await?;
        row.as_ref().map(decode_user).transpose()
    }

    pub async fn list_users(
        &mut self,
        tenant: &Name,
        after: Option<&Name>,
        limit: u32,
    ) -> Result<Page<UserSummary, Name>> {
        let query = sql!("SELECT * FROM users WHERE tenant = ?", tenant)
            .append_optional("AND name > ?", after)
            .append(sql!("ORDER BY name LIMIT ?", limit + 1));
        let users = self.fetch_all(query).await?.iter().map(decode_user).collect::<Result<_>>()?;
        Ok(Page::new(users, limit, |user| user.name.clone()))
    }
}

impl Transaction<'_> {
    /// Creates those of `users` that do not exist, and leaves the others unchanged.
    pub async fn add_users(&mut self, tenant: &Name, users: &[Name]) -> Result<()> {
        let rows = users.iter().map(|user| values![tenant, user, Roles::NONE, true, self.now]).collect();
        self.insert_rows("users (tenant, name, roles, active, created_at)", rows, "ON CONFLICT DO NOTHING").await
    }

    /// Adds `roles` to the user's, and reactivates a deactivated user.
    pub async fn grant_roles(&mut self, tenant: &Name, user: &Name, roles: Roles) -> Result<()> {
        let update = "UPDATE users SET roles = roles | ?, active = TRUE WHERE tenant = ? AND name = ?";
        self.execute(sql!(update, roles, tenant, user)).await
    }

    /// Also removes `role` from the user's federated tokens. Returns false if the user does not exist.
    pub async fn remove_role(&mut self, tenant: &Name, user: &Name, role: Role) -> Result<bool> {
        let other_roles = Roles(Roles::ALL.0 & !Roles::from_iter([role]).0);
        let update_tokens =
            "UPDATE tokens SET role_mask = role_mask & ? WHERE tenant = ? AND user_name = ? AND vouched";
        self.execute(sql!(update_tokens, other_roles, tenant, user)).await?;
        let update_user = "UPDATE users SET roles = roles & ? WHERE tenant = ? AND name = ? RETURNING name";
        self.has_rows(sql!(update_user, other_roles, tenant, user)).await
    }

    /// Sets the tenant-wide guest flag of `users`. Clearing it also clears their guest flags in channels.
    pub async fn mark_guests(
        &mut self,
        tenant: &Name,
        users: &[Name],
        is_guest: bool,
        source: GuestSource,
    ) -> Result<()> {
        if users.is_empty() {
            return Ok(());
        }
        let is_from_app = source == GuestSource::App;
        let guest_by = is_guest.then_some(if is_from_app { "app" } else { "operator" });
        let update = sql!("UPDATE users SET guest_by = ? WHERE tenant = ? AND", guest_by, tenant)
            .append(build_name_condition("name", users));
        self.execute(update.append_if(is_from_app, sql!("AND COALESCE(guest_by, '') <> 'operator'"))).await?;
        if !is_guest {
            let update = "UPDATE memberships SET guest = FALSE WHERE tenant = ? AND guest AND";
            self.execute(sql!(update, tenant).append(build_name_condition("user_name", users))).await?;
        }
        self.recompute_outsider_flags(sql!("tenant = ?", tenant), users).await
    }

    /// Revokes the user's tokens, and deletes their roles, memberships and personal policy. Returns false if the user
    /// does not exist.
    pub async fn deactivate_user(&mut self, tenant: &Name, user: &Name) -> Result<bool> {
        self.execute(sql!("UPDATE tokens SET revoked = TRUE WHERE tenant = ? AND user_name = ?", tenant, user)).await?;
        self.remove_from_all_channels(tenant, user).await?;
        let update = "UPDATE users SET active = FALSE, roles = 0, sealed_policy = NULL
            WHERE tenant = ? AND name = ? RETURNING name";
        self.has_rows(sql!(update, tenant, user)).await
    }
}

fn decode_user(row: &Row) -> Result<UserSummary> {
    Ok(UserSummary {
        name: row.get("name")?,
        roles: row.get::<Roles>("roles")?.to_vec(),
        guest: row.get_optional::<String>("guest_by")?.is_some(),
        active: row.get("active")?,
        created_at: row.get("created_at")?,
    })
}
