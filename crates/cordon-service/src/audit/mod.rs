//! Auditing each use case, and reading the audit.

mod query;
mod run;
mod statistics;

pub(crate) use run::PendingAudit;
pub use statistics::{AuditChainStatus, Statistics};
