//! Top-k selection of memories. Ties are broken in favour of the newer memory, so the scan order does not matter.

use super::view::PartitionView;
use crate::shard::Slot;

/// The index of a memory's view, and its first slot in that view.
pub(super) type MemoryLocation = (usize, Slot);

pub(super) struct Shortlist<'a> {
    views: &'a [PartitionView<'a>],
    capacity: usize,
    candidates: Vec<(MemoryLocation, f32)>,
    /// A candidate with an estimate below this can no longer enter the shortlist.
    pub threshold: f32,
}

impl<'a> Shortlist<'a> {
    pub fn new(views: &'a [PartitionView<'a>], capacity: usize) -> Self {
        Self { views, capacity, candidates: Vec::new(), threshold: f32::NEG_INFINITY }
    }

    /// Adds a memory with the `estimate` of one of its passages. Calls for the same memory must be consecutive.
    pub fn insert(&mut self, location: MemoryLocation, estimate: f32) {
        if let Some((_, best_estimate)) = self.candidates.last_mut().filter(|(last, _)| *last == location) {
            *best_estimate = best_estimate.max(estimate);
            return;
        }
        if self.candidates.len() / 2 > self.capacity {
            self.truncate_to_capacity();
        }
        self.candidates.push((location, estimate));
    }

    pub fn into_locations(mut self) -> impl Iterator<Item = MemoryLocation> {
        if self.candidates.len() > self.capacity {
            self.truncate_to_capacity();
        }
        self.candidates.into_iter().map(|(location, _)| location)
    }

    fn truncate_to_capacity(&mut self) {
        let get_id = |(view_index, first_slot): MemoryLocation| {
            self.views[view_index].shard.table.get_record(first_slot).map(|record| record.id)
        };
        let compare_descending = |left: &(MemoryLocation, f32), right: &(MemoryLocation, f32)| {
            right.1.total_cmp(&left.1).then_with(|| get_id(right.0).cmp(&get_id(left.0)))
        };
        let (_, &mut (_, best_excluded_score), _) =
            self.candidates.select_nth_unstable_by(self.capacity, compare_descending);
        self.threshold = best_excluded_score;
        self.candidates.truncate(self.capacity);
    }
}
