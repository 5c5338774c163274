//! Identity providers, and federated tokens: the rows of `tokens`, marked `vouched`, for JWTs that a provider signed.

use cordon_core::{Name, Role};
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::{token_status::TokenStatus, tokens::StoredToken};
use crate::{Digest, Reader, Result, Transaction, db::Sql};

const SETTINGS_PURPOSE: &str = "identity provider";

/// The operator's configuration, and the provider's discovery metadata at registration.
///
/// Sealed as JSON, so its field names and those of the types in it are a stored format.
#[derive(Serialize, Deserialize)]
pub struct IdentitySettings {
    pub issuer: String,
    /// The URL of the provider's JSON Web Key Set.
    pub keys_url: String,
    pub mapping: ClaimMapping,
    pub console: Option<ConsoleClient>,
}

/// Maps a JWT's claims to a user and their roles.
#[derive(Serialize, Deserialize)]
pub struct ClaimMapping {
    pub user_claim: String,
    /// A user must match at least one of these rules. `None` admits every user.
    pub admit: Option<Vec<ClaimRule>>,
    pub roles: Vec<(Role, ClaimRule)>,
}

/// Matches if `claim` equals `value`, or is a list that contains it.
#[derive(Clone, Serialize, Deserialize)]
pub struct ClaimRule {
    pub claim: String,
    pub value: String,
}

/// The console's OAuth client registration at the provider.
#[derive(Serialize, Deserialize)]
pub struct ConsoleClient {
    pub id: String,
    pub secret: Option<String>,
    pub secret_in_body: bool,
    pub scopes: Vec<String>,
    pub authorize_url: String,
    pub token_url: String,
}

pub struct IdentityProvider {
    pub id: Uuid,
    pub tenant: Name,
    pub settings: IdentitySettings,
}

impl Reader<'_> {
    pub async fn get_identity_provider(&mut self, tenant: &Name) -> Result<Option<IdentityProvider>> {
        Ok(self.select_identity_providers(sql!("WHERE tenant = ?", tenant)).await?.pop())
    }

    pub async fn find_identity_provider_by_issuer(&mut self, issuer: &str) -> Result<Option<IdentityProvider>> {
        let where_clause = sql!("WHERE issuer_digest = ?", self.compute_issuer_digest(issuer));
        Ok(self.select_identity_providers(where_clause).await?.pop())
    }

    /// Up to `limit` providers of any tenant, in no particular order.
    pub async fn list_identity_providers(&mut self, limit: u32) -> Result<Vec<IdentityProvider>> {
        self.select_identity_providers(sql!("LIMIT ?", limit)).await
    }

    pub async fn get_federated_token_status(&mut self, signed_token: &str) -> Result<Option<TokenStatus>> {
        self.select_token_status(sql!("WHERE t.digest = ?", self.compute_signed_token_digest(signed_token))).await
    }

    pub async fn is_federated_token(&mut self, token: &StoredToken) -> Result<bool> {
        self.has_rows(sql!("SELECT id FROM tokens WHERE id = ? AND vouched", token.summary.id)).await
    }

    async fn select_identity_providers(&mut self, clause: Sql) -> Result<Vec<IdentityProvider>> {
        let mut providers = Vec::new();
        for row in self.fetch_all(sql!("SELECT * FROM identity_providers").append(clause)).await? {
            let tenant: Name = row.get("tenant")?;
            let sealed = row.get("sealed_settings")?;
            let settings = self.keys.wrapping.open_json(SETTINGS_PURPOSE, &[tenant.as_bytes()], sealed)?;
            providers.push(IdentityProvider { id: row.get("id")?, tenant, settings });
        }
        Ok(providers)
    }

    fn compute_issuer_digest(&self, issuer: &str) -> Digest {
        self.keys.compute_digest("issuer", &[issuer.as_bytes()])
    }

    fn compute_signed_token_digest(&self, signed_token: &str) -> Digest {
        self.keys.compute_digest("signed token", &[signed_token.as_bytes()])
    }
}

impl Transaction<'_> {
    pub async fn add_identity_provider(&mut self, tenant: &Name, settings: &IdentitySettings) -> Result<()> {
        let sealed = self.keys.wrapping.seal_json(SETTINGS_PURPOSE, &[tenant.as_bytes()], settings)?;
        let row = values![Uuid::now_v7(), tenant, self.compute_issuer_digest(&settings.issuer), sealed];
        self.insert_rows("identity_providers (id, tenant, issuer_digest, sealed_settings)", vec![row], "").await
    }

    /// Also revokes the tenant's federated tokens, and all that they issued. Returns false if it has no provider.
    pub async fn remove_identity_provider(&mut self, tenant: &Name) -> Result<bool> {
        let query = sql!("SELECT id FROM tokens WHERE tenant = ? AND vouched AND NOT revoked", tenant);
        let federated_token_ids = self.fetch_column("id", query).await?;
        self.revoke_tokens(&federated_token_ids).await?;
        self.has_rows(sql!("DELETE FROM identity_providers WHERE tenant = ? RETURNING id", tenant)).await
    }

    /// Adds the row for `signed_token`. It has no secret of its own, so no Cordon bearer token resolves to it.
    pub async fn add_federated_token(&mut self, token: &StoredToken, signed_token: &str) -> Result<()> {
        self.add_token(token).await?;
        let update = "UPDATE tokens SET vouched = TRUE, digest = ? WHERE id = ?";
        self.execute(sql!(update, self.compute_signed_token_digest(signed_token), token.summary.id)).await
    }
}
