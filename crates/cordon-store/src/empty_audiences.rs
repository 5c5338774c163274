//! Erases audiences whose memories have all expired or been deleted. A later write creates a new audience.

use cordon_core::{Audience, Name};
use uuid::Uuid;

use crate::{Reader, Result, StoreError, StoredAudience, Transaction};

/// The most lineage edges that one call moves.
const EDGE_BATCH_SIZE: u32 = 250;

impl Reader<'_> {
    /// The id and tenant of up to 1,000 audiences that became empty, in order of tenant. An audience stays uncompacted
    /// from its last deletion until [`Transaction::erase_audience_if_empty`] has processed it.
    pub async fn list_empty_audiences(&mut self) -> Result<Vec<(Uuid, Name)>> {
        let query = "SELECT id, tenant FROM audiences a WHERE compacted_version < version AND sealed_key IS NOT NULL
            AND (SELECT m.id FROM memories m WHERE m.audience_id = a.id LIMIT 1) IS NULL
            ORDER BY changed_at LIMIT 1000";
        let rows = self.fetch_all(sql!(query)).await?;
        let mut audiences: Vec<(Uuid, Name)> =
            rows.iter().map(|row| Ok((row.get("id")?, row.get("tenant")?))).collect::<Result<_>>()?;
        audiences.sort_by(|(_, left), (_, right)| left.cmp(right));
        Ok(audiences)
    }

    async fn has_memories(&mut self, audience_id: Uuid) -> Result<bool> {
        self.has_rows(sql!("SELECT id FROM memories WHERE audience_id = ? LIMIT 1", audience_id)).await
    }
}

impl Transaction<'_> {
    /// Deletes the audience's key if it has no memory, which leaves the rest to [`Self::purge_erased_audience`], and
    /// returns whether it did. A write holds the same lock, so it either precedes this check or creates a new audience.
    ///
    /// Deleting a user or a channel finds derived memories by the audience of their source, even an expired one. So a
    /// conversation's lineage edges are first moved to a successor, one batch for each call, and any other audience is
    /// kept while it has edges: there is at most one for each user and channel.
    pub async fn erase_audience_if_empty(&mut self, audience_id: Uuid) -> Result<bool> {
        if self.has_memories(audience_id).await? {
            return Ok(false);
        }
        if self.has_lineage_edges(audience_id).await? {
            let Some(stored_audience) = self.load_audiences(&[audience_id]).await?.pop() else { return Ok(false) };
            let Some(successor) = self.get_or_create_successor(&stored_audience).await? else {
                self.refresh_memory_id_bounds(&[audience_id]).await?;
                self.compact_change_batch(audience_id, stored_audience.version).await?;
                return Ok(false);
            };
            let move_edges = "UPDATE lineage SET source_audience_id = ? WHERE (child_id, source_id) IN
                (SELECT child_id, source_id FROM lineage WHERE source_audience_id = ? LIMIT ?)";
            self.execute(sql!(move_edges, successor.id, audience_id, EDGE_BATCH_SIZE)).await?;
            if self.has_lineage_edges(audience_id).await? {
                return Ok(false);
            }
        }
        let delete_key = "UPDATE audiences SET sealed_key = NULL, changed_at = ? WHERE id = ?";
        self.execute(sql!(delete_key, self.now, audience_id)).await?;
        Ok(true)
    }

    async fn has_lineage_edges(&mut self, audience_id: Uuid) -> Result<bool> {
        self.has_rows(sql!("SELECT child_id FROM lineage WHERE source_audience_id = ? LIMIT 1", audience_id)).await
    }

    /// A conversation's successor has the same owner and channel, so the same deletions reach it. Its name is a keyed
    /// hash, so no caller can write to it or end it. `None` for any other audience.
    async fn get_or_create_successor(&mut self, stored_audience: &StoredAudience) -> Result<Option<StoredAudience>> {
        let StoredAudience { tenant, audience, .. } = stored_audience;
        let Audience::Conversation { owner, channel, .. } = audience else { return Ok(None) };
        let digest = self.keys.compute_digest("lineage successor", &[tenant.as_bytes()]);
        let name = Name::try_from(hex::encode(digest)).map_err(|_| StoreError::Corrupt("conversation"))?;
        let successor = Audience::Conversation { owner: owner.clone(), channel: channel.clone(), name };
        self.get_or_create_audience(tenant, &successor).await.map(Some)
    }
}
