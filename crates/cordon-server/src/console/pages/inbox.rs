//! The inbox page: requests that await the user's decision, and those in progress.

use std::collections::{BTreeMap, btree_map::Entry};

use askama::Template;
use axum::{response::IntoResponse, routing::get};
use cordon_core::{
    AccessRequestStatus,
    api::{AccessRequest, AccessRequestQuery, PublicationQuery, PublicationStatus},
};

use super::{
    access_requests::{AccessRequestCard, is_awaiting_user_decision},
    publications::PublicationCard,
};
use crate::console::{
    error::PageResult,
    form::FormFields,
    html::{self, Markup},
    paths::INBOX_PATH,
    request::{ConsoleRequest, ConsoleRouter, PAGE_SIZE},
};

pub(super) fn build_router() -> ConsoleRouter {
    ConsoleRouter::new().route(INBOX_PATH, get(get_inbox_page)).route("/console/changes", get(wait_for_inbox_change))
}

#[derive(Template)]
#[template(path = "inbox.html")]
struct InboxPage<'a> {
    request: &'a ConsoleRequest,
    inbox_version: String,
    cards: Vec<Markup>,
    /// Active grants, and requests that await another user's decision.
    access_requests: Vec<AccessRequest>,
    next_cursor: Option<String>,
    has_more_publications: bool,
}

async fn get_inbox_page(request: ConsoleRequest) -> PageResult {
    let (service, caller) = (&request.service, &request.caller);
    // Read the version first, so that any request that arrives during rendering is detected as a change.
    let inbox_version = service.get_inbox_state(caller, None).await?.fingerprint;
    let build_query = |status, cursor| AccessRequestQuery {
        status: Some(status),
        limit: Some(PAGE_SIZE),
        cursor,
        ..AccessRequestQuery::default()
    };
    let publication_query =
        PublicationQuery { status: Some(PublicationStatus::Pending), limit: Some(PAGE_SIZE), cursor: None };
    let (pending, granted, publications, limits) = tokio::try_join!(
        service.list_access_requests(caller, build_query(AccessRequestStatus::Pending, request.get_cursor())),
        service.list_access_requests(caller, build_query(AccessRequestStatus::Approved, None)),
        service.list_publications(caller, publication_query),
        service.get_grant_limits(caller),
    )?;
    let (awaiting_decision, mut access_requests): (Vec<_>, Vec<_>) =
        pending.requests.into_iter().partition(|access_request| is_awaiting_user_decision(&request, access_request));
    access_requests.extend(granted.requests);

    let mut cards = Vec::new();
    let mut history_by_requester = BTreeMap::new();
    let form = &FormFields::default();
    // Oldest first: these expire first, and a new card is appended without moving the existing buttons.
    for access_request in awaiting_decision.iter().rev() {
        let history = match history_by_requester.entry(&access_request.requester) {
            Entry::Occupied(entry) => entry.into_mut(),
            Entry::Vacant(entry) => {
                entry.insert(service.list_recent_requests_by(caller, &access_request.requester).await?)
            }
        };
        cards.push(Markup::from_template(&AccessRequestCard {
            request: &request,
            access_request,
            history,
            limits,
            form,
        }));
    }
    for publication in publications.publications.iter().rev().filter(|publication| publication.may_decide) {
        cards.push(Markup::from_template(&PublicationCard { request: &request, publication }));
    }

    let has_more_publications = publications.next.is_some();
    let page = InboxPage {
        request: &request,
        inbox_version,
        cards,
        access_requests,
        next_cursor: pending.next,
        has_more_publications,
    };
    request.render_page("Inbox", &page).await
}

/// Long poll: returns the inbox version when it differs from the `seen` query parameter, or after a timeout.
async fn wait_for_inbox_change(request: ConsoleRequest) -> PageResult {
    Ok(request
        .service
        .get_inbox_state(&request.caller, Some(request.query.get_text("seen")))
        .await?
        .fingerprint
        .into_response())
}
