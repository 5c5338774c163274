//! The entries page: memory metadata without text, for admins and investigators.

use askama::Template;
use axum::routing::get;
use cordon_core::{
    Role,
    api::{EntryPage, EntryQuery, MemoryStatus},
};

use crate::console::{
    error::PageResult,
    html,
    paths::ENTRIES_PATH,
    request::{ConsoleRequest, ConsoleRouter, PAGE_SIZE},
};

pub(super) fn build_router() -> ConsoleRouter {
    ConsoleRouter::new().route(ENTRIES_PATH, get(list_entries))
}

#[derive(Template)]
#[template(path = "entries.html")]
struct EntriesPage<'a> {
    request: &'a ConsoleRequest,
    page: EntryPage,
}

async fn list_entries(request: ConsoleRequest) -> PageResult {
    let query = EntryQuery {
        owner: request.query.parse_optional("owner")?,
        limit: Some(PAGE_SIZE),
        cursor: request.get_cursor(),
    };
    let page = request.service.list_entries(&request.caller, query).await?;
    request.render_page("Entries", &EntriesPage { request: &request, page }).await
}
