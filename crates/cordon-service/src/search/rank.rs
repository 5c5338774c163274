//! Ranks within the caller's audiences, then checks each hit against the database.

use std::sync::Arc;

use cordon_core::{
    Viewer,
    api::{MemoryStatus, Pointer, SearchHit, SearchMode, SearchRequest},
    authz::memory::{Permission, Visibility},
};
use cordon_index::{Hit, Query};
use cordon_store::StoredAudience;
use uuid::Uuid;

use super::view::build_hit_view;
use crate::{
    error::{Result, unavailable_error},
    projection::{FreshMemory, LoadError, MemoryAccess},
    service::Service,
    workers::expire_memories,
};

pub(super) struct Ranking {
    pub results: Vec<SearchHit>,
    /// Ranked separately, so that channels which the room cannot open affect no result.
    pub pointers: Vec<Pointer>,
}

struct PreparedSearch {
    request: SearchRequest,
    limit: usize,
    include_pointers: bool,
    /// `None` in keyword mode.
    query_vector: Option<Vec<f32>>,
}

impl Service {
    pub(super) async fn rank(
        &self,
        viewer: &Viewer,
        request: SearchRequest,
        limit: usize,
        include_pointers: bool,
    ) -> Result<Ranking> {
        let _permit = self.concurrency.acquire_search_permit(&viewer.tenant).await?;
        let query_vector = self.embed_query(viewer, &request).await?;
        let search = Arc::new(PreparedSearch { request, limit, include_pointers, query_vector });
        // Even a match could reveal what a stricter policy masks, so the ranking is repeated after a reprojection.
        self.context.retry_until_fresh(&viewer.tenant, || self.try_rank(viewer, &search)).await
    }

    async fn try_rank(&self, viewer: &Viewer, search: &Arc<PreparedSearch>) -> Result<Ranking, LoadError> {
        let mut readable_audiences = Vec::new();
        let mut pointer_audiences = Vec::new();
        for (stored, visibility) in self.list_searchable_audiences(viewer).await? {
            match (visibility, &search.request.audiences) {
                (Visibility::Projection, None) => readable_audiences.push(stored),
                (Visibility::Projection, Some(kinds)) if kinds.contains(&stored.audience.kind()) => {
                    readable_audiences.push(stored)
                }
                (Visibility::Pointer, None) if search.include_pointers => pointer_audiences.push(stored),
                _ => {}
            }
        }
        let result_hits = self.search_index(viewer, &readable_audiences, search).await?;
        let pointer_hits = self.search_index(viewer, &pointer_audiences, search).await?;
        let build_result = |memory, hit: &Hit| Some(build_hit_view(viewer, memory, hit));
        let build_pointer = |memory: FreshMemory, _: &Hit| {
            Some(Pointer { id: memory.id, channel: memory.stored_audience.audience.channel()?.clone() })
        };
        Ok(Ranking {
            results: self.try_load_hits(viewer, Permission::Read, &result_hits, build_result).await?,
            pointers: self.try_load_hits(viewer, Permission::ReadPointer, &pointer_hits, build_pointer).await?,
        })
    }

    /// Returns the viewer's audiences, after erasing their expired memories, which must no longer affect a score.
    pub(super) async fn list_searchable_audiences(&self, viewer: &Viewer) -> Result<Vec<(StoredAudience, Visibility)>> {
        loop {
            let audiences = self.store.reader().list_visible_audiences(viewer).await?;
            let ids_with_expired: Vec<Uuid> = audiences
                .iter()
                .filter(|(stored, _)| stored.has_expired_memories)
                .map(|(stored, _)| stored.id)
                .collect();
            if ids_with_expired.is_empty() {
                return Ok(audiences);
            }
            expire_memories(&self.context, Some(&ids_with_expired)).await?;
        }
    }

    async fn embed_query(&self, viewer: &Viewer, request: &SearchRequest) -> Result<Option<Vec<f32>>> {
        if request.mode == Some(SearchMode::Keyword) {
            return Ok(None);
        }
        let embedder = self.context.embedder.clone();
        let query = request.query.clone();
        let embedding =
            self.concurrency.run_blocking(&viewer.tenant, query.len(), move || embedder.embed(&query)).await?;
        Ok(Some(embedding.map_err(|_| unavailable_error("The model failed on this query."))?.vector))
    }

    async fn search_index(
        &self,
        viewer: &Viewer,
        audiences: &[StoredAudience],
        search: &Arc<PreparedSearch>,
    ) -> Result<Vec<Hit>> {
        let search = search.clone();
        let bound_project = viewer.project.clone();
        let now = self.now().millis();
        let hits = self.indexer.search(audiences, move |index, partitions| {
            let request = &search.request;
            let query = Query {
                text: &request.query,
                vector: search.query_vector.as_deref(),
                limit: search.limit,
                now,
                bound_project: bound_project.as_deref(),
                project: request.project.as_deref(),
                tags: request.tags.as_deref().unwrap_or_default(),
                after: request.after.map(|time| time.millis()),
                before: request.before.map(|time| time.millis()),
            };
            index.search(partitions, &query)
        });
        hits.await
    }

    /// Returns `build_view` of each hit that is live and on which `viewer` has `permission`, in rank order.
    async fn try_load_hits<T>(
        &self,
        viewer: &Viewer,
        permission: Permission,
        hits: &[Hit],
        build_view: impl Fn(FreshMemory, &Hit) -> Option<T>,
    ) -> Result<Vec<T>, LoadError> {
        let ids: Vec<Uuid> = hits.iter().map(|hit| hit.id).collect();
        let check_hit = |memory: FreshMemory| {
            // A hit that was corrected after the ranking must give way to its correction, and not just vanish.
            if !memory.is_current() {
                return Err(LoadError::Conflict);
            }
            let hit = hits.iter().find(|hit| hit.id == memory.id).filter(|_| memory.status == MemoryStatus::Ready);
            Ok(hit.and_then(|hit| build_view(memory, hit)))
        };
        let views =
            self.context.try_map_fresh_memories(MemoryAccess::Checked(viewer, permission), &ids, check_hit).await?;
        self.check_none_outdated(&ids, views.len()).await?;
        views.into_iter().filter_map(Result::transpose).collect()
    }
}
