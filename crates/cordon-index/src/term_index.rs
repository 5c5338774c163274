//! The inverted index of one segment: a single-segment tantivy index of a few thousand passages, held in memory.
//!
//! It is never memory-mapped: a file that changes under a mapping would cause wrong results or crash the process.

use std::collections::HashMap;
use std::ops::Range;
use std::path::PathBuf;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use tantivy::directory::{Directory, RamDirectory};
use tantivy::postings::TermInfo;
use tantivy::schema::{Field, IndexRecordOption, Schema, TextFieldIndexing, TextOptions};
use tantivy::{IndexSettings, InvertedIndexReader, SegmentReader, TantivyDocument, TantivyError};

use crate::error::IndexError;
use crate::record::TermHash;

/// The schema's only field.
const TERMS_FIELD: Field = Field::from_field_id(0);
/// This only sizes the writer's first hash table.
const WRITER_BYTES_PER_PASSAGE: usize = 2048;
const MIN_WRITER_BYTES: usize = 100_000;
/// Up to this size, a tantivy term lookup costs far more than reading the postings, and one search may span hundreds of
/// such segments. So the index is unpacked into a hash table when it is opened.
const MAX_UNPACKED_PASSAGES: u32 = 200;

/// The names and contents of a tantivy index's files.
#[derive(Serialize, Deserialize)]
pub(crate) struct TermIndexFiles(Vec<(PathBuf, Vec<u8>)>);

impl TermIndexFiles {
    /// Indexes each passage's terms, repeats included, as one document.
    pub fn build(passages: &[Vec<TermHash>]) -> Result<Self, IndexError> {
        let indexing = TextFieldIndexing::default()
            .set_tokenizer("whitespace")
            .set_index_option(IndexRecordOption::WithFreqs)
            .set_fieldnorms(false);
        let mut schema = Schema::builder();
        schema.add_text_field("terms", TextOptions::default().set_indexing_options(indexing));
        let settings = IndexSettings { docstore_compress_dedicated_thread: false, ..IndexSettings::default() };
        let directory = RamDirectory::create();
        let budget_bytes = MIN_WRITER_BYTES + WRITER_BYTES_PER_PASSAGE * passages.len();
        let builder = tantivy::Index::builder().schema(schema.build()).settings(settings);
        let mut writer = builder.single_segment_index_writer(directory.clone(), budget_bytes)?;
        for terms in passages {
            let mut document = TantivyDocument::new();
            let encoded_terms: Vec<_> = terms.iter().copied().map(encode_term).collect();
            document.add_text(TERMS_FIELD, String::from_utf8_lossy(&encoded_terms.join(&b' ')));
            writer.add_document(document)?;
        }
        let mut files = Vec::new();
        for path in writer.finalize()?.directory().list_managed_files() {
            let contents = directory.atomic_read(&path).map_err(TantivyError::from)?;
            files.push((path, contents));
        }
        Ok(Self(files))
    }

    pub fn open(&self) -> Result<TermIndex, IndexError> {
        let directory = RamDirectory::create();
        for (path, contents) in &self.0 {
            directory.atomic_write(path, contents)?;
        }
        let size_bytes = directory.total_mem_usage();
        let segments = tantivy::Index::open(directory)?.searchable_segments()?;
        let segment = segments.first().ok_or(IndexError::Corrupt("a segment has no terms"))?;
        let segment = SegmentReader::open(segment)?;
        let terms = TermIndex::Packed { reader: segment.inverted_index(TERMS_FIELD)?, size_bytes };
        if segment.max_doc() > MAX_UNPACKED_PASSAGES { Ok(terms) } else { terms.unpack() }
    }
}

pub(crate) enum TermIndex {
    Packed {
        reader: Arc<InvertedIndexReader>,
        size_bytes: usize,
    },
    /// `ranges` maps each term to its slice of `postings`, which are pairs of passage index and term frequency.
    Unpacked {
        ranges: HashMap<TermHash, Range<u32>>,
        postings: Vec<(u32, u32)>,
    },
}

impl TermIndex {
    /// Calls `visit` with the index of each passage that contains `term`, and the term's frequency in it.
    pub fn for_each_posting(&self, term: TermHash, mut visit: impl FnMut(u32, u32)) -> Result<(), IndexError> {
        match self {
            Self::Packed { reader, .. } => reader
                .terms()
                .get(encode_term(term))?
                .map_or(Ok(()), |term_info| read_postings(reader, &term_info, visit)),
            Self::Unpacked { ranges, postings } => {
                let term_postings =
                    ranges.get(&term).and_then(|range| postings.get(range.start as usize..range.end as usize));
                term_postings.into_iter().flatten().for_each(|&(passage, frequency)| visit(passage, frequency));
                Ok(())
            }
        }
    }

    /// Calls `visit` with the term, passage index and frequency of every posting, grouped by term.
    pub fn for_each_term_posting(&self, mut visit: impl FnMut(TermHash, u32, u32)) -> Result<(), IndexError> {
        match self {
            Self::Packed { reader, .. } => {
                let mut stream = reader.terms().stream()?;
                while let Some((encoded_term, term_info)) = stream.next() {
                    let term = decode_term(encoded_term);
                    read_postings(reader, term_info, |passage, frequency| visit(term, passage, frequency))?;
                }
                Ok(())
            }
            Self::Unpacked { ranges, .. } => ranges.keys().try_for_each(|&term| {
                self.for_each_posting(term, |passage, frequency| visit(term, passage, frequency))
            }),
        }
    }

    pub fn size_bytes(&self) -> usize {
        match self {
            Self::Packed { size_bytes, .. } => *size_bytes,
            Self::Unpacked { ranges, postings } => {
                ranges.capacity() * size_of::<(TermHash, Range<u32>)>() + size_of_val(postings.as_slice())
            }
        }
    }

    fn unpack(&self) -> Result<Self, IndexError> {
        let (mut ranges, mut postings) = (HashMap::new(), Vec::new());
        self.for_each_term_posting(|term, passage, frequency| {
            let position = postings.len() as u32;
            ranges.entry(term).or_insert(position..position).end += 1;
            postings.push((passage, frequency));
        })?;
        Ok(Self::Unpacked { ranges, postings })
    }
}

fn read_postings(
    reader: &InvertedIndexReader,
    term_info: &TermInfo,
    mut visit: impl FnMut(u32, u32),
) -> Result<(), IndexError> {
    let mut blocks = reader.read_block_postings_from_terminfo(term_info, IndexRecordOption::WithFreqs)?;
    while !blocks.docs().is_empty() {
        blocks.docs().iter().zip(blocks.freqs()).for_each(|(&passage, &frequency)| visit(passage, frequency));
        blocks.advance();
    }
    Ok(())
}

/// Encodes `term` as printable ASCII, six bits per character: tantivy records term frequencies only for text fields.
fn encode_term(term: TermHash) -> [u8; 11] {
    std::array::from_fn(|digit| b'0' + (term >> (6 * digit) & 63) as u8)
}

fn decode_term(encoded_term: &[u8]) -> TermHash {
    encoded_term.iter().rev().fold(0, |term, character| term << 6 | TermHash::from(character.wrapping_sub(b'0')))
}
