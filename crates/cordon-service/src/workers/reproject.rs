//! Rebuilds stale projections in the background, after a change of policy or rules. Each tenant has its own task.

use std::{collections::HashMap, sync::Arc, time::Duration};

use cordon_core::Name;
use cordon_store::StoredAudience;
use tokio::{
    sync::{Notify, Semaphore},
    task::{AbortHandle, JoinSet},
};
use uuid::Uuid;

use crate::{context::Context, error::Result};

const BATCH_SIZE: u32 = 64;
const AUDIENCE_PAGE_SIZE: u32 = 32;
/// The number of tenants that work on a page of audiences at once.
const MAX_ACTIVE_TENANTS: usize = 8;
const POLL_INTERVAL: Duration = Duration::from_secs(1);

pub(super) async fn run(context: Arc<Context>, policy_changed: Arc<Notify>) {
    let permits = Arc::new(Semaphore::new(MAX_ACTIVE_TENANTS));
    let mut tasks = JoinSet::new();
    let mut tasks_by_tenant: HashMap<Name, AbortHandle> = HashMap::new();
    loop {
        // An error was logged where it arose, and the next poll retries.
        let tenants = context.store.reader().list_reprojecting_tenants().await.unwrap_or_default();
        while tasks.try_join_next().is_some() {}
        tasks_by_tenant.retain(|_, task| !task.is_finished());
        for tenant in tenants {
            tasks_by_tenant
                .entry(tenant.clone())
                .or_insert_with(|| tasks.spawn(reproject_tenant(context.clone(), tenant, permits.clone())));
        }
        let _ = tokio::time::timeout(POLL_INTERVAL, policy_changed.notified()).await;
    }
}

/// Visits the tenant's marked audiences round-robin, until a whole pass has found nothing to do.
async fn reproject_tenant(context: Arc<Context>, tenant: Name, permits: Arc<Semaphore>) -> Result<()> {
    let mut cursor = Uuid::nil();
    let mut has_found_work = false;
    loop {
        let _permit = permits.acquire().await;
        let audiences = context.store.reader().list_reprojecting_audiences(&tenant, cursor, AUDIENCE_PAGE_SIZE).await?;
        for audience in &audiences {
            has_found_work |= reproject_one_batch(&context, audience).await?;
        }
        match audiences.last() {
            Some(last) => cursor = last.id,
            None if has_found_work => (cursor, has_found_work) = (Uuid::nil(), false),
            None => return Ok(()),
        }
    }
}

/// Returns false if all of the audience's stale memories are in the outbox.
async fn reproject_one_batch(context: &Context, audience: &StoredAudience) -> Result<bool> {
    let stale_ids = context.store.reader().list_stale_memory_ids(audience, BATCH_SIZE).await?;
    if !stale_ids.is_empty() {
        context.reproject(&audience.tenant, stale_ids).await?;
    } else if context.store.reader().has_stale_memories(audience).await? {
        return Ok(false);
    } else {
        let mut transaction = context.store.begin(&audience.tenant).await?;
        transaction.finish_reprojection(audience).await?;
        transaction.commit().await?;
    }
    Ok(true)
}
