//! Keys and authenticated encryption. To seal is to encrypt and authenticate; to open is to verify and decrypt.
//!
//! The master key wraps the store's keys, which are one row. One of those wraps a root key for each audience, from
//! which come the keys that seal its originals, projections and vectors, and hash its index terms.

mod digest_layer;
mod index_key;
mod key;
mod key_cache;
mod key_ring;
mod key_set;
pub(crate) mod master_key;
mod secret;
mod store_keys;
#[cfg(test)]
mod tests;

pub(crate) use index_key::IndexSubkeys;
pub use key::Digest;
pub(crate) use key::Key;
pub(crate) use key_ring::KeyRing;
pub(crate) use key_set::KeySet;
pub use master_key::KeySource;
pub use secret::Secret;
pub(crate) use store_keys::StoreKeys;
