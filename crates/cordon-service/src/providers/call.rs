//! Calls a provider with the acting user's own access token, and masks the response as private text.

use std::sync::Arc;

use cordon_core::{
    ApiError, AuditRecord, Caller, ErrorCode, Name, Text, Viewer,
    api::{AuditAction, FindingSummary, ProviderCall, ProviderResponse},
    authz::{self, memory::Permission},
};
use cordon_store::{Provider, StoredConnection};
use reqwest::{Response, StatusCode};
use uuid::Uuid;

use super::{
    lookup::get_provider,
    redact::redact_secrets,
    request::{ProviderRequest, build_request, check_response_status, send_request},
};
use crate::{
    error::{Result, memory_not_found_error, unavailable_error},
    outbound::client::{REQUEST_TIMEOUT, read_limited_body},
    service::Service,
};

const MAX_RESPONSE_BYTES: usize = 2 << 20;

impl Service {
    pub async fn call_provider(
        self: &Arc<Self>,
        caller: &Caller,
        provider_name: &Name,
        call: ProviderCall,
    ) -> Result<ProviderResponse> {
        let service = self.clone();
        let caller = caller.clone();
        let provider_name = provider_name.clone();
        self.run_uncancellable(async move {
            let record = AuditRecord::new(&caller, AuditAction::ProviderCall);
            service
                .run_audited(record, async |audit| {
                    let viewer = authz::provider::require_private_room(&caller)?;
                    service.execute_provider_call(viewer, &provider_name, call, audit).await
                })
                .await
        })
        .await
    }

    /// Fetches a pointer memory's text with the reader's own token, so the source checks its permissions on each read.
    pub async fn read_source(self: &Arc<Self>, caller: &Caller, memory_id: Uuid) -> Result<ProviderResponse> {
        let service = self.clone();
        let caller = caller.clone();
        self.run_uncancellable(async move {
            let record = AuditRecord::new(&caller, AuditAction::ProviderCall).with_memory(memory_id);
            service.run_audited(record, async |audit| service.fetch_source(&caller, memory_id, audit).await).await
        })
        .await
    }

    /// Runs `future` in its own task, so that a client that disconnects cancels neither a token refresh nor the audit
    /// record of a call that was already sent.
    async fn run_uncancellable(
        &self,
        future: impl Future<Output = Result<ProviderResponse>> + Send + 'static,
    ) -> Result<ProviderResponse> {
        let task = self.context.tasks.spawn(future);
        task.await.map_err(|_| unavailable_error("The provider call's task panicked or was cancelled."))?
    }

    async fn fetch_source(
        &self,
        caller: &Caller,
        memory_id: Uuid,
        record: &mut AuditRecord,
    ) -> Result<ProviderResponse> {
        let memory =
            self.store.reader().load_record(caller.require_user()?, Permission::ReadPointer, memory_id).await?;
        let memory = memory.ok_or_else(memory_not_found_error)?;
        let viewer = authz::provider::require_private_room(caller)?;
        let Some(source) = memory.metadata.source else {
            return Err(ErrorCode::NotFound.with_detail("This memory has no source."));
        };
        let call = ProviderCall { path: source.path, ..ProviderCall::default() };
        self.execute_provider_call(viewer, &source.provider, call, record).await
    }

    async fn execute_provider_call(
        &self,
        viewer: &Viewer,
        provider_name: &Name,
        call: ProviderCall,
        record: &mut AuditRecord,
    ) -> Result<ProviderResponse> {
        let mut reader = self.store.reader();
        let provider = get_provider(&mut reader, &viewer.tenant, provider_name).await?;
        record.event.target = Some(provider_name.to_string());
        let request = build_request(&provider, call)?;
        let connection = reader.get_connection(&viewer.tenant, &viewer.user, provider_name).await?;
        let connection = connection.ok_or_else(|| self.not_connected_error(provider_name))?;
        record.event.credential_id = Some(connection.id);

        let mut secrets = Vec::from_iter(provider.client_secret.clone());
        let response = self.send_with_token_refresh(&provider, &request, connection, &mut secrets, record).await?;
        let status = response.status().as_u16();
        check_response_status(provider_name, &response)?;
        let text = read_redacted_text(provider_name, response, &secrets).await?;

        let classified = self.classify_private_text(viewer, Text::from_content(text)).await?;
        let masked_findings = classified.findings.iter().filter(|finding| finding.is_masked());
        let findings = masked_findings.map(|finding| FindingSummary::new(finding, true)).collect();
        Ok(ProviderResponse { status, text: classified.projection.into_text().content, findings })
    }

    /// Refreshes the grant at most once: before sending if the access token has expired, or after a 401 response.
    /// Appends the tokens of both the old and the refreshed grant to `secrets`.
    async fn send_with_token_refresh(
        &self,
        provider: &Provider,
        request: &ProviderRequest,
        mut connection: StoredConnection,
        secrets: &mut Vec<String>,
        record: &AuditRecord,
    ) -> Result<Response> {
        for is_refreshed in [false, true] {
            let grant = &connection.grant;
            secrets.extend(grant.refresh_token.clone());
            secrets.push(grant.access_token.clone());
            if is_refreshed || grant.expires_at.is_none_or(|expires_at| self.now() < expires_at) {
                let response = send_request(provider, request, &grant.access_token).await;
                let response = response.ok_or_else(|| no_response_error(&connection.provider))?;
                if response.status() != StatusCode::UNAUTHORIZED {
                    return Ok(response);
                }
            }
            if !is_refreshed {
                connection = self.refresh_connection(provider, &connection, record).await?;
            }
        }
        Err(self.not_connected_error(&connection.provider))
    }
}

async fn read_redacted_text(provider_name: &Name, response: Response, secrets: &[String]) -> Result<String> {
    let body = read_limited_body(response, MAX_RESPONSE_BYTES).await.map_err(|_| no_response_error(provider_name))?;
    let Some(body) = body else {
        let detail =
            format!("{provider_name}'s response is over the limit of {MAX_RESPONSE_BYTES} bytes. Request less data.");
        return Err(ErrorCode::TooLarge.with_detail(detail));
    };
    match redact_secrets(secrets, String::from_utf8_lossy(&body).into_owned()) {
        Some(text) if !text.contains('\0') => Ok(text),
        _ => Err(ApiError::invalid("path", "returns a response that is not text, and so cannot be masked")),
    }
}

fn no_response_error(provider_name: &Name) -> ApiError {
    let timeout_seconds = REQUEST_TIMEOUT.as_secs();
    unavailable_error(&format!("{provider_name} could not be reached, or timed out after {timeout_seconds} s."))
}
