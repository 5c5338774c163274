//! Cordon's database, keys and encryption. No other crate knows the schema.
//!
//! [`Store::reader`] returns a [`Reader`], which has the queries that read. [`Store::begin`] returns a
//! [`Transaction`], which also has those that write. Each table's module adds its queries to these two types, written
//! once for both SQLite and PostgreSQL. A tenant's transactions run one at a time on both databases, so code inside
//! one is free of races.
//!
//! Access rules are in `cordon_core::authz`. This crate only applies them to rows, or translates their scopes to SQL.

#[macro_use]
mod db;

mod access_requests;
mod audiences;
mod audit;
mod backup;
mod clock;
mod connections;
mod crash_point;
mod crypto;
mod directory;
mod disk_space;
mod empty_audiences;
mod error;
mod feed;
mod key_refresh;
mod key_rotation;
mod memories;
mod open;
mod outbox;
mod page;
mod pending_replays;
mod policies;
mod providers;
mod publications;
mod reader;
mod reencryption;
mod replay;
mod reprojected_publications;
mod reprojection_queue;
mod request_expiry;
mod retention;
mod size_class;
mod store;
mod transaction;
mod webhooks;
mod workload;

pub use access_requests::{AccessRequestPayload, ClosedRequest, OmittedFindings, RequestDetail, StoredAccessRequest};
pub use audiences::StoredAudience;
pub use audit::{DECISION_BUCKET_SECONDS, DailyActivity};
pub use backup::BackupSummary;
pub use clock::Clock;
pub use connections::{OAuthGrant, StoredConnection};
pub use crash_point::abort_if_crash_point;
pub use crypto::{Digest, KeySource, Secret};
pub use db::DatabaseLocation;
pub use directory::{
    ChannelState, ClaimMapping, ClaimRule, ConsoleClient, GuestSource, IdentityProvider, IdentitySettings,
    MEMBER_BATCH_SIZE, MemberList, PurgedMembers, SignInKind, StoredToken, TokenStatus,
};
pub use disk_space::probe_disk_space;
pub use error::{Result, StoreError};
pub use feed::FeedEntry;
pub use memories::UncompactedLog;
pub use memories::{
    ChangePage, EarlierWrite, Erasure, ErasureClosure, ErasureScope, IdempotencyDigests, IndexableMemory,
    LineageSource, MemoryBatch, MemoryFilter, MemoryInsert, MemoryRecord, NewProjection, Original, ReplacedVersion,
    StaleMemory, StaleMemoryList, StoredMemory, StoredProjection, WithheldMemory,
};
pub use open::OpenedStore;
pub use outbox::QueueKey;
pub use page::Page;
pub use pending_replays::PendingReplay;
pub use providers::Provider;
pub use publications::StoredPublication;
pub use reader::Reader;
pub use reencryption::ReencryptionProgress;
pub use size_class::SizeClass;
pub use store::Store;
pub use transaction::Transaction;
pub use webhooks::{Webhook, WebhookEvent, WebhookFormat};
pub use workload::Workload;
