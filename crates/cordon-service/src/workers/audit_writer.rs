//! Group commit of the audit records that belong to no transaction.

use std::{sync::Arc, time::Instant};

use cordon_core::{ApiError, AuditRecord};
use cordon_store::Store;
use tokio::sync::{mpsc, oneshot};

use super::health::Health;
use crate::error::{Result, unavailable_error};

const QUEUE_CAPACITY: usize = 4096;
const MAX_RECORDS_PER_COMMIT: usize = 128;
/// [`AuditWriter::try_enqueue`] drops its record once the queue is this long.
const MAX_BEST_EFFORT_QUEUE_LENGTH: usize = MAX_RECORDS_PER_COMMIT * 4;

type QueuedRecord = (AuditRecord, oneshot::Sender<Result<()>>);

/// Records that arrive during one commit share the next.
pub(crate) struct AuditWriter(mpsc::Sender<QueuedRecord>);

impl AuditWriter {
    pub fn start(store: Arc<Store>, health: Arc<Health>) -> Self {
        let (sender, mut receiver) = mpsc::channel::<QueuedRecord>(QUEUE_CAPACITY);
        tokio::spawn(async move {
            let mut group = Vec::new();
            while receiver.recv_many(&mut group, MAX_RECORDS_PER_COMMIT).await > 0 {
                let (records, result_senders): (Vec<_>, Vec<_>) = group.drain(..).unzip();
                let started_at = Instant::now();
                let result = store.append_audit(&records).await.map_err(ApiError::from);
                metrics::histogram!("cordon_stage_seconds", "stage" => "audit").record(started_at.elapsed());
                health.record_audit_commit(result.is_ok());
                for result_sender in result_senders {
                    let _ = result_sender.send(result.clone());
                }
            }
        });
        Self(sender)
    }

    /// Returns once `record` is durable.
    pub async fn commit(&self, record: AuditRecord) -> Result<()> {
        self.enqueue(record).await.unwrap_or_else(|_| Err(unavailable_error("The audit queue is full.")))
    }

    /// Enqueues a record that nobody waits for, unless that could crowd out records that a request does wait for.
    pub fn try_enqueue(&self, record: AuditRecord) {
        if QUEUE_CAPACITY - self.0.capacity() < MAX_BEST_EFFORT_QUEUE_LENGTH {
            drop(self.enqueue(record));
        }
    }

    fn enqueue(&self, record: AuditRecord) -> oneshot::Receiver<Result<()>> {
        let (sender, receiver) = oneshot::channel();
        let _ = self.0.try_send((record, sender));
        receiver
    }
}
