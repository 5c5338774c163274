//! Lists memories: projections, an owner's originals, and entries for admins and investigators.

use std::convert::identity;

use cordon_core::{
    AuditRecord, Caller, Viewer,
    api::{AuditAction, EntryPage, EntryQuery, Memory, MemoryPage, MemoryQuery, OriginalPage, PageQuery},
    authz::{self, memory::Permission},
    limits,
};
use cordon_store::{MemoryFilter, MemoryRecord};

use super::view::{build_detailed_entry_view, build_entry_view, build_memory_view, build_original_view};
use crate::{
    error::Result,
    pagination::{parse_cursor, truncate_to_byte_limit},
    projection::{FreshMemory, LoadAuthorization, LoadError},
    service::Service,
};

impl Service {
    pub async fn list_memories(&self, caller: &Caller, query: MemoryQuery) -> Result<MemoryPage> {
        self.run_audited(AuditRecord::new(caller, AuditAction::MemoryList), async |audit| {
            let viewer = caller.require_user()?;
            if let Some(kind) = query.audience {
                authz::memory::check_room(viewer, kind)?;
            }
            authz::project::check_filter(viewer, query.project.as_ref())?;
            limits::check_tags(query.tag.as_slice())?;
            let filter = MemoryFilter {
                query: &query,
                cursor: parse_cursor(query.cursor.as_deref())?,
                limit: limits::resolve_page_size(query.limit)?,
            };
            let page = self.context.retry_until_fresh(&caller.tenant, || self.try_load_page(viewer, &filter)).await?;
            audit.event.memory_ids = page.memories.iter().map(|memory| memory.id).collect();
            Ok(page)
        })
        .await
    }

    async fn try_load_page(&self, viewer: &Viewer, filter: &MemoryFilter<'_>) -> Result<MemoryPage, LoadError> {
        let page = self.store.reader().list_memory_ids(viewer, filter).await?;
        let access = LoadAuthorization::Checked(viewer, Permission::Read);
        let build_view = |memory| build_memory_view(viewer, memory);
        let mut memories = self.context.try_map_fresh_memories(access, &page.items, build_view).await?;
        self.check_none_outdated(&page.items, memories.len()).await?;
        if memories.iter().any(|memory| memory.replaced_by.is_some() || memory.withdrawn) {
            return Err(LoadError::Conflict);
        }
        // A projection that became stricter between the two queries may no longer match.
        memories.retain(|memory| matches_text_filters(memory, filter.query));
        // A projection that was stale may have grown since the page was planned.
        let next = truncate_to_byte_limit(&mut memories, |memory| memory.id).or(page.next_cursor());
        Ok(MemoryPage { memories, next })
    }

    pub async fn list_originals(&self, caller: &Caller, query: PageQuery) -> Result<OriginalPage> {
        self.run_audited(AuditRecord::new(caller, AuditAction::MemoryOriginal), async |audit| {
            let person = caller.require_person()?;
            let cursor = parse_cursor(query.cursor.as_deref())?;
            let limit = limits::resolve_page_size(query.limit)?;
            let page = self.store.reader().list_own_memory_ids(person, cursor, limit).await?;
            let memories =
                self.context.map_fresh_memories(person, Permission::ReadOriginal, &page.items, identity).await?;
            let records: Vec<&MemoryRecord> = memories.iter().map(|memory| &memory.record).collect();
            audit.event.memory_ids = records.iter().map(|record| record.id).collect();
            let stored_originals = self.store.reader().load_originals(&records).await?;
            let mut originals = Vec::new();
            for (memory, original) in memories.into_iter().zip(stored_originals) {
                originals.push(build_original_view(memory, original?));
            }
            Ok(OriginalPage { originals, next: page.next_cursor() })
        })
        .await
    }

    pub async fn list_entries(&self, caller: &Caller, query: EntryQuery) -> Result<EntryPage> {
        self.run_audited(AuditRecord::new(caller, AuditAction::EntryList), async |audit| {
            let person = caller.require_admin_or_investigator()?;
            let cursor = parse_cursor(query.cursor.as_deref())?;
            let limit = limits::resolve_page_size(query.limit)?;
            let mut reader = self.store.reader();
            let page = reader.list_entry_ids(person, query.owner.as_ref(), cursor, limit).await?;
            let mut entries = if authz::memory::can_see_entry_details(person) {
                let sources = reader.load_lineage_sources(&page.items).await?;
                let build_view = |memory: FreshMemory| {
                    build_detailed_entry_view(&memory, sources.get(&memory.id).map_or(&[], Vec::as_slice))
                };
                self.context.map_fresh_memories(person, Permission::ReadEntry, &page.items, build_view).await?
            } else {
                reader
                    .load_records(person, Permission::ReadEntry, &page.items)
                    .await?
                    .iter()
                    .map(build_entry_view)
                    .collect()
            };
            let next = truncate_to_byte_limit(&mut entries, |entry| entry.id).or(page.next_cursor());
            audit.event.count = Some(entries.len() as u64);
            Ok(EntryPage { entries, next })
        })
        .await
    }
}

fn matches_text_filters(memory: &Memory, query: &MemoryQuery) -> bool {
    let tag = query.tag.as_deref().map(str::to_lowercase);
    tag.is_none_or(|tag| memory.tags.iter().any(|own_tag| own_tag.to_lowercase() == tag))
        && (query.project.is_none() || query.project == memory.project)
        && query.masked.is_none_or(|is_masked| is_masked != memory.findings.is_empty())
}
