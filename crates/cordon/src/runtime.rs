//! The async runtime of the client commands.

use anyhow::Result;

/// Runs `future` on the current thread. A client only waits for a server, and starts faster without a thread pool.
pub fn block_on<T>(future: impl Future<Output = Result<T>>) -> Result<T> {
    tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(future)
}
