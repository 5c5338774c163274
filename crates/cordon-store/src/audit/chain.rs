//! Moves committed audit records from the inbox to their tenant's hash chain.
//!
//! A record's `link` is a keyed hash of its MAC and the previous `seal`. A `seal` is a keyed hash of a link, and only
//! the latest is stored, so the chain cannot be truncated and then extended without the key.

use std::collections::BTreeSet;

use cordon_core::{Name, api::AuditEvent};
use uuid::Uuid;

use super::daily_activity::DailyTotals;
use crate::{Digest, Reader, Result, Store, Transaction, crypto::StoreKeys};

const CHAIN_BATCH_SIZE: u32 = 500;

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) struct ChainHead {
    pub sequence: u64,
    pub seal: Digest,
}

impl ChainHead {
    /// Extends the chain by the record whose MAC is `mac`, and returns that record's link.
    pub fn append_record(&mut self, keys: &StoreKeys, mac: &[u8]) -> Digest {
        self.sequence += 1;
        let link = keys.audit.compute_digest("link", &[&self.seal, &self.sequence.to_le_bytes(), mac]);
        self.seal = keys.audit.compute_digest("seal", &[&link]);
        link
    }
}

impl Store {
    pub async fn list_tenants_with_unchained_records(&self) -> Result<Vec<Name>> {
        self.reader().fetch_column("tenant", sql!("SELECT DISTINCT tenant FROM audit_inbox")).await
    }

    /// Chains every record of `tenant` that was committed before this call.
    pub async fn chain_audit(&self, tenant: &Name) -> Result<()> {
        loop {
            let mut transaction = self.begin_with_lock(&format!("audit of {tenant}")).await?;
            let chained_count = transaction.chain_batch(tenant).await?;
            transaction.commit().await?;
            if chained_count < CHAIN_BATCH_SIZE as usize {
                return Ok(());
            }
        }
    }
}

impl Reader<'_> {
    /// The length of the tenant's chain. Records in the inbox are not counted.
    pub async fn count_audit_records(&mut self, tenant: &Name) -> Result<u64> {
        Ok(self.get_chain_head(tenant).await?.sequence)
    }

    pub(super) async fn get_chain_head(&mut self, tenant: &Name) -> Result<ChainHead> {
        match self.fetch_optional(sql!("SELECT sequence, seal FROM audit_heads WHERE tenant = ?", tenant)).await? {
            Some(row) => Ok(ChainHead { sequence: row.get("sequence")?, seal: row.get("seal").unwrap_or_default() }),
            None => Ok(ChainHead::default()),
        }
    }
}

impl Transaction<'_> {
    /// Chains up to `CHAIN_BATCH_SIZE` records, and returns their number.
    pub(super) async fn chain_batch(&mut self, tenant: &Name) -> Result<usize> {
        let select = sql!("SELECT * FROM audit_inbox WHERE tenant = ? ORDER BY id LIMIT ?", tenant, CHAIN_BATCH_SIZE);
        let inbox_rows = self.fetch_all(select).await?;
        if inbox_rows.is_empty() {
            return Ok(0);
        }
        let mut head = self.get_chain_head(tenant).await?;
        let mut record_ids = Vec::new();
        let mut audit_rows = Vec::new();
        let mut memory_rows = Vec::new();
        let mut daily_totals = DailyTotals::default();
        for row in &inbox_rows {
            let id: Uuid = row.get("id")?;
            let event_json: String = row.get("event")?;
            let link = head.append_record(self.keys, &row.get::<Vec<u8>>("mac")?);
            // A record that was tampered with is chained unchanged, so that verification detects it.
            let event: Option<AuditEvent> = serde_json::from_str(&event_json).ok();
            let event = event.as_ref();
            let memory_ids: BTreeSet<Uuid> = event.iter().flat_map(|event| &event.memory_ids).copied().collect();
            memory_rows.extend(memory_ids.into_iter().map(|memory_id| values![memory_id, tenant, head.sequence]));
            let at = event.map_or(self.now, |event| event.at);
            daily_totals.add_record(head.sequence, at, event);
            record_ids.push(id);
            audit_rows.push(values![
                tenant,
                head.sequence,
                id,
                row.get_optional::<String>("subject")?,
                event_json,
                link,
                at,
                event.and_then(|event| event.user.as_ref()),
                event.map_or("", |event| &event.action),
                event.is_none_or(|event| event.outcome != "ok"),
                event.and_then(|event| event.request_id),
            ]);
        }
        let target = "audit (tenant, sequence, id, subject, event, link, at, user_name, action, refused, request_id)";
        self.insert_rows(target, audit_rows, "").await?;
        self.insert_rows("audit_memories (memory_id, tenant, sequence)", memory_rows, "").await?;
        self.add_daily_totals(tenant, daily_totals).await?;
        self.execute(sql!("DELETE FROM audit_inbox WHERE id IN ?", record_ids.as_slice())).await?;
        let upsert = "INSERT INTO audit_heads (tenant, sequence, seal) VALUES (?, ?, ?)
            ON CONFLICT (tenant) DO UPDATE SET sequence = excluded.sequence, seal = excluded.seal";
        self.execute(sql!(upsert, tenant, head.sequence, head.seal)).await?;
        Ok(inbox_rows.len())
    }
}
