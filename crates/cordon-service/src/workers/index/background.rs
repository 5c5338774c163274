//! The background task. It shortens a search's wait for the index, and removes erased memories from the files.

use std::{
    collections::BTreeSet,
    sync::{Arc, atomic::Ordering},
    time::{Duration, Instant},
};

use cordon_bus::Notification;
use cordon_core::Time;
use cordon_index::Index;
use cordon_store::StoredAudience;
use tokio::sync::broadcast::Receiver;
use tokio_util::sync::CancellationToken;
use uuid::Uuid;

use super::{Indexer, Progress, build_partition};
use crate::error::Result;

const POLL_INTERVAL: Duration = Duration::from_secs(1);
/// Notifications are collected for this long, so that a busy audience is indexed in batches.
const NOTIFICATION_BATCH_INTERVAL: Duration = Duration::from_millis(200);
/// A change can commit this long after the time that it carries.
const POLL_OVERLAP_MILLIS: i64 = 20_000;
const POLLS_PER_FULL_SCAN: u32 = 300;

impl Indexer {
    pub(super) async fn run(self: Arc<Self>, notifications: Receiver<Notification>, shutdown: CancellationToken) {
        shutdown.run_until_cancelled(self.follow_changes(notifications)).await;
        let _ = self.run_on_index(Index::flush).await;
    }

    /// Each round applies one page to each audience that is behind, so a long rebuild delays no other audience and no
    /// flush.
    async fn follow_changes(&self, mut notifications: Receiver<Notification>) {
        let mut last_poll: Option<(Instant, Time)> = None;
        let mut poll_count = 0;
        let mut last_reset_count = 0;
        let mut pending_ids = BTreeSet::new();
        loop {
            let is_poll_due = last_poll.is_none_or(|(polled_at, _)| polled_at.elapsed() >= POLL_INTERVAL);
            if is_poll_due {
                let reset_count = self.reset_counter.load(Ordering::SeqCst);
                let is_full_scan = poll_count % POLLS_PER_FULL_SCAN == 0 || reset_count != last_reset_count;
                let since = last_poll.filter(|_| !is_full_scan).map(|(_, time)| time.plus_millis(-POLL_OVERLAP_MILLIS));
                last_poll = Some((Instant::now(), self.store.clock().now()));
                last_reset_count = reset_count;
                poll_count = if self.poll_changes(since, &mut pending_ids).await.is_ok() { poll_count + 1 } else { 0 };
            }
            if self.sync_audiences(&mut pending_ids).await.is_err() {
                poll_count = 0;
            }
            if is_poll_due {
                let _ = self.run_on_index(Index::flush).await;
            }
            let interval = if pending_ids.is_empty() { NOTIFICATION_BATCH_INTERVAL } else { Duration::ZERO };
            let collect_notifications = async {
                loop {
                    if let Ok(Notification::Audience(id)) = notifications.recv().await {
                        pending_ids.insert(id);
                    }
                }
            };
            let _ = tokio::time::timeout(interval, collect_notifications).await;
        }
    }

    /// Adds the audiences that changed after `since`, or all of them, to `pending_ids`.
    async fn poll_changes(&self, since: Option<Time>, pending_ids: &mut BTreeSet<Uuid>) -> Result<()> {
        let changed = self.store.reader().list_audiences_changed_since(since.unwrap_or(Time::from_millis(0))).await?;
        pending_ids.extend(changed);
        if since.is_none() {
            pending_ids.extend(self.index.list_versions().into_iter().map(|(id, _)| id));
        }
        Ok(())
    }

    /// Leaves in `pending_ids` the audiences that are still behind. One audience's error does not stop the others.
    async fn sync_audiences(&self, pending_ids: &mut BTreeSet<Uuid>) -> Result<()> {
        let mut outcome = Ok(());
        for group in Vec::from_iter(std::mem::take(pending_ids)).chunks(500) {
            let live = self.store.reader().load_audiences(group).await?;
            for audience in &live {
                match self.sync_audience(audience).await {
                    Ok(Progress::Done { .. }) => {}
                    Ok(Progress::Behind) => pending_ids.extend([audience.id]),
                    Err(error) => outcome = Err(error),
                }
            }
            for &erased_id in group.iter().filter(|id| !live.iter().any(|audience| audience.id == **id)) {
                self.run_on_index(move |index| index.drop_partition(erased_id)).await?;
            }
        }
        outcome
    }

    async fn sync_audience(&self, audience: &StoredAudience) -> Result<Progress> {
        let partition = build_partition(audience);
        if self.index.has_unpurged_files(audience.id) {
            let partition = partition.clone();
            self.run_on_index(move |index| index.load_partition(&partition)).await?;
        }
        let mut target_version = audience.version;
        self.apply_next_page(audience, &partition, &mut target_version).await
    }
}
