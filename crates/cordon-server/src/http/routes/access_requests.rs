//! Routes for access requests and protected reads.

use axum::{Json, http::StatusCode};
use cordon_core::api::{
    AccessDecision, AccessRequest, AccessRequestPage, AccessRequestQuery, AuditAction, CreatedAccessRequest,
    NewAccessRequest, ProtectedReadRequest, ProtectedReadResponse, WaitQuery,
};
use utoipa_axum::routes;

use crate::http::{
    openapi::ApiRouter,
    problem::{JsonResult, Problem},
    request::UnauthenticatedRequest,
};

pub(super) fn build_router() -> ApiRouter {
    ApiRouter::new()
        .routes(routes!(create_access_request, list_access_requests))
        .routes(routes!(get_access_request, revoke_access_request))
        .routes(routes!(decide_access_request))
        .routes(routes!(read_protected_details))
}

/// Request access to a memory's protected details
#[utoipa::path(
    post, path = "/v1/access-requests", tag = "protected access",
    request_body = NewAccessRequest,
    responses((status = 201, body = CreatedAccessRequest))
)]
async fn create_access_request(
    request: UnauthenticatedRequest,
) -> Result<(StatusCode, Json<CreatedAccessRequest>), Problem> {
    let mut request = request.authenticate(AuditAction::AccessRequest).await?;
    let body = request.parse_json_body().await?;
    Ok((StatusCode::CREATED, Json(request.service.create_access_request(&request.caller, body).await?)))
}

/// List the access requests that the caller made or may decide
#[utoipa::path(
    get, path = "/v1/access-requests", tag = "protected access",
    params(AccessRequestQuery),
    responses((status = 200, body = AccessRequestPage))
)]
async fn list_access_requests(request: UnauthenticatedRequest) -> JsonResult<AccessRequestPage> {
    let request = request.authenticate(AuditAction::RequestView).await?;
    let query: AccessRequestQuery = request.parse_query().await?;
    Ok(Json(request.service.list_access_requests(&request.caller, query).await?))
}

/// Get an access request, or wait for its decision
#[utoipa::path(
    get, path = "/v1/access-requests/{id}", tag = "protected access",
    params(("id" = Uuid, Path), WaitQuery),
    responses((status = 200, body = AccessRequest))
)]
async fn get_access_request(request: UnauthenticatedRequest) -> JsonResult<AccessRequest> {
    let mut request = request.authenticate(AuditAction::RequestView).await?;
    let id = request.parse_path_id().await;
    let query: WaitQuery = request.parse_query().await?;
    Ok(Json(request.service.get_access_request(&request.caller, id, query.wait).await?))
}

/// Revoke an access request or its grant
#[utoipa::path(
    delete, path = "/v1/access-requests/{id}", tag = "protected access",
    params(("id" = Uuid, Path)),
    responses((status = 200, body = AccessRequest))
)]
async fn revoke_access_request(request: UnauthenticatedRequest) -> JsonResult<AccessRequest> {
    let mut request = request.authenticate(AuditAction::AccessRevoke).await?;
    let id = request.parse_path_id().await;
    Ok(Json(request.service.revoke_access_request(&request.caller, id).await?))
}

/// Approve or deny an access request
#[utoipa::path(
    post, path = "/v1/access-requests/{id}/decision", tag = "protected access",
    params(("id" = Uuid, Path)),
    request_body = AccessDecision,
    responses((status = 200, body = AccessRequest))
)]
async fn decide_access_request(request: UnauthenticatedRequest) -> JsonResult<AccessRequest> {
    let mut request = request.authenticate(AuditAction::AccessApprove).await?;
    let id = request.parse_path_id().await;
    let body = request.parse_json_body().await?;
    Ok(Json(request.service.decide_access_request(&request.caller, id, body).await?))
}

/// Read protected details, consuming one read of a grant
#[utoipa::path(
    post, path = "/v1/protected-reads", tag = "protected access",
    request_body = ProtectedReadRequest,
    responses((status = 200, body = ProtectedReadResponse))
)]
async fn read_protected_details(request: UnauthenticatedRequest) -> JsonResult<ProtectedReadResponse> {
    let mut request = request.authenticate(AuditAction::AccessRead).await?;
    let body = request.parse_json_body().await?;
    Ok(Json(request.service.read_protected(&request.caller, body).await?))
}
