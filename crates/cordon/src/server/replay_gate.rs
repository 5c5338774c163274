//! Keeps servers and workers off a restored store until the operator has reapplied what happened after the backup.

use std::{sync::Arc, time::Duration};

use anyhow::{Result, bail};
use cordon_store::{PendingReplay, Store};
use tokio_util::sync::CancellationToken;

const MAX_LISTED_TENANTS: usize = 20;
const POLL_INTERVAL: Duration = Duration::from_secs(1);

/// Says what is pending and which commands end that, or returns `None` if nothing is.
pub fn describe_pending_replays(replays: &[PendingReplay]) -> Option<String> {
    let taken_at = replays.iter().map(|replay| replay.backup_taken_at).min()?;
    let names: Vec<&str> = replays.iter().take(MAX_LISTED_TENANTS).map(|replay| &*replay.tenant).collect();
    let mut tenants = names.join(", ");
    if replays.len() > names.len() {
        tenants += &format!(" and {} more", replays.len() - names.len());
    }
    Some(format!(
        "This store was restored from a backup of {taken_at}, so whatever was erased, revoked or removed after that is \
         back. No server or worker runs until that is reapplied for these tenants: {tenants}.\n\
         With the same store settings, apply each tenant's latest export from `cordon audit --format jsonl`:\n  \
         cordon operator reapply FILE...\n\
         Or, if nothing was erased, revoked or removed after the backup:\n  \
         cordon operator reapply --nothing-to-reapply [--tenant TENANT]..."
    ))
}

pub async fn check_no_pending_replays(store: &Store) -> Result<()> {
    match describe_pending_replays(&store.reader().list_pending_replays().await?) {
        Some(description) => bail!(description),
        None => Ok(()),
    }
}

/// Cancels `shutdown` if a backup is restored into the database while this process is connected to it.
pub async fn stop_on_restore(store: Arc<Store>, shutdown: CancellationToken) {
    while shutdown.run_until_cancelled(tokio::time::sleep(POLL_INTERVAL)).await.is_some() {
        let replays = store.reader().list_pending_replays().await.unwrap_or_default();
        if let Some(description) = describe_pending_replays(&replays) {
            tracing::error!("{description}");
            shutdown.cancel();
        }
    }
}
