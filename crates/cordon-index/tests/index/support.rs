//! A fake embedding model, document builders and an index fixture.

use cordon_core::{Field, Projection, SentenceVector, Text};
use cordon_index::{Change, Document, Hit, Index, Partition, Query, pool_passage_vectors, split_words};
use tempfile::TempDir;
use uuid::Uuid;

pub use crate::key::create_partition;

pub const STORE_ID: Uuid = Uuid::from_u128(7);
pub const MILLISECONDS_PER_DAY: i64 = 86_400_000;

/// Sums a pseudorandom vector for each word's first four letters, so "walnut" and "walnxx" are synonyms.
pub fn embed_text(text: &str) -> Vec<f32> {
    let mut vector = vec![0.0; 384];
    for word in split_words(text) {
        let mut noise = [0; 384];
        let prefix: String = word.chars().take(4).collect();
        blake3::Hasher::new().update(prefix.as_bytes()).finalize_xof().fill(&mut noise);
        vector.iter_mut().zip(noise).for_each(|(value, noise)| *value += f32::from(noise) - 127.5);
    }
    vector
}

pub fn create_id(number: u32) -> Uuid {
    Uuid::from_u128(0xfeed_0000_0000_7000_8000_0000_0000_0000 + u128::from(number))
}

#[expect(clippy::disallowed_methods, reason = "the texts are synthetic and need no classification")]
pub fn create_document(number: u32, text: Text) -> Document {
    let mut start = 0;
    let embed_sentence = |sentence: &str| {
        let span = start..start + sentence.len();
        start = span.end;
        SentenceVector {
            field: Field::Content,
            tag: 0,
            span,
            token_count: sentence.len() as u32,
            vector: embed_text(sentence),
        }
    };
    let sentences: Vec<_> = text.content.split_inclusive(". ").map(embed_sentence).collect();
    let projection = Projection::new_unchecked(text);
    let vectors = pool_passage_vectors(&projection, &sentences);
    Document { id: create_id(number), projection, vectors, project: None, thread: None, occurred_at: 0 }
}

pub fn create_note(number: u32, content: &str) -> Document {
    create_document(number, Text::from_content(content))
}

pub fn build_keyword_query(text: &str) -> Query<'_> {
    Query { text, limit: 100, ..Query::default() }
}

pub fn apply_changes(index: &Index, partition: &Partition, changes: Vec<Change>) {
    let version = index.get_version(partition).unwrap();
    index.apply(partition, version, version + 1, changes).unwrap();
}

/// An index with one partition.
pub struct IndexFixture {
    pub index: Index,
    pub partition: Partition,
    pub directory: TempDir,
}

impl IndexFixture {
    pub fn new(documents: impl IntoIterator<Item = Document>) -> Self {
        let directory = TempDir::new().unwrap();
        let index = Index::open(directory.path(), STORE_ID, usize::MAX).unwrap();
        let fixture = Self { index, partition: create_partition(), directory };
        fixture.apply_changes(documents.into_iter().map(Change::Put).collect());
        fixture
    }

    /// Numbers the notes from 0.
    pub fn from_notes(contents: &[&str]) -> Self {
        Self::new((0..).zip(contents).map(|(number, content)| create_note(number, content)))
    }

    pub fn apply_changes(&self, changes: Vec<Change>) {
        apply_changes(&self.index, &self.partition, changes);
    }

    pub fn reopen(self) -> Self {
        drop(self.index);
        Self { index: Index::open(self.directory.path(), STORE_ID, usize::MAX).unwrap(), ..self }
    }

    pub fn search_hits(&self, query: &Query<'_>) -> Vec<Hit> {
        self.index.search(std::slice::from_ref(&self.partition), query).unwrap()
    }

    pub fn search_numbers(&self, query: &Query<'_>) -> Vec<u32> {
        self.search_hits(query).iter().map(|hit| hit.id.as_u128() as u32).collect()
    }

    pub fn search_keywords(&self, text: &str) -> Vec<u32> {
        self.search_numbers(&build_keyword_query(text))
    }

    pub fn search_hybrid(&self, text: &str) -> Vec<u32> {
        self.search_numbers(&Query { vector: Some(&embed_text(text)), ..build_keyword_query(text) })
    }
}
