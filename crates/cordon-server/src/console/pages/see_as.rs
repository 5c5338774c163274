//! The "See as" page: previews what the user's agent would retrieve in one of the user's rooms.

use askama::Template;
use axum::routing::get;
use cordon_core::{
    ApiError, AudienceKind, Name,
    api::{ContextPack, ContextRequest, Memory, MemoryQuery, Pointer, SearchRequest},
    authz,
};
use cordon_service::SeeAsRoom;

use super::memories::rows::MemoryRows;
use crate::console::{
    error::PageResult,
    html::{self, Markup},
    request::{ConsoleRequest, ConsoleRouter, PAGE_SIZE},
    search_query::{decrypt_query, redirect_with_encrypted_query},
};

pub(super) fn build_router() -> ConsoleRouter {
    ConsoleRouter::new().route("/console/see-as", get(get_see_as_page).post(redirect_with_encrypted_query))
}

#[derive(Template)]
#[template(path = "see_as.html")]
struct SeeAsPage<'a> {
    request: &'a ConsoleRequest,
    channels: Vec<Name>,
    query_text: String,
    /// The label of each audience kind, and whether it is readable in the selected room.
    audiences: [(&'static str, bool); 3],
    is_empty: bool,
    rows: Markup,
    next_cursor: Option<String>,
    pointers: Vec<Pointer>,
    context: Option<ContextPack>,
}

fn parse_selected_room(request: &ConsoleRequest) -> Result<SeeAsRoom, ApiError> {
    match request.query.get_text("room") {
        "" => Ok(SeeAsRoom::Direct),
        "sharing" => Ok(SeeAsRoom::Sharing),
        room => {
            let channel = room.strip_prefix('#').and_then(|name| name.parse().ok());
            channel.map(SeeAsRoom::Channel).ok_or_else(|| ApiError::not_found("room"))
        }
    }
}

async fn get_see_as_page(request: ConsoleRequest) -> PageResult {
    let service = &request.service;
    let query_text = decrypt_query(&request);
    let agent_caller = &service.build_see_as_caller(&request.caller, parse_selected_room(&request)?).await?;
    let (memories, next_cursor, pointers, context): (Vec<Memory>, _, _, _) = if query_text.is_empty() {
        let query = MemoryQuery { limit: Some(PAGE_SIZE), cursor: request.get_cursor(), ..MemoryQuery::default() };
        let page = service.list_memories(agent_caller, query).await?;
        (page.memories, page.next, Vec::new(), None)
    } else {
        let search_response = service
            .search(agent_caller, SearchRequest { query: query_text.clone(), ..SearchRequest::default() })
            .await?;
        let context = service
            .build_context(agent_caller, ContextRequest { query: query_text.clone(), ..ContextRequest::default() })
            .await?;
        let memories = search_response.results.into_iter().map(|hit| hit.memory).collect();
        (memories, None, search_response.pointers, Some(context))
    };
    let viewer = agent_caller.require_user()?;
    let audience_kinds = [
        ("Your private memory", AudienceKind::Private),
        (if viewer.channel().is_some() { "This channel" } else { "Channels" }, AudienceKind::Channel),
        ("The workspace", AudienceKind::Workspace),
    ];
    let page = SeeAsPage {
        request: &request,
        channels: service.list_own_channel_names(&request.caller).await?,
        query_text,
        audiences: audience_kinds.map(|(label, kind)| (label, !authz::memory::is_excluded_by_room(viewer, kind))),
        is_empty: memories.is_empty(),
        rows: Markup::from_template(&MemoryRows { request: &request, memories: &memories }),
        next_cursor,
        pointers,
        context,
    };
    request.render_page("See as", &page).await
}
