//! Version families: a memory and its corrections.
//!
//! The first version has no `family_id`, and its id is the family's. Each statement of a correction reads only the rows
//! that it changes, so its cost does not depend on the length of the history.

use std::collections::{BTreeMap, BTreeSet};

use cordon_core::{Name, Time, Viewer, authz::memory::Permission};
use uuid::Uuid;

use super::{lineage::EdgeFilter, record::MemoryRecord};
use crate::{Page, Reader, Result, Transaction, db::Sql, page::SCAN_ROW_COUNT};

impl Reader<'_> {
    /// The versions in the family that `viewer` may read, oldest first. The cursor is a generation.
    pub async fn list_versions(
        &mut self,
        viewer: &Viewer,
        family_id: Uuid,
        after: Option<i64>,
        limit: u32,
    ) -> Result<Page<MemoryRecord, i64>> {
        let mut versions = match after {
            None => self.load_records(viewer, Permission::Read, &[family_id]).await?,
            Some(_) => Vec::new(),
        };
        // The last condition only skips rows that the permission check would reject.
        let query = "SELECT id, generation FROM memories WHERE family_id = ? AND generation > ?
            AND (replaced_by IS NULL OR owner = ?) ORDER BY generation LIMIT ?";
        let history_owner = viewer.is_person().then_some(&viewer.user);
        let mut last_generation = after.unwrap_or(0);
        while versions.len() <= limit as usize {
            let rows = self.fetch_all(sql!(query, family_id, last_generation, history_owner, SCAN_ROW_COUNT)).await?;
            let Some(last_row) = rows.last() else { break };
            last_generation = last_row.get("generation")?;
            let ids: Vec<Uuid> = rows.iter().map(|row| row.get("id")).collect::<Result<_>>()?;
            versions.extend(self.load_records(viewer, Permission::Read, &ids).await?);
        }
        Ok(Page::new(versions, limit, |version| version.generation))
    }

    /// The id of the oldest version that is not replaced, which is the live one if the family has any.
    pub async fn find_current_version_id(&mut self, family_id: Uuid) -> Result<Option<Uuid>> {
        for condition in build_current_conditions(family_id) {
            let query = sql!("SELECT id FROM memories WHERE").append(condition);
            if let Some(row) = self.fetch_optional(query.append(sql!("ORDER BY generation LIMIT 1"))).await? {
                return row.get("id").map(Some);
            }
        }
        Ok(None)
    }

    /// Whether any of `ids` is replaced or withdrawn.
    pub async fn has_outdated_memory(&mut self, ids: &[Uuid]) -> Result<bool> {
        self.has_rows(sql!("SELECT id FROM memories WHERE id IN ? AND replaced_by IS NOT NULL LIMIT 1", ids)).await
    }
}

impl Transaction<'_> {
    /// Called when `correction` has become ready. Replaces the earlier versions that are still current, and withdraws
    /// their copies. Returns the ids of the audiences that lost a copy.
    pub async fn replace_earlier_versions(&mut self, correction: &MemoryRecord) -> Result<BTreeSet<Uuid>> {
        let MemoryRecord { id, family_id, generation, .. } = *correction;
        let tenant = &correction.stored_audience.tenant;
        let mut replaced_ids = Vec::new();
        for condition in build_current_conditions(family_id) {
            let replace = sql!("UPDATE memories SET replaced_by = ? WHERE generation < ? AND", id, generation);
            let replace = replace.append(condition).append(sql!("RETURNING id"));
            replaced_ids.extend(self.fetch_column::<Uuid>("id", replace).await?);
        }
        if !replaced_ids.is_empty() {
            self.cap_history_expiry(correction).await?;
            self.withdraw_publications(tenant, &replaced_ids).await?;
            self.log_changes(correction.stored_audience.id, &replaced_ids).await?;
        }
        // The copies of a version that expired while its correction was pending are outdated too.
        if let Some(named_id) = correction.replaces
            && !replaced_ids.contains(&named_id)
            && !self.has_rows(sql!("SELECT id FROM memories WHERE id = ?", named_id)).await?
        {
            replaced_ids.push(named_id);
        }
        self.withdraw_copies(tenant, &replaced_ids).await
    }

    /// Makes the replaced versions expire no later than the time that the writer of `correction` requested.
    async fn cap_history_expiry(&mut self, correction: &MemoryRecord) -> Result<()> {
        let row = self.fetch_one(sql!("SELECT ttl_ends_at FROM memories WHERE id = ?", correction.id)).await?;
        let Some(deadline) = row.get_optional::<Time>("ttl_ends_at")? else { return Ok(()) };
        let update = "UPDATE memories
            SET ttl_ends_at = ?, expires_at = CASE WHEN expires_at < ? THEN expires_at ELSE ? END
            WHERE COALESCE(ttl_ends_at, 9223372036854775807) > ? AND";
        let first_version = "id = ? AND replaced_by IS NOT NULL";
        let corrections = "CASE WHEN replaced_by IS NOT NULL THEN family_id END = ? AND generation > 0";
        for condition in [first_version, corrections] {
            let update = sql!(update, deadline, deadline, deadline, deadline);
            self.execute(update.append(sql!(condition, correction.family_id))).await?;
        }
        Ok(())
    }

    /// Withdraws the copies of `source_ids`, with their corrections and their own copies, and returns their audiences.
    async fn withdraw_copies(&mut self, tenant: &Name, source_ids: &[Uuid]) -> Result<BTreeSet<Uuid>> {
        if source_ids.is_empty() {
            return Ok(BTreeSet::new());
        }
        let copy_edges = sql!("source_id IN ? AND is_copy", source_ids);
        let family_ids = self.list_reachable_families(copy_edges, EdgeFilter::Copies).await?;
        if family_ids.is_empty() {
            return Ok(BTreeSet::new());
        }
        let withdraw = "UPDATE memories SET withdrawn = TRUE, replaced_by = COALESCE(replaced_by, id)
            WHERE NOT withdrawn AND";
        let mut ids_by_audience: BTreeMap<Uuid, Vec<Uuid>> = BTreeMap::new();
        for condition in build_family_conditions(&family_ids) {
            let withdraw = sql!(withdraw).append(condition).append(sql!("RETURNING id, audience_id"));
            for row in self.fetch_all(withdraw).await? {
                ids_by_audience.entry(row.get("audience_id")?).or_default().push(row.get("id")?);
            }
        }
        for (audience_id, ids) in &ids_by_audience {
            self.withdraw_publications(tenant, ids).await?;
            self.log_changes(*audience_id, ids).await?;
        }
        Ok(ids_by_audience.into_keys().collect())
    }
}

/// The conditions on `memories` for the first versions of `family_ids`, and for their corrections.
pub(super) fn build_family_conditions(family_ids: &[Uuid]) -> [Sql; 2] {
    [sql!("id IN ?", family_ids), sql!("family_id IN ?", family_ids)]
}

/// The conditions on `memories` for the family's first version if it is current, and for its current corrections.
fn build_current_conditions(family_id: Uuid) -> [Sql; 2] {
    [
        sql!("id = ? AND replaced_by IS NULL", family_id),
        sql!("CASE WHEN replaced_by IS NULL THEN family_id END = ? AND generation > 0", family_id),
    ]
}
