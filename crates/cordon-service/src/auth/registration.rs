//! The operator's registration of a tenant's identity provider.

use cordon_core::{AuditRecord, Name, api::AuditAction};
use cordon_store::{ClaimMapping, ConsoleClient, IdentitySettings, Store, StoreError};
use serde::Deserialize;

use crate::outbound::{
    metadata::{FetchError, fetch_json},
    parse_safe_url,
    signing_keys::fetch_signing_keys,
};

type Result<T> = std::result::Result<T, RegistrationError>;

pub struct NewConsoleClient {
    pub id: String,
    pub secret: Option<String>,
    pub scopes: Vec<String>,
}

#[derive(Debug, thiserror::Error)]
pub enum RegistrationError {
    #[error("invalid issuer: {0}")]
    InvalidIssuer(&'static str),
    #[error("cannot read {0}: {1}")]
    Fetch(String, FetchError),
    #[error("that provider's issuer is {0:?}; give it exactly so")]
    IssuerMismatch(String),
    #[error("the provider's metadata has no https URL in `{0}`")]
    InvalidEndpoint(&'static str),
    #[error("the provider publishes no RSA, ECDSA or Ed25519 key for signatures")]
    NoSigningKeys,
    #[error("that issuer already decides the tenant {0}")]
    IssuerInUse(Name),
    #[error(
        "this tenant's user names come from another issuer or claim, and a user with the same name under the new one \
         would get their memories; if that is intended, run remove-identity-provider first"
    )]
    UserMappingChanged,
    #[error(transparent)]
    Store(#[from] StoreError),
}

/// The fields that RFC 8414 and OpenID Connect Discovery share.
#[derive(Deserialize)]
struct ProviderMetadata {
    issuer: String,
    jwks_uri: Option<String>,
    authorization_endpoint: Option<String>,
    token_endpoint: Option<String>,
    token_endpoint_auth_methods_supported: Option<Vec<String>>,
}

/// Registers the provider or replaces its settings. Replacing them revokes the tenant's existing federated tokens.
pub async fn add_identity_provider(
    store: &Store,
    tenant: &Name,
    issuer: &str,
    mapping: ClaimMapping,
    console_client: Option<NewConsoleClient>,
) -> Result<()> {
    let settings = build_settings(discover_metadata(issuer).await?, mapping, console_client)?;
    let keys = fetch_signing_keys(&settings.keys_url)
        .await
        .map_err(|error| RegistrationError::Fetch(settings.keys_url.clone(), error))?;
    if keys.is_empty() {
        return Err(RegistrationError::NoSigningKeys);
    }
    let mut transaction = store.begin(tenant).await?;
    if let Some(existing) = transaction.find_identity_provider_by_issuer(issuer).await?
        && existing.tenant != *tenant
    {
        return Err(RegistrationError::IssuerInUse(existing.tenant));
    }
    if let Some(previous) = transaction.get_identity_provider(tenant).await?
        && (previous.settings.issuer != issuer || previous.settings.mapping.user_claim != settings.mapping.user_claim)
    {
        return Err(RegistrationError::UserMappingChanged);
    }
    transaction.add_tenant(tenant).await?;
    transaction.remove_identity_provider(tenant).await?;
    transaction.add_identity_provider(tenant, &settings).await?;
    transaction.append_audit(&[AuditRecord::without_caller(tenant, AuditAction::IdentityProviderAdd)]).await?;
    Ok(transaction.commit().await?)
}

/// Returns false if `tenant` has no identity provider. Its users and their memories are kept.
pub async fn remove_identity_provider(store: &Store, tenant: &Name) -> cordon_store::Result<bool> {
    let mut transaction = store.begin(tenant).await?;
    if !transaction.remove_identity_provider(tenant).await? {
        return Ok(false);
    }
    transaction.append_audit(&[AuditRecord::without_caller(tenant, AuditAction::IdentityProviderRemove)]).await?;
    transaction.commit().await?;
    Ok(true)
}

async fn discover_metadata(issuer: &str) -> Result<ProviderMetadata> {
    let issuer_url = parse_safe_url(issuer).map_err(RegistrationError::InvalidIssuer)?;
    if issuer_url.query().is_some() {
        return Err(RegistrationError::InvalidIssuer("the URL must have no query"));
    }
    let origin = issuer_url.origin().ascii_serialization();
    let path = issuer_url.path().trim_end_matches('/');
    let openid_url = format!("{origin}{path}/.well-known/openid-configuration");
    let metadata: ProviderMetadata = match fetch_json(&openid_url).await {
        Ok(metadata) => metadata,
        Err(error) => fetch_json(&format!("{origin}/.well-known/oauth-authorization-server{path}"))
            .await
            .map_err(|_| RegistrationError::Fetch(openid_url, error))?,
    };
    if metadata.issuer != issuer {
        return Err(RegistrationError::IssuerMismatch(metadata.issuer));
    }
    Ok(metadata)
}

fn build_settings(
    metadata: ProviderMetadata,
    mapping: ClaimMapping,
    console_client: Option<NewConsoleClient>,
) -> Result<IdentitySettings> {
    let issuer = metadata.issuer;
    let auth_methods = metadata.token_endpoint_auth_methods_supported;
    let supports_basic_auth =
        auth_methods.is_none_or(|methods| methods.iter().any(|method| method == "client_secret_basic"));
    let console = match console_client {
        Some(NewConsoleClient { id, secret, scopes }) => Some(ConsoleClient {
            id,
            secret,
            secret_in_body: !supports_basic_auth,
            scopes,
            authorize_url: validate_endpoint(&issuer, "authorization_endpoint", metadata.authorization_endpoint)?,
            token_url: validate_endpoint(&issuer, "token_endpoint", metadata.token_endpoint)?,
        }),
        None => None,
    };
    let keys_url = validate_endpoint(&issuer, "jwks_uri", metadata.jwks_uri)?;
    Ok(IdentitySettings { issuer, keys_url, mapping, console })
}

/// Accepts http only if `issuer` itself is http: a remote provider must not direct this server to its own loopback.
fn validate_endpoint(issuer: &str, field: &'static str, endpoint: Option<String>) -> Result<String> {
    if let Some(endpoint) = endpoint
        && let Ok(url) = parse_safe_url(&endpoint)
        && (url.scheme() == "https" || issuer.starts_with("http:"))
    {
        return Ok(endpoint);
    }
    Err(RegistrationError::InvalidEndpoint(field))
}
