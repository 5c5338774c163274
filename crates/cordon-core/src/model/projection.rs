//! The classifier's output: the safe text, its sentence vectors, and the keys that index them.

use std::ops::Range;

use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::text::{Field, Text};

/// The safe form of a memory. Search indexes and serves nothing else.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Projection(Text);

impl Projection {
    /// Declares text safe. `clippy.toml` forbids this call everywhere but in the classifier.
    pub fn new_unchecked(text: Text) -> Self {
        Self(text)
    }

    pub fn text(&self) -> &Text {
        &self.0
    }

    pub fn into_text(self) -> Text {
        self.0
    }
}

/// The embedding of one sentence or tag of a projection, as a unit vector.
#[derive(Clone)]
pub struct SentenceVector {
    pub field: Field,
    /// The tag's index, if `field` is `Tags`; otherwise 0.
    pub tag: u32,
    /// Byte offsets in that field of the projection.
    pub span: Range<usize>,
    /// The number of tokens that the model read.
    pub token_count: u32,
    pub vector: Vec<f32>,
}

/// The part of an audience's keys that the index may use. It opens no original and no projection.
pub trait IndexKey: Send + Sync {
    /// The key for hashing terms, tags, projects and threads.
    fn hash_key(&self) -> &[u8; 32];

    /// Encrypts bytes, bound to a memory's id. `None` if the cipher fails.
    fn seal(&self, id: Uuid, plaintext: &[u8]) -> Option<Vec<u8>>;

    /// `None` if the bytes were altered, or sealed for another id or audience.
    fn open(&self, id: Uuid, sealed: &[u8]) -> Option<Vec<u8>>;
}
