//! Settings that both databases share.

use std::time::Duration;

/// The longest wait for a lock or a pooled connection.
pub(super) const ACQUIRE_TIMEOUT: Duration = Duration::from_secs(10);
pub(super) const STATEMENT_CACHE_CAPACITY: usize = 400;
