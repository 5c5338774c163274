//! Receives jobs from either transport, and acknowledges or requeues them.

use std::time::Duration;

use tokio::sync::mpsc;

use crate::message::ClassifyJob;
use crate::{in_process, rabbitmq};

/// Redelivery is immediate, so without this delay one brief fault would exhaust `DELIVERY_LIMIT`.
const REQUEUE_DELAY: Duration = Duration::from_millis(200);

pub struct Consumer(pub(crate) JobSource);

pub(crate) enum JobSource {
    InProcess(in_process::Queue),
    RabbitMq(mpsc::Receiver<(ClassifyJob, rabbitmq::AckHandle)>),
}

impl Consumer {
    /// Waits for the next job, across broker outages. Never resolves once the bus is closed. Cancel safe.
    pub async fn next(&mut self) -> Delivery {
        let received = match &mut self.0 {
            JobSource::InProcess(queue) => {
                queue.receive().await.map(|(job, handle)| (job, AckHandle::InProcess(handle)))
            }
            JobSource::RabbitMq(receiver) => {
                receiver.recv().await.map(|(job, handle)| (job, AckHandle::RabbitMq(handle)))
            }
        };
        match received {
            Some((job, ack_handle)) => Delivery { job, ack_handle },
            None => std::future::pending().await,
        }
    }
}

/// A job that stays on the bus until it is acknowledged. Dropping the delivery requeues the job.
pub struct Delivery {
    pub job: ClassifyJob,
    ack_handle: AckHandle,
}

enum AckHandle {
    InProcess(in_process::AckHandle),
    RabbitMq(rabbitmq::AckHandle),
}

impl Delivery {
    pub async fn ack(self) {
        match self.ack_handle {
            AckHandle::InProcess(handle) => handle.ack(),
            AckHandle::RabbitMq(handle) => handle.ack().await,
        }
    }

    /// Requeues the job after a short delay. Past [`DELIVERY_LIMIT`](crate::DELIVERY_LIMIT) it is dead-lettered instead.
    pub async fn requeue(self) {
        tokio::time::sleep(REQUEUE_DELAY).await;
    }
}
