use serde::{Deserialize, Serialize};
use uuid::Uuid;

use crate::message::Notification;

/// The message on the fanout exchange.
#[derive(Serialize, Deserialize)]
pub(super) struct NotificationBatch {
    /// Identifies the sender, which skips its own batches because it has already delivered them locally.
    #[serde(rename = "origin")]
    pub process_id: Uuid,
    #[serde(rename = "notices")]
    pub notifications: Vec<Notification>,
}
