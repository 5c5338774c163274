//! The requests of one client, and the responses to them.

use std::time::SystemTime;

use cordon_tests::Uuid;

#[derive(Default)]
pub struct History {
    pub user: String,
    pub memories: Vec<WrittenMemory>,
    pub grants: Vec<Grant>,
    pub responses: Vec<RecordedResponse>,
    /// Attempts that got no response, 429 or 503.
    pub failed_attempt_count: usize,
}

/// An acknowledged write.
#[derive(Clone)]
pub struct WrittenMemory {
    pub id: Uuid,
    /// A word that appears in this memory's projection and in no other.
    pub canary: String,
    /// A word that appears only in this memory's original.
    pub secret: String,
    pub is_private: bool,
    /// The memory that this one corrects.
    pub replaces: Option<Uuid>,
    pub is_replaced: bool,
    /// When its erasure was acknowledged.
    pub erased_at: Option<SystemTime>,
}

impl WrittenMemory {
    pub fn is_live(&self) -> bool {
        !self.is_replaced && self.erased_at.is_none()
    }
}

pub struct Grant {
    pub memory_id: Uuid,
    pub reads_approved: usize,
    /// When it expires, or its revocation was acknowledged.
    pub ends_at: SystemTime,
    /// When each read that succeeded was sent.
    pub reads: Vec<SystemTime>,
}

/// A successful response that contained text.
pub struct RecordedResponse {
    pub action: &'static str,
    pub sent_at: SystemTime,
    pub memory_ids: Vec<Uuid>,
    pub text: String,
    /// For a search that must find exactly this memory.
    pub expected: Option<Uuid>,
}
