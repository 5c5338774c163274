//! Routes for publication requests and the public feed.

use axum::{Json, http::StatusCode};
use cordon_core::api::{
    AuditAction, Feed, NewPublication, PageQuery, Publication, PublicationDecision, PublicationPage, PublicationQuery,
};
use utoipa_axum::routes;

use crate::http::{
    openapi::ApiRouter,
    problem::{JsonResult, Problem},
    request::UnauthenticatedRequest,
};

pub(super) fn build_router() -> ApiRouter {
    ApiRouter::new()
        .routes(routes!(request_publication, list_publications))
        .routes(routes!(decide_publication))
        .routes(routes!(withdraw_publication))
        .routes(routes!(read_publication_feed))
}

/// Request publication of a workspace memory
#[utoipa::path(
    post, path = "/v1/publications", tag = "publication",
    request_body = NewPublication,
    responses((status = 201, body = Publication))
)]
async fn request_publication(request: UnauthenticatedRequest) -> Result<(StatusCode, Json<Publication>), Problem> {
    let mut request = request.authenticate(AuditAction::PublicationRequest).await?;
    let body = request.parse_json_body().await?;
    Ok((StatusCode::CREATED, Json(request.service.create_publication(&request.caller, body).await?)))
}

/// List the caller's publication requests or, as a reviewer, all of them
#[utoipa::path(
    get, path = "/v1/publications", tag = "publication",
    params(PublicationQuery),
    responses((status = 200, body = PublicationPage))
)]
async fn list_publications(request: UnauthenticatedRequest) -> JsonResult<PublicationPage> {
    let request = request.authenticate(AuditAction::PublicationList).await?;
    let query: PublicationQuery = request.parse_query().await?;
    Ok(Json(request.service.list_publications(&request.caller, query).await?))
}

/// Approve or deny a publication
#[utoipa::path(
    post, path = "/v1/publications/{id}/decision", tag = "publication",
    params(("id" = Uuid, Path)),
    request_body = PublicationDecision,
    responses((status = 200, body = Publication))
)]
async fn decide_publication(request: UnauthenticatedRequest) -> JsonResult<Publication> {
    let mut request = request.authenticate(AuditAction::PublicationApprove).await?;
    let id = request.parse_path_id().await;
    let body = request.parse_json_body().await?;
    Ok(Json(request.service.decide_publication(&request.caller, id, body).await?))
}

/// Withdraw a publication
#[utoipa::path(
    delete, path = "/v1/publications/{id}", tag = "publication",
    params(("id" = Uuid, Path)),
    responses((status = 200, body = Publication))
)]
async fn withdraw_publication(request: UnauthenticatedRequest) -> JsonResult<Publication> {
    let mut request = request.authenticate(AuditAction::PublicationWithdraw).await?;
    let id = request.parse_path_id().await;
    Ok(Json(request.service.withdraw_publication(&request.caller, id).await?))
}

/// Read the feed of approved projections and withdrawals
#[utoipa::path(
    get, path = "/v1/published", tag = "publication",
    params(PageQuery),
    responses((status = 200, body = Feed))
)]
async fn read_publication_feed(request: UnauthenticatedRequest) -> JsonResult<Feed> {
    let request = request.authenticate(AuditAction::FeedRead).await?;
    let query: PageQuery = request.parse_query().await?;
    Ok(Json(request.service.list_published(&request.caller, query).await?))
}
