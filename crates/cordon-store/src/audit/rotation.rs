//! Carries each audit chain across a key rotation.
//!
//! A rotation chains every pending record under the old key, and then hashes each chain's seal with the new one.
//! Verification repeats that step where the links change generation, and up to the newest generation at the end. So a
//! retired key can neither add a record nor, once the rotation has committed, change one of its own generation.

use cordon_core::Name;

use super::chain::ChainHead;
use crate::{Digest, Result, Transaction, crypto::StoreKeys};

impl ChainHead {
    /// Applies the rotations between this head and `link`. Returns the keys that verify the record with that link,
    /// which are never older than the head's.
    pub fn rotate_to_link(&mut self, keys: &StoreKeys, link: &Digest) -> StoreKeys {
        let key_set = keys.cache.get_keys();
        let generation = key_set.get_digest_generation(link).max(key_set.get_digest_generation(&self.seal));
        self.rotate_to_generation(keys, generation);
        keys.with_audit_generation(generation)
    }

    /// Applies the rotations that followed the last record: up to `stored_head`, and at least up to `min_generation`.
    pub fn rotate_to_head(&mut self, keys: &StoreKeys, stored_head: &Self, min_generation: usize) {
        let generation = keys.cache.get_keys().get_digest_generation(&stored_head.seal);
        self.rotate_to_generation(keys, generation.max(min_generation));
    }

    fn rotate_to_generation(&mut self, keys: &StoreKeys, target_generation: usize) {
        // An empty chain has no stored head for a rotation to change.
        if self.sequence > 0 {
            for generation in keys.cache.get_keys().get_digest_generation(&self.seal) + 1..=target_generation {
                self.seal = rotate_seal(&keys.with_audit_generation(generation), &self.seal);
            }
        }
    }
}

impl Transaction<'_> {
    /// Requires that no other transaction runs.
    pub(crate) async fn chain_all_audit_records(&mut self) -> Result<()> {
        for tenant in self.fetch_column::<Name>("tenant", sql!("SELECT DISTINCT tenant FROM audit_inbox")).await? {
            while self.chain_batch(&tenant).await? > 0 {}
        }
        Ok(())
    }

    /// Requires that no other transaction runs, and that this one has the new keys.
    pub(crate) async fn rotate_chain_heads(&mut self) -> Result<()> {
        let mut rows = Vec::new();
        for row in self.fetch_all(sql!("SELECT tenant, sequence, seal FROM audit_heads")).await? {
            let seal = rotate_seal(self.keys, &row.get("seal").unwrap_or_default());
            rows.push(values![row.get::<String>("tenant")?, row.get::<i64>("sequence")?, seal]);
        }
        let upsert = "ON CONFLICT (tenant) DO UPDATE SET seal = excluded.seal";
        self.insert_rows("audit_heads (tenant, sequence, seal)", rows, upsert).await
    }
}

fn rotate_seal(keys: &StoreKeys, seal: &Digest) -> Digest {
    keys.audit.compute_digest("rotation", &[seal])
}
