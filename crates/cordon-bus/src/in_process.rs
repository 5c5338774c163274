//! The embedded deployment's queue.

use std::sync::Arc;

use tokio::sync::{Mutex, mpsc};

use crate::error::BusError;
use crate::message::{ClassifyJob, DELIVERY_LIMIT};

pub(crate) const QUEUE_CAPACITY: usize = 16_384;

struct Message {
    job: ClassifyJob,
    redelivery_count: u8,
}

#[derive(Clone)]
pub(crate) struct Queue {
    sender: mpsc::Sender<Message>,
    receiver: Arc<Mutex<mpsc::Receiver<Message>>>,
}

impl Queue {
    pub(crate) fn new() -> Self {
        let (sender, receiver) = mpsc::channel(QUEUE_CAPACITY);
        Self { sender, receiver: Arc::new(Mutex::new(receiver)) }
    }

    pub(crate) fn send(&self, jobs: Vec<ClassifyJob>) -> Result<(), BusError> {
        jobs.into_iter()
            .try_for_each(|job| self.sender.try_send(Message { job, redelivery_count: 0 }))
            .map_err(|_| BusError::Rejected)
    }

    pub(crate) async fn receive(&self) -> Option<(ClassifyJob, AckHandle)> {
        let message = self.receiver.lock().await.recv().await?;
        Some((message.job.clone(), AckHandle { unacknowledged: Some(message), sender: self.sender.clone() }))
    }
}

pub(crate) struct AckHandle {
    unacknowledged: Option<Message>,
    sender: mpsc::Sender<Message>,
}

impl AckHandle {
    pub(crate) fn ack(mut self) {
        self.unacknowledged = None;
    }
}

impl Drop for AckHandle {
    fn drop(&mut self) {
        if let Some(Message { job, redelivery_count }) = self.unacknowledged.take()
            && redelivery_count < DELIVERY_LIMIT
        {
            self.sender.try_send(Message { job, redelivery_count: redelivery_count + 1 }).ok();
        }
    }
}
