//! A process's handle to the store's keys. It follows rotations.

use std::path::PathBuf;

use cordon_core::Name;
use uuid::Uuid;

use super::{
    key::{Digest, Key},
    key_cache::KeyCache,
    key_ring::KeyRing,
    key_set::KeySet,
};
use crate::{Result, StoreError};

#[derive(Clone)]
pub(crate) struct StoreKeys {
    pub cache: KeyCache,
    /// The file from which this process reads the master key.
    pub key_file: PathBuf,
    pub audit: AuditKey,
    /// Seals audiences' root keys, and data that belongs to no audience.
    pub wrapping: KeyRing,
}

#[derive(Clone)]
pub(crate) struct AuditKey {
    cache: KeyCache,
    /// `None` for the newest.
    generation: Option<usize>,
}

impl StoreKeys {
    pub fn new(keys: KeySet, key_file: PathBuf) -> Self {
        let cache = KeyCache::new(keys);
        let audit = AuditKey { cache: cache.clone(), generation: None };
        Self { wrapping: KeyRing { cache: cache.clone(), root_key: None }, audit, cache, key_file }
    }

    /// For verifying the audit records of `generation`.
    pub fn with_audit_generation(&self, generation: usize) -> Self {
        Self { audit: AuditKey { cache: self.cache.clone(), generation: Some(generation) }, ..self.clone() }
    }

    /// A base digest, which no rotation changes. A statement converts it to its stored form.
    pub fn compute_digest(&self, purpose: &str, parts: &[&[u8]]) -> Digest {
        self.wrapping.compute_digest(purpose, parts)
    }

    pub fn generate_sealed_audience_key(&self, tenant: &Name, audience_id: Uuid) -> Result<Vec<u8>> {
        self.wrapping.seal("audience key", &[tenant.as_bytes(), audience_id.as_bytes()], Key::generate()?.as_bytes())
    }

    pub fn open_audience_key(&self, tenant: &Name, audience_id: Uuid, sealed: Vec<u8>) -> Result<KeyRing> {
        let bytes = self.wrapping.open("audience key", &[tenant.as_bytes(), audience_id.as_bytes()], sealed)?;
        let root_key = Key::from_bytes(&bytes).ok_or(StoreError::Corrupt("audience key"))?;
        Ok(KeyRing { cache: self.cache.clone(), root_key: Some(root_key) })
    }
}

impl AuditKey {
    /// The result carries its generation's marker, so a statement stores one of the newest generation unchanged.
    pub fn compute_digest(&self, purpose: &str, parts: &[&[u8]]) -> Digest {
        let keys = self.cache.get_keys();
        let digest = keys.audit.compute_digest(purpose, parts);
        let generation = self.generation.unwrap_or(keys.generation());
        match generation.checked_sub(1).and_then(|index| keys.layers.get(index)) {
            Some(layer) => layer.compute_digest("audit", &[&digest]),
            None => digest,
        }
    }
}
