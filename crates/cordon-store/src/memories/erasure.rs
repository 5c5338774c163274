//! Erasure: deletes a memory or an audience, with its closure.

use std::collections::{BTreeMap, BTreeSet};

use cordon_core::{Name, Time};
use uuid::Uuid;

use super::{closure::ErasureClosure, record::MemoryRecord};
use crate::{Reader, Result, Transaction, db::Sql};

/// The most expired memories, or memories of an erased audience, that one transaction purges. It bounds how long the
/// tenant's lock is held.
const PURGE_BATCH_SIZE: u32 = 250;

/// What a transaction deleted.
#[derive(Default)]
pub struct Erasure {
    pub ids_by_owner: BTreeMap<Name, Vec<Uuid>>,
    /// The audiences that were erased or whose change logs grew.
    pub audience_ids: BTreeSet<Uuid>,
    /// The number of memories that were accessible before and are not now.
    pub count: u64,
}

/// A set of audiences to erase entirely.
pub enum ErasureScope<'a> {
    /// The user's private and conversation memories, and those derived from them. Filed copies are kept.
    User(&'a Name),
    /// The channel's memories and conversations, with their copies and derived memories.
    Channel(&'a Name),
    /// Only the conversation's own memories. `owner` distinguishes direct conversations with the same `name`.
    Conversation { owner: &'a Name, channel: Option<&'a Name>, name: &'a Name },
}

impl Reader<'_> {
    /// Some tenants that have an expired memory, in `audience_ids` or, with `None`, in any audience.
    pub async fn list_tenants_with_expired_memories(&mut self, audience_ids: Option<&[Uuid]>) -> Result<Vec<Name>> {
        let query = sql!("SELECT DISTINCT tenant FROM (SELECT tenant FROM memories WHERE expires_at <= ?", self.now)
            .append_optional("AND audience_id IN ?", audience_ids)
            .append(sql!("LIMIT 100) AS due"));
        self.fetch_column("tenant", query).await
    }

    /// The id and tenant of up to 100 audiences that are erased but not yet purged.
    pub async fn list_erased_audiences(&mut self) -> Result<Vec<(Uuid, Name)>> {
        let rows = self.fetch_all(sql!("SELECT id, tenant FROM audiences WHERE sealed_key IS NULL LIMIT 100")).await?;
        rows.iter().map(|row| Ok((row.get("id")?, row.get("tenant")?))).collect()
    }
}

impl Transaction<'_> {
    pub async fn erase_memory(&mut self, record: &MemoryRecord) -> Result<Erasure> {
        let mut erasure = Erasure::default();
        let closure = self.compute_erasure_closure(record).await?;
        self.erase_closure(&record.stored_audience.tenant, closure, &mut erasure).await?;
        Ok(erasure)
    }

    /// Deletes the audiences' keys, which takes the same time whatever their size. It purges one batch of their
    /// memories, and leaves the rest to [`Self::purge_erased_audience`].
    pub async fn erase_audiences(&mut self, tenant: &Name, scope: ErasureScope<'_>) -> Result<Erasure> {
        let scope_condition = match scope {
            ErasureScope::User(user) => sql!("AND owner = ?", user),
            ErasureScope::Channel(channel) => sql!("AND channel = ?", channel),
            ErasureScope::Conversation { channel: Some(channel), name, .. } => {
                sql!("AND channel = ? AND conversation = ?", channel, name)
            }
            ErasureScope::Conversation { owner, name, .. } => {
                sql!("AND owner = ? AND channel = '' AND conversation = ?", owner, name)
            }
        };
        let delete_keys =
            "UPDATE audiences SET sealed_key = NULL, changed_at = ? WHERE sealed_key IS NOT NULL AND tenant = ?";
        let delete_keys = sql!(delete_keys, self.now, tenant).append(scope_condition).append(sql!("RETURNING id"));
        let audience_ids: &[Uuid] = &self.fetch_column("id", delete_keys).await?;

        let count_unexpired = "SELECT (SELECT COUNT(*) FROM memories WHERE audience_id IN ?)
            - (SELECT COUNT(*) FROM memories WHERE audience_id IN ? AND expires_at <= ?) AS count";
        let count_unexpired = sql!(count_unexpired, audience_ids, audience_ids, self.now);
        let count = self.fetch_one(count_unexpired).await?.get("count")?;
        let mut erasure = Erasure { count, audience_ids: audience_ids.iter().copied().collect(), ..Erasure::default() };

        if !matches!(scope, ErasureScope::Conversation { .. }) {
            let includes_copies = !matches!(scope, ErasureScope::User(_));
            let external_children = "SELECT DISTINCT l.child_id FROM lineage l WHERE l.source_audience_id IN ?
                AND NOT EXISTS (SELECT 1 FROM memories m WHERE m.id = l.child_id AND m.audience_id IN ?)
                AND (? OR NOT l.is_copy)";
            let query = sql!(external_children, audience_ids, audience_ids, includes_copies);
            let child_ids = self.fetch_column("child_id", query).await?;
            let closure = self.compute_closure(child_ids, includes_copies).await?;
            self.erase_closure(tenant, closure, &mut erasure).await?;
        }
        let select_ids = sql!("SELECT id FROM memories WHERE audience_id IN ?", audience_ids);
        self.purge_batch(tenant, select_ids, &mut erasure).await?;
        Ok(erasure)
    }

    /// Deletes one batch of the tenant's expired memories, in `audience_ids` or, with `None`, in any audience.
    pub async fn purge_expired_memories(&mut self, tenant: &Name, audience_ids: Option<&[Uuid]>) -> Result<Erasure> {
        // The concatenation stops SQLite's planner from using the tenant index, which would scan all its memories.
        let select_ids = sql!("SELECT id FROM memories WHERE expires_at <= ? AND tenant || '' = ?", self.now, tenant)
            .append_optional("AND audience_id IN ?", audience_ids);
        let mut erasure = Erasure::default();
        self.purge_batch(tenant, select_ids, &mut erasure).await?;
        Ok(erasure)
    }

    /// Deletes one batch of an erased audience's memories, or else of its change log, or else the audience's row.
    pub async fn purge_erased_audience(&mut self, tenant: &Name, audience_id: Uuid) -> Result<Erasure> {
        let mut erasure = Erasure::default();
        let select_ids = sql!("SELECT id FROM memories WHERE audience_id = ?", audience_id);
        self.purge_batch(tenant, select_ids, &mut erasure).await?;
        let delete_changes = "DELETE FROM changes WHERE audience_id = ? AND version IN
            (SELECT version FROM changes WHERE audience_id = ? LIMIT 5000) RETURNING version";
        if erasure.ids_by_owner.is_empty() && !self.has_rows(sql!(delete_changes, audience_id, audience_id)).await? {
            self.execute(sql!("DELETE FROM audiences WHERE id = ? AND sealed_key IS NULL", audience_id)).await?;
        }
        Ok(erasure)
    }

    /// Deletes one batch of the closure. The rest expires, which costs far less than a deletion and does not depend on
    /// its text's size, and is left to [`Self::purge_expired_memories`].
    async fn erase_closure(&mut self, tenant: &Name, closure: ErasureClosure, erasure: &mut Erasure) -> Result<()> {
        self.delete_closure_edges(&closure).await?;
        let mut batches = closure.split_into_batches();
        self.delete_memories(tenant, &batches.pop().unwrap_or_default(), erasure).await?;
        if batches.is_empty() {
            return Ok(());
        }
        let remaining_ids: BTreeSet<Uuid> = batches.into_iter().flatten().collect();
        let mut ids = closure.list_accessible_ids();
        ids.retain(|id| remaining_ids.contains(id));
        erasure.count += ids.len() as u64;
        self.execute(sql!("UPDATE memories SET ttl_ends_at = 0, expires_at = 0 WHERE id IN ?", ids.as_slice())).await
    }

    async fn purge_batch(&mut self, tenant: &Name, select_ids: Sql, erasure: &mut Erasure) -> Result<()> {
        let ids: Vec<Uuid> = self.fetch_column("id", select_ids.append(sql!("LIMIT ?", PURGE_BATCH_SIZE))).await?;
        self.delete_memories(tenant, &ids, erasure).await
    }

    /// The deletion cascades to their originals, projections, tags, outbox rows, access requests and publications.
    pub(crate) async fn delete_memories(&mut self, tenant: &Name, ids: &[Uuid], erasure: &mut Erasure) -> Result<()> {
        if ids.is_empty() {
            return Ok(());
        }
        self.withdraw_publications(tenant, ids).await?;
        self.insert_tombstones(ids).await?;
        let delete = "DELETE FROM memories WHERE id IN ? RETURNING id, family_id, owner, audience_id, expires_at,
            (SELECT a.sealed_key IS NOT NULL FROM audiences a WHERE a.id = audience_id) AS has_key";
        let mut ids_by_audience: BTreeMap<Uuid, Vec<Uuid>> = BTreeMap::new();
        let mut family_ids = BTreeSet::new();
        for row in self.fetch_all(sql!(delete, ids)).await? {
            let id = row.get("id")?;
            family_ids.insert(row.get_optional("family_id")?.unwrap_or(id));
            erasure.ids_by_owner.entry(row.get("owner")?).or_default().push(id);
            if row.get("has_key")? {
                ids_by_audience.entry(row.get("audience_id")?).or_default().push(id);
                let expires_at: Option<Time> = row.get_optional("expires_at")?;
                erasure.count += u64::from(expires_at.is_none_or(|expires_at| expires_at > self.now));
            }
        }
        self.delete_leaf_edges(family_ids).await?;
        for (audience_id, memory_ids) in ids_by_audience {
            self.log_changes(audience_id, &memory_ids).await?;
            erasure.audience_ids.insert(audience_id);
        }
        Ok(())
    }
}
