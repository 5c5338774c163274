//! A fake audience key.

use std::sync::Arc;

use cordon_core::IndexKey;
use cordon_index::Partition;
use uuid::Uuid;

/// Authenticates but does not encrypt, so that a test can search the files for plaintext.
struct SigningKey([u8; 32]);

impl SigningKey {
    fn compute_tag(&self, id: Uuid, plaintext: &[u8]) -> [u8; 32] {
        blake3::Hasher::new_keyed(&self.0).update(id.as_bytes()).update(plaintext).finalize().into()
    }
}

impl IndexKey for SigningKey {
    fn hash_key(&self) -> &[u8; 32] {
        &self.0
    }

    fn seal(&self, id: Uuid, plaintext: &[u8]) -> Option<Vec<u8>> {
        Some([plaintext, &self.compute_tag(id, plaintext)].concat())
    }

    fn open(&self, id: Uuid, sealed: &[u8]) -> Option<Vec<u8>> {
        let (plaintext, tag) = sealed.split_last_chunk()?;
        (self.compute_tag(id, plaintext) == *tag).then(|| plaintext.to_vec())
    }
}

pub fn create_partition() -> Partition {
    Partition::new(Uuid::new_v4(), Arc::new(SigningKey(rand::random())))
}
