//! Checks each hit of a ranking against the database, and loads only as much text at once as its view needs.

use cordon_core::{
    Viewer,
    api::{MemoryStatus, Pointer, SearchHit},
    authz::memory::Permission,
};
use cordon_index::Hit;
use uuid::Uuid;

use super::view::build_hit_view;
use crate::{
    projection::{FreshMemory, LoadAuthorization, LoadError, is_stale},
    service::Service,
};

/// A projection is sealed whole, so each batch is cut to its passages before the next is loaded.
const MAX_BATCH_CONTENT_BYTES: usize = 512 << 10;
/// From this much content in all of its hits, a search takes a long-load permit for each batch.
const MIN_LONG_LOAD_BYTES: usize = 2 << 20;

impl Service {
    /// Returns the view of each hit that is live and that `viewer` can read, in rank order.
    pub(super) async fn try_load_results(&self, viewer: &Viewer, hits: &[Hit]) -> Result<Vec<SearchHit>, LoadError> {
        let build_result = |memory: FreshMemory| {
            // A hit that was corrected after the ranking must give way to its correction, and not just vanish.
            if !memory.is_current() {
                return Err(LoadError::Conflict);
            }
            let hit = hits.iter().find(|hit| hit.id == memory.id).filter(|_| memory.status == MemoryStatus::Ready);
            Ok(hit.map(|hit| build_hit_view(viewer, memory, hit)))
        };
        let mut results = Vec::with_capacity(hits.len());
        let is_long_load = hits.iter().map(|hit| hit.content_bytes).sum::<usize>() >= MIN_LONG_LOAD_BYTES;
        for ids in split_into_batches(hits) {
            let _permit = if is_long_load {
                Some(self.concurrency.acquire_long_load_permit(&viewer.tenant).await?)
            } else {
                None
            };
            let access = LoadAuthorization::Checked(viewer, Permission::Read);
            let batch = self.context.try_map_fresh_memories(access, &ids, build_result).await?;
            self.check_none_outdated(&ids, batch.len()).await?;
            for result in batch {
                results.extend(result?);
            }
        }
        Ok(results)
    }

    /// Returns a pointer to each hit that is live and that `viewer` may know of, in rank order. It loads no text.
    pub(super) async fn try_load_pointers(&self, viewer: &Viewer, hits: &[Hit]) -> Result<Vec<Pointer>, LoadError> {
        let ids: Vec<Uuid> = hits.iter().map(|hit| hit.id).collect();
        let records = self.store.reader().load_records(viewer, Permission::ReadPointer, &ids).await?;
        self.check_none_outdated(&ids, records.len()).await?;
        if records.iter().any(|record| !record.is_current()) {
            return Err(LoadError::Conflict);
        }
        let stale_ids: Vec<Uuid> = records.iter().filter(|record| is_stale(record)).map(|record| record.id).collect();
        if !stale_ids.is_empty() {
            return Err(LoadError::Stale(stale_ids));
        }
        let pointers = records.iter().filter(|record| record.is_live()).filter_map(|record| {
            Some(Pointer { id: record.id, channel: record.stored_audience.audience.channel()?.clone() })
        });
        Ok(pointers.collect())
    }
}

/// A hit over `MAX_BATCH_CONTENT_BYTES` is a batch of its own.
fn split_into_batches(hits: &[Hit]) -> Vec<Vec<Uuid>> {
    let mut batches: Vec<Vec<Uuid>> = Vec::new();
    let mut batch_bytes = 0;
    for hit in hits {
        batch_bytes += hit.content_bytes;
        match batches.last_mut() {
            Some(batch) if batch_bytes <= MAX_BATCH_CONTENT_BYTES => batch.push(hit.id),
            _ => {
                batches.push(vec![hit.id]);
                batch_bytes = hit.content_bytes;
            }
        }
    }
    batches
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn short_hits_share_a_batch_and_a_long_hit_has_its_own() {
        let build_hit = |content_bytes| Hit { id: Uuid::nil(), score: 0.0, passage: None, content_bytes };
        let batches = split_into_batches(&[0, 0, 1 << 20, 1 << 20, 300_000, 2000, 300_000].map(build_hit));
        assert_eq!(batches.iter().map(Vec::len).collect::<Vec<_>>(), [2, 1, 1, 2, 1]);
    }
}
