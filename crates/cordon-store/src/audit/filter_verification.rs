//! Verifies the tables that filters and statistics read in place of the chained events.

use std::collections::BTreeSet;

use cordon_core::{Name, api::AuditEvent};
use uuid::Uuid;

use super::daily_activity::DailyTotals;
use crate::{Reader, Result, db::Row};

impl Reader<'_> {
    /// Returns the lowest sequence number at which `audit_memories` differs from `events`, which are consecutive.
    pub(super) async fn find_memory_index_mismatch(
        &mut self,
        tenant: &Name,
        events: &[AuditEvent],
    ) -> Result<Option<u64>> {
        let (Some(first), Some(last)) = (events.first(), events.last()) else { return Ok(None) };
        let expected: BTreeSet<(u64, Option<Uuid>)> =
            events.iter().flat_map(|event| event.memory_ids.iter().map(|id| (event.sequence, Some(*id)))).collect();
        let select = "SELECT sequence, memory_id, memory_id >= ? AS is_id_comparable FROM audit_memories
            WHERE tenant = ? AND sequence > ? AND sequence <= ? ORDER BY sequence LIMIT ?";
        let row_limit = expected.len() as u64 + 1;
        let select = sql!(select, Uuid::nil(), tenant, first.sequence - 1, last.sequence, row_limit);
        let decode_row = |row: &Row| {
            (row.get("sequence").unwrap_or(first.sequence), decode_filter_id(row, "memory_id").ok().flatten())
        };
        let stored: BTreeSet<_> = self.fetch_all(select).await?.iter().map(decode_row).collect();
        Ok(expected.symmetric_difference(&stored).next().map(|(sequence, _)| *sequence))
    }

    /// Returns the first sequence number of the earliest day on which `audit_days` differs from `expected`.
    pub(super) async fn find_daily_totals_mismatch(
        &mut self,
        tenant: &Name,
        expected: &DailyTotals,
    ) -> Result<Option<u64>> {
        let row_limit = expected.0.len() as u64 + 1;
        let select = sql!("SELECT * FROM audit_days WHERE tenant = ? ORDER BY day LIMIT ?", tenant, row_limit);
        let mut rows = self.fetch_all(select).await?.into_iter();
        let mut last_sequence = 1;
        for (day, total) in &expected.0 {
            let stored = rows.next().and_then(|row| DailyTotals::decode_row(&row).ok());
            if stored != Some((*day, *total)) {
                return Ok(Some(total.first_sequence));
            }
            last_sequence = total.last_sequence;
        }
        Ok(rows.next().map(|_| last_sequence))
    }

    /// Whether `table` has a row of `tenant` whose sequence number is not in `1..=last_sequence`.
    pub(super) async fn has_rows_outside_chain(
        &mut self,
        table: &'static str,
        tenant: &Name,
        last_sequence: u64,
    ) -> Result<bool> {
        for range in [sql!("sequence <= 0"), sql!("sequence > ?", last_sequence)] {
            let select = sql!("SELECT sequence FROM").append(sql!(table)).append(sql!("WHERE tenant = ? AND", tenant));
            if self.has_rows(select.append(range).append(sql!("ORDER BY sequence LIMIT 1"))).await? {
                return Ok(true);
            }
        }
        Ok(false)
    }
}

/// Reads the id in `column` as a filter matches it. SQLite accepts the same 16 bytes as text, which decodes to the same
/// id but equals no bound parameter. Text sorts below every blob, so `row` must have `{column} >= {nil id}` as the
/// column `is_id_comparable`.
pub(super) fn decode_filter_id(row: &Row, column: &'static str) -> Result<Option<Uuid>> {
    if row.get_optional("is_id_comparable")? == Some(true) { row.get_optional(column) } else { Ok(None) }
}
