//! Providers: external APIs that Cordon calls with a user's own OAuth grant.

use cordon_core::Name;
use serde::{Deserialize, Serialize};

use crate::{Reader, Result, Transaction};

/// Sealed as JSON, so the field names are a stored format.
#[derive(Clone, Serialize, Deserialize)]
pub struct Provider {
    /// The API's base URL, which ends in a slash.
    pub api: String,
    /// The HTTP methods that calls may use.
    pub methods: Vec<String>,
    pub authorize_url: Option<String>,
    pub token_url: Option<String>,
    pub revoke_url: Option<String>,
    /// Revoke with a `DELETE` request, as GitHub requires, instead of by RFC 7009.
    pub revokes_by_delete: bool,
    pub client_id: Option<String>,
    pub client_secret: Option<String>,
    /// Send the client's id and secret in the form body instead of by HTTP Basic authentication.
    pub secret_in_body: bool,
    pub scopes: Vec<String>,
}

impl Reader<'_> {
    /// The tenant's providers by name, or only the one named `name_filter`.
    pub async fn list_providers(&mut self, tenant: &Name, name_filter: Option<&Name>) -> Result<Vec<(Name, Provider)>> {
        let query = sql!("SELECT * FROM providers WHERE tenant = ?", tenant)
            .append_optional("AND name = ?", name_filter)
            .append(sql!("ORDER BY name"));
        let mut providers = Vec::new();
        for row in self.fetch_all(query).await? {
            let name: Name = row.get("name")?;
            let sealed = row.get("sealed_settings")?;
            let provider = self.keys.wrapping.open_json("provider", &[tenant.as_bytes(), name.as_bytes()], sealed)?;
            providers.push((name, provider));
        }
        Ok(providers)
    }
}

impl Transaction<'_> {
    pub async fn put_provider(&mut self, tenant: &Name, name: &Name, provider: &Provider) -> Result<()> {
        let sealed = self.keys.wrapping.seal_json("provider", &[tenant.as_bytes(), name.as_bytes()], provider)?;
        let upsert = "ON CONFLICT (tenant, name) DO UPDATE SET sealed_settings = excluded.sealed_settings";
        self.insert_rows("providers (tenant, name, sealed_settings)", vec![values![tenant, name, sealed]], upsert).await
    }

    /// Also deletes every user's connection to it. Returns false if the provider does not exist.
    pub async fn remove_provider(&mut self, tenant: &Name, name: &Name) -> Result<bool> {
        self.execute(sql!("DELETE FROM connections WHERE tenant = ? AND provider = ?", tenant, name)).await?;
        self.has_rows(sql!("DELETE FROM providers WHERE tenant = ? AND name = ? RETURNING name", tenant, name)).await
    }
}
