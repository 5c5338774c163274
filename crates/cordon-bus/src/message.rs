//! The message types, and the limits that both transports apply to them.

use serde::{Deserialize, Serialize};
use uuid::Uuid;

/// The maximum number of redeliveries of a job before it is dead-lettered.
pub const DELIVERY_LIMIT: u8 = 5;
pub(crate) const NOTIFICATION_BUFFER_SIZE: usize = 4096;

/// Triggers the classify stage for a batch of memories.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ClassifyJob {
    #[serde(rename = "memories")]
    pub memory_ids: Vec<Uuid>,
}

/// Tells the indexers and long polls of every node that an audience or a request changed. Delivery is best effort, so
/// subscribers also poll.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Notification {
    Audience(Uuid),
    Request(Uuid),
}
