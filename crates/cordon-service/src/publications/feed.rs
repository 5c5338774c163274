//! The feed of published and withdrawn projections.

use std::collections::HashMap;

use cordon_core::{
    AuditRecord, Caller, Text,
    api::{AuditAction, Feed, FeedItem, MemoryStatus, PageQuery},
    authz, limits,
};
use uuid::Uuid;

use crate::{
    error::Result,
    pagination::parse_cursor,
    projection::{FreshMemory, LoadAuthorization, LoadError},
    service::Service,
};

impl Service {
    pub async fn list_published(&self, caller: &Caller, query: PageQuery) -> Result<Feed> {
        self.run_audited(AuditRecord::new(caller, AuditAction::FeedRead), async |audit| {
            caller.require_app_or_person()?;
            let after = parse_cursor(query.cursor.as_deref())?.unwrap_or(0);
            let limit = limits::resolve_page_size(query.limit)?;
            let tenant = &caller.tenant;
            let feed = self.context.retry_until_fresh(tenant, || self.try_load_feed(caller, after, limit)).await?;
            for item in &feed.items {
                if let FeedItem::Published { memory_id, .. } = item {
                    audit.event.memory_ids.push(*memory_id);
                }
            }
            Ok(feed)
        })
        .await
    }

    async fn try_load_feed(&self, caller: &Caller, after: u64, limit: u32) -> Result<Feed, LoadError> {
        let bound_project = caller.viewer().and_then(|person| person.project.as_ref());
        let page = self.store.reader().list_feed(&caller.tenant, bound_project, after, limit).await?;
        let mut entries: Vec<_> = page.items.iter().collect();
        if bound_project.is_some() {
            // An entry of store format 1 records no project.
            let ids: Vec<Uuid> = entries.iter().map(|entry| entry.memory_id).collect();
            let mut hidden = self.store.reader().load_records_unchecked(&ids).await?;
            hidden.retain(|record| !authz::publication::is_in_feed(caller, record.metadata.project.as_ref()));
            entries.retain(|entry| hidden.iter().all(|record| record.id != entry.memory_id));
        }
        let ids: Vec<Uuid> = entries.iter().filter(|entry| !entry.is_withdrawn).map(|entry| entry.memory_id).collect();
        let take_text = |memory: FreshMemory| match memory.status {
            _ if !memory.is_current() => None,
            MemoryStatus::Pending => Some((memory.id, None)),
            _ => Some((memory.id, Some(memory.into_inner().projected?.projection.into_text()))),
        };
        let texts = self.context.try_map_fresh_memories(LoadAuthorization::Unchecked, &ids, take_text).await?;
        let mut texts_by_id: HashMap<Uuid, Option<Text>> = texts.into_iter().flatten().collect();

        let mut items = Vec::new();
        for entry in entries {
            let memory_id = entry.memory_id;
            items.push(match texts_by_id.remove(&memory_id) {
                // Its reprojection is queued, and moves the entry to the end of the feed.
                Some(None) => continue,
                Some(Some(Text { title, summary, content, tags })) => {
                    FeedItem::Published { memory_id, title, summary, content, tags }
                }
                None => FeedItem::Withdrawn { memory_id, withdrawn: true },
            });
        }
        let resume = page.items.last().map_or(after, |entry| entry.position).to_string();
        Ok(Feed { items, next: page.next_cursor(), resume })
    }
}
