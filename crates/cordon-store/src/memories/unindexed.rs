//! Lists the memories for which the index cannot answer: those with a stale projection, and replaced versions.

use std::collections::HashMap;

use cordon_core::Viewer;
use uuid::Uuid;

use crate::{Digest, Reader, Result, StoredAudience};

/// The most stale memories that one call lists.
const MAX_LISTED_STALE_MEMORIES: u64 = 20_000;
const REPLACED_VERSIONS_PER_PAGE: u32 = 500;

#[derive(Clone)]
pub struct StaleMemory {
    pub id: Uuid,
    pub audience_id: Uuid,
    pub size_bytes: u64,
    /// False if the viewer's token is bound to another project.
    pub is_in_scope: bool,
}

#[derive(Default)]
pub struct StaleMemoryList {
    pub memories: Vec<StaleMemory>,
    /// The audiences with the most stale memories, which are left out to keep `memories` within its limit.
    pub unlisted_audience_ids: Vec<Uuid>,
}

impl Reader<'_> {
    /// The live memories of `audiences` that were projected under an earlier revision.
    pub async fn list_stale_live_memories(
        &mut self,
        viewer: &Viewer,
        audiences: &[&StoredAudience],
    ) -> Result<StaleMemoryList> {
        const FROM_STALE: &str = "FROM audiences a CROSS JOIN memories m
            WHERE a.id IN ? AND m.audience_id = a.id AND m.revision < a.revision";
        let ids: Vec<Uuid> = audiences.iter().map(|audience| audience.id).collect();
        let count_by_audience = sql!("SELECT a.id, COUNT(*) AS stale_count")
            .append(sql!(FROM_STALE, ids.as_slice()))
            .append(sql!("GROUP BY a.id ORDER BY stale_count, a.id"));
        let mut list = StaleMemoryList::default();
        let mut listed_ids: Vec<Uuid> = Vec::new();
        let mut total_count = 0;
        for row in self.fetch_all(count_by_audience).await? {
            total_count += row.get::<u64>("stale_count")?;
            match total_count <= MAX_LISTED_STALE_MEMORIES {
                true => listed_ids.push(row.get("id")?),
                false => list.unlisted_audience_ids.push(row.get("id")?),
            }
        }
        if listed_ids.is_empty() {
            return Ok(list);
        }
        let bound_digests: HashMap<Uuid, Digest> = audiences
            .iter()
            .filter_map(|audience| Some((audience.id, audience.compute_project_digest(viewer.project.as_ref()?))))
            .collect();
        let query = sql!("SELECT m.id, m.audience_id, m.size, m.project_digest")
            .append(sql!(FROM_STALE, listed_ids.as_slice()))
            .append(sql!("AND m.replaced_by IS NULL"));
        for row in self.fetch_all(query).await? {
            let audience_id = row.get("audience_id")?;
            let digests = row.get_optional::<Digest>("project_digest")?.zip(bound_digests.get(&audience_id));
            list.memories.push(StaleMemory {
                id: row.get("id")?,
                audience_id,
                size_bytes: row.get("size")?,
                is_in_scope: digests.is_none_or(|(digest, bound_digest)| digest == *bound_digest),
            });
        }
        Ok(list)
    }

    /// One page of the ids after `after_id` of the replaced versions that the viewer's user owns, ascending.
    pub async fn list_own_replaced_ids(&mut self, viewer: &Viewer, after_id: Uuid) -> Result<Vec<Uuid>> {
        let query = "SELECT id FROM memories WHERE tenant = ? AND owner = ? AND replaced_by IS NOT NULL AND id > ?
            ORDER BY id LIMIT ?";
        self.fetch_column("id", sql!(query, &viewer.tenant, &viewer.user, after_id, REPLACED_VERSIONS_PER_PAGE)).await
    }
}
