//! Routes for a user's connections to external providers.

use axum::{Json, http::StatusCode};
use cordon_core::{
    Name,
    api::{AuditAction, ConnectionList, ConnectionResponse, NewConnection, ProviderCall, ProviderResponse},
};
use utoipa_axum::routes;

use crate::http::{
    openapi::ApiRouter,
    problem::{JsonResult, Problem},
    request::UnauthenticatedRequest,
};

pub(super) fn build_router() -> ApiRouter {
    ApiRouter::new()
        .routes(routes!(list_connections))
        .routes(routes!(connect_provider, disconnect_provider))
        .routes(routes!(call_provider))
        .routes(routes!(read_memory_source))
}

/// List the caller's connections, and the providers that can be connected
#[utoipa::path(get, path = "/v1/connections", tag = "vault", responses((status = 200, body = ConnectionList)))]
async fn list_connections(request: UnauthenticatedRequest) -> JsonResult<ConnectionList> {
    let request = request.authenticate(AuditAction::ConnectionList).await?;
    Ok(Json(request.service.list_connections(&request.caller).await?))
}

/// Connect the caller's account at a provider
#[utoipa::path(
    post, path = "/v1/connections/{provider}", tag = "vault",
    params(("provider" = inline(Name), Path)),
    request_body = Option<NewConnection>,
    responses(
        (status = 201, description = "The tokens given are stored", body = ConnectionResponse),
        (status = 200, description = "The authorization-code flow has begun", body = ConnectionResponse),
    )
)]
async fn connect_provider(request: UnauthenticatedRequest) -> Result<(StatusCode, Json<ConnectionResponse>), Problem> {
    let mut request = request.authenticate(AuditAction::ConnectionAdd).await?;
    let provider = request.parse_path_parameter("provider").await?;
    let body = request.parse_optional_json_body().await?;
    let connecting = request.service.create_connection(&request.caller, &provider, body).await?;
    let status =
        if matches!(connecting, ConnectionResponse::Connected { .. }) { StatusCode::CREATED } else { StatusCode::OK };
    Ok((status, Json(connecting)))
}

/// Delete the caller's OAuth grant, and revoke it at the provider
#[utoipa::path(
    delete, path = "/v1/connections/{provider}", tag = "vault",
    params(("provider" = inline(Name), Path)),
    responses((status = 204))
)]
async fn disconnect_provider(request: UnauthenticatedRequest) -> Result<StatusCode, Problem> {
    let mut request = request.authenticate(AuditAction::ConnectionRemove).await?;
    let provider = request.parse_path_parameter("provider").await?;
    request.service.delete_connection(&request.caller, &provider).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// Call a provider with the acting user's own token
#[utoipa::path(
    post, path = "/v1/tools/{provider}", tag = "vault",
    params(("provider" = inline(Name), Path)),
    request_body = ProviderCall,
    responses((status = 200, body = ProviderResponse))
)]
async fn call_provider(request: UnauthenticatedRequest) -> JsonResult<ProviderResponse> {
    let mut request = request.authenticate(AuditAction::ProviderCall).await?;
    let provider = request.parse_path_parameter("provider").await?;
    let body = request.parse_json_body().await?;
    Ok(Json(request.service.call_provider(&request.caller, &provider, body).await?))
}

/// Fetch a pointer memory's text with the reader's own token
#[utoipa::path(
    get, path = "/v1/memories/{id}/source", tag = "vault",
    params(("id" = Uuid, Path)),
    responses((status = 200, body = ProviderResponse))
)]
async fn read_memory_source(request: UnauthenticatedRequest) -> JsonResult<ProviderResponse> {
    let mut request = request.authenticate(AuditAction::ProviderCall).await?;
    let id = request.parse_path_id().await;
    Ok(Json(request.service.read_source(&request.caller, id).await?))
}
