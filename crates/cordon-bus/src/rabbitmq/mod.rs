//! The bus over RabbitMQ, 3.10 and later.
//!
//! The publisher, the notification listener and each consumer have separate connections. During a memory or disk alarm
//! the broker stops reading from every connection that publishes, and consumers must keep acknowledging to clear the
//! alarm.

mod connection;
mod consumer;
mod listener;
mod notification_batch;
mod publisher;
mod topology;

use std::sync::Arc;

use tokio::runtime::Handle;
use tokio::sync::{broadcast, mpsc, watch};
use tokio_util::task::TaskTracker;
use uuid::Uuid;

use crate::error::BusError;
use crate::message::{ClassifyJob, NOTIFICATION_BUFFER_SIZE, Notification};
use connection::{ConnectionRole, Endpoint};
pub(crate) use consumer::AckHandle;
use publisher::PublisherState;
pub use topology::TopologyNames;

pub(crate) struct Broker {
    endpoint: Arc<Endpoint>,
    publisher_state: watch::Receiver<PublisherState>,
    outgoing_notifications: mpsc::Sender<Notification>,
    runtime: Handle,
    tasks: TaskTracker,
}

impl Broker {
    pub(crate) fn start(
        url: &str,
        store_id: Uuid,
        subscribers: broadcast::Sender<Notification>,
    ) -> Result<Self, BusError> {
        let endpoint = Arc::new(Endpoint::new(url, store_id)?);
        let (state, publisher_state) = watch::channel(PublisherState::Starting);
        let (outgoing_notifications, notifications) = mpsc::channel(NOTIFICATION_BUFFER_SIZE);
        let broker = Self {
            endpoint,
            publisher_state,
            outgoing_notifications,
            runtime: Handle::current(),
            tasks: TaskTracker::new(),
        };
        broker.spawn_connection(publisher::Publisher { state, notifications });
        broker.spawn_connection(listener::Listener { subscribers });
        Ok(broker)
    }

    fn spawn_connection(&self, role: impl ConnectionRole) {
        self.tasks.spawn_on(connection::keep_connected(self.endpoint.clone(), role), &self.runtime);
    }

    pub(crate) async fn send(&self, jobs: &[ClassifyJob]) -> Result<(), BusError> {
        connection::call_with_timeout(async {
            // Jobs sent during startup wait for the first connection attempt, rather than for an outbox retry.
            self.publisher_state.clone().wait_for(|state| !matches!(state, PublisherState::Starting)).await.ok();
            let channel = self.publisher_state.borrow().get_open_channel()?;
            publisher::publish_jobs(&channel, &self.endpoint.names, jobs).await
        })
        .await
    }

    pub(crate) fn start_consumer(&self, prefetch: u16) -> mpsc::Receiver<(ClassifyJob, AckHandle)> {
        // To RabbitMQ a prefetch of zero means no limit.
        let prefetch = prefetch.max(1);
        let (deliveries, receiver) = mpsc::channel(prefetch.into());
        self.spawn_connection(consumer::Consumer { prefetch, deliveries });
        receiver
    }

    pub(crate) fn enqueue_notification(&self, notification: Notification) {
        self.outgoing_notifications.try_send(notification).ok();
    }

    pub(crate) fn is_connected(&self) -> bool {
        self.publisher_state.borrow().get_open_channel().is_ok()
    }

    pub(crate) async fn close(&self) {
        self.endpoint.shutdown.cancel();
        self.tasks.close();
        self.tasks.wait().await;
    }
}

impl Drop for Broker {
    fn drop(&mut self) {
        self.endpoint.shutdown.cancel();
    }
}
