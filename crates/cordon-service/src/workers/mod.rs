//! Background jobs, which act for no caller. `cordon worker` runs these alone.
//!
//! The database is the source of truth: the bus only wakes a worker, and each step can be repeated or lost without harm.

mod audit_chain;
mod audit_writer;
mod batch_timer;
mod classify;
mod compact;
mod expire;
mod health;
mod index;
mod member_lists;
mod outbox;
mod reencrypt;
mod reproject;
mod retention;
mod supervisor;
mod webhooks;

pub(crate) use audit_writer::AuditWriter;
pub(crate) use batch_timer::BatchTimer;
pub(crate) use expire::{build_closed_request_records, expire_access_requests, expire_memories};
pub(crate) use index::{IndexScope, Indexer, SearchPermit};
pub(crate) use member_lists::purge_member_list;
pub use reencrypt::finish_reencryption;
pub(crate) use retention::apply_tenant_retention_changes;
pub use supervisor::Workers;
