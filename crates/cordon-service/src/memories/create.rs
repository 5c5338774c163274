//! Creates memories. One transaction commits the sealed original, the outbox row and the audit record.

use std::{collections::HashMap, time::Instant};

use cordon_bus::Notification;
use cordon_core::{
    ApiError, AuditRecord, Caller, Viewer,
    api::{AuditAction, BatchItem, BatchWriteResponse, ErasedStatus, Memory, MemoryStatus, NewMemory, NewMemoryBatch},
    authz::memory::Permission,
    limits,
};
use cordon_store::{MemoryRecord, QueueKey, StoredMemory, abort_if_crash_point};
use uuid::Uuid;

use super::{
    budget::ResponseBudget,
    draft::MemoryDraft,
    plan::{WriteKind, WriteOutcome, plan_write},
    validate::WriteValidator,
    view::{build_memory_view, build_textless_view},
};
use crate::{
    audit::PendingAudit,
    error::{Result, memory_not_found_error},
    projection::require_fresh,
    service::Service,
    waiter::Waiter,
};

const CLASSIFICATION_WAIT_SECONDS: u32 = 5;
/// A larger batch is an import, and goes in the bulk queue, which single writes overtake.
const MAX_INTERACTIVE_BATCH_SIZE: usize = 8;
/// The number of ids that one poll of the outbox checks.
const POLL_BATCH_SIZE: usize = 64;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum WriteMode {
    /// Respond once the memory is searchable, or after five seconds.
    WaitUntilSearchable,
    /// Respond once it is durable.
    Async,
}

pub struct CreatedMemory {
    pub memory: Memory,
    /// False if an earlier write with the same idempotency key stored it.
    pub is_new: bool,
}

impl Service {
    pub async fn create_memory(&self, caller: &Caller, body: NewMemory, mode: WriteMode) -> Result<CreatedMemory> {
        self.run_audited(AuditRecord::new(caller, AuditAction::MemoryWrite), async |audit| {
            let draft = MemoryDraft::from_request(&self.store, caller.require_user()?, body)?;
            self.write_draft(caller, draft, mode, audit).await
        })
        .await
    }

    /// Stores all of the memories or none.
    pub async fn create_memories(
        &self,
        caller: &Caller,
        batch: NewMemoryBatch,
        mode: WriteMode,
    ) -> Result<BatchWriteResponse> {
        self.run_audited(AuditRecord::new(caller, AuditAction::MemoryWrite), async |audit| {
            let viewer = caller.require_user()?;
            limits::check_count("memories", batch.memories.len(), limits::MAX_BATCH_MEMORIES)?;
            if batch.memories.is_empty() {
                return Err(ApiError::invalid("memories", "must not be empty"));
            }
            let mut drafts = Vec::new();
            for (index, body) in batch.memories.into_iter().enumerate() {
                drafts.push(
                    MemoryDraft::from_request(&self.store, viewer, body)
                        .map_err(|error| WriteKind::Batch.locate_error(index, error))?,
                );
            }
            self.write_drafts(caller, drafts, mode, WriteKind::Batch, audit).await
        })
        .await
    }

    pub(super) async fn write_draft(
        &self,
        caller: &Caller,
        draft: MemoryDraft,
        mode: WriteMode,
        audit: &mut PendingAudit,
    ) -> Result<CreatedMemory> {
        let mut response = self.write_drafts(caller, vec![draft], mode, WriteKind::Single, audit).await?;
        let Some(BatchItem::Stored(memory)) = response.memories.pop() else { return Err(memory_not_found_error()) };
        Ok(CreatedMemory { memory: *memory, is_new: response.created > 0 })
    }

    async fn write_drafts(
        &self,
        caller: &Caller,
        drafts: Vec<MemoryDraft>,
        mode: WriteMode,
        kind: WriteKind,
        audit: &mut PendingAudit,
    ) -> Result<BatchWriteResponse> {
        let viewer = caller.require_user()?;
        let is_bulk = drafts.len() > MAX_INTERACTIVE_BATCH_SIZE;
        let queue = QueueKey { tenant: caller.tenant.clone(), user: Some(viewer.user.clone()), is_bulk };
        let import_permit =
            if queue.is_bulk { Some(self.concurrency.acquire_import_permit(&caller.tenant).await?) } else { None };
        self.workers.health.check_backlog(&queue, self.quotas.max_backlog)?;

        let prepare = |policy| Ok(WriteValidator::new(viewer, policy, &drafts));
        let (mut transaction, validator) = self.begin_with_policy(caller, prepare).await?;
        let started_at = Instant::now();
        let plan = plan_write(&mut transaction, validator, drafts, kind, audit).await?;
        let created = plan.inserts.len();
        let stored_ids = plan.list_stored_ids();
        transaction.insert_memories(&queue, plan.inserts).await?;
        let messages = transaction.lease_classify_jobs(&queue, self.context.max_in_flight).await?;
        let records = transaction.load_records(viewer, Permission::Correct, &stored_ids).await?;
        let timeout_seconds = if mode == WriteMode::Async { 0 } else { CLASSIFICATION_WAIT_SECONDS };
        let waiter = Waiter::new(&self.context, timeout_seconds);
        audit.commit_with(transaction, &plan.audit_records).await?;
        drop(import_permit);
        metrics::histogram!("cordon_stage_seconds", "stage" => "intake").record(started_at.elapsed());
        metrics::counter!("cordon_stage_memories", "stage" => "intake").increment(created as u64);
        abort_if_crash_point("intake-committed");
        self.context.publish_classify_jobs(messages).await;

        let views = self.build_write_views(viewer, records.clone(), waiter, created > 0).await?;
        Ok(BatchWriteResponse { memories: build_items(&plan.outcomes, &records, &views)?, created })
    }

    /// Returns the view of each written memory, once it is classified or `waiter` times out. A view has no text if
    /// `viewer` may no longer read that version, or if it is past the response's byte budget.
    async fn build_write_views(
        &self,
        viewer: &Viewer,
        records: Vec<MemoryRecord>,
        waiter: Waiter,
        has_new_memories: bool,
    ) -> Result<HashMap<Uuid, Memory>> {
        let (pending, repeated): (Vec<_>, Vec<_>) =
            records.into_iter().partition(|record| record.status == MemoryStatus::Pending);
        let mut classified_ids: Vec<Uuid> = repeated.iter().map(|record| record.id).collect();
        classified_ids.extend(self.wait_until_classified(&pending, waiter).await);

        let mut views: Vec<Memory> = repeated.iter().map(build_textless_view).collect();
        for record in pending {
            views.push(if record.is_permitted(viewer, Permission::Read) {
                build_memory_view(viewer, require_fresh(StoredMemory { record, projected: None })?)
            } else {
                build_textless_view(&record)
            });
        }
        match self.load_classified_views(viewer, &classified_ids).await {
            Ok(classified) => views.extend(classified),
            // The write is durable, so an error here only leaves a memory `pending` in the response.
            Err(_) if has_new_memories => {}
            Err(error) => return Err(error),
        }
        Ok(views.into_iter().map(|view| (view.id, view)).collect())
    }

    /// Returns a textless view of each of `ids`, followed by the full views that replace some of those.
    async fn load_classified_views(&self, viewer: &Viewer, ids: &[Uuid]) -> Result<Vec<Memory>> {
        let records = self.store.reader().load_records(viewer, Permission::Correct, ids).await?;
        let full_views = self.load_views_within_budget(viewer, &records).await?.memories;
        Ok(records.iter().map(build_textless_view).chain(full_views).collect())
    }

    /// Returns the ids of those of `pending` that left the outbox before `waiter` timed out.
    async fn wait_until_classified(&self, pending: &[MemoryRecord], mut waiter: Waiter) -> Vec<Uuid> {
        let is_relevant = |notification| matches!(notification, Notification::Audience(id) if pending.iter().any(|record| record.stored_audience.id == id));
        let mut pending_ids: Vec<Uuid> = pending.iter().map(|record| record.id).collect();
        let mut classified_ids = Vec::new();
        while !pending_ids.is_empty() && waiter.wait(is_relevant).await {
            // The outbox is drained in order, so polling stops at the first batch with a queued memory.
            while !pending_ids.is_empty() {
                let head: Vec<Uuid> = pending_ids.drain(..pending_ids.len().min(POLL_BATCH_SIZE)).collect();
                let queued_ids = match self.store.reader().filter_queued(&head).await {
                    Ok(rows) => rows.into_iter().map(|(id, _)| id).collect(),
                    Err(_) => head.clone(),
                };
                classified_ids.extend(head.into_iter().filter(|id| !queued_ids.contains(id)));
                if !queued_ids.is_empty() {
                    pending_ids.splice(..0, queued_ids);
                    break;
                }
            }
        }
        classified_ids
    }
}

/// A batch can repeat one idempotency key, so the budget counts each item and not each memory.
fn build_items(
    outcomes: &[WriteOutcome],
    records: &[MemoryRecord],
    views: &HashMap<Uuid, Memory>,
) -> Result<Vec<BatchItem>> {
    let mut budget = ResponseBudget::default();
    let mut items = Vec::new();
    for outcome in outcomes {
        items.push(match *outcome {
            WriteOutcome::Erased(id) => BatchItem::Erased { id, status: ErasedStatus::Erased },
            WriteOutcome::Stored(id) => {
                let view = views.get(&id).ok_or_else(memory_not_found_error)?;
                let has_text = view.status == MemoryStatus::Ready && !view.text_omitted;
                BatchItem::Stored(Box::new(if !has_text || budget.try_add(view) {
                    view.clone()
                } else {
                    let record = records.iter().find(|record| record.id == id).ok_or_else(memory_not_found_error)?;
                    Memory { status: view.status, replaced_by: view.replaced_by, ..build_textless_view(record) }
                }))
            }
        });
    }
    Ok(items)
}
