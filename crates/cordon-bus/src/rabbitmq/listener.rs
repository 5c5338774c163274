//! Receives the notifications of other processes, and periodically redeclares the queues.

use std::time::Duration;

use futures_util::StreamExt;
use lapin::options::BasicConsumeOptions;
use lapin::types::FieldTable;
use tokio::sync::broadcast;
use tokio::time::{Instant, timeout_at};
use uuid::Uuid;

use super::connection::{BrokerConnection, ConnectionRole, Endpoint, call_with_timeout};
use super::notification_batch::NotificationBatch;
use super::topology;
use crate::error::BusError;
use crate::message::Notification;

const REDECLARE_INTERVAL: Duration = Duration::from_secs(5);

pub(super) struct Listener {
    pub subscribers: broadcast::Sender<Notification>,
}

impl ConnectionRole for Listener {
    const NAME: &'static str = "listener";

    async fn serve(&mut self, broker: &BrokerConnection, endpoint: &Endpoint) -> Result<(), BusError> {
        let (channel, names) = (&broker.channel, &endpoint.names);
        // The name is unique per connection: the broker may still hold the previous exclusive queue for a connection
        // that it considers alive.
        let queue = format!("{}.{}", names.notification_exchange, Uuid::new_v4());
        call_with_timeout(topology::declare_notification_queue(channel, names, &queue)).await?;
        let options = BasicConsumeOptions { no_ack: true, ..Default::default() };
        let subscription = channel.basic_consume(queue.as_str().into(), "".into(), options, FieldTable::default());
        let mut messages = call_with_timeout(subscription).await?;
        loop {
            let redeclare_at = Instant::now() + REDECLARE_INTERVAL;
            while let Ok(message) = timeout_at(redeclare_at, messages.next()).await {
                self.forward_notifications(&message.ok_or(BusError::Disconnected)??.data, endpoint.process_id);
            }
            // No timeout is needed: missed heartbeats close a stalled connection, and no caller waits for this.
            topology::declare_topology(channel, names).await?;
            topology::declare_notification_queue(channel, names, &queue).await?;
        }
    }
}

impl Listener {
    fn forward_notifications(&self, body: &[u8], own_process_id: Uuid) {
        let Ok(NotificationBatch { process_id, notifications }) = serde_json::from_slice(body) else { return };
        if process_id == own_process_id {
            return;
        }
        for notification in notifications {
            self.subscribers.send(notification).ok();
        }
    }
}
