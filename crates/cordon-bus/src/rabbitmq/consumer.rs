//! Consumes jobs from the work queue, and acknowledges or rejects them.

use futures_util::StreamExt;
use lapin::Acker;
use lapin::options::{BasicAckOptions, BasicConsumeOptions, BasicQosOptions, BasicRejectOptions};
use lapin::types::FieldTable;
use tokio::runtime::Handle;
use tokio::sync::mpsc;

use super::connection::{BrokerConnection, ConnectionRole, Endpoint, call_with_timeout};
use crate::error::BusError;
use crate::message::ClassifyJob;

pub(super) struct Consumer {
    pub prefetch: u16,
    pub deliveries: mpsc::Sender<(ClassifyJob, AckHandle)>,
}

impl ConnectionRole for Consumer {
    const NAME: &'static str = "consumer";

    async fn serve(&mut self, broker: &BrokerConnection, endpoint: &Endpoint) -> Result<(), BusError> {
        call_with_timeout(broker.channel.basic_qos(self.prefetch, BasicQosOptions::default())).await?;
        let (queue, options) = (endpoint.names.work_queue.as_str().into(), BasicConsumeOptions::default());
        let mut messages =
            call_with_timeout(broker.channel.basic_consume(queue, "".into(), options, FieldTable::default())).await?;
        loop {
            let message = tokio::select! {
                // The stream ends when the queue is deleted.
                message = messages.next() => message.ok_or(BusError::Unroutable)??,
                () = self.deliveries.closed() => return Ok(()),
            };
            let Ok(job) = serde_json::from_slice(&message.data) else {
                tracing::warn!(bytes = message.data.len(), "dead-lettering a message that is not a valid job");
                call_with_timeout(message.acker.reject(BasicRejectOptions { requeue: false })).await?;
                continue;
            };
            let ack_handle = AckHandle { unacknowledged: Some(message.acker), runtime: Handle::current() };
            if self.deliveries.send((job, ack_handle)).await.is_err() {
                return Ok(());
            }
        }
    }
}

/// An ack or a reject fails only if the connection does, and the broker then redelivers the message.
pub(crate) struct AckHandle {
    unacknowledged: Option<Acker>,
    runtime: Handle,
}

impl AckHandle {
    pub(crate) async fn ack(mut self) {
        if let Some(acker) = self.unacknowledged.take() {
            call_with_timeout(acker.ack(BasicAckOptions::default())).await.ok();
        }
    }
}

impl Drop for AckHandle {
    fn drop(&mut self) {
        if let Some(acker) = self.unacknowledged.take() {
            // Reject, not nack: from RabbitMQ 4.3 a nack does not count towards the delivery limit.
            self.runtime
                .spawn(async move { call_with_timeout(acker.reject(BasicRejectOptions { requeue: true })).await.ok() });
        }
    }
}
