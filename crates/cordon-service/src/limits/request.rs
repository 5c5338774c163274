//! Quotas on the number of concurrent requests and on the size of their bodies.

use std::sync::{Arc, OnceLock};

use cordon_core::Caller;

use super::quota::{QuotaPermit, TenantQuota};
use crate::{error::Result, scheduler::UserKey};

pub struct Limits {
    /// Concurrent calls, excluding those that wait for a decision.
    pub max_calls: usize,
    /// Concurrent calls that wait for a decision.
    pub max_long_polls: usize,
    /// The total size of request and response bodies.
    pub max_body_bytes: usize,
    /// Memories that await classification, in each of a tenant's two queues.
    pub max_backlog: u64,
}

pub(crate) struct RequestQuotas {
    calls: Arc<TenantQuota>,
    waits: Arc<TenantQuota>,
    body_bytes: Arc<TenantQuota>,
    pub max_backlog: u64,
}

impl RequestQuotas {
    pub fn new(limits: &Limits) -> Self {
        Self {
            calls: TenantQuota::new("calls", limits.max_calls),
            waits: TenantQuota::new("waits", limits.max_long_polls),
            body_bytes: TenantQuota::new("body_bytes", limits.max_body_bytes),
            max_backlog: limits.max_backlog,
        }
    }

    /// Charges the current request to `caller`, at most once, until its [`RequestPermit`] is dropped.
    pub fn admit(&self, caller: &Caller) -> Result<()> {
        let Ok(request) = CURRENT_REQUEST.try_with(RequestPermit::clone) else { return Ok(()) };
        if request.acquired.get().is_some() {
            return Ok(());
        }
        let key = UserKey::from(caller);
        let call = self.calls.try_acquire(&key, 1)?;
        let body = self.body_bytes.try_acquire(&key, request.body_bytes)?;
        let _ = request.acquired.set(AcquiredPermits { _call: call, body });
        Ok(())
    }

    /// Counts a call against `max_long_polls` instead of `max_calls`, until the returned permits are dropped.
    pub fn switch_to_long_poll_quota(&self, caller: &Caller) -> Result<[QuotaPermit; 2]> {
        let key = UserKey::from(caller);
        Ok([self.waits.try_acquire(&key, 1)?, self.calls.release_temporarily(&key)])
    }
}

tokio::task_local! {
    static CURRENT_REQUEST: RequestPermit;
}

/// One request's use of the quotas. The listener creates it, and it is charged once the caller is authenticated.
#[derive(Clone)]
pub struct RequestPermit {
    body_bytes: usize,
    acquired: Arc<OnceLock<AcquiredPermits>>,
}

struct AcquiredPermits {
    _call: QuotaPermit,
    body: QuotaPermit,
}

impl RequestPermit {
    pub fn new(body_bytes: usize) -> Self {
        Self { body_bytes, acquired: Arc::default() }
    }

    /// Runs `future` with this permit as that of the current request.
    pub async fn scope<T>(&self, future: impl Future<Output = T>) -> T {
        CURRENT_REQUEST.scope(self.clone(), future).await
    }

    /// Charges the response even if it exceeds the quota, because it is already in memory; later requests are rejected
    /// instead. Returns `None` if the request was not admitted.
    pub fn charge_response(&self, response_bytes: usize) -> Option<QuotaPermit> {
        Some(self.acquired.get()?.body.force_acquire(response_bytes))
    }
}
