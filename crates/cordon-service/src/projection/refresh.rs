//! Keeps stale projections from being served.
//!
//! A projection is stale once policy or rules have changed since it was built. Every view takes a [`FreshMemory`],
//! which only this module constructs, and [`Context::retry_until_fresh`] is the only loop that reprojects. A memory
//! whose reprojection is queued, and is no longer waited for, is served as `pending`.

use std::{collections::HashMap, ops::Deref, time::Duration};

use cordon_core::{
    ApiError, ErrorCode, Finding, Name, Viewer,
    api::{FindingSummary, MemoryStatus},
    authz::memory::Permission,
};
use cordon_store::{MemoryBatch, MemoryRecord, StoreError, StoredMemory};
use tokio::time::Instant;
use uuid::Uuid;

use super::write::has_write_conflict;
use crate::{
    context::Context,
    error::{Result, memory_not_found_error, policy_changing_error},
};

/// A load fails once it has both made `MIN_ATTEMPTS` and taken `REFRESH_TIMEOUT`.
const MIN_ATTEMPTS: u32 = 4;
const REFRESH_TIMEOUT: Duration = Duration::from_secs(10);
/// After this long, a load leaves its stale memories to the queue.
const INLINE_REPROJECTION_TIMEOUT: Duration = Duration::from_secs(5);

/// A memory whose projection, if it has one, was built under the current policy and rules.
pub(crate) struct FreshMemory(StoredMemory);

pub(crate) enum LoadError {
    /// These memories must be reprojected, and the load repeated.
    Stale(Vec<Uuid>),
    /// A concurrent correction made the result inconsistent, and the load must be repeated.
    Conflict,
    Failed(ApiError),
}

/// The permission check that a load applies.
#[derive(Clone, Copy)]
pub(crate) enum LoadAuthorization<'a> {
    Checked(&'a Viewer, Permission),
    /// For memories whose publication was approved.
    Unchecked,
}

pub(crate) fn is_stale(record: &MemoryRecord) -> bool {
    record.status == MemoryStatus::Ready
        && (record.revision < record.stored_audience.revision || record.rules_version < cordon_classify::VERSION)
}

pub(crate) fn require_fresh(memory: StoredMemory) -> Result<FreshMemory, LoadError> {
    if is_stale(&memory) { Err(LoadError::Stale(vec![memory.id])) } else { Ok(FreshMemory(memory)) }
}

/// Removes from a stale memory whatever the current policy might mask.
fn remove_stale_text(mut memory: StoredMemory, access: LoadAuthorization<'_>) -> FreshMemory {
    let permission = match access {
        LoadAuthorization::Checked(_, permission) => Some(permission),
        LoadAuthorization::Unchecked => None,
    };
    if permission != Some(Permission::ReadOriginal) {
        (memory.record.metadata.project, memory.record.metadata.thread) = (None, None);
    }
    match &mut memory.projected {
        // An entry shows no text. If it turned `pending`, it would tell an admin that a new term occurs in the memory.
        Some(projected) if permission == Some(Permission::ReadEntry) => projected.provenance.clear(),
        _ => (memory.record.status, memory.projected) = (MemoryStatus::Pending, None),
    }
    FreshMemory(memory)
}

impl FreshMemory {
    pub fn into_inner(self) -> StoredMemory {
        self.0
    }

    pub fn masked_findings(&self) -> impl Iterator<Item = &Finding> {
        self.findings().iter().filter(|finding| finding.is_masked())
    }

    pub fn summarize_masked_findings(&self, show_topic_categories: bool) -> Vec<FindingSummary> {
        self.masked_findings().map(|finding| FindingSummary::new(finding, show_topic_categories)).collect()
    }

    /// Checks, inside a transaction, that `current` still has the projection that this was loaded with.
    pub fn check_unchanged(&self, current: &MemoryRecord) -> Result<()> {
        if has_write_conflict(self, current) { Err(policy_changing_error()) } else { Ok(()) }
    }

    /// Rejects a memory that has no projection.
    pub fn check_ready(&self) -> Result<()> {
        match self.status {
            MemoryStatus::Ready => Ok(()),
            MemoryStatus::Pending => Err(ErrorCode::Pending.with_detail(
                "This memory is being classified, after its write or a change of policy. Try again shortly.",
            )),
            MemoryStatus::Withheld => Err(ErrorCode::NothingReleasable
                .with_detail("This memory could not be classified, so none of it can be released.")),
        }
    }
}

impl Deref for FreshMemory {
    type Target = StoredMemory;

    fn deref(&self) -> &StoredMemory {
        &self.0
    }
}

impl From<ApiError> for LoadError {
    fn from(error: ApiError) -> Self {
        Self::Failed(error)
    }
}

impl From<StoreError> for LoadError {
    fn from(error: StoreError) -> Self {
        Self::Failed(error.into())
    }
}

impl From<LoadError> for ApiError {
    fn from(error: LoadError) -> Self {
        match error {
            LoadError::Stale(_) | LoadError::Conflict => policy_changing_error(),
            LoadError::Failed(error) => error,
        }
    }
}

impl Context {
    /// Runs `load`, reprojects the memories that it reports as stale, and repeats until it succeeds or fails.
    pub(crate) async fn retry_until_fresh<T, Load>(&self, tenant: &Name, load: impl Fn() -> Load) -> Result<T>
    where
        Load: Future<Output = Result<T, LoadError>>,
    {
        let started_at = Instant::now();
        let mut attempt_count = 0;
        while attempt_count < MIN_ATTEMPTS || started_at.elapsed() < REFRESH_TIMEOUT {
            attempt_count += 1;
            match load().await {
                Ok(value) => return Ok(value),
                Err(LoadError::Stale(ids)) => {
                    self.reproject_for_reader(tenant, &ids, started_at + INLINE_REPROJECTION_TIMEOUT).await?;
                }
                Err(LoadError::Conflict) => {}
                Err(LoadError::Failed(error)) => return Err(error),
            }
        }
        Err(policy_changing_error())
    }

    /// One attempt of a load for [`Self::retry_until_fresh`]. Returns `map` of each accessible memory, in the order of
    /// `ids`. Only one byte-limited batch of whole projections is held at a time.
    pub(crate) async fn try_map_fresh_memories<T>(
        &self,
        access: LoadAuthorization<'_>,
        ids: &[Uuid],
        map: impl Fn(FreshMemory) -> T,
    ) -> Result<Vec<T>, LoadError> {
        let mut values_by_id = HashMap::new();
        let mut stale_ids = Vec::new();
        let mut remaining_ids = ids.to_vec();
        while !remaining_ids.is_empty() {
            let mut reader = self.store.reader();
            let MemoryBatch { memories, deferred_ids } = match access {
                LoadAuthorization::Checked(viewer, permission) => {
                    reader.load_memories(viewer, permission, &remaining_ids).await?
                }
                LoadAuthorization::Unchecked => reader.load_memories_unchecked(&remaining_ids).await?,
            };
            remaining_ids = deferred_ids;
            let batch_stale_ids: Vec<Uuid> =
                memories.iter().filter(|memory| is_stale(memory)).map(|memory| memory.id).collect();
            let queued = reader.find_queued_reprojections(&batch_stale_ids).await?;
            for memory in memories {
                let id = memory.id;
                if !is_stale(&memory) {
                    values_by_id.insert(id, map(FreshMemory(memory)));
                } else if queued.get(&id).copied().flatten().is_some_and(|awaited_until| awaited_until <= reader.now) {
                    values_by_id.insert(id, map(remove_stale_text(memory, access)));
                } else {
                    stale_ids.push(id);
                }
            }
        }
        if !stale_ids.is_empty() {
            return Err(LoadError::Stale(stale_ids));
        }
        Ok(ids.iter().filter_map(|id| values_by_id.remove(id)).collect())
    }

    /// Returns `map` of each memory of `ids` on which `viewer` has `permission`, in that order.
    pub(crate) async fn map_fresh_memories<T>(
        &self,
        viewer: &Viewer,
        permission: Permission,
        ids: &[Uuid],
        map: impl Fn(FreshMemory) -> T,
    ) -> Result<Vec<T>> {
        let access = LoadAuthorization::Checked(viewer, permission);
        self.retry_until_fresh(&viewer.tenant, || self.try_map_fresh_memories(access, ids, &map)).await
    }

    pub(crate) async fn load_fresh_memory(
        &self,
        viewer: &Viewer,
        permission: Permission,
        id: Uuid,
    ) -> Result<FreshMemory> {
        let mut memories = self.map_fresh_memories(viewer, permission, &[id], std::convert::identity).await?;
        memories.pop().ok_or_else(memory_not_found_error)
    }
}
