//! The argument and result types of the index's public API.

use std::collections::HashSet;
use std::ops::Range;
use std::sync::Arc;

use cordon_core::{IndexKey, Projection};
use uuid::Uuid;

use crate::phrases::Fingerprint;

/// One audience's part of the index.
#[derive(Clone)]
pub struct Partition {
    pub id: Uuid,
    pub key: Arc<dyn IndexKey>,
    /// A query fails unless the partition has reached this version.
    pub min_version: u64,
    /// Memories that a search treats as absent: they are not returned, and affect no statistic and no neighbour.
    pub suspended_ids: Arc<HashSet<Uuid>>,
}

impl Partition {
    pub fn new(id: Uuid, key: Arc<dyn IndexKey>) -> Self {
        Self { id, key, min_version: 0, suspended_ids: Arc::default() }
    }
}

/// A memory to index.
#[derive(Clone)]
pub struct Document {
    /// A UUIDv7, so that ids sort in write order.
    pub id: Uuid,
    pub projection: Projection,
    /// The output of [`pool_passage_vectors`](crate::pool_passage_vectors) for `projection`.
    pub vectors: Vec<u8>,
    pub project: Option<String>,
    pub thread: Option<String>,
    /// Milliseconds since the Unix epoch.
    pub occurred_at: i64,
}

#[derive(Clone)]
pub enum Change {
    /// Adds a memory, or replaces the one with the same id.
    Put(Document),
    /// Removes a memory, if it exists.
    Remove(Uuid),
}

#[derive(Clone, Copy, Default)]
pub struct Query<'a> {
    pub text: &'a str,
    /// The embedding of `text`, or `None` for a keyword-only search.
    pub vector: Option<&'a [f32]>,
    pub limit: usize,
    /// Milliseconds since the Unix epoch: the reference time for relative dates such as "yesterday".
    pub now: i64,
    /// Restricts visibility to memories of this project and memories without a project. Unlike the filters below,
    /// it also excludes the others from every corpus statistic.
    pub bound_project: Option<&'a str>,
    /// Whether `bound_project` also covers the memories that were indexed under its [`format_masked_project`].
    pub includes_masked_project: bool,
    pub project: Option<&'a str>,
    /// A memory must have all of these tags, compared case-insensitively.
    pub tags: &'a [String],
    /// The inclusive lower bound of `occurred_at`.
    pub after: Option<i64>,
    /// The exclusive upper bound of `occurred_at`.
    pub before: Option<i64>,
}

#[derive(Clone, Copy)]
pub struct PhraseQuery<'a> {
    pub fingerprints: &'a [Fingerprint],
    /// Restricts the candidates to memories of this project and memories without a project.
    pub bound_project: Option<&'a str>,
    /// Memories that the caller has already verified.
    pub excluded_ids: &'a HashSet<Uuid>,
    /// A memory is skipped if each of its matching phrases already has this many candidates. At least 1.
    pub candidates_per_phrase: u32,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Hit {
    pub id: Uuid,
    /// Between 0 and 1, and comparable only within one result list.
    pub score: f32,
    /// The byte range of the best passage in the projection's content. `None` if the content is a single passage.
    pub passage: Option<Range<usize>>,
    /// The size of the projection's content, or 0 if it is a single passage.
    pub content_bytes: usize,
}

/// Returns the [`Document::project`] of a memory whose project's name is masked. It is not a valid name, so no filter
/// matches it.
pub fn format_masked_project(project: &str) -> String {
    format!("({project})")
}
