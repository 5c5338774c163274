//! Checks that an audit export is of this store, and that it has every event after the backup.

use std::collections::{BTreeMap, btree_map::Entry};

use cordon_core::{
    Name,
    api::{AuditEvent, AuditExportLine},
};
use cordon_store::{PendingReplay, Result, Store};

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum ExportDefect {
    #[error(
        "the export is of another store, or of another copy of this one: its event {sequence} differs from this store's"
    )]
    Diverged { sequence: u64 },
    #[error("none of the export's events or tokens is in this store, so it may be of another; export the whole audit")]
    Unrelated,
    #[error("the export lacks events {first} to {last}; export the whole audit, as an admin and without filters")]
    Gap { first: u64, last: u64 },
    #[error("the export is truncated: it ends at event {last_sequence}, and the audit had {expected_sequence}")]
    Truncated { last_sequence: u64, expected_sequence: u64 },
    #[error(
        "the export is older than the backup, or truncated: it ends at event {last_sequence}, and the backup has \
         {record_count}"
    )]
    OlderThanBackup { last_sequence: u64, record_count: u64 },
}

impl ExportDefect {
    /// Users and channels of two stores can have the same names, so no event of such an export may be applied.
    pub fn is_foreign(self) -> bool {
        matches!(self, Self::Diverged { .. } | Self::Unrelated)
    }
}

/// What the export holds of one tenant.
pub struct TenantExport {
    /// `None` if the tenant's replay is complete, or the store was not made by a restore.
    pub pending_replay: Option<PendingReplay>,
    /// The event with the highest sequence number.
    pub last_event: AuditEvent,
    /// The first and last sequence number of each run of consecutive events.
    runs: Vec<(u64, u64)>,
    declared_last_sequence: u64,
    diverged_at: Option<u64>,
    is_related: bool,
}

impl TenantExport {
    pub fn find_defect(&self) -> Option<ExportDefect> {
        if let Some(sequence) = self.diverged_at {
            return Some(ExportDefect::Diverged { sequence });
        }
        if !self.is_related {
            return Some(ExportDefect::Unrelated);
        }
        let last_sequence = self.last_event.sequence;
        if last_sequence < self.declared_last_sequence {
            return Some(ExportDefect::Truncated { last_sequence, expected_sequence: self.declared_last_sequence });
        }
        let PendingReplay { chained_count, record_count, .. } = *self.pending_replay.as_ref()?;
        if last_sequence < record_count {
            return Some(ExportDefect::OlderThanBackup { last_sequence, record_count });
        }
        find_gap(self.runs.clone(), chained_count)
    }

    /// Returns whether `sequence` starts a new run. An export is in ascending or descending order.
    fn add_sequence(&mut self, sequence: u64) -> bool {
        match self.runs.last_mut() {
            Some((first, last)) if sequence.abs_diff(sequence.clamp(*first, *last)) == 1 => {
                (*first, *last) = (sequence.min(*first), sequence.max(*last));
                false
            }
            _ => {
                self.runs.push((sequence, sequence));
                true
            }
        }
    }
}

/// Returns the first range of sequence numbers above `covered_through` that lies before or between `runs`.
fn find_gap(mut runs: Vec<(u64, u64)>, mut covered_through: u64) -> Option<ExportDefect> {
    runs.sort_unstable();
    for (first, last) in runs {
        if first.saturating_sub(1) > covered_through {
            return Some(ExportDefect::Gap { first: covered_through + 1, last: first - 1 });
        }
        covered_through = covered_through.max(last);
    }
    None
}

/// Reads exports line by line. They may hold several tenants, and may overlap.
pub struct ExportCheck<'a> {
    store: &'a Store,
    /// Has an entry for every tenant of the store.
    pending_replays: BTreeMap<Name, Option<PendingReplay>>,
    exports: BTreeMap<Name, TenantExport>,
}

impl<'a> ExportCheck<'a> {
    pub async fn start(store: &'a Store) -> Result<Self> {
        let mut pending_replays = BTreeMap::new();
        for tenant in store.reader().list_tenants().await? {
            store.chain_audit(&tenant).await?;
            pending_replays.insert(tenant, None);
        }
        for replay in store.reader().list_pending_replays().await? {
            pending_replays.insert(replay.tenant.clone(), Some(replay));
        }
        Ok(Self { store, pending_replays, exports: BTreeMap::new() })
    }

    /// Returns false if the store does not have the line's tenant.
    pub async fn add_line(&mut self, line: &AuditExportLine) -> Result<bool> {
        let event = &line.event;
        let Some(pending_replay) = self.pending_replays.get(&event.tenant) else { return Ok(false) };
        let export = match self.exports.entry(event.tenant.clone()) {
            Entry::Occupied(entry) => entry.into_mut(),
            Entry::Vacant(entry) => entry.insert(TenantExport {
                pending_replay: pending_replay.clone(),
                last_event: event.clone(),
                runs: Vec::new(),
                declared_last_sequence: 0,
                diverged_at: None,
                is_related: false,
            }),
        };
        let is_run_start = export.add_sequence(event.sequence);
        export.declared_last_sequence = export.declared_last_sequence.max(line.export_last_sequence.unwrap_or(0));
        if event.sequence > export.last_event.sequence {
            export.last_event = event.clone();
        }
        if export.diverged_at.is_some() {
            return Ok(true);
        }
        // Two histories that have diverged never agree again, so the ends of each run's shared range decide.
        let shared_count = pending_replay.as_ref().map_or(1, |replay| replay.chained_count);
        let mut reader = self.store.reader();
        if event.sequence <= shared_count && (is_run_start || [1, shared_count].contains(&event.sequence)) {
            if reader.has_audit_event(event).await? {
                export.is_related = true;
            } else {
                export.diverged_at = Some(event.sequence);
            }
        } else if !export.is_related {
            export.is_related = match event.token_id {
                Some(token_id) => reader.has_token(&event.tenant, token_id).await?,
                None => reader.has_audit_event(event).await?,
            };
        }
        Ok(true)
    }

    pub fn into_exports(self) -> BTreeMap<Name, TenantExport> {
        self.exports
    }
}

#[cfg(test)]
mod tests {
    use super::{ExportDefect, find_gap};

    #[test]
    fn a_gap_is_the_first_missing_range_above_the_backup() {
        // Each bit of `present` says whether the export has that sequence number.
        for (present, covered_through) in (0_u32..256).flat_map(|present| (0..9).map(move |count| (present, count))) {
            let has_event = |sequence: &u64| present >> (sequence - 1) & 1 == 1;
            let runs = (1..=8).rev().filter(has_event).map(|sequence| (sequence, sequence)).collect();
            let expected = (covered_through + 1..=8).find(|sequence| !has_event(sequence)).and_then(|first| {
                (first..=8).find(has_event).map(|next_present| ExportDefect::Gap { first, last: next_present - 1 })
            });
            assert_eq!(find_gap(runs, covered_through), expected, "{present:08b} above {covered_through}");
        }
    }
}
