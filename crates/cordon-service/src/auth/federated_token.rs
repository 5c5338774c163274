//! An identity provider's access token, used as a bearer token. It is verified on every call. It also has a row like
//! any other token, so that it can be listed, revoked, and revalidated inside a transaction.

use cordon_core::{
    AuditRecord, Name, Roles, Time,
    api::{AuditAction, TokenKind, TokenSummary},
};
use cordon_store::{IdentityProvider, StoredToken, TokenStatus};
use serde::Deserialize;

use super::{
    claims::{MappedUser, invalid_token_error},
    identity_provider::Resource,
    token_summary::build_token_summary,
};
use crate::{
    error::{Result, unauthenticated_error},
    service::Service,
};

/// The agent name for an MCP call whose token names no agent.
pub(super) const DEFAULT_MCP_AGENT: &str = "mcp";
const MAX_JWT_BYTES: usize = 32 << 10;
/// The claims that name the OAuth client: RFC 9068's, then OpenID Connect's, Okta's and Entra's.
const CLIENT_ID_CLAIMS: [&str; 4] = ["client_id", "azp", "cid", "appid"];

/// A verified JWT and the principal that it identifies.
pub(super) struct FederatedToken<'a> {
    pub user: MappedUser,
    /// `None` for a person.
    pub agent: Option<Name>,
    pub expires_at: Time,
    pub jwt: &'a str,
}

impl Service {
    pub(super) async fn resolve_access_token(&self, jwt: &str, resource: Resource) -> Result<TokenStatus> {
        let issuer = read_unverified_issuer(jwt).ok_or_else(unauthenticated_error)?;
        let provider = self.store.reader().find_identity_provider_by_issuer(&issuer).await?;
        let provider = provider.ok_or_else(unauthenticated_error)?;
        let claims = self.verify_jwt(&provider, jwt, &self.get_resource_audience(resource)).await?;
        if resource == Resource::Api && claims.has_value("aud", &self.get_resource_audience(Resource::Mcp)) {
            return Err(invalid_token_error("was issued for MCP, and is valid only there"));
        }
        if claims.get("cnf").is_some() {
            return Err(invalid_token_error("is bound to a key by `cnf`, and Cordon accepts only bearer tokens"));
        }
        let client_id = CLIENT_ID_CLAIMS.iter().find_map(|name| claims.get_string(name));
        // Otherwise a client that chose its own id could impersonate the user of that name.
        if client_id == claims.get_string("sub") {
            return Err(invalid_token_error("identifies a client in `sub`, not a user"));
        }
        let user = self.map_claims_to_user(&provider, &claims)?;
        let agent = match resource {
            Resource::Mcp => Some(self.map_claim_to_name(&provider, client_id.unwrap_or(DEFAULT_MCP_AGENT))?),
            Resource::Api => None,
        };
        let token = FederatedToken { user, agent, expires_at: claims.expires_at, jwt };
        self.get_or_create_federated_token(&provider, token).await
    }

    /// On the first use of `token`, inserts its row, and its user if the user is new.
    pub(super) async fn get_or_create_federated_token(
        &self,
        provider: &IdentityProvider,
        token: FederatedToken<'_>,
    ) -> Result<TokenStatus> {
        // The lookup key excludes the signature: an ECDSA signature has a second valid form, which would otherwise
        // bypass revocation.
        let signing_input = token.jwt.rsplit_once('.').map_or(token.jwt, |(signing_input, _)| signing_input);
        if let Some(status) = self.store.reader().get_federated_token_status(signing_input).await? {
            return Ok(status);
        }
        let tenant = &provider.tenant;
        let mut transaction = self.store.begin(tenant).await?;
        if transaction.get_identity_provider(tenant).await?.is_none_or(|current| current.id != provider.id) {
            return Err(unauthenticated_error());
        }
        if let Some(status) = transaction.get_federated_token_status(signing_input).await? {
            return Ok(status);
        }
        let MappedUser { name: user, roles } = token.user;
        transaction.add_users(tenant, std::slice::from_ref(&user)).await?;
        let is_user_active = transaction.get_user(tenant, &user).await?.is_some_and(|user| user.active);
        let (kind, role_mask) =
            if token.agent.is_some() { (TokenKind::Agent, Roles::NONE) } else { (TokenKind::Person, roles) };
        let summary = TokenSummary {
            user: Some(user),
            agent: token.agent,
            expires_at: Some(token.expires_at),
            ..build_token_summary(kind, transaction.now)
        };
        let stored_token = StoredToken { tenant: tenant.clone(), summary, role_mask };
        transaction.add_federated_token(&stored_token, signing_input).await?;
        if !is_user_active {
            // The token stays revoked even if the operator reactivates its user.
            transaction.revoke_token(&stored_token).await?;
        }
        let status = transaction.get_federated_token_status(signing_input).await?.ok_or_else(unauthenticated_error)?;
        if is_user_active {
            let record = AuditRecord::new(&status.caller, AuditAction::TokenIssue).with_target(stored_token.summary.id);
            transaction.append_audit(&[record]).await?;
        }
        transaction.commit().await?;
        Ok(status)
    }
}

/// The result only selects the registered provider, whose keys then verify `jwt`.
fn read_unverified_issuer(jwt: &str) -> Option<String> {
    #[derive(Deserialize)]
    struct UnverifiedClaims {
        iss: String,
    }
    if jwt.len() > MAX_JWT_BYTES {
        return None;
    }
    jsonwebtoken::dangerous::insecure_decode_claims(jwt).ok().map(|claims: UnverifiedClaims| claims.iss)
}
