//! The index's errors. To recover from any but `Locked` and `PartitionBehind`, call `Index::reset` and reindex.

use std::sync::PoisonError;

#[derive(Debug, thiserror::Error)]
pub enum IndexError {
    #[error("another process is using the index directory")]
    Locked,
    /// Apply the partition's missing changes, and repeat the call. The other partitions are unaffected.
    #[error("a partition was discarded, or has not reached the required version")]
    PartitionBehind,
    #[error("the index is corrupt: {0}")]
    Corrupt(&'static str),
    #[error("an index segment could not be encrypted")]
    SealFailed,
    #[error("the index directory could not be read or written: {0}")]
    Io(#[from] std::io::Error),
    #[error("the term index failed: {0}")]
    TermIndex(#[from] tantivy::TantivyError),
}

impl IndexError {
    pub(crate) fn select_more_severe(self, other: Self) -> Self {
        if matches!(self, Self::PartitionBehind) { other } else { self }
    }
}

impl<P, F> From<postcard::DeserializerError<P, F>> for IndexError {
    fn from(_: postcard::DeserializerError<P, F>) -> Self {
        Self::Corrupt("a file could not be decoded")
    }
}

impl<P, F> From<postcard::SerializerError<P, F>> for IndexError {
    fn from(_: postcard::SerializerError<P, F>) -> Self {
        Self::Corrupt("a file cannot be serialized")
    }
}

impl<Guard> From<PoisonError<Guard>> for IndexError {
    fn from(_: PoisonError<Guard>) -> Self {
        Self::Corrupt("a lock was poisoned by a panic during an update")
    }
}
