//! The bus handle, which dispatches each call to the configured transport.

use std::sync::Arc;

use tokio::sync::broadcast;
use uuid::Uuid;

use crate::consumer::{Consumer, JobSource};
use crate::error::BusError;
use crate::message::{ClassifyJob, NOTIFICATION_BUFFER_SIZE, Notification};
use crate::{in_process, rabbitmq};

#[derive(Clone)]
pub struct Bus {
    transport: Transport,
    notifications: broadcast::Sender<Notification>,
}

#[derive(Clone)]
enum Transport {
    InProcess(in_process::Queue),
    RabbitMq(Arc<rabbitmq::Broker>),
}

impl Bus {
    pub fn in_process() -> Self {
        Self {
            transport: Transport::InProcess(in_process::Queue::new()),
            notifications: broadcast::Sender::new(NOTIFICATION_BUFFER_SIZE),
        }
    }

    /// Connects in the background, and reconnects whenever the connection is lost. Call it inside a tokio runtime.
    pub fn rabbitmq(url: &str, store_id: Uuid) -> Result<Self, BusError> {
        let notifications = broadcast::Sender::new(NOTIFICATION_BUFFER_SIZE);
        let broker = rabbitmq::Broker::start(url, store_id, notifications.clone())?;
        Ok(Self { transport: Transport::RabbitMq(Arc::new(broker)), notifications })
    }

    /// Returns within a few seconds. On success all `jobs` are enqueued; on failure some of them may be.
    pub async fn send(&self, jobs: Vec<ClassifyJob>) -> Result<(), BusError> {
        match &self.transport {
            Transport::InProcess(queue) => queue.send(jobs),
            Transport::RabbitMq(broker) => broker.send(&jobs).await,
        }
    }

    /// Starts consuming jobs. RabbitMQ delivers at most `prefetch` unacknowledged messages to a consumer.
    pub fn create_consumer(&self, prefetch: u16) -> Consumer {
        Consumer(match &self.transport {
            Transport::InProcess(queue) => JobSource::InProcess(queue.clone()),
            Transport::RabbitMq(broker) => JobSource::RabbitMq(broker.start_consumer(prefetch)),
        })
    }

    /// Delivers `notification` to this process immediately and to the others by fanout. Never blocks.
    pub fn notify(&self, notification: Notification) {
        self.notifications.send(notification).ok();
        if let Transport::RabbitMq(broker) = &self.transport {
            broker.enqueue_notification(notification);
        }
    }

    pub fn subscribe(&self) -> broadcast::Receiver<Notification> {
        self.notifications.subscribe()
    }

    /// Whether jobs can be sent now. A broker that blocks publishers counts as not connected.
    pub fn is_connected(&self) -> bool {
        match &self.transport {
            Transport::InProcess(_) => true,
            Transport::RabbitMq(broker) => broker.is_connected(),
        }
    }

    /// Disconnects from the broker, which redelivers unacknowledged jobs to other consumers.
    pub async fn close(&self) {
        if let Transport::RabbitMq(broker) = &self.transport {
            broker.close().await;
        }
    }
}

#[cfg(test)]
mod tests {
    use std::assert_matches;

    use futures_util::FutureExt;

    use super::*;
    use crate::message::DELIVERY_LIMIT;

    fn create_job() -> ClassifyJob {
        ClassifyJob { memory_ids: vec![Uuid::new_v4()] }
    }

    #[tokio::test]
    async fn acknowledged_job_is_delivered_once() {
        let (bus, job) = (Bus::in_process(), create_job());
        let (mut first_consumer, mut second_consumer) = (bus.create_consumer(1), bus.create_consumer(1));
        assert!(first_consumer.next().now_or_never().is_none());
        bus.send(vec![job.clone()]).await.unwrap();
        let delivery = second_consumer.next().await;
        assert_eq!(delivery.job, job);
        delivery.ack().await;
        assert!(first_consumer.next().now_or_never().is_none());
    }

    #[tokio::test]
    async fn unacknowledged_job_is_redelivered_up_to_the_delivery_limit() {
        let bus = Bus::in_process();
        let mut consumer = bus.create_consumer(1);
        bus.send(vec![create_job()]).await.unwrap();
        consumer.next().await.requeue().await;
        let redelivery_count = std::iter::from_fn(|| consumer.next().now_or_never()).count();
        assert_eq!(redelivery_count, usize::from(DELIVERY_LIMIT));
    }

    #[tokio::test]
    async fn full_queue_rejects_without_blocking() {
        let bus = Bus::in_process();
        bus.send(vec![create_job(); in_process::QUEUE_CAPACITY]).await.unwrap();
        assert_matches!(bus.send(vec![create_job()]).await, Err(BusError::Rejected));
    }

    #[test]
    fn notification_reaches_every_subscriber() {
        let (bus, notification) = (Bus::in_process(), Notification::Request(Uuid::new_v4()));
        let subscribers = [bus.subscribe(), bus.clone().subscribe()];
        bus.notify(notification);
        for mut subscriber in subscribers {
            assert_eq!(subscriber.try_recv(), Ok(notification));
        }
    }
}
