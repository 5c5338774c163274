//! The store's error type.

use std::path::PathBuf;

use cordon_core::{ApiError, ErrorCode};

use crate::disk_space::record_if_disk_full;

pub type Result<T> = std::result::Result<T, StoreError>;

#[derive(Debug, thiserror::Error)]
pub enum StoreError {
    #[error("the database failed: {0}")]
    Database(sqlx::Error),
    #[error("the database timed out: it is down, unreachable or overloaded")]
    Timeout,
    #[error("the disk is full, so the store cannot write; free some space on it")]
    DiskFull,
    /// Holds a column name, the purpose string of a sealed value, or a description.
    #[error("stored data is corrupt: {0}")]
    Corrupt(&'static str),
    #[error("a cryptographic operation failed")]
    Cipher,
    #[error("cannot use {}: {cause}", path.display())]
    File { path: PathBuf, cause: std::io::Error },
    #[error("this store's master key is not at {}; put it back there, or name its file in CORDON_KEY_FILE", .0.display())]
    MissingKey(PathBuf),
    #[error("{} is not this store's master key; name the right file in CORDON_KEY_FILE", .0.display())]
    WrongKey(PathBuf),
    #[error("{} does not hold a master key, which is 32 bytes in base64", .0.display())]
    MalformedKey(PathBuf),
    #[error("this store has format {0}, which only a newer Cordon opens; nothing was changed")]
    NewerFormat(i64),
    #[error("{} holds the key that is in use already", .0.display())]
    SameKey(PathBuf),
    #[error("{} holds a key that this store has retired; name a new file", .0.display())]
    RetiredKey(PathBuf),
    #[error("the master key was rotated; this process serves nothing until the new key is in {}", .0.display())]
    RotatedKey(PathBuf),
    #[error("cannot read or write the backup file: {0}")]
    BackupFile(std::io::Error),
    #[error("this is not a Cordon backup")]
    NotABackup,
    #[error("the backup is cut short or damaged; nothing was restored")]
    CorruptBackup,
    #[error(
        "there is a store there already, and a restore never overwrites; name a new directory or an empty database"
    )]
    NotEmpty,
}

impl From<sqlx::Error> for StoreError {
    fn from(error: sqlx::Error) -> Self {
        if record_if_disk_full(&error) {
            return Self::DiskFull;
        }
        if matches!(error, sqlx::Error::PoolTimedOut) { Self::Timeout } else { Self::Database(error) }
    }
}

/// Logs the cause. The caller is told only that the disk is full, or else that a retry may succeed.
impl From<StoreError> for ApiError {
    fn from(error: StoreError) -> Self {
        tracing::error!(%error, "a call to the store failed");
        if matches!(error, StoreError::DiskFull) {
            return ErrorCode::Unavailable.with_detail("Cordon's disk is full. Its operator must free some space.");
        }
        ErrorCode::Unavailable.with_detail("Cordon's store is unavailable. Try again shortly.")
    }
}
