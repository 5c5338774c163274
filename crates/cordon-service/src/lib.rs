//! Cordon's use cases and background workers.
//!
//! To follow a memory, read in this order: `memories/create.rs`, `workers/classify.rs`, `projection/`,
//! `workers/index.rs`, `search/rank.rs`. To follow an access request: `access_requests/{create,decide,read}.rs`.

mod access_requests;
mod audit;
mod auth;
mod blocking;
mod classification;
mod context;
mod directory;
mod error;
mod id_claims;
mod limits;
mod memories;
mod notifications;
mod outbound;
mod pagination;
mod policy;
mod policy_cache;
mod projection;
mod providers;
mod publications;
mod scheduler;
mod search;
mod service;
mod tenants;
mod waiter;
mod workers;

pub use access_requests::{AccessRequestSummary, GrantLimits, InboxState};
pub use audit::{AuditChainStatus, Statistics};
pub use auth::{
    BrowserSession, NewConsoleClient, RegistrationError, Resource, SIGN_ON_PATH, SIGN_ON_TTL_SECONDS, SeeAsRoom,
    SignInAccount, SignInPreview, SignOnAvailability, SignOnCallback, SignOnRedirect, add_identity_provider,
    remove_identity_provider,
};
pub use context::Context;
pub use cordon_index::IndexError;
pub use cordon_store::{DECISION_BUCKET_SECONDS, DailyActivity};
pub use error::Result;
pub use limits::{Limits, QuotaPermit, RequestPermit};
pub use memories::{CreatedMemory, WriteMode};
pub use outbound::parse_safe_url;
pub use service::{Service, ServiceSettings};
pub use tenants::{export_check, operator, replay};
pub use workers::{Workers, finish_reencryption};
