//! Limits the share of time for which a job of many transactions holds a lock, which on SQLite all tenants share.

use std::time::{Duration, Instant};

use cordon_store::Transaction;

use crate::error::Result;

/// A transaction that takes on work item by item takes no more after this long.
const MAX_BATCH_DURATION: Duration = Duration::from_millis(4);

pub(crate) struct BatchTimer {
    locked_at: Instant,
}

impl BatchTimer {
    /// Call it once the transaction has begun.
    pub fn start() -> Self {
        Self { locked_at: Instant::now() }
    }

    pub fn is_expired(&self) -> bool {
        self.locked_at.elapsed() >= MAX_BATCH_DURATION
    }

    /// Commits, then sleeps for as long as the lock was held.
    pub async fn commit_and_pause(self, transaction: Transaction<'_>) -> Result<()> {
        transaction.commit().await?;
        tokio::time::sleep(self.locked_at.elapsed()).await;
        Ok(())
    }
}
