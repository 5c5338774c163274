//! The form that creates or corrects a memory.

use askama::Template;
use axum::routing::get;
use cordon_core::{
    ApiError, Text,
    api::{MemoryOriginal, NewMemory},
};
use cordon_service::WriteMode;
use uuid::Uuid;

use super::destinations::{list_destinations, parse_destination};
use crate::console::{
    error::PageResult,
    form::FormFields,
    html,
    paths::MEMORIES_PATH,
    redirect::redirect_with_notice,
    request::{ConsoleRequest, ConsoleRouter, FormSubmission},
};

pub(super) fn build_router() -> ConsoleRouter {
    ConsoleRouter::new()
        .route("/console/memories/new", get(get_new_memory_page).post(save_memory))
        .route("/console/memories/{id}/correction", get(get_correction_page).post(save_memory))
}

#[derive(Template)]
#[template(path = "memory/write.html")]
struct WritePage<'a> {
    request: &'a ConsoleRequest,
    form: &'a FormFields,
    is_correction: bool,
    destinations: Vec<(String, String)>,
    /// Submitted as the `once` field, so that a form submitted twice stores one memory.
    idempotency_key: Uuid,
}

fn is_correction_path(request: &ConsoleRequest) -> bool {
    request.path.ends_with("/correction")
}

async fn render_write_page(request: &ConsoleRequest, form: &FormFields, error: Option<&ApiError>) -> PageResult {
    let is_correction = is_correction_path(request);
    let destinations = list_destinations(request).await?;
    let title = if is_correction { "Correct a memory" } else { "Write a memory" };
    let page = WritePage { request, form, is_correction, destinations, idempotency_key: Uuid::new_v4() };
    request.render_page_with_error(error, title, &page).await
}

async fn get_new_memory_page(request: ConsoleRequest) -> PageResult {
    render_write_page(&request, &FormFields::default(), None).await
}

async fn get_correction_page(request: ConsoleRequest) -> PageResult {
    let MemoryOriginal { title, summary, content, tags, protect, .. } =
        request.service.get_original(&request.caller, request.path_id).await?;
    let fields = [("title", title), ("summary", summary), ("content", content), ("tags", tags.join("\n"))];
    render_write_page(&request, &fields.into_iter().chain([("protect", protect.to_string())]).collect(), None).await
}

async fn save_memory(FormSubmission { request, form }: FormSubmission) -> PageResult {
    let result = async {
        let [title, summary, content] = ["title", "summary", "content"].map(|name| form.get_text(name).to_owned());
        let text = NewMemory::from(Text { title, summary, content, tags: form.get_lines("tags") });
        let body = NewMemory {
            protect: Some(form.has_value("protect", "true")),
            idempotency_key: form.parse_optional("once")?,
            ..text
        };
        let body = if is_correction_path(&request) {
            build_correction(&request, body).await?
        } else {
            let (audience, channel) = parse_destination(&form)?;
            NewMemory { audience: Some(audience), channel, ..body }
        };
        request.service.create_memory(&request.caller, body, WriteMode::WaitUntilSearchable).await
    };
    match result.await {
        Ok(written) => Ok(redirect_with_notice(&format!("{MEMORIES_PATH}/{}", written.memory.id), "saved")),
        Err(error) => render_write_page(&request, &form, Some(&error)).await,
    }
}

/// Completes `body` with the properties of the replaced memory that the form omits, including its expiry time.
async fn build_correction(request: &ConsoleRequest, body: NewMemory) -> Result<NewMemory, ApiError> {
    let original = request.service.get_original(&request.caller, request.path_id).await?;
    let expires_at = request.service.get_memory(&request.caller, request.path_id).await?.expires_at;
    let seconds_left = expires_at.map(|expires_at| {
        u32::try_from((expires_at.millis() - html::get_current_time().millis()) / 1000).unwrap_or(0).max(1)
    });
    Ok(NewMemory {
        replaces: Some(original.id),
        audience: Some(original.audience),
        channel: original.channel,
        occurred_at: original.occurred_at,
        provenance: Some(original.provenance),
        source: original.source,
        // `ttl_seconds` differs between submissions, which would conflict with a reused idempotency key.
        idempotency_key: body.idempotency_key.clone().filter(|_| expires_at.is_none()),
        ttl_seconds: seconds_left,
        ..body
    })
}
