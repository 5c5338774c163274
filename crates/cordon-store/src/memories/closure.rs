//! The erasure closure: the versions, copies and derivatives that are erased together.

use uuid::Uuid;

use super::{lineage::EdgeFilter, record::MemoryRecord, versions::build_family_conditions};
use crate::{Reader, Result, Transaction, db::Sql};

/// These two limit the rows of a closure that one transaction deletes, and so how long it holds the tenant's lock.
const MAX_BATCH_MEMORIES: usize = 100;
const MAX_BATCH_BYTES: u64 = 1 << 20;

pub struct ErasureClosure {
    /// Newest first, so that a derivative precedes its sources. It includes rows that await their purge.
    members: Vec<ClosureMember>,
    /// The families that are erased whole.
    family_ids: Vec<Uuid>,
    /// The condition on `lineage` for the edges that leave the erased versions of the root's family.
    root_edges: Option<Sql>,
}

struct ClosureMember {
    id: Uuid,
    size_bytes: u64,
    /// False if it has expired or its audience is erased.
    is_accessible: bool,
}

impl ErasureClosure {
    /// The ids that the erasure makes inaccessible, newest first.
    pub fn list_accessible_ids(&self) -> Vec<Uuid> {
        self.members.iter().filter(|member| member.is_accessible).map(|member| member.id).collect()
    }

    /// Splits the ids into batches that one transaction each can delete.
    pub fn split_into_batches(&self) -> Vec<Vec<Uuid>> {
        let mut batches = Vec::new();
        let mut batch = Vec::new();
        let mut batch_bytes = 0;
        for member in &self.members {
            if batch.len() == MAX_BATCH_MEMORIES || batch_bytes >= MAX_BATCH_BYTES {
                batches.push(std::mem::take(&mut batch));
                batch_bytes = 0;
            }
            batch.push(member.id);
            batch_bytes += member.size_bytes;
        }
        batches.push(batch);
        batches
    }
}

impl Reader<'_> {
    /// What is erased with `record`. A replaced version takes the earlier ones, and any other its whole family, whether
    /// it is ready, pending or withheld.
    pub async fn compute_erasure_closure(&mut self, record: &MemoryRecord) -> Result<ErasureClosure> {
        let last_generation = if record.replaced_by.is_some() { record.generation } else { i64::MAX };
        let root_edges = sql!("source_family_id = ? AND source_generation <= ?", record.family_id, last_generation);
        let family_ids = self.list_reachable_families(root_edges.clone(), EdgeFilter::All).await?;
        let mut conditions = Vec::from(build_family_conditions(&family_ids));
        conditions.push(sql!("id = ?", record.family_id));
        conditions.push(sql!("family_id = ? AND generation <= ?", record.family_id, last_generation));
        let members = self.load_members(conditions).await?;
        Ok(ErasureClosure { members, family_ids, root_edges: Some(root_edges) })
    }

    /// The families of `child_ids`, each of which has a lineage edge, and everything that was made from them.
    pub(super) async fn compute_closure(
        &mut self,
        child_ids: Vec<Uuid>,
        includes_copies: bool,
    ) -> Result<ErasureClosure> {
        let filter = if includes_copies { EdgeFilter::All } else { EdgeFilter::Derivations };
        let family_ids = self.list_reachable_families(sql!("child_id IN ?", child_ids.as_slice()), filter).await?;
        let members = self.load_members(build_family_conditions(&family_ids).into()).await?;
        Ok(ErasureClosure { members, family_ids, root_edges: None })
    }

    /// The memories that meet any of `conditions`, newest first.
    async fn load_members(&mut self, conditions: Vec<Sql>) -> Result<Vec<ClosureMember>> {
        let select = "SELECT id, size, (expires_at IS NULL OR expires_at > ?)
                AND (SELECT a.sealed_key FROM audiences a WHERE a.id = m.audience_id) IS NOT NULL AS is_accessible
            FROM memories m WHERE";
        let mut query = sql!("");
        for (index, condition) in conditions.into_iter().enumerate() {
            query = query.append_if(index > 0, sql!("UNION")).append(sql!(select, self.now)).append(condition);
        }
        let mut members = Vec::new();
        for row in self.fetch_all(query.append(sql!("ORDER BY id DESC"))).await? {
            let is_accessible = row.get("is_accessible")?;
            members.push(ClosureMember { id: row.get("id")?, size_bytes: row.get("size")?, is_accessible });
        }
        Ok(members)
    }
}

impl Transaction<'_> {
    /// Deletes the edges that leave the closure's memories.
    pub(super) async fn delete_closure_edges(&mut self, closure: &ErasureClosure) -> Result<()> {
        if let Some(root_edges) = &closure.root_edges {
            self.execute(sql!("DELETE FROM lineage WHERE").append(root_edges.clone())).await?;
        }
        self.execute(sql!("DELETE FROM lineage WHERE source_family_id IN ?", closure.family_ids.as_slice())).await
    }
}
