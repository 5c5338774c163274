//! Detects that the database's disk is full.

use std::{
    io::{self, ErrorKind, Write},
    path::Path,
    sync::{Mutex, MutexGuard, PoisonError},
    time::{Duration, Instant},
};

use crate::{Result, Store, StoreError};

/// SQLite's `SQLITE_FULL` and `SQLITE_IOERR_SHMSIZE`, and PostgreSQL's `disk_full`.
const DISK_FULL_CODES: [&str; 3] = ["13", "4874", "53100"];
const PROBE_BYTES: usize = 1 << 20;
/// PostgreSQL's disk cannot be probed, so it counts as full for this long after a failed write.
const REMOTE_FAILURE_TTL: Duration = Duration::from_secs(10);

/// Process-wide, because a driver's error is converted where no [`Store`] is in scope.
static LAST_FAILURE: Mutex<Option<Instant>> = Mutex::new(None);

fn lock_last_failure() -> MutexGuard<'static, Option<Instant>> {
    LAST_FAILURE.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Returns whether `error` reports a full disk, and if so records that for [`Store::check_disk_space`].
pub(crate) fn record_if_disk_full(error: &sqlx::Error) -> bool {
    let code = error.as_database_error().and_then(|error| error.code());
    let is_disk_full = code.is_some_and(|code| DISK_FULL_CODES.contains(&&*code));
    if is_disk_full {
        *lock_last_failure() = Some(Instant::now());
    }
    is_disk_full
}

/// Writes `PROBE_BYTES` to an unnamed file in `directory`. Unlike a free block count, that covers quotas and inodes.
pub fn probe_disk_space(directory: &Path) -> Result<()> {
    let write_probe = || -> io::Result<()> {
        let mut file = tempfile::tempfile_in(directory)?;
        file.write_all(&vec![0xa5; PROBE_BYTES])?;
        file.sync_data()
    };
    write_probe().map_err(|cause| match cause.kind() {
        ErrorKind::StorageFull | ErrorKind::QuotaExceeded => StoreError::DiskFull,
        _ => StoreError::File { path: directory.to_owned(), cause },
    })
}

impl Store {
    /// Fails with [`StoreError::DiskFull`] from a write that failed for that reason until there is free space again.
    pub async fn check_disk_space(&self) -> Result<()> {
        let Some(failed_at) = *lock_last_failure() else { return Ok(()) };
        let is_still_full = match self.database.get_local_directory() {
            Some(directory) => {
                let probe = tokio::task::spawn_blocking(move || probe_disk_space(&directory));
                matches!(probe.await, Ok(Err(StoreError::DiskFull)))
            }
            None => failed_at.elapsed() < REMOTE_FAILURE_TTL,
        };
        if is_still_full {
            return Err(StoreError::DiskFull);
        }
        lock_last_failure().take_if(|last_failed_at| *last_failed_at == failed_at);
        Ok(())
    }
}
