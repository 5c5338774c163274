//! Runs CPU-bound work outside the async runtime's threads.

use crate::error::{Result, unavailable_error};

pub(crate) async fn run_blocking<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> Result<T> {
    tokio::task::spawn_blocking(work)
        .await
        .map_err(|_| unavailable_error("A background task panicked or was cancelled."))
}
