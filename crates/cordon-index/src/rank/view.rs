//! One partition, restricted by the caller's visibility and the query's filters.

use std::ops::Range;

use crate::record::{NameHash, hash_name, hash_tag};
use crate::shard::{CorpusStatistics, Row, Shard, Slot};
use crate::types::{Query, format_masked_project};

pub(super) struct PartitionView<'a> {
    pub shard: &'a Shard,
    /// The offsets of its slots and its threads in the score arrays of a search, which span all partitions.
    pub slot_offset: usize,
    pub thread_offset: usize,
    bound_project: Option<NameHash>,
    masked_bound_project: Option<NameHash>,
    project: Option<NameHash>,
    tags: Vec<NameHash>,
    time_range: Range<i64>,
}

impl<'a> PartitionView<'a> {
    pub fn from_shards(shards: &[&'a Shard], query: &Query<'_>) -> Vec<Self> {
        let mut views: Vec<Self> = Vec::with_capacity(shards.len());
        let masked_project = query.bound_project.filter(|_| query.includes_masked_project).map(format_masked_project);
        for &shard in shards {
            let key = shard.partition.key.as_ref();
            views.push(Self {
                shard,
                slot_offset: views.last().map_or(0, Self::slot_end),
                thread_offset: views.last().map_or(0, Self::thread_end),
                bound_project: query.bound_project.map(|project| hash_name(key, project)),
                masked_bound_project: masked_project.as_deref().map(|project| hash_name(key, project)),
                project: query.project.map(|project| hash_name(key, project)),
                tags: query.tags.iter().map(|tag| hash_tag(key, tag)).collect(),
                time_range: query.after.unwrap_or(i64::MIN)..query.before.unwrap_or(i64::MAX),
            });
        }
        views
    }

    pub fn slot_end(&self) -> usize {
        self.slot_offset + self.shard.table.rows.len()
    }

    pub fn thread_end(&self) -> usize {
        self.thread_offset + self.shard.threads.len()
    }

    pub fn get_statistics(&self) -> impl Iterator<Item = &CorpusStatistics> {
        self.shard.get_visible_statistics(self.bound_project, self.masked_bound_project)
    }

    /// Only visible rows may contribute to a statistic.
    pub fn is_visible(&self, row: &Row) -> bool {
        row.is_live && row.is_in_project_scope(self.bound_project, self.masked_bound_project)
    }

    /// Only rows that are visible and match the filters may be returned.
    pub fn matches_filters(&self, slot: Slot, row: &Row) -> bool {
        let has_tag = |tag| self.shard.table.get_record(slot).is_some_and(|record| record.tags.contains(tag));
        self.is_visible(row)
            && self.time_range.contains(&row.occurred_at)
            && self.project.is_none_or(|project| row.project == project)
            && self.tags.iter().all(has_tag)
    }
}
