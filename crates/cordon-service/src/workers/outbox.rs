//! Publishes outbox rows that are due: retries, and work whose lease has expired.

use crate::{context::Context, error::Result};

pub(super) async fn publish_due_work(context: &Context) -> Result<()> {
    if !context.bus.is_connected() {
        return Ok(());
    }
    for queue in context.store.reader().list_queues_with_due_work().await? {
        let mut transaction = context.store.begin(&queue.tenant).await?;
        transaction.reclaim_expired_leases(&queue).await?;
        let messages = transaction.lease_classify_jobs(&queue, context.max_in_flight).await?;
        transaction.commit().await?;
        context.publish_classify_jobs(messages).await;
    }
    Ok(())
}
