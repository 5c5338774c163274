//! Cordon's search index: keyed terms, vectors and ranking, partitioned by audience.
//!
//! The index is a disposable copy of the database's data. Search results depend only on the live memories that are
//! visible to the caller, bit for bit: never on other partitions, on the order of writes or on the segment layout.

mod directory;
mod error;
mod index;
mod passages;
mod phrases;
mod rank;
mod record;
mod shard;
mod term_index;
mod text;
mod types;
mod vector;
mod weights;

pub use error::IndexError;
pub use index::Index;
pub use passages::pool_passage_vectors;
pub use phrases::{Fingerprint, Literals, PhraseMatch, ReplyPhrases};
pub use text::split_words;
pub use types::{Change, Document, Hit, Partition, PhraseQuery, Query, format_masked_project};
