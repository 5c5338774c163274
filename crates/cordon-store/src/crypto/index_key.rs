//! The keys of an audience's index partition.

use cordon_core::IndexKey;
use uuid::Uuid;

use super::{
    digest_layer::DigestLayer,
    key::{Digest, Key},
    key_cache::KeyCache,
    key_ring::KeyRing,
};

const PURPOSE: &str = "index entry";

/// One-way derivations of an audience's key, so the index can decrypt none of the audience's other data.
///
/// Term hashes are stored only inside sealed segments, so a rotation replaces only the sealing key, and no index is
/// rebuilt. A segment of any generation opens, because a node may have been stopped during the rotation.
pub(crate) struct IndexSubkeys {
    hash_key: Digest,
    base_sealing_key: Key,
    cache: KeyCache,
}

impl IndexSubkeys {
    pub fn from_audience_key(audience_key: &KeyRing) -> Self {
        Self {
            hash_key: audience_key.compute_digest("index terms", &[]),
            base_sealing_key: Key::new(audience_key.compute_digest("index sealing", &[])),
            cache: audience_key.cache.clone(),
        }
    }

    /// `layer` is `None` for generation 0.
    fn derive_sealing_key(&self, layer: Option<&DigestLayer>) -> Key {
        match layer {
            Some(layer) => Key::new(layer.hash_key.compute_digest(PURPOSE, &[self.base_sealing_key.as_bytes()])),
            None => self.base_sealing_key.clone(),
        }
    }
}

impl IndexKey for IndexSubkeys {
    fn hash_key(&self) -> &[u8; 32] {
        &self.hash_key
    }

    fn seal(&self, id: Uuid, plaintext: &[u8]) -> Option<Vec<u8>> {
        self.derive_sealing_key(self.cache.get_keys().layers.last()).seal(PURPOSE, &[id.as_bytes()], plaintext).ok()
    }

    fn open(&self, id: Uuid, sealed: &[u8]) -> Option<Vec<u8>> {
        let keys = self.cache.get_keys();
        let mut layers = keys.layers.iter().rev().map(Some).chain([None]);
        layers.find_map(|layer| self.derive_sealing_key(layer).open(PURPOSE, &[id.as_bytes()], sealed.to_vec()).ok())
    }
}
