//! Writes built projections inside a transaction, after checking that their memories have not changed.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use cordon_core::{
    AuditRecord,
    api::{AuditAction, MemoryStatus},
};
use cordon_store::{MemoryRecord, NewProjection, StoredAudience, StoredMemory, Transaction};
use uuid::Uuid;

use super::build::BuildOutcome;
use crate::error::Result;

#[derive(Default)]
pub(crate) struct WriteSummary {
    pub changed_audience_ids: BTreeSet<Uuid>,
    /// Not written, because the memory or its policy changed while its projection was being built.
    pub conflicted_ids: Vec<Uuid>,
}

struct AudienceWrites<'a> {
    stored_audience: &'a StoredAudience,
    built: Vec<NewProjection>,
    unchanged_ids: Vec<Uuid>,
}

/// Adds each outcome to `transaction`, which the caller commits. A failed outcome withholds its memory.
pub(crate) async fn write_projections(
    transaction: &mut Transaction<'_>,
    outcomes: Vec<(StoredMemory, BuildOutcome)>,
) -> Result<WriteSummary> {
    let ids: Vec<Uuid> = outcomes.iter().map(|(memory, _)| memory.id).collect();
    let records = transaction.load_records_unchecked(&ids).await?;
    let current_by_id: HashMap<Uuid, &MemoryRecord> = records.iter().map(|record| (record.id, record)).collect();

    let mut summary = WriteSummary::default();
    let mut writes_by_audience: BTreeMap<Uuid, AudienceWrites<'_>> = BTreeMap::new();
    let mut corrections = Vec::new();
    for (input, outcome) in outcomes {
        let Some(&current) = current_by_id.get(&input.id) else { continue };
        if has_write_conflict(&input, current) {
            summary.conflicted_ids.push(current.id);
            continue;
        }
        let stored_audience = &*current.stored_audience;
        summary.changed_audience_ids.insert(stored_audience.id);
        let writes = writes_by_audience.entry(stored_audience.id).or_insert(AudienceWrites {
            stored_audience,
            built: Vec::new(),
            unchanged_ids: Vec::new(),
        });
        match outcome {
            BuildOutcome::Unchanged => writes.unchanged_ids.push(current.id),
            BuildOutcome::Failed => withhold_memory(transaction, current).await?,
            BuildOutcome::Built(new) => {
                match &input.projected {
                    None if current.replaces.is_some() => corrections.push(current),
                    Some(old) if old.projection != new.projected.projection => {
                        transaction.update_publications(current, &old.findings, &new.projected.findings).await?;
                    }
                    _ => {}
                }
                writes.built.push(new);
            }
        }
    }
    for writes in writes_by_audience.into_values() {
        transaction.put_projections(writes.stored_audience, cordon_classify::VERSION, &writes.built).await?;
        transaction.update_projection_revisions(writes.stored_audience, &writes.unchanged_ids).await?;
    }
    for correction in corrections {
        summary.changed_audience_ids.extend(transaction.replace_earlier_versions(correction).await?);
    }
    Ok(summary)
}

/// Whether another transaction projected the memory, or changed its policy, since `input` was loaded.
pub(crate) fn has_write_conflict(input: &MemoryRecord, current: &MemoryRecord) -> bool {
    (input.status == MemoryStatus::Pending) != (current.status == MemoryStatus::Pending)
        || input.revision != current.revision
        || input.rules_version != current.rules_version
        || input.stored_audience.revision != current.stored_audience.revision
}

async fn withhold_memory(transaction: &mut Transaction<'_>, memory: &MemoryRecord) -> Result<()> {
    tracing::warn!(memory = %memory.id, "a memory could not be classified, and is withheld");
    transaction.withhold_memory(memory).await?;
    let record = AuditRecord::without_caller(&memory.stored_audience.tenant, AuditAction::MemoryWithhold);
    transaction.append_audit(&[record.with_memory(memory.id)]).await?;
    metrics::counter!("cordon_withheld_memories").increment(1);
    Ok(())
}
