//! Pages of access requests, bounded by count and by bytes.

use std::collections::HashSet;

use cordon_core::{Viewer, api::AccessRequestQuery};
use uuid::Uuid;

use super::{StoredAccessRequest, build_scope_condition, finding_groups::FindingSelection};
use crate::{Page, Reader, Result, page::count_within_byte_limit};

/// A request's stored size is rounded down to a multiple of this, which is more than a reason can take. An exact size
/// would let an investigator tell from a page's length whether one of the tenant's terms matched.
const SIZE_GRANULARITY_BYTES: u64 = 32 << 10;
/// The number of requests that one query decrypts to find those of a token's project.
const PROJECT_SCAN_BATCH_SIZE: u32 = 100;

/// What the caller loads for each listed request.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum RequestDetail {
    /// No findings.
    Summary,
    /// The first `MAX_LISTED_FINDINGS` findings, and a preview of the memory.
    View,
}

struct RequestSummary {
    id: Uuid,
    memory_id: Uuid,
    size_bytes: u64,
    memory_size_bytes: u64,
}

impl Reader<'_> {
    /// The requests that `viewer` may view, newest first. Their findings are incomplete, so they must not be saved.
    pub async fn list_access_requests(
        &mut self,
        viewer: &Viewer,
        query: &AccessRequestQuery,
        detail: RequestDetail,
        before: Option<Uuid>,
        limit: u32,
    ) -> Result<Page<StoredAccessRequest>> {
        let mut ids = Vec::new();
        let mut sizes = Vec::new();
        let mut previewed_ids: HashSet<Uuid> = HashSet::new();
        for summary in self.list_request_summaries(viewer, query, before, limit + 1).await? {
            let is_new_preview = detail == RequestDetail::View && previewed_ids.insert(summary.memory_id);
            ids.push(summary.id);
            let rounded_size = summary.size_bytes / SIZE_GRANULARITY_BYTES * SIZE_GRANULARITY_BYTES;
            sizes.push(rounded_size + if is_new_preview { summary.memory_size_bytes } else { 0 });
        }
        let id_page = Page::new(ids, limit.min(count_within_byte_limit(sizes)), |id| *id);
        if id_page.items.is_empty() {
            return Ok(Page { items: Vec::new(), next: None });
        }

        let selection = if detail == RequestDetail::View { FindingSelection::Listed } else { FindingSelection::None };
        let condition = sql!("r.id IN ? ORDER BY r.id DESC", id_page.items.as_slice());
        let mut requests = self.select_access_requests(condition, selection).await?;
        // A status can change between the queries.
        requests.retain(|request| {
            request.is_visible_to(viewer) && query.status.is_none_or(|status| status == request.state.status)
        });
        Ok(Page { items: requests, next: id_page.next })
    }

    /// Returns the first `count` matching requests in the scope of `viewer`'s project.
    ///
    /// A request's project is sealed, so SQL cannot filter by it. Filtering before the page is cut keeps other projects
    /// from affecting its length and its cursor.
    async fn list_request_summaries(
        &mut self,
        viewer: &Viewer,
        query: &AccessRequestQuery,
        mut before: Option<Uuid>,
        count: u32,
    ) -> Result<Vec<RequestSummary>> {
        if viewer.project.is_none() {
            return self.select_request_summaries(viewer, query, before, count).await;
        }
        let mut summaries = Vec::new();
        while summaries.len() < count as usize {
            let mut batch = self.select_request_summaries(viewer, query, before, PROJECT_SCAN_BATCH_SIZE).await?;
            batch.truncate(count_within_byte_limit(batch.iter().map(|summary| summary.size_bytes)) as usize);
            let Some(last) = batch.last() else { break };
            before = Some(last.id);
            let ids: Vec<Uuid> = batch.iter().map(|summary| summary.id).collect();
            let requests =
                self.select_access_requests(sql!("r.id IN ?", ids.as_slice()), FindingSelection::None).await?;
            let visible_ids: HashSet<Uuid> =
                requests.iter().filter(|request| request.is_visible_to(viewer)).map(|request| request.id).collect();
            summaries.extend(batch.into_iter().filter(|summary| visible_ids.contains(&summary.id)));
        }
        summaries.truncate(count as usize);
        Ok(summaries)
    }

    async fn select_request_summaries(
        &mut self,
        viewer: &Viewer,
        query: &AccessRequestQuery,
        before: Option<Uuid>,
        count: u32,
    ) -> Result<Vec<RequestSummary>> {
        let select =
            sql!("SELECT r.id, r.memory_id, CAST(length(r.sealed_file) AS BIGINT) AS size, m.size AS memory_size")
                .append(self.build_request_source())
                .append(build_scope_condition(viewer))
                .append_optional("AND r.status = ?", query.status.map(|status| status.to_string()))
                .append_optional("AND r.requester = ?", query.requester.as_ref())
                .append_optional("AND r.memory_id = ?", query.memory_id)
                .append_optional("AND r.id < ?", before)
                .append(sql!("ORDER BY r.id DESC LIMIT ?", count));
        let mut summaries = Vec::new();
        for row in self.fetch_all(select).await? {
            summaries.push(RequestSummary {
                id: row.get("id")?,
                memory_id: row.get("memory_id")?,
                size_bytes: row.get("size")?,
                memory_size_bytes: row.get("memory_size")?,
            });
        }
        Ok(summaries)
    }
}
