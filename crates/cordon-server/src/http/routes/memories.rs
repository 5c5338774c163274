//! Routes that write, read and erase memories.

use axum::{Json, http::StatusCode};
use cordon_core::{
    ApiError, Name,
    api::{
        AuditAction, BatchItem, BatchWriteResponse, Classification, EntryPage, EntryQuery, ErasurePreview,
        ErasureResult, Memory, MemoryOriginal, MemoryPage, MemoryQuery, MemoryStatus, NewCopy, NewMemory,
        NewMemoryBatch, OriginalPage, PageQuery, TextBody,
    },
};
use cordon_service::WriteMode;
use utoipa_axum::routes;

use crate::http::{
    openapi::ApiRouter,
    problem::{JsonResult, Problem},
    request::{AuthenticatedRequest, UnauthenticatedRequest},
};

pub(super) fn build_router() -> ApiRouter {
    ApiRouter::new()
        .routes(routes!(create_memory, list_memories))
        .routes(routes!(create_memory_batch))
        .routes(routes!(get_memory, delete_memory))
        .routes(routes!(preview_erasure))
        .routes(routes!(get_memory_history))
        .routes(routes!(get_memory_original))
        .routes(routes!(list_originals))
        .routes(routes!(copy_memory))
        .routes(routes!(dismiss_finding))
        .routes(routes!(end_conversation))
        .routes(routes!(list_entries))
        .routes(routes!(classify_text))
}

/// Store a memory
///
/// Every success status means that the memory is durable. With `Prefer: respond-async`, the response does not wait for
/// it to be searchable. The idempotency key of a memory that was erased or has expired gives `erased` (410).
#[utoipa::path(
    post, path = "/v1/memories", tag = "memories",
    params(("Idempotency-Key" = Option<String>, Header), ("Prefer" = Option<String>, Header)),
    request_body = NewMemory,
    responses(
        (status = 201, description = "Searchable", body = Memory),
        (status = 202, description = "Still pending", body = Memory),
        (status = 200, description = "Already stored under this idempotency key", body = Memory),
    )
)]
async fn create_memory(request: UnauthenticatedRequest) -> Result<(StatusCode, Json<Memory>), Problem> {
    let mut request = request.authenticate(AuditAction::MemoryWrite).await?;
    let mut body: NewMemory = request.parse_json_body().await?;
    body.idempotency_key =
        request.audit_if_error(resolve_idempotency_key(&request, body.idempotency_key.take())).await?;
    let written = request.service.create_memory(&request.caller, body, parse_write_mode(&request)).await?;
    let status = if written.is_new { select_write_status([&written.memory]) } else { StatusCode::OK };
    Ok((status, Json(written.memory)))
}

/// Store up to 1,000 memories atomically
///
/// With an `Idempotency-Key`, each memory without its own `idempotency_key` gets one derived from the header and its
/// index. An item whose key belongs to an erased memory is not stored, and has the status `erased`.
#[utoipa::path(
    post, path = "/v1/memories/batch", tag = "memories",
    params(("Idempotency-Key" = Option<String>, Header), ("Prefer" = Option<String>, Header)),
    request_body = NewMemoryBatch,
    responses(
        (status = 201, description = "All are searchable", body = BatchWriteResponse),
        (status = 202, description = "Some are still pending", body = BatchWriteResponse),
    )
)]
async fn create_memory_batch(
    request: UnauthenticatedRequest,
) -> Result<(StatusCode, Json<BatchWriteResponse>), Problem> {
    let mut request = request.authenticate(AuditAction::MemoryWrite).await?;
    let mut body: NewMemoryBatch = request.parse_json_body().await?;
    if let Some(key) = request.audit_if_error(resolve_idempotency_key(&request, None)).await? {
        for (index, memory) in body.memories.iter_mut().enumerate() {
            memory.idempotency_key.get_or_insert_with(|| format!("{key}\n{index}"));
        }
    }
    let batch = request.service.create_memories(&request.caller, body, parse_write_mode(&request)).await?;
    Ok((select_write_status(batch.memories.iter().filter_map(BatchItem::as_memory)), Json(batch)))
}

/// List the memories that this caller may see
#[utoipa::path(
    get, path = "/v1/memories", tag = "memories",
    params(MemoryQuery),
    responses((status = 200, body = MemoryPage))
)]
async fn list_memories(request: UnauthenticatedRequest) -> JsonResult<MemoryPage> {
    let request = request.authenticate(AuditAction::MemoryList).await?;
    let query: MemoryQuery = request.parse_query().await?;
    Ok(Json(request.service.list_memories(&request.caller, query).await?))
}

/// Get a memory's projection
#[utoipa::path(
    get, path = "/v1/memories/{id}", tag = "memories",
    params(("id" = Uuid, Path)),
    responses((status = 200, body = Memory))
)]
async fn get_memory(request: UnauthenticatedRequest) -> JsonResult<Memory> {
    let mut request = request.authenticate(AuditAction::MemoryRead).await?;
    let id = request.parse_path_id().await;
    Ok(Json(request.service.get_memory(&request.caller, id).await?))
}

/// Erase a memory, with its history, copies and derivatives
#[utoipa::path(
    delete, path = "/v1/memories/{id}", tag = "memories",
    params(("id" = Uuid, Path)),
    responses((status = 200, body = ErasureResult))
)]
async fn delete_memory(request: UnauthenticatedRequest) -> JsonResult<ErasureResult> {
    let mut request = request.authenticate(AuditAction::MemoryErase).await?;
    let id = request.parse_path_id().await;
    Ok(Json(request.service.delete_memory(&request.caller, id).await?))
}

/// Preview what would be erased with a memory
#[utoipa::path(
    get, path = "/v1/memories/{id}/erasure", tag = "memories",
    params(("id" = Uuid, Path)),
    responses((status = 200, body = ErasurePreview))
)]
async fn preview_erasure(request: UnauthenticatedRequest) -> JsonResult<ErasurePreview> {
    let mut request = request.authenticate(AuditAction::MemoryRead).await?;
    let id = request.parse_path_id().await;
    Ok(Json(request.service.preview_erasure(&request.caller, id).await?))
}

/// List a memory's versions, oldest first
///
/// A replaced version is listed only for its own owner, in person.
#[utoipa::path(
    get, path = "/v1/memories/{id}/history", tag = "memories",
    params(("id" = Uuid, Path), PageQuery),
    responses((status = 200, body = MemoryPage))
)]
async fn get_memory_history(request: UnauthenticatedRequest) -> JsonResult<MemoryPage> {
    let mut request = request.authenticate(AuditAction::MemoryRead).await?;
    let id = request.parse_path_id().await;
    let query: PageQuery = request.parse_query().await?;
    Ok(Json(request.service.get_memory_history(&request.caller, id, query).await?))
}

/// Get an original, as its owner in person
#[utoipa::path(
    get, path = "/v1/memories/{id}/original", tag = "memories",
    params(("id" = Uuid, Path)),
    responses((status = 200, body = MemoryOriginal))
)]
async fn get_memory_original(request: UnauthenticatedRequest) -> JsonResult<MemoryOriginal> {
    let mut request = request.authenticate(AuditAction::MemoryOriginal).await?;
    let id = request.parse_path_id().await;
    Ok(Json(request.service.get_original(&request.caller, id).await?))
}

/// List the caller's originals, oldest first
#[utoipa::path(
    get, path = "/v1/originals", tag = "memories",
    params(PageQuery),
    responses((status = 200, body = OriginalPage))
)]
async fn list_originals(request: UnauthenticatedRequest) -> JsonResult<OriginalPage> {
    let request = request.authenticate(AuditAction::MemoryOriginal).await?;
    let query: PageQuery = request.parse_query().await?;
    Ok(Json(request.service.list_originals(&request.caller, query).await?))
}

/// Copy a projection to another audience
#[utoipa::path(
    post, path = "/v1/memories/{id}/copies", tag = "memories",
    params(("id" = Uuid, Path)),
    request_body = NewCopy,
    responses((status = 201, body = Memory), (status = 202, description = "Still pending", body = Memory))
)]
async fn copy_memory(request: UnauthenticatedRequest) -> Result<(StatusCode, Json<Memory>), Problem> {
    let mut request = request.authenticate(AuditAction::MemoryFile).await?;
    let id = request.parse_path_id().await;
    let body = request.parse_json_body().await?;
    let copy = request.service.copy_memory(&request.caller, id, body).await?;
    Ok((select_write_status(std::slice::from_ref(&copy)), Json(copy)))
}

/// Dismiss a false-positive finding, as the owner in person
#[utoipa::path(
    delete, path = "/v1/memories/{id}/findings/{number}", tag = "memories",
    params(("id" = Uuid, Path), ("number" = u32, Path)),
    responses((status = 200, body = Memory))
)]
async fn dismiss_finding(request: UnauthenticatedRequest) -> JsonResult<Memory> {
    let mut request = request.authenticate(AuditAction::FindingDismiss).await?;
    let id = request.parse_path_id().await;
    let number = request.parse_path_parameter("number").await?;
    Ok(Json(request.service.dismiss_finding(&request.caller, id, number).await?))
}

/// End this agent's conversation, and erase its conversation memories
#[utoipa::path(
    delete, path = "/v1/conversations/{name}", tag = "memories",
    params(("name" = inline(Name), Path)),
    responses((status = 200, body = ErasureResult))
)]
async fn end_conversation(request: UnauthenticatedRequest) -> JsonResult<ErasureResult> {
    let mut request = request.authenticate(AuditAction::ConversationEnd).await?;
    let name = request.parse_path_parameter("name").await?;
    Ok(Json(request.service.end_conversation(&request.caller, &name).await?))
}

/// List the tenant's memories without their text, as an admin or investigator
#[utoipa::path(
    get, path = "/v1/entries", tag = "memories",
    params(EntryQuery),
    responses((status = 200, body = EntryPage))
)]
async fn list_entries(request: UnauthenticatedRequest) -> JsonResult<EntryPage> {
    let request = request.authenticate(AuditAction::EntryList).await?;
    let query: EntryQuery = request.parse_query().await?;
    Ok(Json(request.service.list_entries(&request.caller, query).await?))
}

/// Classify text without storing it
#[utoipa::path(
    post, path = "/v1/classify", tag = "memories",
    request_body = TextBody,
    responses((status = 200, body = Classification))
)]
async fn classify_text(request: UnauthenticatedRequest) -> JsonResult<Classification> {
    let mut request = request.authenticate(AuditAction::TextClassify).await?;
    let body = request.parse_json_body().await?;
    Ok(Json(request.service.classify(&request.caller, body).await?))
}

fn select_write_status<'a>(memories: impl IntoIterator<Item = &'a Memory>) -> StatusCode {
    let is_pending = memories.into_iter().any(|memory| memory.status == MemoryStatus::Pending);
    if is_pending { StatusCode::ACCEPTED } else { StatusCode::CREATED }
}

fn parse_write_mode(request: &AuthenticatedRequest) -> WriteMode {
    let mut preferences = request
        .headers()
        .get_all("prefer")
        .iter()
        .filter_map(|value| value.to_str().ok())
        .flat_map(|value| value.split([',', ';']));
    let is_async = preferences.any(|preference| preference.trim().eq_ignore_ascii_case("respond-async"));
    if is_async { WriteMode::Async } else { WriteMode::WaitUntilSearchable }
}

/// Returns the `Idempotency-Key` header or, without one, `body_key`. If both are present, they must be equal.
fn resolve_idempotency_key(
    request: &AuthenticatedRequest,
    body_key: Option<String>,
) -> Result<Option<String>, ApiError> {
    let Some(header) = request.headers().get("idempotency-key") else { return Ok(body_key) };
    let header_key =
        std::str::from_utf8(header.as_bytes()).map_err(|_| ApiError::invalid("Idempotency-Key", "is not UTF-8"))?;
    cordon_core::limits::check_required("Idempotency-Key", header_key, cordon_core::limits::MAX_IDEMPOTENCY_KEY_BYTES)?;
    if body_key.is_some_and(|body_key| body_key != header_key) {
        return Err(ApiError::invalid("idempotency_key", "differs from the header Idempotency-Key"));
    }
    Ok(Some(header_key.to_owned()))
}
