//! Removes what deleted and expired memories leave behind: rows of the change log, and empty audiences.

use std::{collections::VecDeque, time::Duration};

use super::BatchTimer;
use crate::{context::Context, error::Result};

/// A row is compacted this long after it was seen, by when a running node has applied it. A node that has not applied
/// it still converges, at the cost of checking its partition's ids.
const COMPACTION_DELAY: Duration = Duration::from_secs(2);

pub(super) async fn compact_change_logs(context: &Context) -> Result<()> {
    let logs = context.store.reader().list_uncompacted_logs().await?;
    tokio::time::sleep(COMPACTION_DELAY).await;
    let mut queue = VecDeque::from(logs);
    while let Some(tenant) = queue.front().map(|log| log.tenant.clone()) {
        let mut transaction = context.store.begin(&tenant).await?;
        let timer = BatchTimer::start();
        while let Some(log) = queue.pop_front_if(|log| log.tenant == tenant) {
            if transaction.compact_change_batch(log.audience_id, log.version).await? {
                queue.push_back(log);
            }
            if timer.is_expired() {
                break;
            }
        }
        timer.commit_and_pause(transaction).await?;
    }
    Ok(())
}

/// Each node drops an erased audience's index partition, and `expire::purge_erased_audiences` deletes its rows.
pub(super) async fn erase_empty_audiences(context: &Context) -> Result<()> {
    loop {
        let mut queue = VecDeque::from(context.store.reader().list_empty_audiences().await?);
        if queue.is_empty() {
            return Ok(());
        }
        while let Some(tenant) = queue.front().map(|(_, tenant)| tenant.clone()) {
            let mut transaction = context.store.begin(&tenant).await?;
            let timer = BatchTimer::start();
            let mut erased_ids = Vec::new();
            while let Some((audience_id, _)) = queue.pop_front_if(|(_, other_tenant)| *other_tenant == tenant) {
                if transaction.erase_audience_if_empty(audience_id).await? {
                    erased_ids.push(audience_id);
                }
                if timer.is_expired() {
                    break;
                }
            }
            timer.commit_and_pause(transaction).await?;
            context.notify_audiences_changed(erased_ids);
        }
    }
}
