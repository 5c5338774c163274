//! Routes for the audit log.

use axum::Json;
use cordon_core::api::{AuditAction, AuditEventPage, AuditQuery, AuditVerification};
use utoipa_axum::routes;

use crate::http::{openapi::ApiRouter, problem::JsonResult, request::UnauthenticatedRequest};

pub(super) fn build_router() -> ApiRouter {
    ApiRouter::new().routes(routes!(list_audit_events)).routes(routes!(verify_audit_chain))
}

/// List audit events, oldest first
#[utoipa::path(
    get, path = "/v1/audit", tag = "audit",
    params(AuditQuery),
    responses((status = 200, body = AuditEventPage))
)]
async fn list_audit_events(request: UnauthenticatedRequest) -> JsonResult<AuditEventPage> {
    let request = request.authenticate(AuditAction::AuditRead).await?;
    let query: AuditQuery = request.parse_query().await?;
    Ok(Json(request.service.list_audit_events(&request.caller, query).await?))
}

/// Verify the tenant's audit hash chain, as an admin or investigator
#[utoipa::path(get, path = "/v1/audit/verification", tag = "audit", responses((status = 200, body = AuditVerification)))]
async fn verify_audit_chain(request: UnauthenticatedRequest) -> JsonResult<AuditVerification> {
    let request = request.authenticate(AuditAction::AuditVerify).await?;
    Ok(Json(request.service.verify_audit(&request.caller).await?))
}
