//! The keys of the store or of one audience, across rotations.

use serde::{Serialize, de::DeserializeOwned};

use super::{
    key::{Digest, Key},
    key_cache::KeyCache,
};
use crate::{Result, StoreError};

/// Seals with the newest key, and opens with any that stored data may need. It reads the process's cache on each use,
/// so a ring that was loaded before a rotation never seals with a retired key.
///
/// Seal a value for the database inside the transaction that writes it: no rotation commits during a transaction.
#[derive(Clone)]
pub(crate) struct KeyRing {
    pub(super) cache: KeyCache,
    /// An audience's root key. `None` for data that belongs to no audience.
    pub(super) root_key: Option<Key>,
}

impl KeyRing {
    /// A base digest, which no rotation changes. A statement converts it to its stored form.
    pub fn compute_digest(&self, purpose: &str, parts: &[&[u8]]) -> Digest {
        match &self.root_key {
            Some(root_key) => root_key.compute_digest(purpose, parts),
            None => self.cache.get_keys().digest.compute_digest(purpose, parts),
        }
    }

    pub fn seal(&self, purpose: &'static str, context: &[&[u8]], plaintext: &[u8]) -> Result<Vec<u8>> {
        self.cache.get_keys().derive_sealing_key(self.root_key.as_ref()).seal(purpose, context, plaintext)
    }

    pub fn open(&self, purpose: &'static str, context: &[&[u8]], sealed: Vec<u8>) -> Result<Vec<u8>> {
        let keys = self.cache.get_keys();
        let mut key = keys.derive_sealing_key(self.root_key.as_ref());
        for retired_key in keys.derive_retired_keys(self.root_key.as_ref()) {
            // A failed attempt overwrites its input.
            if let Ok(plaintext) = key.open(purpose, context, sealed.clone()) {
                return Ok(plaintext);
            }
            key = retired_key;
        }
        key.open(purpose, context, sealed)
    }

    pub fn seal_json(&self, purpose: &'static str, context: &[&[u8]], value: &impl Serialize) -> Result<Vec<u8>> {
        self.seal(purpose, context, &serde_json::to_vec(value).map_err(|_| StoreError::Corrupt(purpose))?)
    }

    pub fn open_json<T: DeserializeOwned>(
        &self,
        purpose: &'static str,
        context: &[&[u8]],
        sealed: Vec<u8>,
    ) -> Result<T> {
        serde_json::from_slice(&self.open(purpose, context, sealed)?).map_err(|_| StoreError::Corrupt(purpose))
    }
}
