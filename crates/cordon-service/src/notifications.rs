//! Commits a change to an access or publication request, and tells webhooks and long polls about it.

use cordon_bus::Notification;
use cordon_store::{Transaction, WebhookEvent};
use uuid::Uuid;

use crate::{audit::PendingAudit, error::Result, service::Service};

impl Service {
    /// If `webhook_status` is set, the audited action goes to the webhook's outbox in the same transaction.
    pub(crate) async fn commit_and_notify(
        &self,
        mut transaction: Transaction<'_>,
        audit: &mut PendingAudit,
        request_id: Uuid,
        webhook_status: Option<String>,
    ) -> Result<()> {
        if let Some(status) = webhook_status {
            let event = WebhookEvent {
                id: Uuid::now_v7(),
                action: audit.event.action.clone(),
                request_id,
                status,
                console_url: format!("{}console", self.public_url),
                created_at: transaction.now,
                attempts: 0,
            };
            transaction.enqueue_webhook_event(&audit.event.tenant, event).await?;
        }
        audit.commit(transaction).await?;
        self.context.bus.notify(Notification::Request(request_id));
        Ok(())
    }
}
