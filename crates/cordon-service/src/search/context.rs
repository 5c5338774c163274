//! The context use case: a search whose hits are packed into a token budget, ready for a prompt.

use cordon_core::{
    AuditRecord, Caller,
    api::{AuditAction, ContextPack, ContextRequest, SearchRequest},
    authz, limits,
};

use super::{
    packing::{PackedHits, pack_hits},
    query::{DEFAULT_RESULT_COUNT, MAX_RESULT_COUNT},
};
use crate::{error::Result, service::Service};

const DEFAULT_TOKEN_BUDGET: u32 = 2000;
const MAX_TOKEN_BUDGET: u32 = 200_000;
/// More memories are ranked than packed, since some will be duplicates.
const CANDIDATES_PER_PACKED_MEMORY: u32 = 3;

impl Service {
    pub async fn build_context(&self, caller: &Caller, mut request: ContextRequest) -> Result<ContextPack> {
        self.run_audited(AuditRecord::new(caller, AuditAction::MemorySearch), async |audit| {
            let viewer = caller.require_user()?;
            authz::project::check_filter(viewer, request.within_project.as_ref())?;
            let excluded_thread = request.except_thread.take();
            let token_budget = limits::check_range("max_tokens", request.max_tokens, 1..=MAX_TOKEN_BUDGET)?
                .unwrap_or(DEFAULT_TOKEN_BUDGET);
            let limit =
                limits::check_range("limit", request.limit, 1..=MAX_RESULT_COUNT)?.unwrap_or(DEFAULT_RESULT_COUNT);
            let candidate_count = match excluded_thread {
                Some(_) => MAX_RESULT_COUNT,
                None => (limit * CANDIDATES_PER_PACKED_MEMORY).min(MAX_RESULT_COUNT),
            };
            let search = SearchRequest { limit: Some(candidate_count), ..request.into() };
            let mut response = self.run_search(viewer, search, false).await?;
            response.results.retain(|hit| excluded_thread.is_none() || hit.memory.thread != excluded_thread);
            let PackedHits { text, memory_ids, is_truncated } =
                pack_hits(&response.results, limit as usize, token_budget as usize, response.incomplete);
            audit.event.memory_ids.clone_from(&memory_ids);
            Ok(ContextPack {
                text,
                memory_ids,
                withheld: response.withheld,
                scope: response.scope,
                incomplete: response.incomplete,
                truncated: is_truncated,
            })
        })
        .await
    }
}
