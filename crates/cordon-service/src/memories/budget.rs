//! Limits a response's memories by the size of their JSON, which findings can make several times that of their text.

use cordon_core::{Viewer, api::Memory, authz::memory::Permission, limits::MAX_PAGE_BYTES};
use cordon_store::MemoryRecord;
use serde::Serialize;
use uuid::Uuid;

use super::view::build_memory_view;
use crate::{error::Result, service::Service};

/// The size of the originals whose projections are loaded together, and so about how much is loaded past the budget.
const LOAD_STEP_BYTES: u64 = 1 << 20;

/// What is left of `MAX_PAGE_BYTES`.
#[derive(Default)]
pub(crate) struct ResponseBudget {
    used_bytes: usize,
}

impl ResponseBudget {
    /// Counts `item`, and returns whether it fits. The first always does, and none does after one that did not.
    pub fn try_add(&mut self, item: &impl Serialize) -> bool {
        if self.used_bytes > MAX_PAGE_BYTES {
            return false;
        }
        let is_first = self.used_bytes == 0;
        self.used_bytes += serde_json::to_vec(item).map_or(MAX_PAGE_BYTES, |json| json.len());
        is_first || self.used_bytes <= MAX_PAGE_BYTES
    }
}

pub(super) struct BudgetedViews {
    pub memories: Vec<Memory>,
    /// Whether the budget ended before the records did.
    pub is_truncated: bool,
}

impl Service {
    /// Returns the views of the leading `records` that `viewer` can read, within one [`ResponseBudget`].
    pub(super) async fn load_views_within_budget(
        &self,
        viewer: &Viewer,
        records: &[MemoryRecord],
    ) -> Result<BudgetedViews> {
        let mut budget = ResponseBudget::default();
        let mut memories = Vec::new();
        let mut remaining = records.iter().peekable();
        while remaining.peek().is_some() {
            let mut ids: Vec<Uuid> = Vec::new();
            let mut step_bytes = 0;
            while let Some(record) = remaining.next_if(|_| step_bytes < LOAD_STEP_BYTES) {
                ids.push(record.id);
                step_bytes += record.size_bytes;
            }
            let build_view = |memory| build_memory_view(viewer, memory);
            for view in self.context.map_fresh_memories(viewer, Permission::Read, &ids, build_view).await? {
                if !budget.try_add(&view) {
                    return Ok(BudgetedViews { memories, is_truncated: true });
                }
                memories.push(view);
            }
        }
        Ok(BudgetedViews { memories, is_truncated: false })
    }
}
