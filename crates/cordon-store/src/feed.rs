//! The feed of published and withdrawn memories. A memory has one entry, which moves to the end on every change.

use cordon_core::Name;
use uuid::Uuid;

use crate::{Digest, Page, Reader, Result, Transaction, page::count_rows_within_byte_limit};

pub struct FeedEntry {
    /// The column `place`.
    pub position: u64,
    pub memory_id: Uuid,
    pub is_withdrawn: bool,
}

impl Reader<'_> {
    /// The entries whose position is above `after`, up to `limit` and `MAX_PAGE_BYTES` of memories. It skips those that
    /// are recorded under a project other than `bound_project`.
    pub async fn list_feed(
        &mut self,
        tenant: &Name,
        bound_project: Option<&Name>,
        after: u64,
        limit: u32,
    ) -> Result<Page<FeedEntry, u64>> {
        let query = "SELECT f.*, CAST(COALESCE((SELECT length(p.sealed_projection) FROM projections p
                WHERE p.memory_id = f.memory_id AND NOT f.withdrawn), 0) AS BIGINT) AS size
            FROM feed f WHERE f.tenant = ? AND f.place > ?";
        let project_digest = bound_project.map(|project| self.compute_feed_project_digest(tenant, project));
        let query = sql!(query, tenant, after)
            .append_optional("AND (f.project_digest IS NULL OR f.project_digest = ?)", project_digest)
            .append(sql!("ORDER BY f.place LIMIT ?", limit + 1));
        let rows = self.fetch_all(query).await?;
        let mut entries = Vec::with_capacity(rows.len());
        for row in &rows {
            entries.push(FeedEntry {
                position: row.get("place")?,
                memory_id: row.get("memory_id")?,
                is_withdrawn: row.get("withdrawn")?,
            });
        }
        Ok(Page::new(entries, limit.min(count_rows_within_byte_limit(&rows)?), |entry| entry.position))
    }

    fn compute_feed_project_digest(&self, tenant: &Name, project: &Name) -> Digest {
        self.keys.compute_digest("feed project", &[tenant.as_bytes(), project.as_bytes()])
    }
}

impl Transaction<'_> {
    pub(crate) async fn publish(&mut self, tenant: &Name, memory_id: Uuid, project: Option<&Name>) -> Result<()> {
        self.append_to_feed(tenant, &[memory_id], false).await?;
        let project_digest = project.map(|project| self.compute_feed_project_digest(tenant, project));
        self.execute(sql!("UPDATE feed SET project_digest = ? WHERE memory_id = ?", project_digest, memory_id)).await
    }

    /// Moves the published memories among `memory_ids` to the end, so that consumers fetch their new projections.
    pub async fn republish(&mut self, tenant: &Name, memory_ids: &[Uuid]) -> Result<()> {
        self.move_published_entries(tenant, memory_ids, false).await
    }

    /// Like [`Self::append_to_feed`], for only those of `memory_ids` that are currently published.
    pub(crate) async fn move_published_entries(
        &mut self,
        tenant: &Name,
        memory_ids: &[Uuid],
        is_withdrawn: bool,
    ) -> Result<()> {
        let query = sql!("SELECT memory_id FROM feed WHERE memory_id IN ? AND NOT withdrawn", memory_ids);
        let published_ids: Vec<Uuid> = self.fetch_column("memory_id", query).await?;
        if published_ids.is_empty() {
            return Ok(());
        }
        self.append_to_feed(tenant, &published_ids, is_withdrawn).await
    }

    /// Replaces any earlier entries of `memory_ids`.
    async fn append_to_feed(&mut self, tenant: &Name, memory_ids: &[Uuid], is_withdrawn: bool) -> Result<()> {
        let row = self.fetch_one(sql!("SELECT MAX(place) AS last_position FROM feed WHERE tenant = ?", tenant)).await?;
        let positions = row.get_optional::<u64>("last_position")?.unwrap_or(0) + 1..;
        let rows =
            positions.zip(memory_ids).map(|(position, id)| values![*id, tenant, position, is_withdrawn]).collect();
        let upsert = "ON CONFLICT (memory_id) DO UPDATE SET place = excluded.place, withdrawn = excluded.withdrawn";
        self.insert_rows("feed (memory_id, tenant, place, withdrawn)", rows, upsert).await
    }
}
