//! The stored form of an audit record: its event as JSON, and a MAC.

use cordon_core::api::AuditEvent;
use uuid::Uuid;

use crate::{Digest, Result, StoreError, crypto::StoreKeys, db::Row};

/// Reads the columns `event` and `sequence`.
pub(super) fn decode_event(row: &Row) -> Result<AuditEvent> {
    let json: String = row.get("event")?;
    let event: AuditEvent = serde_json::from_str(&json).map_err(|_| StoreError::Corrupt("event"))?;
    Ok(AuditEvent { sequence: row.get("sequence")?, ..event })
}

pub(super) fn compute_record_mac(
    keys: &StoreKeys,
    id: Uuid,
    tenant: &str,
    subject: Option<&str>,
    event_json: &str,
) -> Digest {
    let subject = subject.unwrap_or_default();
    keys.audit.compute_digest("line", &[id.as_bytes(), tenant.as_bytes(), subject.as_bytes(), event_json.as_bytes()])
}
