//! The corpus statistics for ranking. They are integers, so they do not depend on the history of changes.

use std::collections::BTreeMap;

use crate::record::{NO_NAME_HASH, NameHash, Record};
use crate::vector::VectorSum;

#[derive(Default)]
pub(crate) struct CorpusStatistics {
    pub passage_count: i64,
    pub term_count: i64,
    pub thread_count: i64,
    pub threaded_term_count: i64,
    pub memories_by_speaker: BTreeMap<NameHash, i64>,
    pub vector_sum: VectorSum,
}

impl CorpusStatistics {
    /// Adds `record` if `multiplier` is 1, and subtracts it if -1.
    pub(super) fn add(&mut self, record: &Record, is_alone_in_thread: bool, multiplier: i64) {
        for passage in &record.passages {
            self.passage_count += multiplier;
            self.term_count += multiplier * i64::from(passage.term_count);
            if record.thread != NO_NAME_HASH {
                self.threaded_term_count += multiplier * i64::from(passage.term_count);
            }
            if let Some(embedding) = &passage.embedding {
                self.vector_sum.add(embedding, multiplier);
            }
        }
        self.thread_count += multiplier * i64::from(is_alone_in_thread);
        if record.speaker != NO_NAME_HASH {
            let memory_count = self.memories_by_speaker.entry(record.speaker).or_default();
            *memory_count += multiplier;
            if *memory_count == 0 {
                self.memories_by_speaker.remove(&record.speaker);
            }
        }
    }

    /// Adds every statistic of `other` except `memories_by_speaker`.
    pub fn merge(&mut self, other: &Self) {
        self.passage_count += other.passage_count;
        self.term_count += other.term_count;
        self.thread_count += other.thread_count;
        self.threaded_term_count += other.threaded_term_count;
        self.vector_sum.merge(&other.vector_sum);
    }
}
