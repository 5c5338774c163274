//! Per-day aggregates of the audit log. Chaining updates them, so statistics and time filters never scan the log.

use std::collections::BTreeMap;

use cordon_core::{
    Name, Time,
    api::{AuditAction, AuditEvent},
};

use crate::{Reader, Result, Transaction, db::Row};

const MILLIS_PER_DAY: i64 = 86_400_000;
/// The exclusive upper bounds of the first four buckets of [`DailyActivity::decisions`].
pub const DECISION_BUCKET_SECONDS: [i64; 4] = [60, 300, 900, 3600];

/// A tenant's event counts for one UTC day.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct DailyActivity {
    pub writes: u64,
    pub searches: u64,
    pub refusals: u64,
    /// A histogram of the time from an access request to its decision.
    pub decisions: [u64; 5],
}

impl DailyActivity {
    fn from_row(row: &Row) -> Result<Self> {
        Ok(Self {
            writes: row.get("writes")?,
            searches: row.get("searches")?,
            refusals: row.get("refusals")?,
            decisions: [
                row.get("decided_in_1m")?,
                row.get("decided_in_5m")?,
                row.get("decided_in_15m")?,
                row.get("decided_in_1h")?,
                row.get("decided_later")?,
            ],
        })
    }

    /// Verification recomputes stored days with this, so a change to how an existing event counts needs a migration.
    fn count_event(&mut self, event: &AuditEvent) {
        match event.action.parse() {
            _ if event.outcome != "ok" => self.refusals += 1,
            Ok(AuditAction::MemoryWrite | AuditAction::MemoryFile) => self.writes += 1,
            Ok(AuditAction::MemorySearch) => self.searches += 1,
            Ok(AuditAction::AccessApprove | AuditAction::AccessDeny) => self.count_decision(event),
            _ => {}
        }
    }

    fn count_decision(&mut self, event: &AuditEvent) {
        // A request's id is a UUIDv7, which holds its creation time.
        let Some(requested_at) = event.request_id.and_then(|id| id.get_timestamp()) else { return };
        let elapsed_seconds = (event.at.millis() / 1000).saturating_sub_unsigned(requested_at.to_unix().0);
        let bucket_index = DECISION_BUCKET_SECONDS.partition_point(|bound| *bound <= elapsed_seconds);
        if let Some(count) = self.decisions.get_mut(bucket_index) {
            *count += 1;
        }
    }
}

/// What a sequence of chained records adds to each day, keyed by days since the epoch.
#[derive(Default)]
pub(super) struct DailyTotals(pub BTreeMap<i64, DayTotal>);

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct DayTotal {
    pub first_sequence: u64,
    pub last_sequence: u64,
    activity: DailyActivity,
}

impl DailyTotals {
    /// Decodes a row of `audit_days` into its day and total.
    pub fn decode_row(row: &Row) -> Result<(i64, DayTotal)> {
        let (first_sequence, last_sequence) = (row.get("first_sequence")?, row.get("last_sequence")?);
        Ok((row.get("day")?, DayTotal { first_sequence, last_sequence, activity: DailyActivity::from_row(row)? }))
    }

    /// `event` is `None` for a record that cannot be parsed.
    pub fn add_record(&mut self, sequence: u64, at: Time, event: Option<&AuditEvent>) {
        let empty = DayTotal { first_sequence: sequence, last_sequence: sequence, activity: DailyActivity::default() };
        let total = self.0.entry(to_epoch_day(at)).or_insert(empty);
        total.last_sequence = sequence;
        if let Some(event) = event {
            total.activity.count_event(event);
        }
    }
}

/// Exclusive bounds on sequence numbers. `None` is unbounded.
#[derive(Default)]
pub(super) struct SequenceBounds {
    pub above: Option<u64>,
    pub below: Option<u64>,
}

impl Reader<'_> {
    /// The last `day_count` days, oldest first, each with its start time. Days without events are included.
    pub async fn list_daily_activity(&mut self, tenant: &Name, day_count: u32) -> Result<Vec<(Time, DailyActivity)>> {
        let today = to_epoch_day(self.now);
        let first_day = today - i64::from(day_count) + 1;
        let query = sql!("SELECT * FROM audit_days WHERE tenant = ? AND day >= ?", tenant, first_day);
        let mut activity_by_day = BTreeMap::new();
        for row in self.fetch_all(query).await? {
            activity_by_day.insert(row.get::<i64>("day")?, DailyActivity::from_row(&row)?);
        }
        Ok((first_day..=today)
            .map(|day| (Time::from_millis(day * MILLIS_PER_DAY), activity_by_day.remove(&day).unwrap_or_default()))
            .collect())
    }

    /// Bounds that enclose every record between `after` and `before`, so that a time filter skips the other days.
    pub(super) async fn get_sequence_bounds(
        &mut self,
        tenant: &Name,
        after: Option<Time>,
        before: Option<Time>,
    ) -> Result<SequenceBounds> {
        if after.is_none() && before.is_none() {
            return Ok(SequenceBounds::default());
        }
        let select =
            "SELECT COALESCE(MIN(first_sequence) - 1, 0) AS above, COALESCE(MAX(last_sequence) + 1, 0) AS below
            FROM audit_days WHERE tenant = ?";
        let query = sql!(select, tenant)
            .append_optional("AND day >= ?", after.map(to_epoch_day))
            .append_optional("AND day <= ?", before.map(|before| to_epoch_day(before.plus_millis(-1))));
        let row = self.fetch_one(query).await?;
        Ok(SequenceBounds { above: row.get_optional("above")?, below: row.get_optional("below")? })
    }
}

impl Transaction<'_> {
    pub(super) async fn add_daily_totals(&mut self, tenant: &Name, totals: DailyTotals) -> Result<()> {
        let mut rows = Vec::new();
        for (day, DayTotal { first_sequence, last_sequence, activity }) in totals.0 {
            let DailyActivity { writes, searches, refusals, decisions } = activity;
            let mut row = values![tenant, day, first_sequence, last_sequence, writes, searches, refusals];
            row.extend(decisions.map(Into::into));
            rows.push(row);
        }
        let target = "audit_days AS d (tenant, day, first_sequence, last_sequence, writes, searches, refusals,
            decided_in_1m, decided_in_5m, decided_in_15m, decided_in_1h, decided_later)";
        let upsert = "ON CONFLICT (tenant, day) DO UPDATE SET last_sequence = excluded.last_sequence,
            writes = d.writes + excluded.writes, searches = d.searches + excluded.searches,
            refusals = d.refusals + excluded.refusals, decided_in_1m = d.decided_in_1m + excluded.decided_in_1m,
            decided_in_5m = d.decided_in_5m + excluded.decided_in_5m,
            decided_in_15m = d.decided_in_15m + excluded.decided_in_15m,
            decided_in_1h = d.decided_in_1h + excluded.decided_in_1h,
            decided_later = d.decided_later + excluded.decided_later";
        self.insert_rows(target, rows, upsert).await
    }
}

fn to_epoch_day(time: Time) -> i64 {
    time.millis().div_euclid(MILLIS_PER_DAY)
}
