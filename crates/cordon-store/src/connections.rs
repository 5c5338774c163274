//! Each user's OAuth grants at providers, and their unfinished authorization flows.

use cordon_core::{Name, Time, api::Connection};
use uuid::Uuid;

use crate::{Digest, Reader, Result, Transaction, db::Row};

/// It deliberately implements neither `Debug` nor `Serialize`.
#[derive(Clone)]
pub struct OAuthGrant {
    pub access_token: String,
    pub refresh_token: Option<String>,
    pub expires_at: Option<Time>,
}

#[derive(Clone)]
pub struct StoredConnection {
    pub id: Uuid,
    pub tenant: Name,
    pub user: Name,
    pub provider: Name,
    /// Sealed with `tenant`, `user` and `provider` as its context.
    pub grant: OAuthGrant,
    /// Incremented by each refresh.
    pub generation: i64,
}

impl Reader<'_> {
    pub async fn get_connection(
        &mut self,
        tenant: &Name,
        user: &Name,
        provider: &Name,
    ) -> Result<Option<StoredConnection>> {
        let query = "SELECT * FROM connections WHERE tenant = ? AND user_name = ? AND provider = ?";
        let row = self.fetch_optional(sql!(query, tenant, user, provider)).await?;
        row.map(|row| self.decode_connection(&row)).transpose()
    }

    pub async fn list_connections(&mut self, tenant: &Name, user: &Name) -> Result<Vec<Connection>> {
        let query =
            "SELECT id, provider, created_at FROM connections WHERE tenant = ? AND user_name = ? ORDER BY provider";
        let mut connections = Vec::new();
        for row in self.fetch_all(sql!(query, tenant, user)).await? {
            connections.push(Connection {
                id: row.get("id")?,
                provider: row.get("provider")?,
                created_at: row.get("created_at")?,
            });
        }
        Ok(connections)
    }

    /// Whether [`Transaction::take_authorization_attempt`] would return a verifier. Does not consume `state`.
    pub async fn has_authorization_attempt(&mut self, attempt_key: [&Name; 3], state: &str) -> Result<bool> {
        let select = sql!("SELECT * FROM connection_attempts WHERE state_digest = ?", self.compute_state_digest(state));
        self.fetch_optional(select).await?.map_or(Ok(false), |row| self.is_usable_attempt(&row, attempt_key))
    }

    fn is_usable_attempt(&self, row: &Row, attempt_key: [&Name; 3]) -> Result<bool> {
        let stored_names: [Name; 3] = [row.get("tenant")?, row.get("user_name")?, row.get("provider")?];
        Ok(stored_names.each_ref() == attempt_key && row.get::<Time>("expires_at")? > self.now)
    }

    fn compute_state_digest(&self, state: &str) -> Digest {
        self.keys.compute_digest("connection state", &[state.as_bytes()])
    }

    fn decode_connection(&self, row: &Row) -> Result<StoredConnection> {
        let tenant: Name = row.get("tenant")?;
        let user: Name = row.get("user_name")?;
        let provider: Name = row.get("provider")?;
        let context = [tenant.as_bytes(), user.as_bytes(), provider.as_bytes()];
        let (access_token, refresh_token, expires_at) =
            self.keys.wrapping.open_json("grant", &context, row.get("sealed_grant")?)?;
        let grant = OAuthGrant { access_token, refresh_token, expires_at };
        Ok(StoredConnection { id: row.get("id")?, tenant, user, provider, grant, generation: row.get("generation")? })
    }
}

impl Transaction<'_> {
    /// Replaces any earlier connection of the user to the same provider.
    pub async fn put_connection(&mut self, connection: &StoredConnection) -> Result<()> {
        let StoredConnection { id, tenant, user, provider, generation, .. } = connection;
        let delete = "DELETE FROM connections WHERE tenant = ? AND user_name = ? AND provider = ?";
        self.execute(sql!(delete, tenant, user, provider)).await?;
        let row = values![*id, tenant, user, provider, self.seal_grant(connection)?, *generation, 0_i64, self.now];
        let target =
            "connections (id, tenant, user_name, provider, sealed_grant, generation, refreshing_until, created_at)";
        self.insert_rows(target, vec![row], "").await
    }

    /// Deletes the user's connections and authorization attempts, for one `provider` or, with `None`, for all. Returns
    /// the deleted connections.
    pub async fn delete_connections(
        &mut self,
        tenant: &Name,
        user: &Name,
        provider: Option<&Name>,
    ) -> Result<Vec<StoredConnection>> {
        let condition =
            sql!("WHERE tenant = ? AND user_name = ?", tenant, user).append_optional("AND provider = ?", provider);
        self.execute(sql!("DELETE FROM connection_attempts").append(condition.clone())).await?;
        let rows =
            self.fetch_all(sql!("DELETE FROM connections").append(condition).append(sql!("RETURNING *"))).await?;
        rows.iter().map(|row| self.decode_connection(row)).collect()
    }

    /// Takes an exclusive lease on refreshing `connection.generation`. Returns false if another process holds the
    /// lease or has already refreshed that generation.
    pub async fn claim_refresh(&mut self, connection: &StoredConnection, lease_expires_at: Time) -> Result<bool> {
        let update = "UPDATE connections SET refreshing_until = ?
            WHERE id = ? AND generation = ? AND refreshing_until <= ? RETURNING id";
        let update = sql!(update, lease_expires_at, connection.id, connection.generation, self.now);
        self.has_rows(update).await
    }

    /// Stores the grant and generation, and releases the lease. Returns false if the user disconnected meanwhile.
    pub async fn finish_refresh(&mut self, connection: &StoredConnection) -> Result<bool> {
        let update = "UPDATE connections SET sealed_grant = ?, generation = ?, refreshing_until = 0
            WHERE id = ? AND generation <= ? RETURNING id";
        let sealed_grant = self.seal_grant(connection)?;
        self.has_rows(sql!(update, sealed_grant, connection.generation, connection.id, connection.generation)).await
    }

    /// Deletes a connection whose grant the provider rejects, unless it has been refreshed since it was read.
    pub async fn delete_connection_if_unchanged(&mut self, connection: &StoredConnection) -> Result<()> {
        let delete = "DELETE FROM connections WHERE id = ? AND generation = ?";
        self.execute(sql!(delete, connection.id, connection.generation)).await
    }

    /// Stores the OAuth `state` and PKCE `verifier` of a new flow, replacing the user's earlier one at that provider.
    pub async fn add_authorization_attempt(
        &mut self,
        [tenant, user, provider]: [&Name; 3],
        state: &str,
        verifier: &str,
        expires_at: Time,
    ) -> Result<()> {
        let delete = "DELETE FROM connection_attempts WHERE tenant = ? AND user_name = ? AND provider = ?";
        self.execute(sql!(delete, tenant, user, provider)).await?;
        // The context is the digest's stored form.
        let state_digest = self.keys.cache.get_keys().update_digest(self.compute_state_digest(state));
        let sealed_verifier = self.keys.wrapping.seal_json("verifier", &[&state_digest], &verifier)?;
        let row = values![state_digest, tenant, user, provider, sealed_verifier, expires_at];
        let target = "connection_attempts (state_digest, tenant, user_name, provider, sealed_verifier, expires_at)";
        self.insert_rows(target, vec![row], "").await
    }

    /// Consumes `state`, whoever presents it. Returns the PKCE verifier only if the attempt has not expired and was
    /// started with the same tenant, user and provider.
    pub async fn take_authorization_attempt(&mut self, attempt_key: [&Name; 3], state: &str) -> Result<Option<String>> {
        let state_digest = self.compute_state_digest(state);
        let delete = sql!("DELETE FROM connection_attempts WHERE state_digest = ? RETURNING *", state_digest);
        let Some(row) = self.fetch_optional(delete).await? else { return Ok(None) };
        if !self.is_usable_attempt(&row, attempt_key)? {
            return Ok(None);
        }
        let state_digest: Digest = row.get("state_digest")?;
        self.keys.wrapping.open_json("verifier", &[&state_digest], row.get("sealed_verifier")?).map(Some)
    }

    fn seal_grant(&self, connection: &StoredConnection) -> Result<Vec<u8>> {
        let context = [connection.tenant.as_bytes(), connection.user.as_bytes(), connection.provider.as_bytes()];
        let OAuthGrant { access_token, refresh_token, expires_at } = &connection.grant;
        self.keys.wrapping.seal_json("grant", &context, &(access_token, refresh_token, expires_at))
    }
}
