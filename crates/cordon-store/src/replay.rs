//! The queries that replay an audit export. The operator is not a caller, so they take plain ids, and ignore those of
//! other tenants.

use cordon_core::Name;
use uuid::Uuid;

use crate::{Erasure, Reader, Result, Secret, Transaction};

impl Reader<'_> {
    /// Whether the tenant has this token, valid or not.
    pub async fn has_token(&mut self, tenant: &Name, token_id: Uuid) -> Result<bool> {
        self.has_rows(sql!("SELECT id FROM tokens WHERE id = ? AND tenant = ?", token_id, tenant)).await
    }
}

impl Transaction<'_> {
    /// Follows no lineage: `ids` come from a closure, or from the audit records of one.
    pub async fn erase_memories_by_id(&mut self, tenant: &Name, ids: &[Uuid]) -> Result<Erasure> {
        let mut erasure = Erasure::default();
        let ids = self.filter_ids_by_tenant("memories", tenant, ids).await?;
        self.delete_memories(tenant, &ids, &mut erasure).await?;
        Ok(erasure)
    }

    pub async fn withdraw_publications_by_memory_id(&mut self, tenant: &Name, memory_ids: &[Uuid]) -> Result<()> {
        let memory_ids = self.filter_ids_by_tenant("memories", tenant, memory_ids).await?;
        self.withdraw_publications(tenant, &memory_ids).await
    }

    /// `remover` is the user who removed them, if it was a user.
    pub async fn remove_members_by_name(
        &mut self,
        tenant: &Name,
        channel: &Name,
        users: &[Name],
        remover: Option<&Name>,
    ) -> Result<()> {
        let Some(state) = self.get_channel_state(tenant, channel, None).await? else { return Ok(()) };
        self.revoke_channel_creator(tenant, channel, users, remover).await?;
        self.remove_members(&state.member_list, users).await
    }

    pub async fn revoke_token_by_id(&mut self, tenant: &Name, token_id: Uuid) -> Result<()> {
        let token_ids = self.filter_ids_by_tenant("tokens", tenant, &[token_id]).await?;
        self.revoke_tokens(&token_ids).await
    }

    /// Rotates the token to a secret that is discarded. As after any rotation, the tokens that it issued stay valid.
    pub async fn invalidate_token_secret(&mut self, tenant: &Name, token_id: Uuid) -> Result<()> {
        let digest = self.compute_token_digest(Secret::generate_token()?.as_str());
        self.execute(sql!("UPDATE tokens SET digest = ? WHERE id = ? AND tenant = ?", digest, token_id, tenant)).await
    }

    async fn filter_ids_by_tenant(&mut self, table: &'static str, tenant: &Name, ids: &[Uuid]) -> Result<Vec<Uuid>> {
        // The concatenation makes SQLite's planner use the primary key instead of the tenant index.
        let condition = sql!("WHERE id IN ? AND tenant || '' = ?", ids, tenant);
        self.fetch_column("id", sql!("SELECT id FROM").append(sql!(table)).append(condition)).await
    }
}
