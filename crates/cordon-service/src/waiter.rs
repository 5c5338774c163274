//! Waits for a notification on the bus. Notifications can be lost, so a waiter also polls.

use std::time::Duration;

use cordon_bus::Notification;
use cordon_core::Caller;
use tokio::{
    sync::broadcast::Receiver,
    time::{Instant, timeout_at},
};
use tokio_util::sync::CancellationToken;

use crate::{
    context::Context,
    error::Result,
    limits::{QuotaPermit, RequestQuotas},
};

const POLL_INTERVAL: Duration = Duration::from_millis(400);

pub(crate) struct Waiter {
    notifications: Receiver<Notification>,
    deadline: Instant,
    shutdown: CancellationToken,
    long_poll_permits: Option<[QuotaPermit; 2]>,
}

impl Waiter {
    /// Subscribes to notifications, so create it before reading the awaited state for the first time.
    pub fn new(context: &Context, timeout_seconds: u32) -> Self {
        Self {
            notifications: context.bus.subscribe(),
            deadline: Instant::now() + Duration::from_secs(timeout_seconds.into()),
            shutdown: context.shutdown.clone(),
            long_poll_permits: None,
        }
    }

    /// Counts the call against the quota of long polls, and not against that of active calls.
    pub fn switch_to_long_poll_quota(&mut self, quotas: &RequestQuotas, caller: &Caller) -> Result<()> {
        if self.long_poll_permits.is_none() && Instant::now() < self.deadline {
            self.long_poll_permits = Some(quotas.switch_to_long_poll_quota(caller)?);
        }
        Ok(())
    }

    /// Returns true after a relevant notification or `POLL_INTERVAL`, and false after the timeout or during shutdown.
    pub async fn wait(&mut self, is_relevant: impl Fn(Notification) -> bool) -> bool {
        if Instant::now() >= self.deadline || self.shutdown.is_cancelled() {
            return false;
        }
        let relevant_notification =
            async { while self.notifications.recv().await.is_ok_and(|notification| !is_relevant(notification)) {} };
        let _ = timeout_at(self.deadline.min(Instant::now() + POLL_INTERVAL), relevant_notification).await;
        true
    }
}
