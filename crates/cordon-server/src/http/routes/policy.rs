//! Routes for the tenant's policy and personal policies.

use axum::{
    Json,
    http::{
        HeaderMap,
        header::{ETAG, IF_MATCH},
    },
    response::{IntoResponse, Response},
};
use cordon_core::api::{
    AuditAction, Backlog, PersonalPolicy, Policy, PolicyPreview, PolicyPreviewRequest, PolicyUpdate,
};
use utoipa_axum::routes;

use crate::http::{
    openapi::ApiRouter,
    problem::{JsonResult, Problem},
    request::UnauthenticatedRequest,
};

pub(super) fn build_router() -> ApiRouter {
    ApiRouter::new()
        .routes(routes!(get_policy, change_policy))
        .routes(routes!(preview_policy))
        .routes(routes!(get_personal_policy, change_personal_policy))
        .routes(routes!(get_backlog))
}

/// Get the tenant's policy, as an admin
#[utoipa::path(
    get, path = "/v1/policy", tag = "policy",
    responses((status = 200, body = Policy, headers(("ETag" = String))))
)]
async fn get_policy(request: UnauthenticatedRequest) -> Result<Response, Problem> {
    let request = request.authenticate(AuditAction::PolicyRead).await?;
    Ok(build_policy_response(request.service.get_policy(&request.caller).await?))
}

/// Change the tenant's policy, as an admin
///
/// If `If-Match` does not hold the policy's current `ETag`, the answer is `conflict`.
#[utoipa::path(
    put, path = "/v1/policy", tag = "policy",
    params(("If-Match" = Option<String>, Header)),
    request_body = Option<PolicyUpdate>,
    responses((status = 200, body = Policy, headers(("ETag" = String))))
)]
async fn change_policy(request: UnauthenticatedRequest) -> Result<Response, Problem> {
    let mut request = request.authenticate(AuditAction::PolicyChange).await?;
    let body = request.parse_optional_json_body().await?;
    let expected_revisions = parse_if_match(request.headers());
    let updated = request.service.update_policy(&request.caller, body, expected_revisions.as_deref()).await?;
    Ok(build_policy_response(updated))
}

/// Preview a draft policy without saving it, as an admin
#[utoipa::path(
    post, path = "/v1/policy/preview", tag = "policy",
    request_body = PolicyPreviewRequest,
    responses((status = 200, body = PolicyPreview))
)]
async fn preview_policy(request: UnauthenticatedRequest) -> JsonResult<PolicyPreview> {
    let mut request = request.authenticate(AuditAction::PolicyRead).await?;
    let body = request.parse_json_body().await?;
    Ok(Json(request.service.preview_policy(&request.caller, body).await?))
}

fn build_policy_response((policy, revision): (Policy, i64)) -> Response {
    ([(ETAG, format!("\"{revision}\""))], Json(policy)).into_response()
}

/// Returns the revisions that `If-Match` lists, or `None` if it is absent or `*`. A weak tag is accepted, because a
/// compressing proxy weakens an `ETag`.
fn parse_if_match(headers: &HeaderMap) -> Option<Vec<i64>> {
    let values = headers.get_all(IF_MATCH).iter().map(|value| value.to_str().unwrap_or_default());
    let tags: Vec<&str> = values.flat_map(|value| value.split(',')).map(str::trim).collect();
    if tags.is_empty() || tags.contains(&"*") {
        return None;
    }
    Some(tags.iter().filter_map(|tag| tag.trim_start_matches("W/").trim_matches('"').parse().ok()).collect())
}

/// Get the categories that are unmasked in the caller's private memories
#[utoipa::path(get, path = "/v1/me/policy", tag = "policy", responses((status = 200, body = PersonalPolicy)))]
async fn get_personal_policy(request: UnauthenticatedRequest) -> JsonResult<PersonalPolicy> {
    let request = request.authenticate(AuditAction::PolicyRead).await?;
    Ok(Json(request.service.get_personal_policy(&request.caller).await?))
}

/// Set the categories that are unmasked in the caller's private memories
#[utoipa::path(
    put, path = "/v1/me/policy", tag = "policy",
    request_body = PersonalPolicy,
    responses((status = 200, body = PersonalPolicy))
)]
async fn change_personal_policy(request: UnauthenticatedRequest) -> JsonResult<PersonalPolicy> {
    let mut request = request.authenticate(AuditAction::PolicyChange).await?;
    let body = request.parse_json_body().await?;
    Ok(Json(request.service.update_personal_policy(&request.caller, body).await?))
}

/// Get the classification and reprojection backlog, as an admin
#[utoipa::path(get, path = "/v1/backlog", tag = "policy", responses((status = 200, body = Backlog)))]
async fn get_backlog(request: UnauthenticatedRequest) -> JsonResult<Backlog> {
    let request = request.authenticate(AuditAction::PolicyRead).await?;
    Ok(Json(request.service.get_backlog(&request.caller).await?))
}
