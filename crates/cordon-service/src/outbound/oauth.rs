//! The OAuth 2 client. Its errors contain no data from the provider's response.

use std::time::Duration;

use cordon_core::Time;
use cordon_store::{Clock, OAuthGrant, Provider};
use oauth2::{
    AuthType, AuthUrl, AuthorizationCode, ClientId, ClientSecret, CsrfToken, EndpointNotSet, EndpointSet, HttpRequest,
    HttpResponse, PkceCodeChallenge, PkceCodeVerifier, RedirectUrl, RefreshToken, RequestTokenError, Scope,
    TokenResponse, TokenUrl,
    basic::{BasicClient, BasicRequestTokenError, BasicTokenResponse},
    http::{Response, StatusCode, header},
};
use serde_json::{Map, Value, json};
use url::Url;

use super::client::{get_http_client, read_limited_body};

const MAX_TOKEN_RESPONSE_BYTES: usize = 256 << 10;
const REVOCATION_TIMEOUT: Duration = Duration::from_secs(5);
const MAX_EXPIRY_MARGIN_MILLIS: i64 = 30_000;
/// The error codes for an expired or revoked grant: RFC 6749's, then GitHub's and Slack's.
const INVALID_GRANT_ERRORS: [&str; 6] = [
    "invalid_grant",
    "bad_refresh_token",
    "bad_verification_code",
    "invalid_refresh_token",
    "invalid_code",
    "token_revoked",
];

type OAuthClient = BasicClient<EndpointNotSet, EndpointNotSet, EndpointNotSet, EndpointNotSet, EndpointSet>;

#[derive(Debug, thiserror::Error)]
pub(crate) enum TokenError {
    #[error("the provider rejected the grant as expired or revoked")]
    InvalidGrant,
    /// The provider is unreachable, timed out, or rejected the client. The user's grant may still be valid.
    #[error("the provider returned no token")]
    RequestFailed,
}

pub(crate) struct AuthorizationRequest {
    pub url: Url,
    pub state: String,
    pub pkce_verifier: String,
}

/// Returns `None` if `provider` is not configured for the authorization-code flow.
pub(crate) fn build_authorization_request(provider: &Provider, callback_url: Url) -> Option<AuthorizationRequest> {
    let client = build_client(provider)?
        .set_auth_uri(AuthUrl::new(provider.authorize_url.clone()?).ok()?)
        .set_redirect_uri(RedirectUrl::from_url(callback_url));
    let (challenge, verifier) = PkceCodeChallenge::new_random_sha256();
    let request = client.authorize_url(|| CsrfToken::new_random_len(32)).set_pkce_challenge(challenge);
    let (url, state) = request.add_scopes(provider.scopes.iter().cloned().map(Scope::new)).url();
    Some(AuthorizationRequest { url, state: state.into_secret(), pkce_verifier: verifier.into_secret() })
}

pub(crate) async fn exchange_code(
    provider: &Provider,
    callback_url: Url,
    code: String,
    pkce_verifier: String,
    clock: &Clock,
) -> Result<OAuthGrant, TokenError> {
    let client = build_client(provider).ok_or(TokenError::RequestFailed)?;
    let client = client.set_redirect_uri(RedirectUrl::from_url(callback_url));
    let request =
        client.exchange_code(AuthorizationCode::new(code)).set_pkce_verifier(PkceCodeVerifier::new(pkce_verifier));
    let response = request.request_async(&send_token_request).await.map_err(convert_token_error)?;
    Ok(build_grant(&response, clock.now()))
}

pub(crate) async fn refresh_grant(
    provider: &Provider,
    refresh_token: &str,
    clock: &Clock,
) -> Result<OAuthGrant, TokenError> {
    let client = build_client(provider).ok_or(TokenError::RequestFailed)?;
    let refresh_token = RefreshToken::new(refresh_token.to_owned());
    let request = client.exchange_refresh_token(&refresh_token);
    let response = request.request_async(&send_token_request).await.map_err(convert_token_error)?;
    let mut grant = build_grant(&response, clock.now());
    // A provider that does not rotate refresh tokens omits `refresh_token`.
    grant.refresh_token.get_or_insert_with(|| refresh_token.secret().clone());
    Ok(grant)
}

/// Does not retry: the grant is deleted from the store whatever the provider responds.
pub(crate) async fn revoke_grant(provider: &Provider, grant: &OAuthGrant) {
    let (Some(url), Ok(http_client)) = (&provider.revoke_url, get_http_client()) else { return };
    let client_id = provider.client_id.as_deref().unwrap_or_default();
    let client_secret = provider.client_secret.as_deref();
    // Under RFC 7009, revoking a refresh token may also revoke its access tokens, but need not.
    let refresh_token = grant.refresh_token.as_deref().filter(|_| !provider.revokes_by_delete);
    let mut is_revoked = false;
    for token in [refresh_token, Some(grant.access_token.as_str())] {
        let Some(token) = token else { continue };
        let request = if provider.revokes_by_delete {
            http_client.delete(url).basic_auth(client_id, client_secret).json(&json!({ "access_token": token }))
        } else if client_secret.is_some() && !provider.secret_in_body {
            http_client.post(url).basic_auth(client_id, client_secret).form(&[("token", token)])
        } else {
            let form = [("token", Some(token)), ("client_id", Some(client_id)), ("client_secret", client_secret)];
            http_client.post(url).form(&form)
        };
        let result = request.timeout(REVOCATION_TIMEOUT).send().await;
        is_revoked |= result.is_ok_and(|response| response.status().is_success());
    }
    if !is_revoked {
        tracing::warn!("a provider did not confirm that a grant is revoked");
    }
}

/// Subtracts a margin from `lifetime_seconds`, so that a token does not expire while a request is in flight.
pub(crate) fn compute_expiry(now: Time, lifetime_seconds: u32) -> Time {
    let lifetime_millis = i64::from(lifetime_seconds) * 1000;
    now.plus_millis(lifetime_millis - (lifetime_millis / 10).min(MAX_EXPIRY_MARGIN_MILLIS))
}

fn build_client(provider: &Provider) -> Option<OAuthClient> {
    let client = BasicClient::new(ClientId::new(provider.client_id.clone().unwrap_or_default()))
        .set_token_uri(TokenUrl::new(provider.token_url.clone()?).ok()?)
        .set_auth_type(if provider.secret_in_body { AuthType::RequestBody } else { AuthType::BasicAuth });
    Some(match &provider.client_secret {
        Some(secret) => client.set_client_secret(ClientSecret::new(secret.clone())),
        None => client,
    })
}

fn convert_token_error(error: BasicRequestTokenError<TokenError>) -> TokenError {
    match error {
        RequestTokenError::ServerResponse(response) if INVALID_GRANT_ERRORS.contains(&response.error().as_ref()) => {
            TokenError::InvalidGrant
        }
        _ => TokenError::RequestFailed,
    }
}

fn build_grant(response: &BasicTokenResponse, now: Time) -> OAuthGrant {
    let lifetime_seconds = response.expires_in().map(|lifetime| u32::try_from(lifetime.as_secs()).unwrap_or(u32::MAX));
    OAuthGrant {
        access_token: response.access_token().secret().clone(),
        refresh_token: response.refresh_token().map(|token| token.secret().clone()),
        expires_at: lifetime_seconds.filter(|seconds| *seconds > 0).map(|seconds| compute_expiry(now, seconds)),
    }
}

/// The HTTP transport for the `oauth2` crate. It rewrites the response to conform to RFC 6749.
pub(crate) async fn send_token_request(request: HttpRequest) -> Result<HttpResponse, TokenError> {
    let http_client = get_http_client().map_err(|_| TokenError::RequestFailed)?;
    let request = request.try_into().map_err(|_| TokenError::RequestFailed)?;
    let response = http_client.execute(request).await.map_err(|_| TokenError::RequestFailed)?;
    if response.status().is_server_error() {
        return Err(TokenError::RequestFailed);
    }
    let Ok(Some(body)) = read_limited_body(response, MAX_TOKEN_RESPONSE_BYTES).await else {
        return Err(TokenError::RequestFailed);
    };
    let fields = normalize_token_response(serde_json::from_slice(&body).map_err(|_| TokenError::RequestFailed)?)?;
    // GitHub and Slack send errors with status 200.
    let status =
        if fields.get("error").is_some_and(Value::is_string) { StatusCode::BAD_REQUEST } else { StatusCode::OK };
    let response = Response::builder().status(status).header(header::CONTENT_TYPE, "application/json");
    response.body(Value::Object(fields).to_string().into_bytes()).map_err(|_| TokenError::RequestFailed)
}

fn normalize_token_response(mut fields: Map<String, Value>) -> Result<Map<String, Value>, TokenError> {
    // Slack nests the user's token in `authed_user`. The top-level token is its bot's, which is not this user's grant.
    if let Some(Value::Object(user)) = fields.remove("authed_user").filter(|user| user.get("access_token").is_some()) {
        fields = user;
    }
    if fields.insert("token_type".to_owned(), "bearer".into()).is_some_and(|token_type| token_type == "bot") {
        return Err(TokenError::RequestFailed);
    }
    if let Some(seconds) = fields.get("expires_in").and_then(|seconds| seconds.as_str()?.parse::<u64>().ok()) {
        fields.insert("expires_in".to_owned(), seconds.into());
    }
    fields.remove("scope");
    Ok(fields)
}
