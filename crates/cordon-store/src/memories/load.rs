//! Loads memories by id. A loader that takes a viewer is also the permission check.
//!
//! The record loaders never select a projection. The memory loaders select projections up to a byte budget, and
//! decrypt one only after its record has passed the permission check. Both return results in the order of `ids`,
//! without duplicates, and omit memories that are missing, erased or expired.

use std::{
    collections::{HashMap, HashSet, hash_map::Entry},
    sync::Arc,
};

use cordon_core::{Viewer, authz::memory::Permission, limits::MAX_PAGE_BYTES};
use uuid::Uuid;

use super::record::{MemoryRecord, RECORD_COLUMNS, StoredMemory};
use crate::{
    Reader, Result, StoredAudience,
    audiences::AUDIENCE_COLUMNS,
    db::{Row, Sql, Value},
};

/// The memories that fit the byte budget: at most `MAX_PAGE_BYTES`, plus one memory.
#[derive(Default)]
pub struct MemoryBatch {
    /// Empty only if `deferred_ids` is too.
    pub memories: Vec<StoredMemory>,
    /// The ids after those of `memories`, for the caller to load next.
    pub deferred_ids: Vec<Uuid>,
}

#[derive(Clone, Copy)]
struct PermissionCheck<'a> {
    viewer: &'a Viewer,
    permission: Permission,
}

#[derive(Clone, Copy)]
enum ProjectionSelection {
    None,
    All,
    WithinBudget,
}

impl Reader<'_> {
    /// The records on which `viewer` has `permission`.
    pub async fn load_records(
        &mut self,
        viewer: &Viewer,
        permission: Permission,
        ids: &[Uuid],
    ) -> Result<Vec<MemoryRecord>> {
        let check = Some(PermissionCheck { viewer, permission });
        let rows = self.select_records(check, ids, ProjectionSelection::None).await?;
        Ok(rows.into_iter().map(|(record, _)| record).collect())
    }

    pub async fn load_record(
        &mut self,
        viewer: &Viewer,
        permission: Permission,
        id: Uuid,
    ) -> Result<Option<MemoryRecord>> {
        Ok(self.load_records(viewer, permission, &[id]).await?.pop())
    }

    /// For background workers, which act for no caller.
    pub async fn load_records_unchecked(&mut self, ids: &[Uuid]) -> Result<Vec<MemoryRecord>> {
        let rows = self.select_records(None, ids, ProjectionSelection::None).await?;
        Ok(rows.into_iter().map(|(record, _)| record).collect())
    }

    /// The memories on which `viewer` has `permission`. Other memories count towards the budget, so a response must
    /// not reveal where a batch ends.
    pub async fn load_memories(
        &mut self,
        viewer: &Viewer,
        permission: Permission,
        ids: &[Uuid],
    ) -> Result<MemoryBatch> {
        self.load_nonempty_batch(Some(PermissionCheck { viewer, permission }), ids).await
    }

    /// For background workers, which act for no caller.
    pub async fn load_memories_unchecked(&mut self, ids: &[Uuid]) -> Result<MemoryBatch> {
        self.load_nonempty_batch(None, ids).await
    }

    /// Applies no budget, so the caller must have limited `ids` by size.
    pub(super) async fn load_all_memories_unchecked(&mut self, ids: &[Uuid]) -> Result<Vec<StoredMemory>> {
        let mut memories = Vec::with_capacity(ids.len());
        for (record, row) in self.select_records(None, ids, ProjectionSelection::All).await? {
            memories.push(StoredMemory::from_sealed_projection(record, row.get_optional("sealed_projection")?));
        }
        Ok(memories)
    }

    async fn load_nonempty_batch(&mut self, check: Option<PermissionCheck<'_>>, ids: &[Uuid]) -> Result<MemoryBatch> {
        let mut batch = self.load_batch(check, ids).await?;
        // The whole budget may have gone to memories that are expired, erased or not permitted.
        while batch.memories.is_empty() && !batch.deferred_ids.is_empty() {
            batch = self.load_batch(check, &batch.deferred_ids).await?;
        }
        Ok(batch)
    }

    async fn load_batch(&mut self, check: Option<PermissionCheck<'_>>, ids: &[Uuid]) -> Result<MemoryBatch> {
        // A single memory always fits, so it needs no window function.
        let has_budget = ids.len() > 1;
        let selection = if has_budget { ProjectionSelection::WithinBudget } else { ProjectionSelection::All };
        let mut batch = MemoryBatch::default();
        for (record, row) in self.select_records(check, ids, selection).await? {
            if has_budget && row.get::<bool>("is_deferred")? {
                batch.deferred_ids.push(record.id);
                continue;
            }
            let memory = StoredMemory::from_sealed_projection(record, row.get_optional("sealed_projection")?);
            // A corrupt projection changes the status, on which the permission depends.
            if passes_check(&memory, check) {
                batch.memories.push(memory);
            }
        }
        Ok(batch)
    }

    /// Runs one statement, and returns each record that passes `check` together with its row.
    async fn select_records(
        &mut self,
        check: Option<PermissionCheck<'_>>,
        ids: &[Uuid],
        selection: ProjectionSelection,
    ) -> Result<Vec<(MemoryRecord, Row)>> {
        if ids.is_empty() {
            return Ok(Vec::new());
        }
        let query = self.build_load_query(check, ids, selection);
        let mut audiences: HashMap<Uuid, Arc<StoredAudience>> = HashMap::new();
        let mut records_by_id = HashMap::with_capacity(ids.len());
        for row in self.fetch_all(query).await? {
            let stored_audience = match audiences.entry(row.get("audience_id")?) {
                Entry::Occupied(entry) => entry.get().clone(),
                Entry::Vacant(entry) => entry.insert(Arc::new(self.decode_audience(&row)?)).clone(),
            };
            let record = MemoryRecord::from_row(&row, stored_audience)?;
            if passes_check(&record, check) {
                records_by_id.insert(record.id, (record, row));
            }
        }
        Ok(ids.iter().filter_map(|id| records_by_id.remove(id)).collect())
    }

    fn build_load_query(
        &self,
        check: Option<PermissionCheck<'_>>,
        ids: &[Uuid],
        selection: ProjectionSelection,
    ) -> Sql {
        let (with_clause, projection_columns) = match selection {
            ProjectionSelection::None => (sql!(""), ""),
            ProjectionSelection::All => (
                sql!(""),
                ", (SELECT sealed_projection FROM projections p WHERE p.memory_id = m.id) AS sealed_projection",
            ),
            ProjectionSelection::WithinBudget => (
                build_deferred_cte(ids),
                ", m.id IN (SELECT id FROM deferred) AS is_deferred, CASE WHEN m.id NOT IN (SELECT id FROM deferred)
                THEN (SELECT sealed_projection FROM projections p WHERE p.memory_id = m.id) END AS sealed_projection",
            ),
        };
        // CROSS JOIN fixes the join order, so that SQLite's planner starts from the ids.
        let membership_and_source = ", EXISTS (SELECT 1 FROM channels c CROSS JOIN memberships e
                WHERE c.tenant = a.tenant AND c.name = a.channel AND e.tenant = c.tenant AND e.channel = c.name
                    AND e.list_id = c.list_id AND e.user_name = ?) AS is_member
            FROM memories m CROSS JOIN audiences a
            WHERE m.id IN ? AND a.id = m.audience_id AND a.sealed_key IS NOT NULL
                AND (m.expires_at IS NULL OR m.expires_at > ?)";
        with_clause
            .append(sql!("SELECT"))
            .append(sql!(AUDIENCE_COLUMNS))
            .append(sql!(","))
            .append(sql!(RECORD_COLUMNS))
            .append(sql!(projection_columns))
            .append(sql!(membership_and_source, check.map(|check| &check.viewer.user), ids, self.now))
    }
}

/// Defines the table `deferred`: those of `ids` whose predecessors' sizes sum to more than `MAX_PAGE_BYTES`.
fn build_deferred_cte(ids: &[Uuid]) -> Sql {
    let mut seen_ids = HashSet::with_capacity(ids.len());
    let unique_ids = ids.iter().copied().filter(|id| seen_ids.insert(*id)).collect();
    // Only subqueries use it, so the outer query has the same join plan as without a budget.
    let cte = "WITH deferred AS (
        SELECT id FROM (
            SELECT requested.id, SUM((SELECT s.size + COALESCE(length(p.sealed_projection), 0)
                    FROM memories s LEFT JOIN projections p ON p.memory_id = s.id WHERE s.id = requested.id))
                OVER (ORDER BY ordinal ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING) AS preceding_bytes
            FROM ? AS requested
        ) AS cumulative WHERE preceding_bytes > ?
    )";
    sql!(cte, Value::IdTable(unique_ids), MAX_PAGE_BYTES as u64)
}

fn passes_check(record: &MemoryRecord, check: Option<PermissionCheck<'_>>) -> bool {
    check.is_none_or(|check| record.is_permitted(check.viewer, check.permission))
}
