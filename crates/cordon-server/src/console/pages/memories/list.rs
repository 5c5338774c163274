//! The "My memory" page: searches and lists the memories that the user may see.

use askama::Template;
use axum::routing::get;
use cordon_core::{
    ApiError,
    api::{INCOMPLETE_NOTICE, Memory, MemoryQuery, SearchRequest},
};

use super::rows::MemoryRows;
use crate::console::{
    error::PageResult,
    html::Markup,
    paths::MEMORIES_PATH,
    request::{ConsoleRequest, ConsoleRouter, PAGE_SIZE},
    search_query::{decrypt_query, redirect_with_encrypted_query},
};

pub(super) fn build_router() -> ConsoleRouter {
    ConsoleRouter::new().route(MEMORIES_PATH, get(list_memories).post(redirect_with_encrypted_query))
}

#[derive(Template)]
#[template(path = "memory/list.html")]
struct MemoryListPage<'a> {
    request: &'a ConsoleRequest,
    query_text: String,
    is_empty: bool,
    rows: Markup,
    next_cursor: Option<String>,
    notice: Option<&'static str>,
}

struct FoundMemories {
    memories: Vec<Memory>,
    next_cursor: Option<String>,
    notice: Option<&'static str>,
}

async fn list_memories(request: ConsoleRequest) -> PageResult {
    let query_text = decrypt_query(&request);
    let FoundMemories { memories, next_cursor, notice } = find_memories(&request, &query_text).await?;
    let rows = Markup::from_template(&MemoryRows { request: &request, memories: &memories });
    let page =
        MemoryListPage { request: &request, query_text, is_empty: memories.is_empty(), rows, next_cursor, notice };
    request.render_page("My memory", &page).await
}

/// Searches for `query_text` or, if it is empty, lists one page.
async fn find_memories(request: &ConsoleRequest, query_text: &str) -> Result<FoundMemories, ApiError> {
    let audience = request.query.parse_optional("audience")?;
    let limit = Some(PAGE_SIZE);
    if query_text.is_empty() {
        let query = MemoryQuery { audience, limit, cursor: request.get_cursor(), ..MemoryQuery::default() };
        let page = request.service.list_memories(&request.caller, query).await?;
        return Ok(FoundMemories { memories: page.memories, next_cursor: page.next, notice: None });
    }
    let search = SearchRequest {
        query: query_text.to_owned(),
        audiences: audience.map(|kind| vec![kind]),
        limit,
        ..SearchRequest::default()
    };
    let response = request.service.search(&request.caller, search).await?;
    let hits = response.results.into_iter();
    let memories =
        hits.map(|hit| Memory { content: hit.passage.unwrap_or(hit.memory.content), ..hit.memory }).collect();
    Ok(FoundMemories { memories, next_cursor: None, notice: response.incomplete.then_some(INCOMPLETE_NOTICE) })
}
