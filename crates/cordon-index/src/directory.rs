//! The on-disk layout of the index.
//!
//! ```text
//! lock                      locked by the one process that uses the directory
//! layout                    the layout version and the store id
//! key-generation            written by the caller: the oldest key generation that a segment may have
//! partitions/ID/manifest    the partition's version and its segments, with a checksum; replaced atomically
//! partitions/ID/SEGMENT     records and a tantivy index, sealed with the audience's key; immutable
//! ```
//!
//! Nothing is fsynced. A write torn by power loss fails its checksum or its authentication, and is rebuilt.

use std::fs::{self, File, TryLockError};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use uuid::Uuid;

use crate::error::IndexError;

/// Increment this with any change to the file formats, or to the terms, phrases and cues extracted from a text.
const LAYOUT_VERSION: u32 = 4;
const MANIFEST_FILE_NAME: &str = "manifest";

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Manifest {
    pub version: u64,
    pub segments: Vec<ManifestEntry>,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct ManifestEntry {
    pub id: Uuid,
    /// Tombstones: memories that are still in the segment file, but no longer in the partition.
    pub removed_ids: Vec<Uuid>,
}

pub(crate) struct IndexDirectory {
    root: PathBuf,
    layout: String,
}

impl IndexDirectory {
    pub fn new(root: &Path, store_id: Uuid) -> Self {
        Self { root: root.to_owned(), layout: format!("{LAYOUT_VERSION} {store_id}\n") }
    }

    /// Locks the directory for this process until the returned file is closed.
    pub fn acquire_lock(&self) -> Result<File, IndexError> {
        fs::create_dir_all(&self.root)?;
        let file = File::options().create(true).append(true).open(self.root.join("lock"))?;
        match file.try_lock() {
            Ok(()) => Ok(file),
            Err(TryLockError::WouldBlock) => Err(IndexError::Locked),
            Err(TryLockError::Error(error)) => Err(error.into()),
        }
    }

    /// Returns the id and manifest of each valid partition, and deletes all other partition files.
    pub fn recover_partitions(&self) -> Result<Vec<(Uuid, Manifest)>, IndexError> {
        let is_compatible = fs::read(self.root.join("layout")).is_ok_and(|layout| layout == self.layout.as_bytes());
        if !is_compatible || !self.get_partitions_path().is_dir() {
            self.clear()?;
        }
        let mut manifests = Vec::new();
        for entry in fs::read_dir(self.get_partitions_path())? {
            let path = entry?.path();
            match parse_file_id(&path).and_then(|id| Some((id, self.read_valid_manifest(id)?))) {
                Some((id, manifest)) => {
                    self.delete_unlisted_files(id, &manifest)?;
                    manifests.push((id, manifest));
                }
                None => remove_path(&path)?,
            }
        }
        Ok(manifests)
    }

    /// Fails if the directory was deleted, and with it the lock file.
    pub fn check_exists(&self) -> Result<(), IndexError> {
        match self.get_partitions_path().is_dir() {
            true => Ok(()),
            false => Err(IndexError::Corrupt("the directory of partitions is missing")),
        }
    }

    pub fn clear(&self) -> Result<(), IndexError> {
        remove_path(&self.root.join("layout"))?;
        remove_path(&self.get_partitions_path())?;
        fs::create_dir(self.get_partitions_path())?;
        Ok(fs::write(self.root.join("layout"), &self.layout)?)
    }

    pub fn remove_partition(&self, partition_id: Uuid) -> Result<(), IndexError> {
        remove_path(&self.get_partition_path(partition_id))
    }

    pub fn read_manifest(&self, partition_id: Uuid) -> Result<Manifest, IndexError> {
        let bytes = fs::read(self.get_partition_path(partition_id).join(MANIFEST_FILE_NAME))?;
        match bytes.split_last_chunk() {
            Some((body, stored_checksum)) if compute_checksum(partition_id, body) == *stored_checksum => {
                Ok(postcard::from_bytes(body)?)
            }
            _ => Err(IndexError::Corrupt("a manifest fails its checksum")),
        }
    }

    /// Atomically replaces the partition's manifest, and deletes the segments that it does not list.
    pub fn commit_manifest(&self, partition_id: Uuid, manifest: &Manifest) -> Result<(), IndexError> {
        let mut bytes = postcard::to_vec(manifest)?;
        bytes.extend(compute_checksum(partition_id, &bytes));
        let temporary_path = self.write_file(partition_id, "draft", &bytes)?;
        fs::rename(temporary_path, self.get_partition_path(partition_id).join(MANIFEST_FILE_NAME))?;
        self.delete_unlisted_files(partition_id, manifest)
    }

    pub fn read_segment(&self, partition_id: Uuid, segment_id: Uuid) -> Result<Vec<u8>, IndexError> {
        Ok(fs::read(self.get_partition_path(partition_id).join(segment_id.to_string()))?)
    }

    pub fn write_segment(&self, partition_id: Uuid, segment_id: Uuid, sealed: &[u8]) -> Result<(), IndexError> {
        self.write_file(partition_id, &segment_id.to_string(), sealed).map(drop)
    }

    /// Atomically replaces each segment with the result of `rewrite`. A corrupt file is left for a load to report.
    pub fn rewrite_segments(
        &self,
        partition_id: Uuid,
        rewrite: impl Fn(Uuid, &[u8]) -> Option<Vec<u8>>,
    ) -> Result<(), IndexError> {
        for segment in self.read_valid_manifest(partition_id).unwrap_or_default().segments {
            if let Some(bytes) = rewrite(segment.id, &self.read_segment(partition_id, segment.id)?) {
                let temporary_path = self.write_file(partition_id, "draft", &bytes)?;
                fs::rename(temporary_path, self.get_partition_path(partition_id).join(segment.id.to_string()))?;
            }
        }
        Ok(())
    }

    fn write_file(&self, partition_id: Uuid, name: &str, bytes: &[u8]) -> Result<PathBuf, IndexError> {
        let directory = self.get_partition_path(partition_id);
        // Parents are not created: if they were deleted, so was the lock file, and the caller needs the error.
        if !directory.is_dir() {
            fs::create_dir(&directory)?;
        }
        let path = directory.join(name);
        fs::write(&path, bytes)?;
        Ok(path)
    }

    fn read_valid_manifest(&self, partition_id: Uuid) -> Option<Manifest> {
        let has_segment_file = |segment: &ManifestEntry| {
            fs::metadata(self.get_partition_path(partition_id).join(segment.id.to_string()))
                .is_ok_and(|file| file.len() > 0)
        };
        self.read_manifest(partition_id).ok().filter(|manifest| manifest.segments.iter().all(has_segment_file))
    }

    fn delete_unlisted_files(&self, partition_id: Uuid, manifest: &Manifest) -> Result<(), IndexError> {
        for entry in fs::read_dir(self.get_partition_path(partition_id))? {
            let path = entry?.path();
            let is_listed =
                parse_file_id(&path).is_some_and(|id| manifest.segments.iter().any(|segment| segment.id == id));
            if !is_listed && !path.ends_with(MANIFEST_FILE_NAME) {
                remove_path(&path)?;
            }
        }
        Ok(())
    }

    fn get_partitions_path(&self) -> PathBuf {
        self.root.join("partitions")
    }

    fn get_partition_path(&self, id: Uuid) -> PathBuf {
        self.get_partitions_path().join(id.to_string())
    }
}

fn parse_file_id(path: &Path) -> Option<Uuid> {
    path.file_name()?.to_str()?.parse().ok()
}

fn compute_checksum(partition_id: Uuid, body: &[u8]) -> [u8; 32] {
    blake3::Hasher::new().update(partition_id.as_bytes()).update(body).finalize().into()
}

fn remove_path(path: &Path) -> Result<(), IndexError> {
    match if path.is_dir() { fs::remove_dir_all(path) } else { fs::remove_file(path) } {
        Err(error) if error.kind() != ErrorKind::NotFound => Err(error.into()),
        _ => Ok(()),
    }
}
