//! Inserts new memories, each with its sealed original, its lineage and its outbox row.

use std::{
    collections::{HashMap, hash_map::Entry},
    sync::Arc,
};

use cordon_core::{MemoryMetadata, Name, Time};
use uuid::Uuid;

use super::{
    idempotency::IdempotencyDigests,
    lineage::{EDGE_INSERT_TARGET, LineageSource},
    originals::Original,
};
use crate::{QueueKey, Result, StoredAudience, Transaction, db::Value};

const MEMORY_INSERT_TARGET: &str = "memories (id, tenant, audience_id, owner, status, sealed_details, family_id,
    generation, replaces, revision, rules_version, masked, size, project_digest, idempotency_digest, body_digest,
    created_at, occurred_at, ttl_ends_at, expires_at, policy_revision)";

pub struct MemoryInsert {
    pub id: Uuid,
    pub stored_audience: Arc<StoredAudience>,
    pub owner: Name,
    pub original: Original,
    pub metadata: MemoryMetadata,
    /// Without those that a correction inherits, which belong to its family.
    pub sources: Vec<LineageSource>,
    pub replaces: Option<ReplacedVersion>,
    pub idempotency: Option<IdempotencyDigests>,
    pub occurred_at: Option<Time>,
    /// The expiry that the writer requested.
    pub ttl_ends_at: Option<Time>,
    /// The earlier of `ttl_ends_at` and the end of the policy's retention.
    pub expires_at: Option<Time>,
    /// The revision of the tenant's policy. `None` for a private memory, which follows only the current policy.
    pub policy_revision: Option<i64>,
}

/// The memory that a correction replaces.
#[derive(Clone, Copy)]
pub struct ReplacedVersion {
    pub id: Uuid,
    /// The id of its first version.
    pub family_id: Uuid,
}

impl Transaction<'_> {
    /// Inserts `memories` as pending, and enqueues them on `queue` for classification.
    pub async fn insert_memories(&mut self, queue: &QueueKey, memories: Vec<MemoryInsert>) -> Result<()> {
        let audience_ids: Vec<Uuid> = memories.iter().map(|memory| memory.stored_audience.id).collect();
        let mut memory_rows = Vec::new();
        let mut original_rows = Vec::new();
        let mut lineage_rows = Vec::new();
        let mut sizes = Vec::new();
        let mut latest_generations = HashMap::new();
        for mut memory in memories {
            // The stored format has a boolean here, never null.
            memory.metadata.protect.get_or_insert(false);
            let generation = match memory.replaces {
                Some(replaced) => self.allocate_generation(replaced.family_id, &mut latest_generations).await?,
                None => 0,
            };
            let MemoryInsert { id, stored_audience, original, sources, .. } = &memory;
            let sealed_original =
                stored_audience.key.seal_json("original", &[id.as_bytes()], &(&original.text, &original.provenance))?;
            let size_bytes = sealed_original.len() as u64;
            memory_rows.push(build_memory_row(&memory, generation, size_bytes, self.now)?);
            original_rows.push(values![*id, sealed_original]);
            let family_id = memory.replaces.map_or(*id, |replaced| replaced.family_id);
            lineage_rows.extend(sources.iter().map(|source| source.build_edge_row(*id, family_id)));
            sizes.push((*id, size_bytes));
        }
        self.insert_rows(MEMORY_INSERT_TARGET, memory_rows, "").await?;
        self.refresh_memory_id_bounds(&audience_ids).await?;
        self.insert_rows("originals (memory_id, sealed_original)", original_rows, "").await?;
        self.insert_rows(EDGE_INSERT_TARGET, lineage_rows, "ON CONFLICT DO NOTHING").await?;
        self.enqueue_memories(queue, &sizes).await
    }

    /// `latest_generations` maps a family to the highest generation allocated in this batch, which is not stored yet.
    async fn allocate_generation(
        &mut self,
        family_id: Uuid,
        latest_generations: &mut HashMap<Uuid, i64>,
    ) -> Result<i64> {
        let generation = match latest_generations.entry(family_id) {
            Entry::Occupied(entry) => entry.into_mut(),
            Entry::Vacant(entry) => {
                let query = sql!("SELECT MAX(generation) AS generation FROM memories WHERE family_id = ?", family_id);
                entry.insert(self.fetch_one(query).await?.get_optional("generation")?.unwrap_or(0))
            }
        };
        *generation += 1;
        Ok(*generation)
    }
}

/// The values for `MEMORY_INSERT_TARGET`.
fn build_memory_row(memory: &MemoryInsert, generation: i64, size_bytes: u64, now: Time) -> Result<Vec<Value>> {
    let MemoryInsert { id, stored_audience, metadata, replaces, idempotency, .. } = memory;
    Ok(values![
        *id,
        &stored_audience.tenant,
        stored_audience.id,
        &memory.owner,
        "pending",
        stored_audience.key.seal_json("details", &[id.as_bytes()], metadata)?,
        replaces.map(|replaced| replaced.family_id),
        generation,
        replaces.map(|replaced| replaced.id),
        // `revision`: a memory without a projection is never stale.
        i64::MAX,
        0_i64,
        false,
        size_bytes,
        metadata.project.as_ref().map(|project| stored_audience.compute_project_digest(project)),
        idempotency.map(|digests| digests.key),
        idempotency.map(|digests| digests.body),
        now,
        memory.occurred_at,
        memory.ttl_ends_at,
        memory.expires_at,
        memory.policy_revision,
    ])
}
