//! The master key's file.

use std::{
    fs::{self, DirBuilder, File},
    io::{self, ErrorKind, Write},
    os::unix::fs::DirBuilderExt,
    path::{Path, PathBuf},
};

use base64::{Engine, prelude::BASE64_STANDARD};
use uuid::Uuid;

use super::{key::Key, key_set::KeySet, store_keys::StoreKeys};
use crate::{Result, StoreError};

#[derive(Clone, Debug)]
pub enum KeySource {
    File(PathBuf),
    /// A directory with one key file for each store.
    Directory(PathBuf),
}

impl KeySource {
    pub(crate) fn resolve_path(&self, store_id: Uuid) -> PathBuf {
        match self {
            Self::File(path) => path.clone(),
            Self::Directory(directory) => directory.join(format!("{store_id}.key")),
        }
    }
}

fn read_key(path: &Path) -> Result<Key> {
    let encoded = fs::read(path).map_err(|cause| match cause.kind() {
        ErrorKind::NotFound => StoreError::MissingKey(path.to_owned()),
        _ => StoreError::File { path: path.to_owned(), cause },
    })?;
    let bytes = BASE64_STANDARD.decode(encoded.trim_ascii()).ok();
    bytes.and_then(|bytes| Key::from_bytes(&bytes)).ok_or_else(|| StoreError::MalformedKey(path.to_owned()))
}

/// A missing key is generated and synced to disk before it is returned, so before anything is sealed with it.
pub(crate) fn read_or_create_key(path: &Path) -> Result<Key> {
    if !path.exists() {
        create_key_file(path, &Key::generate()?)?;
    }
    read_key(path)
}

/// Unwraps a store's keys with the key at `path` or, after an interrupted rotation, with the next key.
pub(crate) fn unlock_store_keys(path: &Path, store_id: Uuid, sealed_keys: &[u8]) -> Result<StoreKeys> {
    let keys = unwrap_with_key_file(path, store_id, sealed_keys).or_else(|error| {
        let next_path = get_next_key_path(path);
        let keys = unwrap_with_key_file(&next_path, store_id, sealed_keys).map_err(|_| error)?;
        tracing::warn!(key = %next_path.display(), "the master key is in the next-key file; move that over the key file");
        Ok::<_, StoreError>(keys)
    })?;
    Ok(StoreKeys::new(keys, path.to_owned()))
}

pub(crate) fn unwrap_with_key_file(path: &Path, store_id: Uuid, sealed_keys: &[u8]) -> Result<KeySet> {
    KeySet::unwrap_keys(&read_key(path)?, store_id, sealed_keys).ok_or_else(|| StoreError::WrongKey(path.to_owned()))
}

/// The file that holds the new key during a rotation of the key at `path`.
pub(crate) fn get_next_key_path(path: &Path) -> PathBuf {
    path.with_added_extension("next")
}

/// Fails if `path` exists.
pub(crate) fn create_key_file(path: &Path, key: &Key) -> Result<()> {
    write_key_atomically(path, key).map_err(|cause| StoreError::File { path: path.to_owned(), cause })
}

pub(crate) fn sync_parent_directory(path: &Path) -> io::Result<()> {
    File::open(std::path::absolute(path)?.parent().ok_or(ErrorKind::InvalidInput)?)?.sync_all()
}

fn write_key_atomically(path: &Path, key: &Key) -> io::Result<()> {
    let path = std::path::absolute(path)?;
    let directory = path.parent().ok_or(ErrorKind::InvalidInput)?;
    DirBuilder::new().recursive(true).mode(0o700).create(directory)?;
    let mut file = tempfile::NamedTempFile::new_in(directory)?;
    writeln!(file, "{}", BASE64_STANDARD.encode(key.as_bytes()))?;
    file.as_file().sync_all()?;
    file.persist_noclobber(&path)?;
    sync_parent_directory(&path)
}
