//! Erases a memory with its history, copies and derivatives, or a conversation's memories.

use std::time::Instant;

use cordon_core::{
    AuditRecord, Caller, Name, Viewer,
    api::{AuditAction, ErasurePreview, ErasureResult},
    authz::{self, memory::Permission},
    limits,
};
use cordon_store::{Erasure, ErasureScope, MemoryRecord, Reader, Transaction};
use uuid::Uuid;

use crate::{
    audit::PendingAudit,
    error::{Result, memory_not_found_error},
    service::Service,
};

/// The number of ids that a preview checks at once, until it has found enough that the caller can read.
const PREVIEW_SCAN_ID_COUNT: usize = 500;

impl Service {
    /// A large closure takes several transactions. The named memory goes in the last, so repeating an interrupted
    /// request completes it.
    pub async fn delete_memory(&self, caller: &Caller, id: Uuid) -> Result<ErasureResult> {
        let record = AuditRecord::new(caller, AuditAction::MemoryErase).with_memory(id);
        self.run_audited(record, async |audit| {
            let viewer = caller.require_user()?;
            let mut reader = self.store.reader();
            let mut memory = load_deletable(&mut reader, viewer, id).await?;
            let batches = reader.compute_erasure_closure(&memory).await?.split_into_batches();
            let has_several_batches = batches.len() > 1;
            let mut earlier_count = 0;
            if has_several_batches {
                for mut ids in batches {
                    ids.retain(|member_id| *member_id != id);
                    earlier_count += self.erase_batch(caller, &ids, audit).await?;
                }
            }

            // The closure is computed again under the lock, which adds whatever was copied or derived meanwhile.
            let mut transaction = self.begin_transaction(caller).await?;
            if !has_several_batches {
                memory = load_deletable(&mut transaction, viewer, id).await?;
            }
            let erasure = transaction.erase_memory(&memory).await?;
            let ErasureResult { erased } = self.commit_erasure(transaction, erasure, audit).await?;
            Ok(ErasureResult { erased: earlier_count + erased })
        })
        .await
    }

    /// Erases `ids` in a transaction of their own, then leaves the lock free for as long as it held it.
    async fn erase_batch(&self, caller: &Caller, ids: &[Uuid], audit: &mut PendingAudit) -> Result<u64> {
        let mut transaction = self.begin_transaction(caller).await?;
        let locked_at = Instant::now();
        let erasure = transaction.erase_memories_by_id(&caller.tenant, ids).await?;
        let result = self.commit_erasure(transaction, erasure, audit).await?;
        tokio::time::sleep(locked_at.elapsed()).await;
        Ok(result.erased)
    }

    pub async fn preview_erasure(&self, caller: &Caller, id: Uuid) -> Result<ErasurePreview> {
        let record = AuditRecord::new(caller, AuditAction::MemoryRead).with_memory(id);
        self.run_audited(record, async |audit| {
            let person = caller.require_person()?;
            let mut reader = self.store.reader();
            let memory = load_deletable(&mut reader, person, id).await?;
            let mut ids = reader.compute_erasure_closure(&memory).await?.list_accessible_ids();
            ids.retain(|other_id| *other_id != id);
            ids.reverse();
            let mut records = Vec::new();
            for chunk in ids.chunks(PREVIEW_SCAN_ID_COUNT) {
                records.extend(reader.load_records(person, Permission::Read, chunk).await?);
                if records.len() >= limits::MAX_MEMORY_IDS {
                    break;
                }
            }
            records.truncate(limits::MAX_MEMORY_IDS);
            let memories = self.load_views_within_budget(person, &records).await?.memories;
            audit.event.memory_ids.extend(memories.iter().map(|memory| memory.id));
            Ok(ErasurePreview { others: (ids.len() - memories.len()) as u64, memories })
        })
        .await
    }

    pub async fn end_conversation(&self, caller: &Caller, name: &Name) -> Result<ErasureResult> {
        self.run_audited(AuditRecord::new(caller, AuditAction::ConversationEnd), async |audit| {
            let viewer = caller.require_user()?;
            authz::memory::check_can_end_conversation(viewer, name)?;
            let mut transaction = self.begin_transaction(caller).await?;
            let scope = ErasureScope::Conversation { owner: &viewer.user, channel: viewer.channel(), name };
            let erasure = transaction.erase_audiences(&caller.tenant, scope).await?;
            self.commit_erasure(transaction, erasure, audit).await
        })
        .await
    }

    /// Commits with a `memory.erase` record for each owner, preceded by `audit` if its action is another.
    pub(crate) async fn commit_erasure(
        &self,
        transaction: Transaction<'_>,
        erasure: Erasure,
        audit: &mut PendingAudit,
    ) -> Result<ErasureResult> {
        let mut records = audit.build_erasure_records(&erasure.ids_by_owner);
        if audit.event.action != <&str>::from(AuditAction::MemoryErase) {
            audit.event.count = Some(erasure.count);
            records.insert(0, AuditRecord::clone(audit));
        }
        audit.commit_with(transaction, &records).await?;
        self.context.notify_audiences_changed(erasure.audience_ids);
        Ok(ErasureResult { erased: erasure.count })
    }
}

async fn load_deletable(reader: &mut Reader<'_>, viewer: &Viewer, id: Uuid) -> Result<MemoryRecord> {
    if let Some(memory) = reader.load_record(viewer, Permission::Delete, id).await? {
        return Ok(memory);
    }
    let readable = reader.load_record(viewer, Permission::Read, id).await?.ok_or_else(memory_not_found_error)?;
    authz::memory::check_can_delete(viewer, &readable.attributes())?;
    Ok(readable)
}
