//! Stores the classifier's output, and tracks which projections are stale.

use std::collections::BTreeSet;

use uuid::Uuid;

use super::record::StoredProjection;
use crate::{Reader, Result, StoredAudience, Transaction, page::count_rows_within_byte_limit};

pub struct NewProjection {
    pub id: Uuid,
    pub projected: StoredProjection,
    pub vectors: Vec<u8>,
}

impl Reader<'_> {
    /// Memories that were projected under an earlier revision of the audience, up to `limit` and `MAX_PAGE_BYTES`.
    /// Those whose reprojection is queued are omitted.
    pub async fn list_stale_memory_ids(&mut self, stored_audience: &StoredAudience, limit: u32) -> Result<Vec<Uuid>> {
        let query = "SELECT id, size FROM memories
            WHERE audience_id = ? AND revision < ? AND (expires_at IS NULL OR expires_at > ?)
                AND NOT EXISTS (SELECT 1 FROM outbox o WHERE o.memory_id = memories.id) LIMIT ?";
        let rows = self.fetch_all(sql!(query, stored_audience.id, stored_audience.revision, self.now, limit)).await?;
        rows.iter().take(count_rows_within_byte_limit(&rows)? as usize).map(|row| row.get("id")).collect()
    }

    pub async fn has_stale_memories(&mut self, stored_audience: &StoredAudience) -> Result<bool> {
        let query = "SELECT id FROM memories
            WHERE audience_id = ? AND revision < ? AND (expires_at IS NULL OR expires_at > ?) LIMIT 1";
        self.has_rows(sql!(query, stored_audience.id, stored_audience.revision, self.now)).await
    }
}

impl Transaction<'_> {
    /// Stores projections of one audience's memories, and marks those as ready under `stored_audience.revision`.
    pub async fn put_projections(
        &mut self,
        stored_audience: &StoredAudience,
        rules_version: u32,
        projections: &[NewProjection],
    ) -> Result<()> {
        if projections.is_empty() {
            return Ok(());
        }
        let ids: Vec<Uuid> = projections.iter().map(|projection| projection.id).collect();
        let mut projection_rows = Vec::new();
        let mut tag_rows = Vec::new();
        let mut masked_ids = Vec::new();
        let mut masked_project_ids = Vec::new();
        for NewProjection { id, projected, vectors } in projections {
            let sealed_projection = stored_audience.key.seal_json("projection", &[id.as_bytes()], projected)?;
            let sealed_vectors = stored_audience.key.seal("vectors", &[id.as_bytes()], vectors)?;
            projection_rows.push(values![*id, sealed_projection, sealed_vectors]);
            let tags = &projected.projection.text().tags;
            let tag_digests: BTreeSet<_> = tags.iter().map(|tag| stored_audience.compute_tag_digest(tag)).collect();
            tag_rows.extend(tag_digests.into_iter().map(|digest| values![*id, digest]));
            if projected.findings.iter().any(|finding| finding.is_masked()) {
                masked_ids.push(*id);
            }
            masked_project_ids.extend(projected.masked_names.project.then_some(*id));
        }
        let upsert = "ON CONFLICT (memory_id) DO UPDATE
            SET sealed_projection = excluded.sealed_projection, sealed_vectors = excluded.sealed_vectors";
        self.insert_rows("projections (memory_id, sealed_projection, sealed_vectors)", projection_rows, upsert).await?;
        self.execute(sql!("DELETE FROM tags WHERE memory_id IN ?", ids.as_slice())).await?;
        self.insert_rows("tags (memory_id, digest)", tag_rows, "").await?;
        let update = "UPDATE memories SET status = 'ready', revision = ?, rules_version = ?, masked = (id IN ?),";
        let update = sql!(update, stored_audience.revision, rules_version, masked_ids.as_slice());
        let rest = sql!("project_masked = (id IN ?) WHERE id IN ?", masked_project_ids.as_slice(), ids.as_slice());
        self.execute(update.append(rest)).await?;
        self.log_changes(stored_audience.id, &ids).await
    }

    /// Records that the projections of `ids` are unchanged under `stored_audience.revision`.
    pub async fn update_projection_revisions(&mut self, stored_audience: &StoredAudience, ids: &[Uuid]) -> Result<()> {
        if ids.is_empty() {
            return Ok(());
        }
        self.execute(sql!("UPDATE memories SET revision = ? WHERE id IN ?", stored_audience.revision, ids)).await
    }

    /// Clears the audience's `reprojecting` flag, unless its revision has changed again.
    pub async fn finish_reprojection(&mut self, stored_audience: &StoredAudience) -> Result<()> {
        let update = "UPDATE audiences SET reprojecting = FALSE WHERE id = ? AND revision = ?";
        self.execute(sql!(update, stored_audience.id, stored_audience.revision)).await
    }
}
