//! The keys that the master key wraps, as of one version of the column `store.sealed_keys`.
//!
//! A store starts at generation 0, and each rotation adds a generation with two random keys. Its wrapping key seals
//! data, and is deleted once a later generation has re-encrypted everything. Its hash key is kept, because old audit
//! records and the inner layers of digests depend on it.

use uuid::Uuid;

use super::{
    digest_layer::DigestLayer,
    key::{Digest, Key},
};
use crate::{Result, StoreError};

const PURPOSE: &str = "store keys";

/// Follows the first three keys in the stored format: the retired wrapping keys, then each rotation's hash key and
/// the fingerprint of the master key that it retired. Format 1 has none.
type StoredHistory = (Vec<[u8; 32]>, Vec<([u8; 32], Digest)>);

#[derive(Clone)]
pub(crate) struct KeySet {
    store_id: Uuid,
    pub master_key: Key,
    /// These keys, wrapped by `master_key`.
    pub sealed: Vec<u8>,
    pub(super) digest: Key,
    pub(super) audit: Key,
    wrapping: Key,
    /// The wrapping keys of the preceding generations that stored data may still need, newest first.
    retired_wrapping: Vec<Key>,
    /// One for each generation from 1.
    pub(super) layers: Vec<DigestLayer>,
    /// One for each of `layers`.
    retired_master_fingerprints: Vec<Digest>,
}

impl KeySet {
    pub fn generate(master_key: Key, store_id: Uuid) -> Result<Self> {
        let keys = Self {
            store_id,
            master_key,
            sealed: Vec::new(),
            digest: Key::generate()?,
            audit: Key::generate()?,
            wrapping: Key::generate()?,
            retired_wrapping: Vec::new(),
            layers: Vec::new(),
            retired_master_fingerprints: Vec::new(),
        };
        keys.wrap_keys()
    }

    /// `None` if `master_key` did not wrap `sealed`.
    pub fn unwrap_keys(master_key: &Key, store_id: Uuid, sealed: &[u8]) -> Option<Self> {
        let bytes = master_key.open(PURPOSE, &[store_id.as_bytes()], sealed.to_vec()).ok()?;
        let (first_keys, history) = bytes.split_first_chunk::<96>()?;
        let mut first_keys = first_keys.chunks(32).filter_map(Key::from_bytes);
        let (retired_wrapping, rotations): StoredHistory =
            if history.is_empty() { StoredHistory::default() } else { postcard::from_bytes(history).ok()? };
        Some(Self {
            store_id,
            master_key: master_key.clone(),
            sealed: sealed.to_vec(),
            digest: first_keys.next()?,
            audit: first_keys.next()?,
            wrapping: first_keys.next()?,
            retired_wrapping: retired_wrapping.into_iter().map(Key::new).collect(),
            layers: rotations.iter().map(|(hash_key, _)| DigestLayer::new(Key::new(*hash_key))).collect(),
            retired_master_fingerprints: rotations.iter().map(|(_, fingerprint)| *fingerprint).collect(),
        })
    }

    /// The next generation, wrapped by `master_key`. Its new keys are random, so the present ones reveal nothing of it.
    pub fn add_generation(&self, master_key: Key) -> Result<Self> {
        let mut next = Self { master_key, wrapping: Key::generate()?, ..self.clone() };
        next.retired_wrapping.insert(0, self.wrapping.clone());
        next.layers.push(DigestLayer::new(Key::generate()?));
        next.retired_master_fingerprints.push(compute_fingerprint(&self.master_key));
        next.wrap_keys()
    }

    pub fn remove_retired_keys(&self) -> Result<Self> {
        Self { retired_wrapping: Vec::new(), ..self.clone() }.wrap_keys()
    }

    pub fn store_id(&self) -> Uuid {
        self.store_id
    }

    pub fn generation(&self) -> usize {
        self.layers.len()
    }

    /// The oldest generation under which a row may still be stored.
    pub fn oldest_generation(&self) -> usize {
        self.generation().saturating_sub(self.retired_wrapping.len())
    }

    pub fn is_retired_master_key(&self, key: &Key) -> bool {
        self.retired_master_fingerprints.contains(&compute_fingerprint(key))
    }

    /// Whether these keys are `earlier`, or came from them by rotations and re-encryption. Someone who has only
    /// retired keys cannot make a set for which this holds.
    pub fn is_successor_of(&self, earlier: &Self) -> bool {
        let compute_history_digest = |keys: &Self| keys.add_layers(keys.digest.compute_digest("history", &[]), 0);
        self.oldest_generation() >= earlier.oldest_generation()
            && self.generation() >= earlier.generation()
            && compute_history_digest(self) == self.add_layers(compute_history_digest(earlier), earlier.generation())
    }

    /// The key that seals data now: the store's or, given its `root_key`, an audience's.
    pub(super) fn derive_sealing_key(&self, root_key: Option<&Key>) -> Key {
        derive_sealing_key(self.generation(), &self.wrapping, root_key)
    }

    /// The keys that sealed the data that is not yet re-encrypted, newest first.
    pub(super) fn derive_retired_keys(&self, root_key: Option<&Key>) -> Vec<Key> {
        let generations = (0..self.generation()).rev();
        let derive = |(generation, wrapping)| derive_sealing_key(generation, wrapping, root_key);
        generations.zip(&self.retired_wrapping).map(derive).collect()
    }

    fn wrap_keys(mut self) -> Result<Self> {
        let hash_keys = self.layers.iter().map(|layer| *layer.hash_key.as_bytes());
        let history: StoredHistory = (
            self.retired_wrapping.iter().map(|key| *key.as_bytes()).collect(),
            hash_keys.zip(self.retired_master_fingerprints.iter().copied()).collect(),
        );
        let first_keys = [*self.digest.as_bytes(), *self.audit.as_bytes(), *self.wrapping.as_bytes()];
        let mut bytes = first_keys.concat();
        postcard::to_extend(&history, &mut bytes).map_err(|_| StoreError::Corrupt(PURPOSE))?;
        self.sealed = self.master_key.seal(PURPOSE, &[self.store_id.as_bytes()], &bytes)?;
        Ok(self)
    }
}

/// An audience's key depends on its root key and on the generation's wrapping key. So one rotation replaces the keys
/// of all audiences at once, and deleting a root key still makes that audience's rows unreadable.
fn derive_sealing_key(generation: usize, wrapping: &Key, root_key: Option<&Key>) -> Key {
    match root_key {
        None => wrapping.clone(),
        Some(root_key) if generation == 0 => root_key.clone(),
        Some(root_key) => Key::new(wrapping.compute_digest("audience generation", &[root_key.as_bytes()])),
    }
}

fn compute_fingerprint(master_key: &Key) -> Digest {
    master_key.compute_digest("fingerprint", &[])
}
