//! The search use case.

use cordon_core::{
    ApiError, AuditRecord, Caller, Viewer,
    api::{AuditAction, INCOMPLETE_NOTICE, SearchRequest, SearchResponse},
    authz, limits,
};

use super::scope::{describe_scope, list_withheld_audiences};
use crate::{error::Result, service::Service};

pub(super) const DEFAULT_RESULT_COUNT: u32 = 10;
pub(super) const MAX_RESULT_COUNT: u32 = 100;

impl Service {
    pub async fn search(&self, caller: &Caller, request: SearchRequest) -> Result<SearchResponse> {
        self.run_audited(AuditRecord::new(caller, AuditAction::MemorySearch), async |audit| {
            let response = self.run_search(caller.require_user()?, request, true).await?;
            audit.event.memory_ids.extend(response.results.iter().map(|hit| hit.memory.id));
            audit.event.memory_ids.extend(response.pointers.iter().map(|pointer| pointer.id));
            Ok(response)
        })
        .await
    }

    pub(super) async fn run_search(
        &self,
        viewer: &Viewer,
        request: SearchRequest,
        include_pointers: bool,
    ) -> Result<SearchResponse> {
        validate_search(viewer, &request)?;
        let mut scope = describe_scope(viewer, request.audiences.as_deref());
        let limit = request.limit.unwrap_or(DEFAULT_RESULT_COUNT) as usize;
        let ranking = self.rank(viewer, request, limit, include_pointers).await?;
        if ranking.is_incomplete {
            scope = format!("{scope} {INCOMPLETE_NOTICE}");
        }
        Ok(SearchResponse {
            results: ranking.results,
            pointers: ranking.pointers,
            withheld: list_withheld_audiences(viewer),
            scope,
            incomplete: ranking.is_incomplete,
        })
    }
}

fn validate_search(viewer: &Viewer, request: &SearchRequest) -> Result<()> {
    limits::check_required("query", &request.query, limits::MAX_QUERY_BYTES)?;
    limits::check_range("limit", request.limit, 1..=MAX_RESULT_COUNT)?;
    limits::check_tags(request.tags.as_deref().unwrap_or_default())?;
    limits::check_count("audiences", request.audiences.as_ref().map_or(0, Vec::len), limits::MAX_AUDIENCE_KINDS)?;
    if request.audiences.as_ref().is_some_and(Vec::is_empty) {
        return Err(ApiError::invalid("audiences", "must name at least one, or be left out"));
    }
    for kind in request.audiences.iter().flatten() {
        authz::memory::check_room(viewer, *kind)?;
    }
    authz::project::check_filter(viewer, request.project.as_ref())
}
