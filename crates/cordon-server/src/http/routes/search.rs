//! Routes for search, context building and reply checks.

use axum::Json;
use cordon_core::api::{
    AuditAction, ContextPack, ContextRequest, ReplyCheckRequest, ReplyCheckResponse, SearchRequest, SearchResponse,
};
use utoipa_axum::routes;

use crate::http::{openapi::ApiRouter, problem::JsonResult, request::UnauthenticatedRequest};

pub(super) fn build_router() -> ApiRouter {
    ApiRouter::new().routes(routes!(search_memories)).routes(routes!(build_context)).routes(routes!(check_reply))
}

/// Search the memories that this caller may see
#[utoipa::path(
    post, path = "/v1/search", tag = "search",
    request_body = SearchRequest,
    responses((status = 200, body = SearchResponse))
)]
async fn search_memories(request: UnauthenticatedRequest) -> JsonResult<SearchResponse> {
    let mut request = request.authenticate(AuditAction::MemorySearch).await?;
    let body = request.parse_json_body().await?;
    Ok(Json(request.service.search(&request.caller, body).await?))
}

/// Build a context from the most relevant memories, within a token budget
#[utoipa::path(
    post, path = "/v1/context", tag = "search",
    request_body = ContextRequest,
    responses((status = 200, body = ContextPack))
)]
async fn build_context(request: UnauthenticatedRequest) -> JsonResult<ContextPack> {
    let mut request = request.authenticate(AuditAction::MemorySearch).await?;
    let body = request.parse_json_body().await?;
    Ok(Json(request.service.build_context(&request.caller, body).await?))
}

/// Check a reply before posting it
#[utoipa::path(
    post, path = "/v1/replies/check", tag = "search",
    request_body = ReplyCheckRequest,
    responses((status = 200, body = ReplyCheckResponse))
)]
async fn check_reply(request: UnauthenticatedRequest) -> JsonResult<ReplyCheckResponse> {
    let mut request = request.authenticate(AuditAction::ReplyCheck).await?;
    let body = request.parse_json_body().await?;
    Ok(Json(request.service.check_reply(&request.caller, body).await?))
}
