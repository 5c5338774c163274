//! Waits for an access request to change.

use cordon_bus::Notification;
use cordon_core::{Caller, limits};
use uuid::Uuid;

use crate::{error::Result, service::Service, waiter::Waiter};

const MAX_WAIT_SECONDS: u32 = 60;

impl Service {
    /// `wait_seconds` is the API's `wait` parameter.
    pub(super) fn start_long_poll(&self, wait_seconds: Option<u32>) -> Result<Waiter> {
        let timeout_seconds = limits::check_range("wait", wait_seconds, 0..=MAX_WAIT_SECONDS)?.unwrap_or(0);
        Ok(Waiter::new(&self.context, timeout_seconds))
    }

    /// Waits for a change to `request_id`, or to any request. Returns false after the timeout, and an error if the
    /// caller's token became invalid meanwhile.
    pub(super) async fn wait_for_request_change(
        &self,
        caller: &Caller,
        waiter: &mut Waiter,
        request_id: Option<Uuid>,
    ) -> Result<bool> {
        waiter.switch_to_long_poll_quota(&self.quotas, caller)?;
        let is_relevant = |notification| matches!(notification, Notification::Request(id) if request_id.is_none_or(|expected| expected == id));
        if !waiter.wait(is_relevant).await {
            return Ok(false);
        }
        self.revalidate_caller(caller).await?;
        Ok(true)
    }
}
