//! The audit log. A record is committed to an inbox, and later appended to its tenant's hash chain.

mod append;
mod chain;
mod daily_activity;
mod encoding;
mod filter_verification;
mod list;
mod rotation;
mod verification;

pub use daily_activity::{DECISION_BUCKET_SECONDS, DailyActivity};
