//! Compacts each audience's change log to one row for each stored memory.
//!
//! A row only names a memory whose state an index must load again, so a later row for that memory makes it redundant.
//! The rows of a deleted memory are deleted too. An index that is behind `audiences.pruned_version` may therefore have
//! missed a deletion, and checks the ids that it holds when it passes that version (`ChangePage::needs_reconciliation`).

use std::collections::HashSet;

use cordon_core::Name;
use uuid::Uuid;

use crate::{Reader, Result, Transaction};

/// The most new rows that one call processes.
const COMPACTION_BATCH_SIZE: u64 = 250;
const IDS_PER_SELECT: usize = 2000;

/// An audience whose log has rows that compaction has not processed.
pub struct UncompactedLog {
    pub audience_id: Uuid,
    pub tenant: Name,
    pub version: u64,
}

impl Reader<'_> {
    /// Up to 10,000, in order of tenant. Empty audiences are left to [`Self::list_empty_audiences`].
    pub async fn list_uncompacted_logs(&mut self) -> Result<Vec<UncompactedLog>> {
        let query = "SELECT id, tenant, version FROM audiences a
            WHERE compacted_version < version AND sealed_key IS NOT NULL
                AND (SELECT m.id FROM memories m WHERE m.audience_id = a.id LIMIT 1) IS NOT NULL
            ORDER BY changed_at LIMIT 10000";
        let mut logs = Vec::new();
        for row in self.fetch_all(sql!(query)).await? {
            let audience_id = row.get("id")?;
            logs.push(UncompactedLog { audience_id, tenant: row.get("tenant")?, version: row.get("version")? });
        }
        logs.sort_by(|left, right| left.tenant.cmp(&right.tenant));
        Ok(logs)
    }

    /// Those of `ids` that name no stored memory.
    pub async fn filter_deleted_memory_ids(&mut self, ids: &[Uuid]) -> Result<Vec<Uuid>> {
        let mut deleted_ids = Vec::new();
        for chunk in ids.chunks(IDS_PER_SELECT) {
            let query = sql!("SELECT id FROM memories WHERE id IN ?", chunk);
            let stored_ids: HashSet<Uuid> = HashSet::from_iter(self.fetch_column("id", query).await?);
            deleted_ids.extend(chunk.iter().filter(|id| !stored_ids.contains(id)));
        }
        Ok(deleted_ids)
    }
}

impl Transaction<'_> {
    /// Processes one batch of the audience's rows up to `max_version`, and returns whether any remain.
    pub async fn compact_change_batch(&mut self, audience_id: Uuid, max_version: u64) -> Result<bool> {
        let select = sql!("SELECT compacted_version FROM audiences WHERE id = ?", audience_id);
        let after: u64 = self.fetch_column("compacted_version", select).await?.pop().unwrap_or(max_version);
        if after >= max_version {
            return Ok(false);
        }
        let through = max_version.min(after + COMPACTION_BATCH_SIZE);
        let select = "SELECT memory_id FROM changes WHERE audience_id = ? AND version > ? AND version <= ?";
        let memory_ids: Vec<Uuid> = self.fetch_column("memory_id", sql!(select, audience_id, after, through)).await?;
        let delete = "DELETE FROM changes WHERE memory_id IN ? AND version <= ?
            AND ((SELECT m.id FROM memories m WHERE m.id = changes.memory_id) IS NULL
                OR version < (SELECT MAX(later.version) FROM changes later
                    WHERE later.memory_id = changes.memory_id AND later.version <= ?))
            RETURNING version";
        let has_pruned = self.has_rows(sql!(delete, memory_ids.as_slice(), through, through)).await?;
        let update = sql!("UPDATE audiences SET compacted_version = ?", through)
            .append_if(has_pruned, sql!(", pruned_version = ?", through))
            .append(sql!("WHERE id = ?", audience_id));
        self.execute(update).await?;
        if has_pruned {
            self.refresh_memory_id_bounds(&[audience_id]).await?;
        }
        Ok(through < max_version)
    }
}
