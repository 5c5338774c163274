//! Writes audit records to the inbox. They get their sequence numbers when they are chained.

use cordon_core::{AuditRecord, Time, api::AuditEvent};
use uuid::Uuid;

use super::encoding::compute_record_mac;
use crate::{Result, Store, StoreError, Transaction, crypto::StoreKeys, db::Executor};

impl Store {
    /// Commits records that belong to no transaction, with `event.at` set to the current time.
    pub async fn append_audit(&self, records: &[AuditRecord]) -> Result<()> {
        let mut transaction = self.begin_without_lock().await?;
        transaction.append_audit(records).await?;
        transaction.commit().await
    }
}

impl Transaction<'_> {
    /// Adds records to this transaction, with `event.at` set to the current time.
    pub async fn append_audit(&mut self, records: &[AuditRecord]) -> Result<()> {
        let (keys, now) = (self.keys, self.clock.now());
        insert_into_inbox(&mut self.executor, keys, now, records).await
    }
}

async fn insert_into_inbox(
    executor: &mut Executor<'_>,
    keys: &StoreKeys,
    now: Time,
    records: &[AuditRecord],
) -> Result<()> {
    let mut rows = Vec::with_capacity(records.len());
    for record in records {
        let id = Uuid::now_v7();
        let event = AuditEvent { at: now, ..record.event.clone() };
        let event_json = serde_json::to_string(&event).map_err(|_| StoreError::Corrupt("event"))?;
        let mac = compute_record_mac(keys, id, &event.tenant, record.subject.as_deref(), &event_json);
        rows.push(values![id, &event.tenant, record.subject.as_ref(), event_json, mac]);
    }
    executor.insert_rows(sql!("audit_inbox (id, tenant, subject, event, mac)"), rows, "").await
}
