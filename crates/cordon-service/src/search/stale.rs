//! Keeps stale projections out of a ranking.
//!
//! A stale projection may hold text that the current policy masks. If it were ranked, a match would show in the other
//! results' scores. If only matches were reprojected or reported, that would show too. So nothing here depends on the
//! query: a few short memories are reprojected, and every other stale one is suspended in the index.

use std::{
    cmp::Reverse,
    collections::{HashMap, HashSet},
    sync::{Mutex, MutexGuard, PoisonError},
};

use cordon_core::Viewer;
use cordon_store::{MemoryRecord, StaleMemory, StaleMemoryList, StoredAudience};
use uuid::Uuid;

use crate::{projection::LoadError, service::Service, workers::IndexScope};

/// What one call may reproject in line: in total, and of one memory.
const REFRESH_BUDGET_BYTES: u64 = 16 << 10;
const MAX_REFRESHED_MEMORY_BYTES: u64 = 8 << 10;

/// What the attempts of one call share.
#[derive(Default)]
pub(super) struct RefreshState(Mutex<RefreshProgress>);

#[derive(Default)]
struct RefreshProgress {
    refreshed_bytes: u64,
    /// Hits that were found to be stale after a ranking.
    stale_hits: Vec<StaleMemory>,
}

pub(super) struct FreshScope {
    pub index_scope: IndexScope,
    /// Whether it leaves out a memory that the viewer could otherwise find.
    pub is_incomplete: bool,
}

impl RefreshState {
    /// The next attempt treats `records` as stale, even if their audience's revision does not say so.
    pub fn add_stale_hits(&self, records: &[MemoryRecord]) {
        self.lock_progress().stale_hits.extend(records.iter().map(|record| StaleMemory {
            id: record.id,
            audience_id: record.stored_audience.id,
            size_bytes: record.size_bytes,
            is_in_scope: true,
        }));
    }

    fn list_stale_hits(&self, audiences: &[StoredAudience]) -> Vec<StaleMemory> {
        let is_searched = |hit: &&StaleMemory| audiences.iter().any(|audience| audience.id == hit.audience_id);
        self.lock_progress().stale_hits.iter().filter(is_searched).cloned().collect()
    }

    /// Returns the first short memories of `stale` that fit the remaining budget, and charges them to it.
    fn select_for_refresh(&self, stale: &[StaleMemory]) -> Vec<Uuid> {
        let mut progress = self.lock_progress();
        let mut ids = Vec::new();
        for memory in stale.iter().filter(|memory| memory.is_in_scope) {
            if memory.size_bytes <= MAX_REFRESHED_MEMORY_BYTES.min(REFRESH_BUDGET_BYTES - progress.refreshed_bytes) {
                progress.refreshed_bytes += memory.size_bytes;
                ids.push(memory.id);
            }
        }
        progress.stale_hits.retain(|hit| !ids.contains(&hit.id));
        ids
    }

    fn lock_progress(&self) -> MutexGuard<'_, RefreshProgress> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Service {
    /// Returns the part of `audiences` that is fresh, or `LoadError::Stale` with the memories to reproject first.
    pub(super) async fn try_exclude_stale(
        &self,
        viewer: &Viewer,
        audiences: Vec<StoredAudience>,
        state: &RefreshState,
    ) -> Result<FreshScope, LoadError> {
        let stale_hits = state.list_stale_hits(&audiences);
        let reprojecting: Vec<&StoredAudience> = audiences.iter().filter(|audience| audience.is_reprojecting).collect();
        if reprojecting.is_empty() && stale_hits.is_empty() {
            return Ok(FreshScope { index_scope: audiences.into(), is_incomplete: false });
        }
        let StaleMemoryList { memories: mut stale, unlisted_audience_ids } =
            self.store.reader().list_stale_live_memories(viewer, &reprojecting).await?;
        stale.extend(stale_hits);
        stale.sort_unstable_by_key(|memory| Reverse(memory.id));
        stale.dedup_by_key(|memory| memory.id);
        let refresh_ids = state.select_for_refresh(&stale);
        if !refresh_ids.is_empty() {
            return Err(LoadError::Stale(refresh_ids));
        }

        // The versions are read after the list, so the index has the new projection of every memory that is not listed.
        let mut revisions: HashMap<Uuid, i64> =
            audiences.iter().map(|audience| (audience.id, audience.revision)).collect();
        revisions.retain(|id, _| !unlisted_audience_ids.contains(id));
        let audiences = self.store.reader().load_audiences(&Vec::from_iter(revisions.keys().copied())).await?;
        if audiences.iter().any(|audience| revisions.get(&audience.id) != Some(&audience.revision)) {
            return Err(LoadError::Conflict);
        }
        let mut suspended_ids: HashMap<Uuid, HashSet<Uuid>> = HashMap::new();
        for memory in &stale {
            suspended_ids.entry(memory.audience_id).or_default().insert(memory.id);
        }
        Ok(FreshScope {
            index_scope: IndexScope { audiences, suspended_ids },
            is_incomplete: !unlisted_audience_ids.is_empty() || stale.iter().any(|memory| memory.is_in_scope),
        })
    }
}
