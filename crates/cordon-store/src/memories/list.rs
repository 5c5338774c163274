//! Pages of memory ids, bounded by count and by bytes. Loading the ids is the permission check.

use std::collections::HashMap;

use cordon_core::{
    Name, Viewer,
    api::{MemoryQuery, Order},
    authz::project,
};
use uuid::Uuid;

use super::id_bounds::ListedAudience;
use crate::{
    Page, Reader, Result, StoredAudience,
    db::{Row, Sql},
    page::{PROJECTION_SIZE, SCAN_ROW_COUNT, count_within_byte_limit},
};

/// The first statement of a list scans this many audiences, and each later one twice as many, up to the maximum.
const MIN_AUDIENCES_PER_STATEMENT: usize = 4;
const MAX_AUDIENCES_PER_STATEMENT: usize = 32;

pub struct MemoryFilter<'a> {
    pub query: &'a MemoryQuery,
    pub cursor: Option<Uuid>,
    pub limit: u32,
}

struct Candidate {
    id: Uuid,
    size_bytes: u64,
}

/// The scan of one audience for one page.
struct AudienceScan<'a> {
    audience_id: Uuid,
    /// Loaded only for a filter by tag or project, whose digests need the audience's key.
    stored_audience: Option<&'a StoredAudience>,
    /// The page ends before this id.
    end_id: Option<Uuid>,
}

impl Reader<'_> {
    /// The latest versions that `viewer` may read, including their own pending and withheld memories. A correction
    /// can replace one of them before the caller loads it.
    pub async fn list_memory_ids(&mut self, viewer: &Viewer, filter: &MemoryFilter<'_>) -> Result<Page<Uuid>> {
        let order = filter.query.order.unwrap_or_default();
        let audiences = self.list_audiences_after_cursor(viewer, filter.query.audience, order, filter.cursor).await?;

        // A merge of limited index scans, which ends at the first audience that starts after the page.
        let mut ids: Vec<Uuid> = Vec::new();
        let mut remaining = audiences.as_slice();
        let mut chunk_size = MIN_AUDIENCES_PER_STATEMENT;
        while let Some(next_audience) = remaining.first() {
            let end_id = ids.get(filter.limit as usize).copied();
            if end_id.is_some_and(|end_id| order.compare(&end_id, &next_audience.first_memory_id).is_lt()) {
                break;
            }
            let chunk;
            (chunk, remaining) = remaining.split_at(chunk_size.min(remaining.len()));
            ids.extend(self.scan_audiences(viewer, chunk, filter, end_id).await?);
            ids.sort_unstable_by(|left, right| order.compare(left, right));
            ids.truncate(filter.limit as usize + 1);
            chunk_size = MAX_AUDIENCES_PER_STATEMENT.min(chunk_size * 2);
        }
        let limit = filter.limit.min(self.count_memories_within_byte_limit(&ids).await?);
        Ok(Page::new(ids, limit, |id| *id))
    }

    /// The number of leading `ids` whose projections fit one page, and at least 1.
    pub async fn count_memories_within_byte_limit(&mut self, ids: &[Uuid]) -> Result<u32> {
        if ids.len() <= 1 {
            return Ok(1);
        }
        let query = sql!("SELECT m.id,").append(sql!(PROJECTION_SIZE)).append(sql!("AS size FROM memories m"));
        let candidates = decode_candidates(&self.fetch_all(query.append(sql!("WHERE m.id IN ?", ids))).await?)?;
        let sizes: HashMap<Uuid, u64> = candidates.iter().map(|memory| (memory.id, memory.size_bytes)).collect();
        Ok(count_within_byte_limit(ids.iter().map(|id| sizes.get(id).copied().unwrap_or(0))))
    }

    /// The latest versions of the memories that `person` owns, oldest first.
    pub async fn list_own_memory_ids(
        &mut self,
        person: &Viewer,
        after: Option<Uuid>,
        limit: u32,
    ) -> Result<Page<Uuid>> {
        let condition = sql!("AND m.owner = ? AND m.replaced_by IS NULL", &person.user);
        let size_expression = sql!("m.size +").append(sql!(PROJECTION_SIZE));
        self.scan_tenant(person, size_expression, condition, Order::Oldest, after, limit).await
    }

    /// Every memory of the viewer's tenant, or of one `owner` in it, newest first. The page's length depends on the
    /// originals' sizes alone: a projection's size would reveal whether one of the tenant's terms matched.
    pub async fn list_entry_ids(
        &mut self,
        viewer: &Viewer,
        owner: Option<&Name>,
        before: Option<Uuid>,
        limit: u32,
    ) -> Result<Page<Uuid>> {
        let condition = sql!("").append_optional("AND m.owner = ?", owner);
        self.scan_tenant(viewer, sql!("m.size"), condition, Order::Newest, before, limit).await
    }

    /// Skips the memories outside `viewer.project`, so that those affect neither a page's length nor its cursor.
    async fn scan_tenant(
        &mut self,
        viewer: &Viewer,
        size_expression: Sql,
        condition: Sql,
        order: Order,
        mut cursor: Option<Uuid>,
        limit: u32,
    ) -> Result<Page<Uuid>> {
        let (after_cursor, order_clause) = match order {
            Order::Oldest => ("AND m.id > ?", "ORDER BY m.id LIMIT ?"),
            Order::Newest => ("AND m.id < ?", "ORDER BY m.id DESC LIMIT ?"),
        };
        let row_count = if viewer.project.is_some() { SCAN_ROW_COUNT } else { limit + 1 };
        let mut candidates = Vec::new();
        loop {
            let query = self.build_tenant_scan(&viewer.tenant, size_expression.clone()).append(condition.clone());
            let query = query.append_optional(after_cursor, cursor).append(sql!(order_clause, row_count));
            let mut scanned = decode_candidates(&self.fetch_all(query).await?)?;
            let is_last = scanned.len() < row_count as usize;
            cursor = scanned.last().map(|candidate| candidate.id);
            if viewer.project.is_some() {
                let ids: Vec<Uuid> = scanned.iter().map(|candidate| candidate.id).collect();
                let mut records = self.load_records_unchecked(&ids).await?;
                records.retain(|record| project::is_in_scope(viewer, record.metadata.project.as_ref()));
                scanned.retain(|candidate| records.iter().any(|record| record.id == candidate.id));
            }
            candidates.extend(scanned);
            if is_last || candidates.len() > limit as usize {
                return Ok(build_page(candidates, limit));
            }
        }
    }

    /// Returns up to `filter.limit + 1` ids before `end_id` from each of `audiences`.
    async fn scan_audiences(
        &mut self,
        viewer: &Viewer,
        audiences: &[ListedAudience],
        filter: &MemoryFilter<'_>,
        end_id: Option<Uuid>,
    ) -> Result<Vec<Uuid>> {
        let audience_ids: Vec<Uuid> = audiences.iter().map(|audience| audience.id).collect();
        let needs_keys = filter.query.tag.is_some() || filter.query.project.is_some() || viewer.project.is_some();
        let stored_audiences;
        let scans: Vec<AudienceScan<'_>> = if needs_keys {
            stored_audiences = self.load_audiences(&audience_ids).await?;
            let audiences = stored_audiences.iter();
            audiences
                .map(|stored| AudienceScan { audience_id: stored.id, stored_audience: Some(stored), end_id })
                .collect()
        } else {
            audience_ids
                .into_iter()
                .map(|audience_id| AudienceScan { audience_id, stored_audience: None, end_id })
                .collect()
        };
        let selects = scans.iter().map(|scan| {
            sql!("SELECT id FROM (")
                .append(self.build_audience_scan(viewer, scan, filter))
                .append(sql!("LIMIT ?) AS page", filter.limit + 1))
        });
        match selects.reduce(|union, select| union.append(sql!("UNION ALL")).append(select)) {
            Some(union) => self.fetch_column("id", union).await,
            None => Ok(Vec::new()),
        }
    }

    /// The conditions on status and on `viewer.project` skip rows that the permission check would reject, so that
    /// those affect neither a page's length nor its cursor.
    fn build_audience_scan(&self, viewer: &Viewer, scan: &AudienceScan<'_>, filter: &MemoryFilter<'_>) -> Sql {
        let query = filter.query;
        let compute_project_digest =
            |project: Option<&Name>| Some(scan.stored_audience?.compute_project_digest(project?));
        let filter_project = compute_project_digest(query.project.as_ref());
        let viewer_project = compute_project_digest(viewer.project.as_ref());
        let tag = scan.stored_audience.zip(query.tag.as_ref()).map(|(stored, tag)| stored.compute_tag_digest(tag));
        let (select, id_column) = match (tag, filter_project) {
            (Some(tag), _) => {
                let by_tag = "SELECT m.id FROM tags t CROSS JOIN memories m WHERE t.digest = ? AND m.id = t.memory_id";
                (sql!(by_tag, tag), "t.memory_id")
            }
            // A project's digest is keyed by the audience, so its condition also selects the audience.
            (None, Some(_)) => (sql!("SELECT m.id FROM memories m WHERE TRUE"), "m.id"),
            (None, None) => (sql!("SELECT m.id FROM memories m WHERE m.audience_id = ?", scan.audience_id), "m.id"),
        };
        let is_newest_first = query.order.unwrap_or_default() == Order::Newest;
        let (above, below) = if is_newest_first { (scan.end_id, filter.cursor) } else { (filter.cursor, scan.end_id) };
        // Both limits on the id are always present, so that all pages share their prepared statements.
        select
            .append(sql!("AND m.replaced_by IS NULL AND (m.status = 'ready' OR m.owner = ?)", &viewer.user))
            .append(sql!("AND (m.expires_at IS NULL OR m.expires_at > ?)", self.now))
            .append_optional("AND NOT m.project_masked AND m.project_digest = ?", filter_project)
            .append_optional("AND (m.project_digest IS NULL OR m.project_digest = ?)", viewer_project)
            .append_optional("AND m.masked = ?", query.masked)
            .append(sql!("AND"))
            .append(sql!(id_column))
            .append(sql!("> ? AND", above.unwrap_or(Uuid::nil())))
            .append(sql!(id_column))
            .append(sql!("< ? ORDER BY", below.unwrap_or(Uuid::max())))
            .append(sql!(id_column))
            .append_if(is_newest_first, sql!("DESC"))
    }

    fn build_tenant_scan(&self, tenant: &Name, size_expression: Sql) -> Sql {
        let source = "AS size FROM memories m CROSS JOIN audiences a
            WHERE m.tenant = ? AND a.id = m.audience_id AND a.sealed_key IS NOT NULL
                AND (m.expires_at IS NULL OR m.expires_at > ?)";
        sql!("SELECT m.id,").append(size_expression).append(sql!(source, tenant, self.now))
    }
}

fn build_page(candidates: Vec<Candidate>, limit: u32) -> Page<Uuid> {
    let limit = limit.min(count_within_byte_limit(candidates.iter().map(|candidate| candidate.size_bytes)));
    Page::new(candidates.into_iter().map(|candidate| candidate.id).collect(), limit, |id| *id)
}

fn decode_candidates(rows: &[Row]) -> Result<Vec<Candidate>> {
    rows.iter().map(|row| Ok(Candidate { id: row.get("id")?, size_bytes: row.get("size")? })).collect()
}
