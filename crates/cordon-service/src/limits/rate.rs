//! The rate limit of each user and each app.

use std::{
    num::NonZeroU32,
    sync::atomic::{AtomicU32, Ordering},
};

use cordon_core::{Actor, ApiError, Caller, ErrorCode, Name};
use governor::{
    DefaultKeyedRateLimiter, Quota,
    clock::{Clock, DefaultClock},
};

use crate::error::Result;

const BURST_SECONDS: NonZeroU32 = NonZeroU32::new(10).unwrap();
const CALLS_PER_CLEANUP: u32 = 1 << 14;

/// All tokens of one user, or of one app, share a key.
#[derive(Clone, PartialEq, Eq, Hash)]
enum RateLimitKey {
    App { tenant: Name, app: Name },
    User { tenant: Name, user: Name },
}

pub(crate) struct RateLimiter {
    limiter: DefaultKeyedRateLimiter<RateLimitKey>,
    call_count: AtomicU32,
}

impl RateLimiter {
    pub fn new(calls_per_second: NonZeroU32) -> Self {
        let quota = Quota::per_second(calls_per_second).allow_burst(calls_per_second.saturating_mul(BURST_SECONDS));
        Self { limiter: DefaultKeyedRateLimiter::keyed(quota), call_count: AtomicU32::new(1) }
    }

    pub fn check(&self, caller: &Caller) -> Result<()> {
        let tenant = caller.tenant.clone();
        let key = match &caller.actor {
            Actor::App(app) => RateLimitKey::App { tenant, app: app.name.clone() },
            Actor::User(viewer) => RateLimitKey::User { tenant, user: viewer.user.clone() },
        };
        if self.call_count.fetch_add(1, Ordering::Relaxed).is_multiple_of(CALLS_PER_CLEANUP) {
            // Removes the keys whose burst capacity is fully replenished.
            self.limiter.retain_recent();
            self.limiter.shrink_to_fit();
        }
        self.limiter.check_key(&key).map_err(|not_until| {
            let wait_seconds = not_until.wait_time_from(DefaultClock::default().now()).as_secs() + 1;
            let detail = format!("Too many calls for this user. Try again in {wait_seconds} s.");
            ApiError { retry_after: Some(wait_seconds), ..ErrorCode::RateLimited.with_detail(detail) }
        })
    }
}
