//! The backlog's size, and whether this process is ready.

use std::{
    collections::HashMap,
    sync::{Mutex, PoisonError},
    time::{Duration, Instant},
};

use cordon_core::{ApiError, ErrorCode};
use cordon_store::QueueKey;

use crate::{
    context::Context,
    error::{Result, unavailable_error},
};

const PING_TIMEOUT: Duration = Duration::from_secs(2);
/// A failed audit commit makes the node unready only this long: without requests it could not observe a recovery.
const AUDIT_FAILURE_TTL: Duration = Duration::from_secs(10);
const FULL_BACKLOG_RETRY_SECONDS: u64 = 5;
/// A user may always queue `max_backlog / GUARANTEED_SHARE_DIVISOR`, so a colleague's full backlog rejects none of it.
const GUARANTEED_SHARE_DIVISOR: u64 = 64;

#[derive(Default)]
pub(crate) struct Health {
    /// As of the last measurement, so that a write need not count rows.
    queue_lengths: Mutex<HashMap<QueueKey, u64>>,
    audit_failed_at: Mutex<Option<Instant>>,
}

impl Health {
    pub fn record_audit_commit(&self, is_success: bool) {
        *self.audit_failed_at.lock().unwrap_or_else(PoisonError::into_inner) = (!is_success).then(Instant::now);
    }

    pub fn check_backlog(&self, queue: &QueueKey, max_backlog: u64) -> Result<()> {
        let queue_lengths = self.queue_lengths.lock().unwrap_or_else(PoisonError::into_inner);
        let tenant_queues =
            queue_lengths.iter().filter(|(key, _)| key.tenant == queue.tenant && key.is_bulk == queue.is_bulk);
        if queue_lengths.get(queue).is_none_or(|length| *length < max_backlog / GUARANTEED_SHARE_DIVISOR)
            || tenant_queues.map(|(_, length)| length).sum::<u64>() < max_backlog
        {
            return Ok(());
        }
        metrics::counter!("cordon_shed_calls", "limit" => "backlog").increment(1);
        let error = ErrorCode::RateLimited
            .with_detail("Too many of this tenant's memories wait to be classified. Try again shortly.");
        Err(ApiError { retry_after: Some(FULL_BACKLOG_RETRY_SECONDS), ..error })
    }

    /// Without the broker, requests are still served and writes are still durable, so that is only a degraded status.
    pub async fn check_ready(&self, context: &Context) -> Result<&'static str> {
        if context.shutdown.is_cancelled() {
            return Err(unavailable_error("This process is stopping."));
        }
        let check_store = async {
            context.store.check_disk_space().await?;
            context.store.ping().await
        };
        let ping = tokio::time::timeout(PING_TIMEOUT, check_store).await;
        ping.map_err(|_| unavailable_error("The store does not answer."))??;
        let audit_failed_at = *self.audit_failed_at.lock().unwrap_or_else(PoisonError::into_inner);
        if audit_failed_at.is_some_and(|failed_at| failed_at.elapsed() < AUDIT_FAILURE_TTL) {
            return Err(unavailable_error("The store rejects audit records, so no text can be served."));
        }
        Ok(if context.bus.is_connected() { "ok" } else { "degraded: without the broker, new memories stay pending" })
    }

    pub async fn measure_backlog(&self, context: &Context) -> Result<()> {
        metrics::gauge!("cordon_broker_connected").set(u8::from(context.bus.is_connected()));
        let workload = context.store.reader().get_workload().await?;
        let age_millis = workload.oldest_pending_at.map_or(0, |time| context.clock.now().millis() - time.millis());
        metrics::gauge!("cordon_backlog_memories").set(workload.queue_lengths.values().sum::<u64>() as f64);
        metrics::gauge!("cordon_backlog_age_seconds").set(age_millis.max(0) as f64 / 1000.0);
        metrics::gauge!("cordon_withheld_memories_stored").set(workload.withheld_count as f64);
        metrics::gauge!("cordon_unchained_audit_lines").set(workload.unchained_record_count as f64);
        *self.queue_lengths.lock().unwrap_or_else(PoisonError::into_inner) = workload.queue_lengths;
        Ok(())
    }
}
