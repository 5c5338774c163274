//! The result and the audit record of a dry run.

use cordon_core::{
    AuditRecord, Name,
    api::{AuditAction, ErasureResult},
};

/// Changes `record` to a read of entries. Under the deletion's own action, `reapply` would carry the deletion out.
pub(super) fn complete_dry_run(record: &mut AuditRecord, target: &Name, memory_count: u64) -> ErasureResult {
    *record = record.clone().with_action(AuditAction::EntryList).with_target(target);
    record.event.count = Some(memory_count);
    ErasureResult { erased: memory_count }
}
