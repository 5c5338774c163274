//! Apps: trusted gateways that issue tokens for users.

use cordon_core::{Name, Roles, api::AppSummary};

use crate::{Page, Reader, Result, Transaction, db::Row};

impl Reader<'_> {
    pub async fn list_apps(
        &mut self,
        tenant: &Name,
        after: Option<&Name>,
        limit: u32,
    ) -> Result<Page<AppSummary, Name>> {
        let query = sql!("SELECT * FROM apps WHERE tenant = ?", tenant)
            .append_optional("AND name > ?", after)
            .append(sql!("ORDER BY name LIMIT ?", limit + 1));
        let apps = self.fetch_all(query).await?.iter().map(decode_app).collect::<Result<_>>()?;
        Ok(Page::new(apps, limit, |app| app.name.clone()))
    }
}

impl Transaction<'_> {
    /// Creates the app, or adds `issues_person_tokens` and `roles` to its existing permissions.
    pub async fn add_app(&mut self, tenant: &Name, app: &Name, issues_person_tokens: bool, roles: Roles) -> Result<()> {
        let upsert = "INSERT INTO apps (tenant, name, person_tokens, roles, created_at) VALUES (?, ?, ?, ?, ?)
            ON CONFLICT (tenant, name) DO UPDATE
            SET person_tokens = apps.person_tokens OR excluded.person_tokens, roles = apps.roles | excluded.roles";
        self.execute(sql!(upsert, tenant, app, issues_person_tokens, roles, self.now)).await
    }

    /// Also revokes its tokens and all that they issued. Returns false if the app does not exist.
    pub async fn remove_app(&mut self, tenant: &Name, app: &Name) -> Result<bool> {
        let query = sql!("SELECT id FROM tokens WHERE tenant = ? AND app = ? AND kind = 'app'", tenant, app);
        let token_ids = self.fetch_column("id", query).await?;
        self.revoke_tokens(&token_ids).await?;
        self.has_rows(sql!("DELETE FROM apps WHERE tenant = ? AND name = ? RETURNING name", tenant, app)).await
    }
}

fn decode_app(row: &Row) -> Result<AppSummary> {
    Ok(AppSummary {
        name: row.get("name")?,
        person_tokens: row.get("person_tokens")?,
        roles: row.get::<Roles>("roles")?.to_vec(),
        created_at: row.get("created_at")?,
    })
}
