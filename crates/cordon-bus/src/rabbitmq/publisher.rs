//! Publishes jobs with publisher confirms, and notifications without.

use std::collections::HashSet;
use std::time::Duration;

use lapin::options::{BasicPublishOptions, ConfirmSelectOptions};
use lapin::{BasicProperties, Channel, Confirmation, ConnectionStatus};
use tokio::sync::{mpsc, watch};
use tokio::time::{Instant, timeout};

use super::connection::{BrokerConnection, ConnectionRole, Endpoint, call_with_timeout};
use super::notification_batch::NotificationBatch;
use super::topology::{self, TopologyNames};
use crate::error::BusError;
use crate::message::{ClassifyJob, NOTIFICATION_BUFFER_SIZE, Notification};

const PERSISTENT_DELIVERY_MODE: u8 = 2;
const STATUS_CHECK_INTERVAL: Duration = Duration::from_millis(250);
const DEAD_LETTER_COUNT_INTERVAL: Duration = Duration::from_secs(15);

pub(super) enum PublisherState {
    Starting,
    Connected { connection: ConnectionStatus, channel: Channel },
    Disconnected,
}

impl PublisherState {
    pub fn get_open_channel(&self) -> Result<Channel, BusError> {
        match self {
            Self::Connected { connection, channel } if connection.connected() && channel.status().connected() => {
                if connection.blocked() {
                    Err(BusError::Blocked)
                } else {
                    Ok(channel.clone())
                }
            }
            _ => Err(BusError::Disconnected),
        }
    }
}

pub(super) struct Publisher {
    pub state: watch::Sender<PublisherState>,
    pub notifications: mpsc::Receiver<Notification>,
}

impl ConnectionRole for Publisher {
    const NAME: &'static str = "publisher";

    async fn serve(&mut self, broker: &BrokerConnection, endpoint: &Endpoint) -> Result<(), BusError> {
        let confirm_channel = call_with_timeout(broker.connection.create_channel()).await?;
        call_with_timeout(confirm_channel.confirm_select(ConfirmSelectOptions::default())).await?;
        self.state.send_replace(PublisherState::Connected {
            connection: broker.connection.status().clone(),
            channel: confirm_channel.clone(),
        });

        let mut last_counted_at = Instant::now();
        while confirm_channel.status().connected() && broker.channel.status().connected() {
            if last_counted_at.elapsed() > DEAD_LETTER_COUNT_INTERVAL && !broker.connection.status().blocked() {
                call_with_timeout(topology::declare_topology(&broker.channel, &endpoint.names)).await.ok();
                last_counted_at = Instant::now();
            }
            let mut notifications = Vec::new();
            let receive_batch = self.notifications.recv_many(&mut notifications, NOTIFICATION_BUFFER_SIZE);
            if timeout(STATUS_CHECK_INTERVAL, receive_batch).await == Ok(0) {
                return Ok(());
            }
            if notifications.is_empty() || broker.connection.status().blocked() {
                continue;
            }
            match call_with_timeout(publish_notifications(&broker.channel, endpoint, notifications)).await {
                // A timeout may mean that a resource alarm has just started, which would block a new connection too.
                // Heartbeats detect a dead connection.
                Ok(()) | Err(BusError::TimedOut) => {}
                Err(error) => return Err(error),
            }
        }
        Err(BusError::Disconnected)
    }

    fn on_disconnect(&mut self) {
        self.state.send_replace(PublisherState::Disconnected);
    }
}

async fn publish_notifications(
    channel: &Channel,
    endpoint: &Endpoint,
    mut notifications: Vec<Notification>,
) -> Result<(), BusError> {
    let mut seen = HashSet::new();
    notifications.retain(|notification| seen.insert(*notification));
    let body = serde_json::to_vec(&NotificationBatch { process_id: endpoint.process_id, notifications })?;
    let exchange = endpoint.names.notification_exchange.as_str().into();
    channel
        .basic_publish(exchange, "".into(), BasicPublishOptions::default(), &body, build_json_properties())
        .await?
        .await?;
    Ok(())
}

/// Publishes all `jobs` before it waits for the first confirm.
pub(super) async fn publish_jobs(
    channel: &Channel,
    names: &TopologyNames,
    jobs: &[ClassifyJob],
) -> Result<(), BusError> {
    let mandatory = BasicPublishOptions { mandatory: true, ..Default::default() };
    let mut confirms = Vec::with_capacity(jobs.len());
    for job in jobs {
        let (queue, body) = (names.work_queue.as_str().into(), serde_json::to_vec(job)?);
        let properties = build_json_properties().with_delivery_mode(PERSISTENT_DELIVERY_MODE);
        confirms.push(channel.basic_publish("".into(), queue, mandatory, &body, properties).await?);
    }
    let mut result = Ok(());
    // Every confirm is awaited, because lapin retains those that are dropped.
    for confirm in confirms {
        match confirm.await? {
            Confirmation::Ack(None) => {}
            // The broker acknowledges a message that it could not route, after returning it.
            Confirmation::Ack(Some(_)) => result = Err(BusError::Unroutable),
            Confirmation::Nack(_) | Confirmation::NotRequested => result = Err(BusError::Rejected),
        }
    }
    result
}

fn build_json_properties() -> BasicProperties {
    BasicProperties::default().with_content_type("application/json".into())
}
