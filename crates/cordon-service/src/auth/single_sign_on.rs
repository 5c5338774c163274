//! Single sign-on for the console: the OpenID Connect authorization-code flow, with PKCE.
//!
//! The browser stores a random attempt id in a cookie, and the state, nonce and PKCE verifier are keyed hashes of it.
//! So they are valid only in that browser, any node can finish the flow, and an unauthenticated request writes nothing.

use cordon_core::{ApiError, AuditRecord, ErrorCode, Name, Time, api::AuditAction};
use cordon_store::{ConsoleClient, IdentityProvider};
use oauth2::{
    AuthType, AuthUrl, AuthorizationCode, Client, ClientId, ClientSecret, CsrfToken, EndpointNotSet, EndpointSet,
    ExtraTokenFields, PkceCodeChallenge, PkceCodeVerifier, RedirectUrl, Scope, StandardRevocableToken,
    StandardTokenResponse, TokenUrl,
    basic::{BasicErrorResponse, BasicRevocationErrorResponse, BasicTokenIntrospectionResponse, BasicTokenType},
};
use serde::{Deserialize, Serialize};
use url::Url;

use super::{
    claims::{Claims, invalid_token_error},
    federated_token::FederatedToken,
    sign_in::{SESSION_TTL_SECONDS, create_link},
};
use crate::{
    error::{Result, unavailable_error},
    outbound::oauth::send_token_request,
    service::Service,
};

pub const SIGN_ON_PATH: &str = "/console/sso";
pub const SIGN_ON_TTL_SECONDS: u32 = 600;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum SignOnAvailability {
    None,
    OneTenant,
    SeveralTenants,
}

pub struct SignOnRedirect {
    pub authorize_url: Url,
    /// The attempt id, which the browser stores in a cookie and sends to the callback.
    pub attempt: String,
}

/// The parameters of the callback request. A missing parameter is an empty string.
pub struct SignOnCallback<'a> {
    pub attempt: &'a str,
    pub state: &'a str,
    pub code: &'a str,
    /// RFC 9207's `iss`.
    pub issuer: &'a str,
}

#[derive(Debug, Serialize, Deserialize)]
struct IdTokenFields {
    id_token: String,
}

impl ExtraTokenFields for IdTokenFields {}

type OpenIdClient = Client<
    BasicErrorResponse,
    StandardTokenResponse<IdTokenFields, BasicTokenType>,
    BasicTokenIntrospectionResponse,
    StandardRevocableToken,
    BasicRevocationErrorResponse,
    EndpointSet,
    EndpointNotSet,
    EndpointNotSet,
    EndpointNotSet,
    EndpointSet,
>;

impl Service {
    pub async fn get_sign_on_availability(&self) -> Result<SignOnAvailability> {
        Ok(match self.store.reader().list_identity_providers(2).await?.as_slice() {
            [provider] if provider.settings.console.is_some() => SignOnAvailability::OneTenant,
            [] | [_] => SignOnAvailability::None,
            _ => SignOnAvailability::SeveralTenants,
        })
    }

    pub async fn begin_sign_on(&self, tenant: Option<&Name>) -> Result<SignOnRedirect> {
        let provider = self.find_identity_provider(tenant).await?;
        let deadline = self.now().plus_seconds(SIGN_ON_TTL_SECONDS);
        let attempt = format!("{}.{}", deadline.millis(), CsrfToken::new_random_len(32).secret());
        let mut scopes = vec!["openid".to_owned()];
        if provider.settings.mapping.user_claim == "email" {
            scopes.push("email".to_owned());
        }
        scopes.extend_from_slice(&require_console_client(&provider)?.scopes);
        let pkce_verifier = PkceCodeVerifier::new(self.derive_sign_on_secret("verifier", &provider, &attempt));
        let (authorize_url, _) = self
            .build_openid_client(&provider)?
            .authorize_url(|| CsrfToken::new(self.derive_sign_on_secret("state", &provider, &attempt)))
            .set_pkce_challenge(PkceCodeChallenge::from_code_verifier_sha256(&pkce_verifier))
            .add_extra_param("nonce", self.derive_sign_on_secret("nonce", &provider, &attempt))
            .add_scopes(scopes.into_iter().map(Scope::new))
            .url();
        Ok(SignOnRedirect { authorize_url, attempt })
    }

    /// Returns the secret of a sign-in link, which still needs confirmation: any site can start this flow in a browser,
    /// for a tenant whose identity provider signs it in as someone else without a prompt.
    pub async fn finish_sign_on(&self, tenant: &Name, callback: SignOnCallback<'_>) -> Result<String> {
        let provider = self.find_identity_provider(Some(tenant)).await?;
        self.check_sign_on_callback(&provider, &callback)?;
        let id_token = self.fetch_id_token(&provider, &callback).await?;
        let client_id = &require_console_client(&provider)?.id;
        let claims = self.verify_jwt(&provider, &id_token, client_id).await?;
        check_id_token(&claims, client_id, &self.derive_sign_on_secret("nonce", &provider, callback.attempt))?;

        let token = FederatedToken {
            user: self.map_claims_to_user(&provider, &claims)?,
            agent: None,
            expires_at: self.now().plus_seconds(SESSION_TTL_SECONDS),
            jwt: &id_token,
        };
        let status = self.get_or_create_federated_token(&provider, token).await?;
        let caller = self.admit_call(status, AuditAction::SignInLink).await?;
        self.run_audited(AuditRecord::new(&caller, AuditAction::SignInLink), async |audit| {
            let mut transaction = self.begin_transaction(&caller).await?;
            let (link_secret, _) = create_link(&mut transaction, caller.token_id).await?;
            audit.commit(transaction).await?;
            Ok(link_secret)
        })
        .await
    }

    fn check_sign_on_callback(&self, provider: &IdentityProvider, callback: &SignOnCallback<'_>) -> Result<()> {
        let deadline = callback.attempt.split('.').next().and_then(|millis| millis.parse().ok()).map(Time::from_millis);
        let expected_state = self.derive_sign_on_secret("state", provider, callback.attempt);
        // Compares keyed hashes, so the timing of the comparison reveals nothing about `expected_state`.
        let hash_state = |state: &str| self.store.compute_digest("sign-on state check", &[state.as_bytes()]);
        let is_state_valid = hash_state(callback.state) == hash_state(&expected_state);
        if !is_state_valid || deadline.is_none_or(|deadline| deadline <= self.now()) {
            return Err(sign_on_error("That sign-on has expired, or was not started in this browser."));
        }
        if !callback.issuer.is_empty() && callback.issuer != provider.settings.issuer {
            return Err(sign_on_error("The callback's `iss` does not match the tenant's identity provider."));
        }
        if callback.code.is_empty() {
            return Err(sign_on_error("The identity provider did not sign you in."));
        }
        Ok(())
    }

    /// Exchanges the authorization code. The access token is discarded, because Cordon needs only the user's identity.
    async fn fetch_id_token(&self, provider: &IdentityProvider, callback: &SignOnCallback<'_>) -> Result<String> {
        let client = self.build_openid_client(provider)?;
        let pkce_verifier = PkceCodeVerifier::new(self.derive_sign_on_secret("verifier", provider, callback.attempt));
        let request =
            client.exchange_code(AuthorizationCode::new(callback.code.to_owned())).set_pkce_verifier(pkce_verifier);
        let response = request.request_async(&send_token_request).await.map_err(|_| {
            sign_on_error(
                "The identity provider returned no ID token. If this persists, the operator should check the client \
                 secret.",
            )
        })?;
        Ok(response.extra_fields().id_token.clone())
    }

    fn derive_sign_on_secret(&self, purpose: &str, provider: &IdentityProvider, attempt: &str) -> String {
        let digest =
            self.store.compute_digest("sign-on", &[purpose.as_bytes(), provider.id.as_bytes(), attempt.as_bytes()]);
        hex::encode(digest)
    }

    fn build_openid_client(&self, provider: &IdentityProvider) -> Result<OpenIdClient> {
        let ConsoleClient { id, secret, secret_in_body, authorize_url, token_url, .. } =
            require_console_client(provider)?;
        // Each tenant has its own callback URL, so that no provider receives another provider's authorization code.
        let mut callback_url = self.public_url().clone();
        callback_url.set_path(SIGN_ON_PATH);
        if let Ok(mut segments) = callback_url.path_segments_mut() {
            segments.push(&provider.tenant);
        }
        let invalid_url_error =
            |_| unavailable_error("The identity provider's stored settings contain an invalid URL.");
        let client = Client::new(ClientId::new(id.clone()))
            .set_auth_uri(AuthUrl::new(authorize_url.clone()).map_err(invalid_url_error)?)
            .set_token_uri(TokenUrl::new(token_url.clone()).map_err(invalid_url_error)?)
            .set_redirect_uri(RedirectUrl::from_url(callback_url))
            .set_auth_type(if *secret_in_body { AuthType::RequestBody } else { AuthType::BasicAuth });
        Ok(match secret {
            Some(secret) => client.set_client_secret(ClientSecret::new(secret.clone())),
            None => client,
        })
    }
}

fn require_console_client(provider: &IdentityProvider) -> Result<&ConsoleClient> {
    let client = provider.settings.console.as_ref();
    client.ok_or_else(|| ErrorCode::NotFound.with_detail("Single sign-on is not configured for this tenant."))
}

/// Makes the checks that OpenID Connect requires in addition to signature, issuer, audience and validity period.
fn check_id_token(claims: &Claims, client_id: &str, expected_nonce: &str) -> Result<()> {
    let has_other_audiences =
        claims.get("aud").and_then(|audience| audience.as_array()).is_some_and(|audiences| audiences.len() > 1);
    if (has_other_audiences || claims.get("azp").is_some()) && claims.get_string("azp") != Some(client_id) {
        return Err(invalid_token_error("was issued to another client"));
    }
    if claims.get_string("nonce") != Some(expected_nonce) {
        return Err(invalid_token_error("was issued for another sign-on"));
    }
    Ok(())
}

fn sign_on_error(reason: &str) -> ApiError {
    ErrorCode::Unauthenticated.with_detail(format!("{reason} Please try again."))
}
