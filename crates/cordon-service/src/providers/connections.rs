//! Creates, lists and deletes a person's connections to providers.

use cordon_core::{
    ApiError, AuditRecord, Caller, ErrorCode, Name, Time,
    api::{AuditAction, ConnectionList, ConnectionResponse, NewConnection, ProviderSummary},
    limits,
};
use cordon_store::{OAuthGrant, StoredConnection};
use futures_util::future::join_all;
use url::Url;
use uuid::Uuid;

use super::lookup::get_provider;
use crate::{
    audit::PendingAudit,
    error::{Result, unavailable_error},
    outbound::oauth::{self, TokenError},
    service::Service,
};

const AUTHORIZATION_TTL_SECONDS: u32 = 600;
const MAX_TOKEN_BYTES: usize = 16 << 10;

impl Service {
    /// Stores the tokens in `request` or, if it has none, starts the authorization-code flow.
    pub async fn create_connection(
        &self,
        caller: &Caller,
        provider_name: &Name,
        request: NewConnection,
    ) -> Result<ConnectionResponse> {
        self.run_audited(AuditRecord::new(caller, AuditAction::ConnectionAdd), async |audit| {
            let person = caller.require_person()?;
            let provider = get_provider(&mut self.store.reader(), &caller.tenant, provider_name).await?;
            audit.event.target = Some(provider_name.to_string());
            if let Some(grant) = parse_grant(request, self.now())? {
                let id = self.save_connection(caller, provider_name, grant, audit).await?;
                return Ok(ConnectionResponse::Connected { id });
            }
            let callback_url = self.build_connection_callback_url(provider_name);
            let Some(authorization) = oauth::build_authorization_request(&provider, callback_url) else {
                let problem = "is required, since this provider has no authorization URL";
                return Err(ApiError::invalid("access_token", problem));
            };
            let mut transaction = self.begin_transaction(caller).await?;
            let attempt_key = [&caller.tenant, &person.user, provider_name];
            let expires_at = transaction.now.plus_seconds(AUTHORIZATION_TTL_SECONDS);
            transaction
                .add_authorization_attempt(attempt_key, &authorization.state, &authorization.pkce_verifier, expires_at)
                .await?;
            audit.event.action = AuditAction::ConnectionBegin.to_string();
            audit.commit(transaction).await?;
            Ok(ConnectionResponse::AuthorizationRequired { authorize_url: authorization.url.into() })
        })
        .await
    }

    /// Handles the callback of the authorization-code flow, and stores nothing: the person has yet to confirm. `caller`
    /// is the person signed in to the redirected browser, and must be the one who started the flow, or another person's
    /// account would be connected. A failure consumes `state`, so that nobody else can use that callback's code.
    pub async fn check_connection_callback(
        &self,
        caller: &Caller,
        provider_name: &Name,
        state: &str,
        has_code: bool,
    ) -> Result<()> {
        self.run_audited_on_error(AuditRecord::new(caller, AuditAction::ConnectionAdd), async |audit| {
            let attempt_key = [&caller.tenant, &caller.require_person()?.user, provider_name];
            if has_code && self.store.reader().has_authorization_attempt(attempt_key, state).await? {
                return Ok(());
            }
            self.take_pkce_verifier(caller, provider_name, state).await?;
            audit.event.target = Some(provider_name.to_string());
            Err(access_denied_error(provider_name))
        })
        .await
    }

    /// Ends the authorization-code flow without exchanging its code.
    pub async fn cancel_connection(&self, caller: &Caller, provider_name: &Name, state: &str) -> Result<()> {
        self.run_audited_on_error(AuditRecord::new(caller, AuditAction::ConnectionAdd), async |_| {
            self.take_pkce_verifier(caller, provider_name, state).await.map(drop)
        })
        .await
    }

    /// Exchanges `code` and stores the grant, once the person who started the flow has confirmed it.
    pub async fn finish_connection(
        &self,
        caller: &Caller,
        provider_name: &Name,
        state: &str,
        code: String,
    ) -> Result<()> {
        self.run_audited(AuditRecord::new(caller, AuditAction::ConnectionAdd), async |audit| {
            let pkce_verifier = self.take_pkce_verifier(caller, provider_name, state).await?;
            let provider = get_provider(&mut self.store.reader(), &caller.tenant, provider_name).await?;
            audit.event.target = Some(provider_name.to_string());
            let callback_url = self.build_connection_callback_url(provider_name);
            let grant =
                match oauth::exchange_code(&provider, callback_url, code, pkce_verifier, &self.context.clock).await {
                    Ok(grant) => grant,
                    Err(TokenError::InvalidGrant) => return Err(rejected_code_error(provider_name)),
                    Err(TokenError::RequestFailed) => {
                        return Err(unavailable_error(&format!("{provider_name} returned no token for the user.")));
                    }
                };
            if let Err(error) = self.save_connection(caller, provider_name, grant.clone(), audit).await {
                oauth::revoke_grant(&provider, &grant).await;
                return Err(error);
            }
            Ok(())
        })
        .await
    }

    pub async fn list_connections(&self, caller: &Caller) -> Result<ConnectionList> {
        self.run_audited_on_error(AuditRecord::new(caller, AuditAction::ConnectionList), async |_| {
            let person = caller.require_person()?;
            let mut reader = self.store.reader();
            let connections = reader.list_connections(&caller.tenant, &person.user).await?;
            let mut providers = Vec::new();
            for (name, provider) in reader.list_providers(&caller.tenant, None).await? {
                let authorizes = provider.authorize_url.is_some();
                providers.push(ProviderSummary { name, api: provider.api, methods: provider.methods, authorizes });
            }
            Ok(ConnectionList { connections, providers, next: None })
        })
        .await
    }

    pub async fn delete_connection(&self, caller: &Caller, provider_name: &Name) -> Result<()> {
        self.run_audited(AuditRecord::new(caller, AuditAction::ConnectionRemove), async |audit| {
            let person = caller.require_person()?;
            let mut transaction = self.begin_transaction(caller).await?;
            let deleted = transaction.delete_connections(&caller.tenant, &person.user, Some(provider_name)).await?;
            audit.event.credential_id = Some(deleted.first().ok_or_else(|| ApiError::not_found("connection"))?.id);
            audit.event.target = Some(format!("{provider_name} {}", person.user));
            audit.commit(transaction).await?;
            self.revoke_provider_grants(&deleted).await;
            Ok(())
        })
        .await
    }

    /// Asks each provider to revoke the grant of a connection that has been deleted from the store.
    pub(crate) async fn revoke_provider_grants(&self, connections: &[StoredConnection]) {
        let mut revocations = Vec::new();
        for connection in connections {
            revocations.push(self.revoke_provider_grant(connection));
        }
        join_all(revocations).await;
    }

    async fn revoke_provider_grant(&self, connection: &StoredConnection) {
        let provider = get_provider(&mut self.store.reader(), &connection.tenant, &connection.provider).await;
        if let Ok(provider) = provider {
            oauth::revoke_grant(&provider, &connection.grant).await;
        }
    }

    /// Each provider has its own callback URL, so that none receives another's authorization code (RFC 9700, 4.4.2).
    pub fn build_connection_callback_url(&self, provider_name: &Name) -> Url {
        let mut url = self.public_url().clone();
        if let Ok(mut segments) = url.path_segments_mut() {
            segments.clear().extend(["console", "connections", provider_name, "callback"]);
        }
        url
    }

    pub(super) fn not_connected_error(&self, provider_name: &Name) -> ApiError {
        ErrorCode::NotConnected.with_detail(format!(
            "The user has not connected {provider_name}, or its grant is no longer valid. They can connect it at \
             {}console/connections.",
            self.public_url()
        ))
    }

    /// Consumes `state`, even if it is another user's.
    async fn take_pkce_verifier(&self, caller: &Caller, provider_name: &Name, state: &str) -> Result<String> {
        let attempt_key = [&caller.tenant, &caller.require_person()?.user, provider_name];
        let mut transaction = self.begin_transaction(caller).await?;
        let pkce_verifier = transaction.take_authorization_attempt(attempt_key, state).await?;
        transaction.commit().await?;
        pkce_verifier.ok_or_else(unknown_attempt_error)
    }

    /// Returns the id of the new connection.
    async fn save_connection(
        &self,
        caller: &Caller,
        provider_name: &Name,
        grant: OAuthGrant,
        audit: &mut PendingAudit,
    ) -> Result<Uuid> {
        let connection = StoredConnection {
            id: Uuid::now_v7(),
            tenant: caller.tenant.clone(),
            user: caller.require_person()?.user.clone(),
            provider: provider_name.clone(),
            grant,
            generation: 0,
        };
        let mut transaction = self.begin_transaction(caller).await?;
        transaction.put_connection(&connection).await?;
        audit.event.credential_id = Some(connection.id);
        audit.commit(transaction).await?;
        Ok(connection.id)
    }
}

/// Returns `None` if `request` sets none of its fields.
fn parse_grant(request: NewConnection, now: Time) -> Result<Option<OAuthGrant>> {
    let NewConnection { access_token, refresh_token, expires_in } = request;
    for (field, token) in [("access_token", &access_token), ("refresh_token", &refresh_token)] {
        let Some(token) = token else { continue };
        limits::check_required(field, token, MAX_TOKEN_BYTES)?;
        if !token.bytes().all(|byte| byte.is_ascii_graphic()) {
            return Err(ApiError::invalid(field, "must be printable ASCII, without spaces"));
        }
    }
    let expires_at = expires_in.map(|seconds| oauth::compute_expiry(now, seconds));
    match access_token {
        Some(access_token) => Ok(Some(OAuthGrant { access_token, refresh_token, expires_at })),
        None if refresh_token.is_none() && expires_in.is_none() => Ok(None),
        None => Err(ApiError::invalid("access_token", "is required")),
    }
}

fn unknown_attempt_error() -> ApiError {
    ErrorCode::NotFound.with_detail(
        "This authorization was started by another user, has already been used, or has expired. Nothing was connected.",
    )
}

fn rejected_code_error(provider_name: &Name) -> ApiError {
    ErrorCode::NotConnected.with_detail(format!(
        "{provider_name} rejected the authorization code, which may have expired. Nothing was connected."
    ))
}

fn access_denied_error(provider_name: &Name) -> ApiError {
    ErrorCode::NotConnected.with_detail(format!("{provider_name} did not grant access. Nothing was connected."))
}
