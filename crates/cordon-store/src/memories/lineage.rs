//! Which memories a memory was derived or copied from.
//!
//! An edge is stored once, by the version that named the source, and holds for the version families at both its ends.
//! It outlives an expired memory, so that erasing the source still reaches what was made from that memory.

use std::collections::{BTreeSet, HashMap};

use uuid::Uuid;

use super::record::MemoryRecord;
use crate::{
    Reader, Result, Transaction,
    db::{Sql, Value},
};

pub(super) const EDGE_INSERT_TARGET: &str =
    "lineage (child_id, child_family_id, source_id, source_family_id, source_generation, source_audience_id, is_copy)";

/// The longest chain of edges that one deletion prunes. The rest of it goes when its source is erased.
const MAX_PRUNED_DEPTH: usize = 256;

/// The source end of a lineage edge.
#[derive(Clone, Copy)]
pub struct LineageSource {
    pub id: Uuid,
    pub is_copy: bool,
    family_id: Uuid,
    generation: i64,
    audience_id: Uuid,
}

/// The edges that a traversal follows.
#[derive(Clone, Copy)]
pub(super) enum EdgeFilter {
    All,
    Copies,
    Derivations,
}

impl LineageSource {
    pub fn derived_from(source: &MemoryRecord) -> Self {
        let MemoryRecord { id, family_id, generation, .. } = *source;
        Self { id, family_id, generation, audience_id: source.stored_audience.id, is_copy: false }
    }

    pub fn copied_from(source: &MemoryRecord) -> Self {
        Self { is_copy: true, ..Self::derived_from(source) }
    }

    /// The values for `EDGE_INSERT_TARGET`.
    pub(super) fn build_edge_row(&self, child_id: Uuid, child_family_id: Uuid) -> Vec<Value> {
        values![child_id, child_family_id, self.id, self.family_id, self.generation, self.audience_id, self.is_copy]
    }
}

impl Reader<'_> {
    /// The sources of each of `memory_ids` that has any. A live version has those of its whole family, and any other
    /// only those that it named.
    pub async fn load_lineage_sources(&mut self, memory_ids: &[Uuid]) -> Result<HashMap<Uuid, Vec<LineageSource>>> {
        let query = "SELECT child_id AS memory_id, source_id, source_family_id, source_generation, source_audience_id,
                is_copy
            FROM lineage WHERE child_id IN ?
            UNION SELECT m.id, l.source_id, l.source_family_id, l.source_generation, l.source_audience_id, l.is_copy
            FROM memories m CROSS JOIN lineage l WHERE m.id IN ? AND l.child_family_id = m.family_id
                AND m.status = 'ready' AND COALESCE(m.replaced_by, m.id) = m.id";
        let mut sources_by_child: HashMap<Uuid, Vec<LineageSource>> = HashMap::new();
        for row in self.fetch_all(sql!(query, memory_ids, memory_ids)).await? {
            let source = LineageSource {
                id: row.get("source_id")?,
                family_id: row.get("source_family_id")?,
                generation: row.get("source_generation")?,
                audience_id: row.get("source_audience_id")?,
                is_copy: row.get("is_copy")?,
            };
            sources_by_child.entry(row.get("memory_id")?).or_default().push(source);
        }
        Ok(sources_by_child)
    }

    /// The child families of the edges that meet `first_edges`, and every family that those reach through `filter`.
    pub(super) async fn list_reachable_families(&mut self, first_edges: Sql, filter: EdgeFilter) -> Result<Vec<Uuid>> {
        let next_edges = match filter {
            EdgeFilter::All => "source_family_id IN ?",
            EdgeFilter::Copies => "source_family_id IN ? AND is_copy",
            EdgeFilter::Derivations => "source_family_id IN ? AND NOT is_copy",
        };
        // One statement for each level: PostgreSQL can plan a recursive query as a scan of every edge.
        let mut reached_ids = BTreeSet::new();
        let mut edges = first_edges;
        loop {
            let query = sql!("SELECT child_family_id FROM lineage WHERE").append(edges);
            let mut frontier: Vec<Uuid> = self.fetch_column("child_family_id", query).await?;
            frontier.retain(|id| reached_ids.insert(*id));
            if frontier.is_empty() {
                return Ok(Vec::from_iter(reached_ids));
            }
            edges = sql!(next_edges, frontier.as_slice());
        }
    }
}

impl Transaction<'_> {
    /// Deletes the edges into those of `family_ids` that have no version left and are no other family's source, and
    /// repeats that for their sources.
    pub(super) async fn delete_leaf_edges(&mut self, mut family_ids: BTreeSet<Uuid>) -> Result<()> {
        // Unlike NOT EXISTS, a scalar subquery is always an index lookup.
        let select_leaves = "SELECT f.id FROM ? AS f
            WHERE (SELECT 1 FROM memories m WHERE m.id = f.id) IS NULL
                AND (SELECT 1 FROM memories m WHERE m.family_id = f.id LIMIT 1) IS NULL
                AND (SELECT 1 FROM lineage l WHERE l.source_family_id = f.id AND l.child_family_id <> f.id LIMIT 1)
                    IS NULL";
        for _ in 0..MAX_PRUNED_DEPTH {
            let query = sql!(select_leaves, Value::IdTable(Vec::from_iter(family_ids)));
            let leaf_ids: Vec<Uuid> = self.fetch_column("id", query).await?;
            let delete =
                sql!("DELETE FROM lineage WHERE child_family_id IN ? RETURNING source_family_id", leaf_ids.as_slice());
            family_ids = BTreeSet::from_iter(self.fetch_column::<Uuid>("source_family_id", delete).await?);
            if family_ids.is_empty() {
                break;
            }
        }
        Ok(())
    }
}
