//! Idempotency keys, and the tombstones that keep them after their memories are gone.
//!
//! A tombstone holds the key's digest and the memory's id. It has no digest of the body, against which a guess of the
//! erased text could be checked.

use std::collections::HashMap;

use uuid::Uuid;

use crate::{Digest, Result, Transaction};

#[derive(Clone, Copy)]
pub struct IdempotencyDigests {
    pub key: Digest,
    pub body: Digest,
}

/// The write that used an idempotency key.
#[derive(Clone, Copy)]
pub enum EarlierWrite {
    Stored {
        id: Uuid,
        body_digest: Digest,
    },
    /// Its memory was erased or has expired.
    Erased {
        id: Uuid,
    },
}

impl Transaction<'_> {
    /// Maps each of `key_digests` that has been used to its write.
    pub async fn find_idempotent_writes(&mut self, key_digests: &[Digest]) -> Result<HashMap<Digest, EarlierWrite>> {
        let mut writes = HashMap::new();
        if key_digests.is_empty() {
            return Ok(writes);
        }
        // A memory that awaits its purge has no tombstone yet.
        let query = "SELECT m.idempotency_digest, m.id, CASE WHEN (m.expires_at IS NULL OR m.expires_at > ?)
                AND EXISTS (SELECT 1 FROM audiences a WHERE a.id = m.audience_id AND a.sealed_key IS NOT NULL)
                THEN m.body_digest END AS body_digest
            FROM memories m WHERE m.idempotency_digest IN ?
            UNION ALL SELECT idempotency_digest, memory_id, NULL FROM tombstones WHERE idempotency_digest IN ?";
        let query = sql!(query, self.now, key_digests, key_digests);
        let stored_digests = self.map_stored_digests(key_digests);
        for row in self.fetch_all(query).await? {
            let id = row.get("id")?;
            let write = match row.get_optional("body_digest")? {
                Some(body_digest) => EarlierWrite::Stored { id, body_digest },
                None => EarlierWrite::Erased { id },
            };
            writes.insert(stored_digests.decode_digest(&row, "idempotency_digest")?, write);
        }
        Ok(writes)
    }

    /// Call it before the rows of `memory_ids` are deleted.
    pub(super) async fn insert_tombstones(&mut self, memory_ids: &[Uuid]) -> Result<()> {
        // `IS NOT NULL` would let the planner scan the partial index of every key instead of looking up the ids.
        let insert = "INSERT INTO tombstones (idempotency_digest, tenant, memory_id)
            SELECT idempotency_digest, tenant, id FROM memories WHERE id IN ? AND LENGTH(idempotency_digest) > 0";
        self.execute(sql!(insert, memory_ids)).await
    }
}
