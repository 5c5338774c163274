//! Tenants.

use cordon_core::Name;

use crate::{Reader, Result, Transaction};

impl Reader<'_> {
    pub async fn list_tenants(&mut self) -> Result<Vec<Name>> {
        self.fetch_column("name", sql!("SELECT name FROM tenants ORDER BY name")).await
    }
}

impl Transaction<'_> {
    /// Does nothing if the tenant exists.
    pub async fn add_tenant(&mut self, tenant: &Name) -> Result<()> {
        let insert = "INSERT INTO tenants (name, policy_revision, created_at) VALUES (?, 0, ?) ON CONFLICT DO NOTHING";
        self.execute(sql!(insert, tenant, self.now)).await
    }
}
