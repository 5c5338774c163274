//! Each audience's change log, from which every node updates its own index.

use std::collections::{BTreeSet, HashMap};

use uuid::Uuid;

use super::record::StoredMemory;
use crate::{
    Reader, Result, StoredAudience, Transaction,
    page::{PROJECTION_SIZE, count_rows_within_byte_limit},
};

const MAX_CHANGES_PER_PAGE: u32 = 1000;

/// The current state of the memories that a range of the log refers to.
pub struct ChangePage {
    /// The version of an index that has applied this page.
    pub version: u64,
    pub live: Vec<IndexableMemory>,
    pub removed_ids: Vec<Uuid>,
    /// Compaction has deleted rows up to this version. Only an index that has reached it is complete.
    pub pruned_version: u64,
    /// The page passes `pruned_version`, so the index must also remove every memory it holds that is no longer stored.
    pub needs_reconciliation: bool,
}

pub struct IndexableMemory {
    pub memory: StoredMemory,
    pub vectors: Vec<u8>,
}

impl Reader<'_> {
    /// `None` if the audience has no version after `after_version`.
    pub async fn list_changes_after(
        &mut self,
        stored_audience: &StoredAudience,
        after_version: u64,
    ) -> Result<Option<ChangePage>> {
        // The audience and its log are read in one statement, so that no compaction commits in between.
        let query =
            sql!("SELECT a.version AS last_version, a.pruned_version, c.version, c.memory_id, COALESCE((SELECT")
                .append(sql!(PROJECTION_SIZE))
                .append(sql!(
                    "FROM memories m WHERE m.id = c.memory_id), 0) AS size
                FROM audiences a LEFT JOIN (SELECT version, memory_id FROM changes
                    WHERE audience_id = ? AND version > ? ORDER BY version LIMIT ?) AS c ON TRUE
                WHERE a.id = ? AND a.version > ? ORDER BY c.version",
                    stored_audience.id,
                    after_version,
                    MAX_CHANGES_PER_PAGE,
                    stored_audience.id,
                    after_version
                ));
        let mut rows = self.fetch_all(query).await?;
        let Some(first_row) = rows.first() else { return Ok(None) };
        let last_version: u64 = first_row.get("last_version")?;
        let pruned_version: u64 = first_row.get("pruned_version")?;
        if first_row.get_optional::<u64>("version")?.is_none() {
            rows.clear();
        }
        let fetched_count = rows.len();
        rows.truncate(count_rows_within_byte_limit(&rows)? as usize);
        let is_end_of_log = rows.len() == fetched_count && fetched_count < MAX_CHANGES_PER_PAGE as usize;
        let version = match rows.last() {
            Some(last_row) if !is_end_of_log => last_row.get("version")?,
            _ => last_version,
        };
        // An empty index holds nothing to remove.
        let needs_reconciliation = 0 < after_version && after_version < pruned_version && pruned_version <= version;

        let mut changed_ids: BTreeSet<Uuid> = rows.iter().map(|row| row.get("memory_id")).collect::<Result<_>>()?;
        let mut memories = Vec::new();
        let mut ids_to_load = Vec::from_iter(changed_ids.iter().copied());
        while !ids_to_load.is_empty() {
            let loaded = self.load_all_memories_unchecked(&ids_to_load).await?;
            // Include a correction that was committed after the log was read, or the index would hold neither version.
            let correction_ids = loaded.iter().filter_map(|memory| memory.replaced_by);
            ids_to_load = correction_ids.filter(|id| is_end_of_log && changed_ids.insert(*id)).collect();
            memories.extend(loaded);
        }

        let mut sealed_vectors = self.load_sealed_vectors(&Vec::from_iter(changed_ids.iter().copied())).await?;
        let mut removed_ids = changed_ids;
        let mut live = Vec::new();
        for memory in memories.into_iter().filter(|memory| memory.is_live()) {
            let Some(sealed) = sealed_vectors.remove(&memory.id) else { continue };
            match stored_audience.key.open("vectors", &[memory.id.as_bytes()], sealed) {
                Ok(vectors) => {
                    removed_ids.remove(&memory.id);
                    live.push(IndexableMemory { memory, vectors });
                }
                Err(error) => tracing::error!(memory = %memory.id, %error, "a memory cannot be indexed"),
            }
        }
        let removed_ids = removed_ids.into_iter().collect();
        Ok(Some(ChangePage { version, live, removed_ids, pruned_version, needs_reconciliation }))
    }

    async fn load_sealed_vectors(&mut self, ids: &[Uuid]) -> Result<HashMap<Uuid, Vec<u8>>> {
        let query = sql!("SELECT memory_id, sealed_vectors FROM projections WHERE memory_id IN ?", ids);
        let rows = self.fetch_all(query).await?;
        rows.iter().map(|row| Ok((row.get("memory_id")?, row.get("sealed_vectors")?))).collect()
    }
}

impl Transaction<'_> {
    pub(super) async fn log_changes(&mut self, audience_id: Uuid, memory_ids: &[Uuid]) -> Result<()> {
        if memory_ids.is_empty() {
            return Ok(());
        }
        let change_count = memory_ids.len() as u64;
        let update = "UPDATE audiences SET version = version + ?, changed_at = ? WHERE id = ? RETURNING version";
        let update = sql!(update, change_count, self.now, audience_id);
        let last_version: u64 = self.fetch_one(update).await?.get("version")?;
        let versions = last_version + 1 - change_count..;
        let rows = versions.zip(memory_ids).map(|(version, id)| values![audience_id, version, *id]).collect();
        self.insert_rows("changes (audience_id, version, memory_id)", rows, "").await
    }
}
