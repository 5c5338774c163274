//! The memory page: the original and its projection, its access requests, and the actions on it.

use askama::Template;
use axum::{
    response::Response,
    routing::{get, post},
};
use cordon_core::{
    ApiError, AudienceKind, ErrorCode, Name, Role, Text,
    api::{
        AccessRequest, AccessRequestQuery, AuditAction, AuditEvent, AuditQuery, DecisionKind, ErasurePreview, Memory,
        MemoryOriginal, MemoryStatus, NewAccessRequest, NewCopy, NewPublication,
    },
};

use super::{
    destinations::{list_destinations, parse_destination},
    rows::{MemoryRows, format_audience},
};
use crate::console::{
    error::PageResult,
    form::FormFields,
    html::{self, Markup},
    pages::access_requests::redirect_to_opened_request,
    paths::{ENTRIES_PATH, MEMORIES_PATH, PUBLICATIONS_PATH},
    redirect::redirect_with_notice,
    request::{ConsoleRequest, ConsoleRouter, FormSubmission},
};

const MAX_LISTED_REQUESTS: u32 = 10;
const MAX_LISTED_FINDINGS: usize = 100;

pub(super) fn build_router() -> ConsoleRouter {
    ConsoleRouter::new()
        .route("/console/memories/{id}", get(get_memory_page))
        .route("/console/memories/{id}/requests", post(create_access_request))
        .route("/console/memories/{id}/copies", post(copy_memory))
        .route("/console/memories/{id}/dismissal", post(dismiss_finding))
        .route("/console/memories/{id}/publication", post(request_publication))
        .route("/console/memories/{id}/erasure", get(preview_erasure).post(erase_memory))
}

#[derive(Template)]
#[template(path = "memory/detail.html")]
struct MemoryPage<'a> {
    request: &'a ConsoleRequest,
    memory: &'a Memory,
    original: Option<MemoryOriginal>,
    /// Each access request with the audit events of its reads.
    access_requests: Vec<(AccessRequest, Vec<AuditEvent>)>,
    has_more_requests: bool,
    destinations: Vec<(String, String)>,
    /// The submitted fields when a form is redisplayed; otherwise empty.
    form: &'a FormFields,
}

impl MemoryPage<'_> {
    fn render_projection(&self) -> Markup {
        let Memory { title, summary, content, tags, .. } = self.memory.clone();
        html::render_projection(&Text { title, summary, content, tags })
    }

    fn is_current_and_ready(&self) -> bool {
        self.memory.status == MemoryStatus::Ready && self.memory.replaced_by.is_none() && !self.memory.withdrawn
    }

    fn has_releasable_findings(&self) -> bool {
        self.memory.findings.iter().any(|finding| finding.category != "credential")
    }
}

async fn get_memory_page(request: ConsoleRequest) -> PageResult {
    render_memory_page(&request, &FormFields::default(), None).await
}

async fn render_memory_page(request: &ConsoleRequest, form: &FormFields, error: Option<&ApiError>) -> PageResult {
    let (service, caller) = (&request.service, &request.caller);
    let memory = &service
        .get_memory(caller, request.path_id)
        .await
        .map_err(|read_error| error.cloned().unwrap_or(read_error))?;
    let original = if request.is_current_user(&memory.owner) {
        Some(service.get_original(caller, request.path_id).await?)
    } else {
        None
    };
    let query = AccessRequestQuery {
        memory_id: Some(request.path_id),
        limit: Some(MAX_LISTED_REQUESTS),
        ..AccessRequestQuery::default()
    };
    let request_page = service.list_access_requests(caller, query).await?;
    let mut access_requests = Vec::new();
    for access_request in request_page.requests {
        let reads = list_read_events(request, &access_request).await?;
        access_requests.push((access_request, reads));
    }
    let mut destinations = list_destinations(request).await?;
    destinations.retain(|(_, label)| *label != format_audience(memory));
    let page = MemoryPage {
        request,
        memory,
        original,
        access_requests,
        has_more_requests: request_page.next.is_some(),
        destinations,
        form,
    };
    request.render_page_with_error(error, "Memory", &page).await
}

async fn list_read_events(
    request: &ConsoleRequest,
    access_request: &AccessRequest,
) -> Result<Vec<AuditEvent>, ApiError> {
    if access_request.decisions.iter().all(|record| record.decision != DecisionKind::Approve) {
        return Ok(Vec::new());
    }
    let query = AuditQuery { request_id: Some(access_request.id), refused: Some(false), ..AuditQuery::default() };
    let events = request.service.list_audit_events(&request.caller, query).await?.events;
    Ok(events.into_iter().filter(|event| event.action.parse() == Ok(AuditAction::AccessRead)).collect())
}

/// Returns the response in `result` or, on error, the memory page with the error and the submitted `form`.
async fn redisplay_on_error(
    request: &ConsoleRequest,
    form: &FormFields,
    result: Result<Response, ApiError>,
) -> PageResult {
    match result {
        Ok(response) => Ok(response),
        Err(error) => render_memory_page(request, form, Some(&error)).await,
    }
}

async fn create_access_request(FormSubmission { request, form }: FormSubmission) -> PageResult {
    let result = async {
        let findings = if form.has_value("scope", "all") { None } else { Some(form.parse_all("findings")?) };
        if findings.as_ref().is_some_and(Vec::is_empty) {
            return Err(ErrorCode::Invalid.with_detail("Tick at least one detail to ask for."));
        }
        let new_request = NewAccessRequest {
            memory_id: request.path_id,
            reason: form.parse_required("reason")?,
            findings,
            ttl_seconds: None,
        };
        Ok(redirect_to_opened_request(
            &request,
            &request.service.create_access_request(&request.caller, new_request).await?,
        ))
    };
    redisplay_on_error(&request, &form, result.await).await
}

async fn copy_memory(FormSubmission { request, form }: FormSubmission) -> PageResult {
    let result = async {
        let (audience, channel): (AudienceKind, Option<Name>) = parse_destination(&form)?;
        let copy = request.service.copy_memory(&request.caller, request.path_id, NewCopy { audience, channel }).await?;
        Ok(redirect_with_notice(&format!("{MEMORIES_PATH}/{}", copy.id), "filed"))
    };
    redisplay_on_error(&request, &form, result.await).await
}

async fn dismiss_finding(FormSubmission { request, form }: FormSubmission) -> PageResult {
    let result = request.service.dismiss_finding(&request.caller, request.path_id, form.parse_required("name")?).await;
    let result = result.map(|memory| redirect_with_notice(&format!("{MEMORIES_PATH}/{}", memory.id), "dismissed"));
    redisplay_on_error(&request, &form, result).await
}

async fn request_publication(FormSubmission { request, form }: FormSubmission) -> PageResult {
    let new_publication =
        NewPublication { memory_id: request.path_id, reason: form.get_text("publish_reason").to_owned() };
    let result = request.service.create_publication(&request.caller, new_publication).await;
    redisplay_on_error(&request, &form, result.map(|_| redirect_with_notice(PUBLICATIONS_PATH, "asked"))).await
}

#[derive(Template)]
#[template(path = "memory/erasure.html")]
struct ErasurePage<'a> {
    request: &'a ConsoleRequest,
    /// The memory's row, or `None` if the user may see only its metadata.
    memory_row: Option<Markup>,
    preview: &'a ErasurePreview,
    rows: Markup,
}

impl ErasurePage<'_> {
    fn count_erased_memories(&self) -> u64 {
        1 + self.preview.memories.len() as u64 + self.preview.others
    }
}

async fn preview_erasure(request: ConsoleRequest) -> PageResult {
    let preview = &request.service.preview_erasure(&request.caller, request.path_id).await?;
    let rows = Markup::from_template(&MemoryRows { request: &request, memories: &preview.memories });
    // An admin coming from the entries page did not request the text, so no read attempt may be audited.
    let memory = if request.query.has_value("from", "entries") {
        None
    } else {
        request.service.get_memory(&request.caller, request.path_id).await.ok()
    };
    let memory_row = memory.map(|memory| Markup::from_template(&MemoryRows { request: &request, memories: &[memory] }));
    request.render_page("Delete a memory", &ErasurePage { request: &request, memory_row, preview, rows }).await
}

async fn erase_memory(FormSubmission { request, .. }: FormSubmission) -> PageResult {
    request.service.delete_memory(&request.caller, request.path_id).await?;
    let return_path = if request.query.has_value("from", "entries") { ENTRIES_PATH } else { MEMORIES_PATH };
    Ok(redirect_with_notice(return_path, "erased"))
}
