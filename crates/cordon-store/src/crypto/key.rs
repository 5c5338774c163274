//! A 256-bit key, for keyed hashing and authenticated encryption.
//!
//! Every `purpose` string is an input to key derivation: changing one makes stored data unreadable.

use aws_lc_rs::aead::{AES_256_GCM, Aad, LessSafeKey, NONCE_LEN, Nonce, UnboundKey};
use secrecy::{ExposeSecret, SecretBox};

use crate::{Result, StoreError};

pub type Digest = [u8; 32];

pub(crate) struct Key(SecretBox<[u8; 32]>);

impl Key {
    pub fn new(bytes: [u8; 32]) -> Self {
        Self(SecretBox::new(Box::new(bytes)))
    }

    pub fn generate() -> Result<Self> {
        generate_random_bytes().map(Self::new)
    }

    /// `None` unless `bytes` has length 32.
    pub fn from_bytes(bytes: &[u8]) -> Option<Self> {
        bytes.try_into().ok().map(Self::new)
    }

    pub fn as_bytes(&self) -> &[u8; 32] {
        self.0.expose_secret()
    }

    /// Keyed BLAKE3. Each part is prefixed with its length, so that different lists never have the same encoding.
    pub fn compute_digest(&self, purpose: &str, parts: &[&[u8]]) -> Digest {
        let mut hasher = blake3::Hasher::new_keyed(self.as_bytes());
        for part in std::iter::once(&purpose.as_bytes()).chain(parts) {
            hasher.update(&(part.len() as u64).to_le_bytes()).update(part);
        }
        hasher.finalize().into()
    }

    /// AES-256-GCM under a subkey derived from `purpose` and `context`. So the result opens in no other context, and
    /// no subkey approaches the usage limit for random nonces.
    pub fn seal(&self, purpose: &'static str, context: &[&[u8]], plaintext: &[u8]) -> Result<Vec<u8>> {
        let nonce: [u8; NONCE_LEN] = generate_random_bytes()?;
        let mut sealed = Vec::with_capacity(plaintext.len() + AES_256_GCM.tag_len() + NONCE_LEN);
        sealed.extend_from_slice(plaintext);
        self.derive_cipher(purpose, context)?
            .seal_in_place_append_tag(Nonce::assume_unique_for_key(nonce), Aad::empty(), &mut sealed)
            .map_err(|_| StoreError::Cipher)?;
        sealed.extend_from_slice(&nonce);
        Ok(sealed)
    }

    pub fn open(&self, purpose: &'static str, context: &[&[u8]], mut sealed: Vec<u8>) -> Result<Vec<u8>> {
        let (ciphertext, nonce) = sealed.split_last_chunk_mut::<NONCE_LEN>().ok_or(StoreError::Corrupt(purpose))?;
        let plaintext_length = self
            .derive_cipher(purpose, context)?
            .open_in_place(Nonce::assume_unique_for_key(*nonce), Aad::empty(), ciphertext)
            .map_err(|_| StoreError::Corrupt(purpose))?
            .len();
        sealed.truncate(plaintext_length);
        Ok(sealed)
    }

    fn derive_cipher(&self, purpose: &str, context: &[&[u8]]) -> Result<LessSafeKey> {
        let subkey = UnboundKey::new(&AES_256_GCM, &self.compute_digest(purpose, context));
        Ok(LessSafeKey::new(subkey.map_err(|_| StoreError::Cipher)?))
    }
}

impl Clone for Key {
    fn clone(&self) -> Self {
        Self::new(*self.as_bytes())
    }
}

pub(super) fn generate_random_bytes<const LENGTH: usize>() -> Result<[u8; LENGTH]> {
    let mut bytes = [0; LENGTH];
    aws_lc_rs::rand::fill(&mut bytes).map_err(|_| StoreError::Cipher)?;
    Ok(bytes)
}
