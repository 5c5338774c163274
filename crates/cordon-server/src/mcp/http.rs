//! The streamable HTTP transport, `POST /mcp`. It is stateless: each request is authenticated, and any server can
//! handle it.

use std::sync::Arc;

use axum::{
    Router,
    body::{Body, HttpBody},
    extract::{Request, State},
    http::{HeaderMap, HeaderValue, header, request::Parts},
    middleware::map_response,
    response::{IntoResponse, Response},
    routing::any,
};
use cordon_core::{ApiError, Caller, ErrorCode, api::AuditAction, limits::MAX_REQUEST_BYTES};
use cordon_service::Service;
use rmcp::{
    model::{CallToolResult, Extensions, JsonObject},
    transport::streamable_http_server::{
        StreamableHttpServerConfig, StreamableHttpService, session::never::NeverSessionManager,
    },
};

use super::{
    execute::ToolCall,
    handler::{McpHandler, ToolDispatcher},
    tools::Tool,
};
use crate::http::{
    body::RequestBody,
    headers::{add_no_store_headers, get_bearer_token},
    origin::is_own_origin,
    problem::Problem,
};

/// The body of a rejected caller is charged to no quota, so it is read (to report the error as a tool result) only up
/// to this size.
const MAX_REJECTED_BODY_BYTES: u64 = 32 << 10;

struct McpEndpoint {
    service: Arc<Service>,
    transport: StreamableHttpService<McpHandler<Arc<Service>>, NeverSessionManager>,
}

/// The caller, or the error that rejected a valid token. That error is returned to the model as a tool result.
#[derive(Clone)]
struct AuthenticationResult(Result<Caller, ApiError>);

pub(crate) fn build_router(service: Arc<Service>) -> Router {
    // `Host` needs no validation: a DNS-rebinding page has no token, and sends a foreign `Origin`.
    let config = StreamableHttpServerConfig::default()
        .with_legacy_session_mode(false)
        .with_json_response(true)
        .with_max_request_body_bytes(MAX_REQUEST_BYTES)
        .disable_allowed_hosts();
    let handler_service = service.clone();
    let transport = StreamableHttpService::new(move || Ok(McpHandler(handler_service.clone())), Arc::default(), config);
    let endpoint = McpEndpoint { service, transport };
    Router::new()
        .route("/mcp", any(handle_mcp_request))
        .layer(map_response(add_no_store_headers))
        .with_state(Arc::new(endpoint))
}

async fn handle_mcp_request(State(endpoint): State<Arc<McpEndpoint>>, request: Request) -> Result<Response, Problem> {
    let (mut parts, body) = request.into_parts();
    let is_small_body = body.size_hint().upper().is_some_and(|bytes| bytes <= MAX_REJECTED_BODY_BYTES);
    let mut body = RequestBody::from(body);
    let is_allowed_origin =
        |origin: &HeaderValue| is_own_origin(endpoint.service.public_url(), origin.to_str().unwrap_or_default());
    if !parts.headers.get_all(header::ORIGIN).iter().all(is_allowed_origin) {
        return Err(ErrorCode::Denied
            .with_detail("The `Origin` header is not this server's origin: cross-origin requests are forbidden.")
            .into());
    }
    let action = get_action_from_headers(&parts.headers);
    let authentication = match endpoint.service.authenticate_agent(get_bearer_token(&parts.headers), action).await {
        Err(error) if !is_small_body || matches!(error.code, ErrorCode::Unauthenticated | ErrorCode::Unavailable) => {
            return Err(error.into());
        }
        authentication => authentication,
    };
    let body = body.read_to_end().await.and_then(|bytes| cordon_core::api::check_json_size(&bytes).map(|()| bytes));
    if let (Ok(caller), Err(error)) = (&authentication, &body) {
        endpoint.service.audit_rejected_request(caller, action, error.code).await;
    }
    parts.extensions.insert(AuthenticationResult(authentication));
    Ok(endpoint.transport.handle(Request::from_parts(parts, Body::from(body?))).await.into_response())
}

/// Returns the audit action of the tool in the `mcp-name` header. Before protocol revision 2026-07-28 only the body
/// names the tool, so the default is `Action::CallAdmit`.
fn get_action_from_headers(headers: &HeaderMap) -> AuditAction {
    let tool = headers.get("mcp-name").and_then(|name| name.to_str().ok()?.parse().ok());
    tool.map_or(AuditAction::CallAdmit, Tool::get_audit_action)
}

impl ToolDispatcher for Arc<Service> {
    async fn dispatch_tool_call(
        &self,
        tool: Tool,
        arguments: JsonObject,
        extensions: &Extensions,
    ) -> Result<CallToolResult, ApiError> {
        let authentication = extensions.get::<Parts>().and_then(|parts| parts.extensions.get::<AuthenticationResult>());
        let AuthenticationResult(caller) = authentication
            .ok_or_else(|| ErrorCode::Unauthenticated.with_detail("The request was not authenticated."))?;
        ToolCall { service: self, caller: caller.as_ref().map_err(ApiError::clone)?, tool, arguments }.execute().await
    }
}
