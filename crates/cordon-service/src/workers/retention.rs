//! Applies changes of retention to stored memories, in one short transaction for each batch.

use std::time::{Duration, Instant};

use cordon_core::Name;

use crate::{context::Context, error::Result};

/// After each batch, the lock is left free for this many times as long as it was held.
const PAUSE_FACTOR: u32 = 3;
/// How long the worker stays with one tenant before it moves to the next.
const TIME_SLICE: Duration = Duration::from_secs(2);

pub(super) async fn apply_retention_changes(context: &Context) -> Result<()> {
    for tenant in context.store.reader().list_tenants_with_retention_changes().await? {
        apply_tenant_retention_changes(context, &tenant, TIME_SLICE).await?;
    }
    Ok(())
}

/// Returns once the tenant's changes are finished, or after `timeout`.
pub(crate) async fn apply_tenant_retention_changes(context: &Context, tenant: &Name, timeout: Duration) -> Result<()> {
    let started_at = Instant::now();
    while started_at.elapsed() < timeout {
        let mut transaction = context.store.begin(tenant).await?;
        let locked_at = Instant::now();
        let is_unfinished = transaction.apply_retention_batch(tenant).await?;
        transaction.commit().await?;
        if !is_unfinished {
            break;
        }
        tokio::time::sleep(locked_at.elapsed() * PAUSE_FACTOR).await;
    }
    Ok(())
}
