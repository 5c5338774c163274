//! Decides, inside the transaction, which drafts of a write are new and which repeat an earlier write.

use cordon_core::{ApiError, AuditRecord, ErrorCode, api::AuditAction};
use cordon_store::{EarlierWrite, MemoryInsert, Transaction};
use uuid::Uuid;

use super::{draft::MemoryDraft, validate::WriteValidator};
use crate::{audit::PendingAudit, error::Result};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum WriteKind {
    Single,
    Batch,
}

impl WriteKind {
    /// Adds the index of the failed draft to an error, if the request is a batch.
    pub fn locate_error(self, index: usize, error: ApiError) -> ApiError {
        match self {
            Self::Single => error,
            Self::Batch => error.at_item("memories", index),
        }
    }
}

#[derive(Clone, Copy)]
pub(super) enum WriteOutcome {
    /// The draft's new id, or that of the earlier write that it repeats.
    Stored(Uuid),
    /// The draft's idempotency key belongs to this erased memory. Only a batch has this outcome.
    Erased(Uuid),
}

#[derive(Default)]
pub(super) struct WritePlan {
    /// One for each draft.
    pub outcomes: Vec<WriteOutcome>,
    pub inserts: Vec<MemoryInsert>,
    pub audit_records: Vec<AuditRecord>,
}

impl WritePlan {
    pub fn list_stored_ids(&self) -> Vec<Uuid> {
        let get_stored_id = |outcome: &WriteOutcome| match *outcome {
            WriteOutcome::Stored(id) => Some(id),
            WriteOutcome::Erased(_) => None,
        };
        self.outcomes.iter().filter_map(get_stored_id).collect()
    }
}

/// Resolves each draft's idempotency key, and validates those that are new.
pub(super) async fn plan_write(
    transaction: &mut Transaction<'_>,
    mut validator: WriteValidator<'_>,
    drafts: Vec<MemoryDraft>,
    kind: WriteKind,
    audit: &mut PendingAudit,
) -> Result<WritePlan> {
    let key_digests: Vec<_> = drafts.iter().filter_map(|draft| Some(draft.idempotency?.key)).collect();
    let mut earlier_writes = transaction.find_idempotent_writes(&key_digests).await?;
    validator.load_references(transaction, &drafts).await?;
    let mut plan = WritePlan::default();
    for (index, draft) in drafts.into_iter().enumerate() {
        match draft.idempotency.and_then(|digests| Some((*earlier_writes.get(&digests.key)?, digests.body))) {
            Some((EarlierWrite::Erased { id }, _)) => {
                audit.event.memory_ids = vec![id];
                if kind == WriteKind::Single {
                    return Err(ErrorCode::Erased.with_detail(
                        "The memory of this idempotency key was erased or has expired. Nothing was stored.",
                    ));
                }
                plan.outcomes.push(WriteOutcome::Erased(id));
                plan.audit_records.push(AuditRecord::clone(audit).with_error(ErrorCode::Erased));
            }
            Some((EarlierWrite::Stored { id, body_digest }, draft_digest)) => {
                if !transaction.is_same_digest(body_digest, draft_digest) {
                    let error =
                        ErrorCode::IdempotencyConflict.with_detail("This idempotency key was used for another body.");
                    return Err(kind.locate_error(index, error));
                }
                plan.outcomes.push(WriteOutcome::Stored(id));
                plan.audit_records.push(AuditRecord::clone(audit).with_action(AuditAction::MemoryRead).with_memory(id));
            }
            None => {
                // If validation fails, the audit record names the memories that the draft referred to.
                audit.event.memory_ids = draft.list_referenced_ids();
                let copied_from = draft.copied_from;
                let insert =
                    validator.validate(transaction, draft).await.map_err(|error| kind.locate_error(index, error))?;
                if let Some(digests) = insert.idempotency {
                    earlier_writes
                        .insert(digests.key, EarlierWrite::Stored { id: insert.id, body_digest: digests.body });
                }
                audit.event.memory_ids = [insert.id].into_iter().chain(copied_from).collect();
                plan.audit_records.push(AuditRecord::clone(audit));
                plan.outcomes.push(WriteOutcome::Stored(insert.id));
                plan.inserts.push(insert);
            }
        }
    }
    Ok(plan)
}
