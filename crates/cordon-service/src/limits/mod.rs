//! Limits on one node's load, divided so that no tenant can use all of it, and no user all of a tenant's share.

mod concurrency;
mod quota;
mod rate;
mod request;

pub(crate) use concurrency::ConcurrencyLimiter;
pub use quota::QuotaPermit;
pub(crate) use rate::RateLimiter;
pub(crate) use request::RequestQuotas;
pub use request::{Limits, RequestPermit};
