//! Publication requests: listing, deciding and withdrawing.

use askama::Template;
use axum::routing::{get, post};
use cordon_core::{
    ApiError, ErrorCode,
    api::{Publication, PublicationDecision, PublicationQuery, PublicationStatus},
};

use crate::console::{
    error::PageResult,
    html::{self, Markup},
    paths::{INBOX_PATH, PUBLICATIONS_PATH},
    redirect::redirect_with_notice,
    request::{ConsoleRequest, ConsoleRouter, FormSubmission, PAGE_SIZE},
};

pub(super) fn build_router() -> ConsoleRouter {
    ConsoleRouter::new()
        .route(PUBLICATIONS_PATH, get(list_publications))
        .route("/console/publications/{id}/decision", post(decide_publication))
        .route("/console/publications/{id}/withdrawal", post(withdraw_publication))
}

#[derive(Template)]
#[template(path = "partials/publication_card.html")]
pub(super) struct PublicationCard<'a> {
    pub request: &'a ConsoleRequest,
    pub publication: &'a Publication,
}

#[derive(Template)]
#[template(path = "publications.html")]
struct PublicationsPage<'a> {
    request: &'a ConsoleRequest,
    cards: Vec<Markup>,
    next_cursor: Option<String>,
}

async fn list_publications(request: ConsoleRequest) -> PageResult {
    render_publications_page(&request, None).await
}

async fn render_publications_page(request: &ConsoleRequest, error: Option<&ApiError>) -> PageResult {
    let query = PublicationQuery {
        status: request.query.parse_optional("status")?,
        limit: Some(PAGE_SIZE),
        cursor: request.get_cursor(),
    };
    let page = request.service.list_publications(&request.caller, query).await?;
    let cards = page
        .publications
        .iter()
        .map(|publication| Markup::from_template(&PublicationCard { request, publication }))
        .collect();
    let page = PublicationsPage { request, cards, next_cursor: page.next };
    request.render_page_with_error(error, "Publications", &page).await
}

async fn decide_publication(FormSubmission { request, form }: FormSubmission) -> PageResult {
    let decision =
        PublicationDecision { decision: form.parse_required("decision")?, reason: form.parse_optional("reason")? };
    match request.service.decide_publication(&request.caller, request.path_id, decision).await {
        Ok(decided) if decided.status == PublicationStatus::Approved => {
            Ok(redirect_with_notice(INBOX_PATH, "published"))
        }
        Ok(_) => Ok(redirect_with_notice(INBOX_PATH, "denied")),
        Err(error) if error.code == ErrorCode::AlreadyDecided => {
            let conflict_error = error
                .code
                .with_detail("Someone decided or withdrew that request first, so your decision was not recorded.");
            let request = ConsoleRequest { path: PUBLICATIONS_PATH.to_owned(), ..request };
            render_publications_page(&request, Some(&conflict_error)).await
        }
        Err(error) => Err(error.into()),
    }
}

async fn withdraw_publication(FormSubmission { request, .. }: FormSubmission) -> PageResult {
    request.service.withdraw_publication(&request.caller, request.path_id).await?;
    Ok(redirect_with_notice(PUBLICATIONS_PATH, "withdrawn"))
}
