//! The indexed form of a memory. It contains no text: names, terms and phrases are hashed with the audience's key.

use std::ops::Range;

use cordon_core::IndexKey;
use serde::{Deserialize, Serialize};
use siphasher::sip::{SipHasher13, SipHasher24};
use uuid::Uuid;

use crate::passages::decode_pooled_passages;
use crate::phrases::{Fingerprint, for_each_quotable_phrase};
use crate::text::cues::{Cues, extract_speaker};
use crate::text::terms::{TermKind, for_each_term};
use crate::types::Document;
use crate::vector::QuantizedEmbedding;

/// The keyed hash of a project, a thread or a tag.
pub(crate) type NameHash = u64;
/// The sentinel for no project, no thread or no speaker.
pub(crate) const NO_NAME_HASH: NameHash = 0;

/// The keyed hash of a stem.
pub(crate) type TermHash = NameHash;

/// Uses SipHash for speed: a search hashes each of its terms once per partition.
pub(crate) fn hash_name(key: &dyn IndexKey, name: &str) -> NameHash {
    compute_siphash(key.hash_key().first_chunk().unwrap_or(&[0; 16]), name)
}

/// 32 bits keep the index small. A collision costs one needless load, since every candidate is verified.
pub(crate) fn hash_phrase(key: &dyn IndexKey, fingerprint: Fingerprint) -> u32 {
    SipHasher13::new_with_key(key.hash_key().last_chunk().unwrap_or(&[0; 16])).hash(&fingerprint.0.to_le_bytes()) as u32
}

pub(crate) fn hash_tag(key: &dyn IndexKey, tag: &str) -> NameHash {
    hash_name(key, &tag.to_lowercase())
}

/// Speakers are compared across audiences, so this hash is unkeyed. It is only stored encrypted.
pub(crate) fn hash_speaker(word: &str) -> NameHash {
    compute_siphash(&[0; 16], word)
}

fn compute_siphash(key: &[u8; 16], text: &str) -> NameHash {
    SipHasher24::new_with_key(key).hash(text.as_bytes()).max(NO_NAME_HASH + 1)
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Record {
    pub id: Uuid,
    pub occurred_at: i64,
    pub project: NameHash,
    /// A thread belongs to one project, so it is either entirely visible to a caller or entirely hidden.
    pub thread: NameHash,
    pub speaker: NameHash,
    pub tags: Box<[NameHash]>,
    /// The distinct hashes of its quotable phrases, ascending. As big-endian bytes, they are stored in 4 bytes each.
    pub phrases: Box<[[u8; 4]]>,
    /// Never empty.
    pub passages: Box<[Passage]>,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Passage {
    /// The byte range of the content to display for this passage. `None` means the whole content.
    pub display_range: Option<Range<u32>>,
    /// The BM25 document length.
    pub term_count: u32,
    pub cues: Cues,
    pub embedding: Option<QuantizedEmbedding>,
}

impl Record {
    /// Returns the record for `document`, and the terms of each of its passages.
    pub fn analyze(key: &dyn IndexKey, document: &Document) -> (Self, Vec<Vec<TermHash>>) {
        let text = document.projection.text();
        let pooled = decode_pooled_passages(text, &document.vectors);
        let first_content_range = pooled.iter().map(|passage| passage.content.clone()).find(|range| !range.is_empty());
        let mut passages = Vec::with_capacity(pooled.len());
        let mut terms_by_passage = Vec::with_capacity(pooled.len());
        for passage in pooled {
            let body = text.content.get(passage.content.clone()).unwrap_or_default();
            let metadata_fields =
                [&text.title, &text.summary].into_iter().chain(&text.tags).filter(|_| passages.is_empty());
            let (mut terms, mut term_count) = (Vec::new(), 0);
            for part in metadata_fields.map(String::as_str).chain([body]) {
                for_each_term(part, &mut |stem, kind| {
                    terms.push(hash_name(key, stem));
                    term_count += u32::from(kind == TermKind::Word);
                });
            }
            let display_range =
                if passage.content.is_empty() { first_content_range.clone() } else { Some(passage.content) };
            let display_range = display_range.filter(|range| range.len() < text.content.len());
            let display_range = display_range.map(|range| range.start as u32..range.end as u32);
            passages.push(Passage {
                display_range,
                term_count,
                cues: Cues::from_text(body),
                embedding: passage.embedding,
            });
            terms_by_passage.push(terms);
        }
        let mut phrases = Vec::new();
        for field in text.parts() {
            for_each_quotable_phrase(field, |phrase| phrases.push(hash_phrase(key, phrase.fingerprint)));
        }
        phrases.sort_unstable();
        phrases.dedup();
        let project = document.project.as_deref().map_or(NO_NAME_HASH, |project| hash_name(key, project));
        let thread = document.thread.as_deref();
        let record = Self {
            id: document.id,
            occurred_at: document.occurred_at,
            project,
            thread: thread.map_or(NO_NAME_HASH, |thread| hash_name(key, &format!("{project} {thread}"))),
            speaker: thread
                .and_then(|_| extract_speaker(&text.content))
                .map_or(NO_NAME_HASH, |word| hash_speaker(&word)),
            tags: text.tags.iter().map(|tag| hash_tag(key, tag)).collect(),
            phrases: phrases.into_iter().map(u32::to_be_bytes).collect(),
            passages: passages.into(),
        };
        (record, terms_by_passage)
    }

    /// Returns the size of the content, or 0 if it is a single passage.
    pub fn get_content_bytes(&self) -> usize {
        self.passages.last().and_then(|last| last.display_range.as_ref()).map_or(0, |range| range.end as usize)
    }

    pub fn estimate_size_bytes(&self) -> usize {
        let vector_bytes: usize =
            self.passages.iter().flat_map(|passage| &passage.embedding).map(QuantizedEmbedding::heap_size_bytes).sum();
        size_of::<Self>()
            + size_of_val(&*self.tags)
            + size_of_val(&*self.phrases)
            + size_of_val(&*self.passages)
            + vector_bytes
    }
}
