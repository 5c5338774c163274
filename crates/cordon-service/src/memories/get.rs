//! Reads one memory by id: its projection, its history or its original.

use cordon_core::{
    AuditRecord, Caller,
    api::{AuditAction, Memory, MemoryOriginal, MemoryPage, PageQuery},
    authz::memory::Permission,
    limits,
};
use uuid::Uuid;

use super::{
    budget::BudgetedViews,
    view::{build_memory_view, build_original_view},
};
use crate::{
    error::{Result, memory_not_found_error},
    pagination::parse_cursor,
    service::Service,
};

impl Service {
    pub async fn get_memory(&self, caller: &Caller, id: Uuid) -> Result<Memory> {
        let record = AuditRecord::new(caller, AuditAction::MemoryRead).with_memory(id);
        self.run_audited(record, async |_| {
            let viewer = caller.require_user()?;
            Ok(build_memory_view(viewer, self.context.load_fresh_memory(viewer, Permission::Read, id).await?))
        })
        .await
    }

    /// Returns the versions of the memory that the caller may read, oldest first.
    pub async fn get_memory_history(&self, caller: &Caller, id: Uuid, query: PageQuery) -> Result<MemoryPage> {
        let record = AuditRecord::new(caller, AuditAction::MemoryRead).with_memory(id);
        self.run_audited(record, async |audit| {
            let viewer = caller.require_user()?;
            let cursor = parse_cursor(query.cursor.as_deref())?;
            let limit = limits::resolve_page_size(query.limit)?;
            let mut reader = self.store.reader();
            let memory = reader.load_record(viewer, Permission::Read, id).await?.ok_or_else(memory_not_found_error)?;
            let page = reader.list_versions(viewer, memory.family_id, cursor, limit).await?;
            let BudgetedViews { memories, is_truncated } = self.load_views_within_budget(viewer, &page.items).await?;
            let mut next = page.next;
            if is_truncated && let Some(last) = memories.last() {
                next = page.items.iter().find(|version| version.id == last.id).map(|version| version.generation);
            }
            audit.event.memory_ids = memories.iter().map(|memory| memory.id).collect();
            Ok(MemoryPage { memories, next: next.map(|generation| generation.to_string()) })
        })
        .await
    }

    pub async fn get_original(&self, caller: &Caller, id: Uuid) -> Result<MemoryOriginal> {
        let record = AuditRecord::new(caller, AuditAction::MemoryOriginal).with_memory(id);
        self.run_audited(record, async |_| {
            let person = caller.require_person()?;
            let memory = self.context.load_fresh_memory(person, Permission::ReadOriginal, id).await?;
            let original = self.store.reader().load_original(&memory).await?;
            Ok(build_original_view(memory, original))
        })
        .await
    }
}
