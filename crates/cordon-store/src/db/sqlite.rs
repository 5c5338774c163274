//! SQLite's connection pools.

use std::{
    fs::{DirBuilder, File},
    io,
    os::unix::fs::DirBuilderExt,
    path::Path,
};

use sqlx::{
    AssertSqlSafe, ConnectOptions, SqlitePool,
    sqlite::{SqliteConnectOptions, SqliteJournalMode, SqlitePoolOptions, SqliteSynchronous},
};

use super::settings::{ACQUIRE_TIMEOUT, STATEMENT_CACHE_CAPACITY};
use crate::{Result, StoreError};

pub(super) const DATABASE_FILE_NAME: &str = "cordon.db";
const MAX_READ_CONNECTIONS: u32 = 4;

pub(super) struct Pools {
    pub readers: SqlitePool,
    /// A single connection.
    pub writer: SqlitePool,
}

impl Pools {
    pub async fn connect(directory: &Path) -> Result<Self> {
        // Switching a new file to WAL mode ignores `busy_timeout`, and fails if another process is switching it too.
        let _directory_lock = create_and_lock_directory(directory)
            .map_err(|cause| StoreError::File { path: directory.to_owned(), cause })?;
        let options = SqliteConnectOptions::new()
            .filename(directory.join(DATABASE_FILE_NAME))
            .synchronous(SqliteSynchronous::Full)
            .busy_timeout(ACQUIRE_TIMEOUT)
            .statement_cache_capacity(STATEMENT_CACHE_CAPACITY)
            // On macOS a plain fsync leaves a commit in the drive's cache.
            .pragma("fullfsync", "ON")
            .pragma("secure_delete", "ON")
            .pragma("cache_size", "-16000")
            .pragma("temp_store", "MEMORY")
            .disable_statement_logging();
        let writer_options = options.clone().create_if_missing(true).journal_mode(SqliteJournalMode::Wal);
        let writer = build_pool_options(1).connect_with(writer_options).await?;
        Ok(Self { readers: build_pool_options(MAX_READ_CONNECTIONS).connect_lazy_with(options), writer })
    }

    /// Truncation blocks writers while it waits for readers, and a backup is a long read, so it waits only 100 ms.
    pub async fn truncate_write_ahead_log(&self) -> Result<()> {
        let mut connection = self.writer.acquire().await?;
        let checkpoint = "PRAGMA busy_timeout = 100; PRAGMA wal_checkpoint(TRUNCATE)";
        let checkpoint_result = sqlx::raw_sql(checkpoint).execute(&mut *connection).await;
        let restore_timeout = format!("PRAGMA busy_timeout = {}", ACQUIRE_TIMEOUT.as_millis());
        sqlx::raw_sql(AssertSqlSafe(restore_timeout)).execute(&mut *connection).await?;
        checkpoint_result?;
        Ok(())
    }

    pub async fn close(&self) {
        self.readers.close().await;
        self.writer.close().await;
    }
}

/// The lock is held until the returned handle is dropped.
fn create_and_lock_directory(directory: &Path) -> io::Result<File> {
    DirBuilder::new().recursive(true).mode(0o700).create(directory)?;
    let handle = File::open(directory)?;
    if let Err(error) = handle.lock() {
        tracing::debug!(%error, "the data directory cannot be locked");
    }
    Ok(handle)
}

fn build_pool_options(max_connections: u32) -> SqlitePoolOptions {
    SqlitePoolOptions::new()
        .max_connections(max_connections)
        .acquire_timeout(ACQUIRE_TIMEOUT)
        .test_before_acquire(false)
        .idle_timeout(None)
        .max_lifetime(None)
}
