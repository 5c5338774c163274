//! The audit page: a filterable timeline, the hash chain's status, and the export.

use askama::Template;
use axum::{
    body::Body,
    http::header,
    response::{IntoResponse, Redirect},
    routing::{get, post},
};
use cordon_core::{
    ApiError, ErrorCode, Role, Time,
    api::{AuditAction, AuditEvent, AuditQuery, Order},
};
use cordon_service::AuditChainStatus;
use futures_util::{StreamExt, stream};
use strum::VariantArray;

use crate::console::{
    error::PageResult,
    form::FormFields,
    html::{self, Markup},
    request::{ConsoleRequest, ConsoleRouter, FormSubmission},
    timeline::render_timeline,
};

const AUDIT_PATH: &str = "/console/audit";
const EVENTS_PER_PAGE: u32 = 50;
const EVENTS_PER_EXPORT_CHUNK: u32 = 1000;

pub(super) fn build_router() -> ConsoleRouter {
    ConsoleRouter::new()
        .route(AUDIT_PATH, get(get_audit_page))
        .route("/console/audit/export", get(export_events))
        .route("/console/audit/verification", post(verify_chain))
}

#[derive(Template)]
#[template(path = "audit.html")]
struct AuditPage<'a> {
    request: &'a ConsoleRequest,
    filter: AuditQuery,
    actions: Vec<&'static str>,
    chain: Option<AuditChainStatus>,
    is_empty: bool,
    timeline: Markup,
    next_cursor: Option<String>,
}

/// Parses the filter in `query`. The `from` and `to` dates are inclusive, in UTC.
fn parse_filter(query: &FormFields) -> Result<AuditQuery, ApiError> {
    Ok(AuditQuery {
        memory_id: query.parse_optional("memory_id")?,
        request_id: query.parse_optional("request_id")?,
        user: query.parse_optional("user")?,
        action: query.parse_optional("action")?,
        refused: query.parse_optional("refused")?,
        after: query.parse_optional("from")?,
        before: query.parse_optional::<Time>("to")?.map(|day| day.plus_seconds(86_400)),
        ..AuditQuery::default()
    })
}

async fn get_audit_page(request: ConsoleRequest) -> PageResult {
    let (service, caller) = (&request.service, &request.caller);
    let result = async {
        let filter = parse_filter(&request.query)?;
        let query = AuditQuery {
            order: Some(Order::Newest),
            limit: Some(EVENTS_PER_PAGE),
            cursor: request.get_cursor(),
            ..filter
        };
        service.list_audit_events(caller, query).await
    };
    let (events, next_cursor, error) = match result.await {
        Ok(page) => (page.events, page.next, None),
        Err(error) if error.code == ErrorCode::Invalid => (Vec::new(), None, Some(error)),
        Err(error) => return Err(error.into()),
    };
    let can_verify_chain = request.has_role(Role::Admin) || request.has_role(Role::Investigator);
    let page = AuditPage {
        request: &request,
        filter: parse_filter(&request.query).unwrap_or_default(),
        actions: AuditAction::VARIANTS.iter().map(Into::into).collect(),
        chain: if can_verify_chain { Some(service.get_audit_chain_status(caller).await?) } else { None },
        is_empty: events.is_empty(),
        timeline: render_timeline(&events, true),
        next_cursor,
    };
    request.render_page_with_error(error.as_ref(), "Audit", &page).await
}

async fn verify_chain(FormSubmission { request, .. }: FormSubmission) -> PageResult {
    request.service.verify_audit(&request.caller).await?;
    Ok(Redirect::to(AUDIT_PATH).into_response())
}

/// Streams every matching event, oldest first, in chunks of `EVENTS_PER_EXPORT_CHUNK`. An error aborts the response, so
/// that a partial export cannot be mistaken for a complete one.
async fn export_events(request: ConsoleRequest) -> PageResult {
    let is_csv = !request.query.has_value("format", "jsonl");
    let filter = AuditQuery { limit: Some(EVENTS_PER_EXPORT_CHUNK), ..parse_filter(&request.query)? };
    let first_chunk = request.service.list_audit_events(&request.caller, filter.clone()).await?;
    let remaining_chunks = stream::try_unfold(first_chunk.next, move |cursor| {
        let service = request.service.clone();
        let session_secret = request.session_secret.clone();
        let filter = filter.clone();
        async move {
            let Some(cursor) = cursor else { return Ok(None) };
            let caller = service.authenticate_session(&session_secret).await?;
            let page = service.list_audit_events(&caller, AuditQuery { cursor: Some(cursor), ..filter }).await?;
            Ok::<_, axum::BoxError>(Some((encode_events(&page.events, is_csv, false)?, page.next)))
        }
    });
    let body =
        Body::from_stream(stream::iter([encode_events(&first_chunk.events, is_csv, true)]).chain(remaining_chunks));
    let (content_type, extension) =
        if is_csv { ("text/csv; charset=utf-8", "csv") } else { ("application/jsonl", "jsonl") };
    let content_disposition =
        format!("attachment; filename=\"cordon-audit-{}.{extension}\"", html::get_current_time().format_date());
    Ok(([(header::CONTENT_TYPE, content_type), (header::CONTENT_DISPOSITION, &content_disposition)], body)
        .into_response())
}

fn encode_events(events: &[AuditEvent], is_csv: bool, is_first_chunk: bool) -> Result<Vec<u8>, axum::BoxError> {
    if !is_csv {
        let lines = events.iter().map(|event| Ok(serde_json::to_string(event)? + "\n"));
        return lines.collect::<Result<String, _>>().map(String::into_bytes);
    }
    let mut writer = csv::Writer::from_writer(Vec::new());
    if is_first_chunk {
        writer.write_record(AuditEvent::COLUMNS)?;
    }
    events.iter().try_for_each(|event| writer.write_record(event.to_spreadsheet_cells()))?;
    Ok(writer.into_inner().map_err(csv::IntoInnerError::into_error)?)
}
