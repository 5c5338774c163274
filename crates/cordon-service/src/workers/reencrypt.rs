//! Re-encrypts the store in the background, after a key rotation.

use std::time::{Duration, Instant};

use cordon_store::{ReencryptionProgress, Store, StoreError};

use crate::error::Result;

const REPORT_INTERVAL: Duration = Duration::from_secs(2);
/// Keeps a batch that stopped at a locked row from being retried in a busy loop.
const MIN_PAUSE: Duration = Duration::from_millis(2);
const MAX_PAUSE: Duration = Duration::from_millis(250);

pub(super) async fn run(store: &Store) -> Result<()> {
    let remaining_rows = metrics::gauge!("cordon_reencryption_remaining_rows");
    let mut has_found_work = false;
    let report = |ReencryptionProgress { done_row_count, total_row_count }| {
        has_found_work = true;
        remaining_rows.set((total_row_count - done_row_count) as f64);
        tracing::info!(done = done_row_count, of = total_row_count, "re-encrypting the store");
    };
    finish_reencryption(store, report).await?;
    remaining_rows.set(0);
    if has_found_work {
        tracing::info!("the store is re-encrypted, and its retired keys are deleted");
    }
    Ok(())
}

/// Returns once the store has no retired keys. Until then it calls `report`, at once and every two seconds.
pub async fn finish_reencryption(
    store: &Store,
    mut report: impl FnMut(ReencryptionProgress),
) -> Result<(), StoreError> {
    let mut reported_at: Option<Instant> = None;
    while let Some(progress) = store.reader().get_reencryption_progress().await? {
        if reported_at.is_none_or(|reported_at| reported_at.elapsed() >= REPORT_INTERVAL) {
            report(progress);
            reported_at = Some(Instant::now());
        }
        let started_at = Instant::now();
        store.advance_reencryption().await?;
        // Leaves the database to requests for as long as the batch took.
        tokio::time::sleep(started_at.elapsed().clamp(MIN_PAUSE, MAX_PAUSE)).await;
    }
    Ok(())
}
