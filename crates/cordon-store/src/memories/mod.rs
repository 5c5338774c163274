//! Memories, and the tables that depend on them: originals, projections, tags, lineage and the change log.

mod changes;
mod closure;
mod compaction;
mod erasure;
mod erasure_count;
mod id_bounds;
mod idempotency;
mod insert;
mod lineage;
mod list;
mod load;
mod originals;
mod projections;
mod record;
mod unindexed;
mod versions;
mod withheld;

pub use changes::{ChangePage, IndexableMemory};
pub use closure::ErasureClosure;
pub use compaction::UncompactedLog;
pub use erasure::{Erasure, ErasureScope};
pub use idempotency::{EarlierWrite, IdempotencyDigests};
pub use insert::{MemoryInsert, ReplacedVersion};
pub use lineage::LineageSource;
pub use list::MemoryFilter;
pub use load::MemoryBatch;
pub use originals::Original;
pub use projections::NewProjection;
pub use record::{MemoryRecord, StoredMemory, StoredProjection};
pub use unindexed::{StaleMemory, StaleMemoryList};
pub use withheld::WithheldMemory;
