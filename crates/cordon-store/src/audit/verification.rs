//! Verifies a tenant's audit chain and everything derived from it, and keeps the latest result.

use cordon_core::{
    Name, Time,
    api::{AuditEvent, AuditPart, AuditVerification},
};
use uuid::Uuid;

use super::{
    chain::ChainHead,
    daily_activity::DailyTotals,
    encoding::{compute_record_mac, decode_event},
    filter_verification::decode_filter_id,
};
use crate::{Digest, Reader, Result, Store, crypto::StoreKeys, db::Row};

const VERIFY_BATCH_SIZE: u32 = 500;
/// A batch ends with the event that reaches this size. One erasure's event can name any number of memories.
const TARGET_BATCH_BYTES: u64 = 1 << 20;

impl Store {
    /// Holds one batch of events in memory, and one total for each day.
    pub async fn verify_audit(&self, tenant: &Name) -> Result<AuditVerification> {
        // An inserted row can make chaining fail, and must then be reported as a defect.
        let chain_result = self.chain_audit(tenant).await;
        let key_generation = self.get_key_generation();
        let mut verifier =
            Verifier { tenant, key_generation, head: ChainHead::default(), daily_totals: DailyTotals::default() };
        // A snapshot delays the removal of erased rows, so it covers only the records that are chained meanwhile.
        let mut defect = verifier.verify_new_records(&mut self.reader()).await?;
        if defect.is_none() {
            let mut snapshot = Reader::new(self.database.begin_snapshot().await?, &self.keys, self.clock.now());
            defect = verifier.finish_verification(&mut snapshot).await?;
        }
        let Some((part, sequence)) = defect else {
            chain_result?;
            let lines = verifier.head.sequence;
            return Ok(AuditVerification { intact: true, lines, broken_at: None, broken_part: None });
        };
        let lines = sequence.saturating_sub(1);
        Ok(AuditVerification { intact: false, lines, broken_at: Some(sequence), broken_part: Some(part) })
    }

    /// The result is sealed, so that someone who edits the audit log cannot also mark it as verified.
    pub async fn save_verification(&self, tenant: &Name, result: &AuditVerification) -> Result<()> {
        let mut transaction = self.begin_without_lock().await?;
        let sealed = self.keys.wrapping.seal_json("audit check", &[tenant.as_bytes()], &(self.clock.now(), result))?;
        let upsert = "INSERT INTO audit_checks (tenant, sealed_result) VALUES (?, ?)
            ON CONFLICT (tenant) DO UPDATE SET sealed_result = excluded.sealed_result";
        transaction.execute(sql!(upsert, tenant, sealed)).await?;
        transaction.commit().await
    }
}

impl Reader<'_> {
    /// `None` also if the saved result cannot be decrypted.
    pub async fn get_last_verification(&mut self, tenant: &Name) -> Result<Option<(Time, AuditVerification)>> {
        let select = sql!("SELECT sealed_result FROM audit_checks WHERE tenant = ?", tenant);
        let sealed = self.fetch_column("sealed_result", select).await?.pop();
        Ok(sealed.and_then(|sealed| self.keys.wrapping.open_json("audit check", &[tenant.as_bytes()], sealed).ok()))
    }
}

/// The part that was modified, and the first sequence number that this affects.
type Defect = (AuditPart, u64);

/// The state after the records verified so far.
struct Verifier<'a> {
    tenant: &'a Name,
    key_generation: usize,
    head: ChainHead,
    daily_totals: DailyTotals,
}

impl Verifier<'_> {
    /// Verifies the records from `self.head` to the stored head, and their rows in `audit_memories`.
    async fn verify_new_records(&mut self, reader: &mut Reader<'_>) -> Result<Option<Defect>> {
        let stored_head = reader.get_chain_head(self.tenant).await?;
        while self.head.sequence < stored_head.sequence {
            let rows = self.fetch_next_batch(reader, stored_head.sequence).await?;
            if rows.is_empty() {
                break;
            }
            let mut events = Vec::with_capacity(rows.len());
            for row in rows {
                let sequence = self.head.sequence + 1;
                let Ok(Some(event)) = verify_next_record(reader.keys, self.tenant, &row, &mut self.head) else {
                    return Ok(Some((AuditPart::Events, sequence)));
                };
                self.daily_totals.add_record(sequence, event.at, Some(&event));
                events.push(event);
            }
            if let Some(sequence) = reader.find_memory_index_mismatch(self.tenant, &events).await? {
                return Ok(Some((AuditPart::MemoryIndex, sequence)));
            }
        }
        self.head.rotate_to_head(reader.keys, &stored_head, self.key_generation);
        // Creating a tenant writes a record, so an empty chain means that records were deleted.
        let is_complete = self.head == stored_head && self.head.sequence > 0;
        Ok((!is_complete).then_some((AuditPart::Events, self.head.sequence + 1)))
    }

    /// Verifies the remaining records, and then what changes with each of them, which needs one `snapshot`.
    async fn finish_verification(&mut self, snapshot: &mut Reader<'_>) -> Result<Option<Defect>> {
        if let Some(defect) = self.verify_new_records(snapshot).await? {
            return Ok(Some(defect));
        }
        for (table, part) in [("audit", AuditPart::Events), ("audit_memories", AuditPart::MemoryIndex)] {
            if snapshot.has_rows_outside_chain(table, self.tenant, self.head.sequence).await? {
                return Ok(Some((part, self.head.sequence + 1)));
            }
        }
        let mismatch = snapshot.find_daily_totals_mismatch(self.tenant, &self.daily_totals).await?;
        Ok(mismatch.map(|sequence| (AuditPart::DailyTotals, sequence)))
    }

    async fn fetch_next_batch(&self, reader: &mut Reader<'_>, last_sequence: u64) -> Result<Vec<Row>> {
        let range = "FROM audit WHERE tenant = ? AND sequence > ? AND sequence <= ? ORDER BY sequence LIMIT ?";
        let build_range = |row_limit: u32| sql!(range, self.tenant, self.head.sequence, last_sequence, row_limit);
        let select_sizes = sql!("SELECT CAST(octet_length(event) AS BIGINT) AS size");
        let (mut row_count, mut batch_bytes) = (0, 0);
        for size in reader.fetch_column::<u64>("size", select_sizes.append(build_range(VERIFY_BATCH_SIZE))).await? {
            row_count += 1;
            batch_bytes += size;
            if batch_bytes >= TARGET_BATCH_BYTES {
                break;
            }
        }
        let select = sql!("SELECT *, request_id >= ? AS is_id_comparable", Uuid::nil());
        reader.fetch_all(select.append(build_range(row_count))).await
    }
}

/// Advances `head`, and returns the event if `row`, including its filter columns, is the unmodified next record.
fn verify_next_record(keys: &StoreKeys, tenant: &Name, row: &Row, head: &mut ChainHead) -> Result<Option<AuditEvent>> {
    let keys = &head.rotate_to_link(keys, &row.get("link")?);
    let subject: Option<String> = row.get_optional("subject")?;
    let mac = compute_record_mac(keys, row.get("id")?, tenant, subject.as_deref(), &row.get::<String>("event")?);
    let link = head.append_record(keys, &mac);
    let event = decode_event(row)?;
    let is_unmodified = link == row.get::<Digest>("link")?
        && event.sequence == head.sequence
        && event.at == row.get("at")?
        && event.user == row.get_optional("user_name")?
        && event.action == row.get::<String>("action")?
        && (event.outcome != "ok") == row.get::<bool>("refused")?
        && event.request_id == decode_filter_id(row, "request_id")?;
    Ok(is_unmodified.then_some(event))
}
