//! Embeds and assesses each distinct sentence of one record once, in bounded memory.

use std::collections::{HashMap, HashSet};
use std::ops::Range;
use std::sync::{Arc, OnceLock};

use cordon_core::{Field, SentenceVector};
use cordon_embed::{Embedder, Embedding};

use crate::classifier::ClassifyError;
use crate::executor::{Executor, Interrupted};
use crate::parts::get_field_and_tag;
use crate::text::placeholder;
use crate::topics::{self, SentenceAssessment};

/// 48 MB of vectors. A sentence past this count is embedded a second time if its vector is needed.
const MAX_CACHED_VECTORS: usize = 1 << 15;
/// In a projection with more sentences, adjacent short ones share a vector.
const MAX_UNMERGED_SENTENCES: usize = 1 << 14;
/// So 1 MiB has at most `MAX_UNMERGED_SENTENCES` merged vectors.
const MIN_MERGED_SPAN_BYTES: usize = 64;
/// The number of sentences whose uncached vectors are held at once.
const WINDOW_SENTENCE_COUNT: usize = 1024;

/// A part's index, a span in that part, and the span's text.
pub(crate) type LocatedSentence<'a> = (usize, Range<usize>, &'a str);

/// The embedding model, and how to run it.
#[derive(Clone)]
pub(crate) struct Model {
    pub embedder: Arc<Embedder>,
    pub executor: Arc<dyn Executor>,
    pub returns_vectors: bool,
}

pub(crate) struct SentenceCache<'a> {
    model: &'a Model,
    /// Keyed by the sentence without its placeholders' numbers, which is what the model reads.
    entries: HashMap<Box<str>, Entry>,
}

struct Entry {
    assessment: SentenceAssessment,
    token_count: u32,
    vector: Option<Box<[f32]>>,
}

impl<'a> SentenceCache<'a> {
    pub fn new(model: &'a Model) -> Self {
        Self { model, entries: HashMap::new() }
    }

    /// Returns the assessment of each of `sentences`.
    pub fn assess_sentences(
        &mut self,
        sentences: &[LocatedSentence<'_>],
    ) -> Result<Vec<SentenceAssessment>, ClassifyError> {
        let mut seen_keys = HashSet::new();
        let mut new_sentences = Vec::new();
        for &(_, _, text) in sentences {
            if self.get_entry(text).is_none() && seen_keys.insert(placeholder::strip_numbers(text)) {
                new_sentences.push(text);
            }
        }
        drop(seen_keys);
        let vector_limit = if self.model.returns_vectors { MAX_CACHED_VECTORS } else { 0 };
        let new_vector_count = vector_limit.saturating_sub(self.entries.len());
        let entries = self.embed_sentences(&new_sentences, |index, text, embedding| Entry {
            assessment: topics::assess_sentence(text, Some(&embedding)),
            token_count: embedding.token_count,
            vector: (index < new_vector_count).then(|| embedding.vector.into()),
        })?;
        self.entries.extend(new_sentences.into_iter().map(|text| placeholder::strip_numbers(text).into()).zip(entries));
        let get_assessment = |&(_, _, text): &LocatedSentence<'_>| Some(self.get_entry(text)?.assessment.clone());
        sentences.iter().map(get_assessment).collect::<Option<_>>().ok_or(Interrupted.into())
    }

    /// Returns the vectors of `sentences`, in order. They depend on `sentences` alone, not on what is cached.
    pub fn collect_vectors(&self, sentences: &[LocatedSentence<'_>]) -> Result<Vec<SentenceVector>, ClassifyError> {
        let mut vectors: Vec<SentenceVector> = Vec::new();
        if !self.model.returns_vectors {
            return Ok(vectors);
        }
        let should_merge = sentences.len() > MAX_UNMERGED_SENTENCES;
        for window in sentences.chunks(WINDOW_SENTENCE_COUNT) {
            let texts = window.iter().map(|&(_, _, text)| text);
            let uncached_texts: Vec<&str> = texts.filter(|text| self.get_vector(text).is_none()).collect();
            let mut uncached_vectors = self
                .embed_sentences(&uncached_texts, |_, _, embedding| (embedding.vector, embedding.token_count))?
                .into_iter();
            for (part_index, span, text) in window {
                let cached = self.get_vector(text).map(|(vector, token_count)| (vector.to_vec(), token_count));
                let Some((vector, token_count)) = cached.or_else(|| uncached_vectors.next()) else { continue };
                let (field, tag) = get_field_and_tag(*part_index);
                let sentence = SentenceVector { field, tag, span: span.clone(), token_count, vector };
                match vectors.last_mut() {
                    Some(last) if should_merge && can_merge(last, &sentence) => merge_vector(last, &sentence),
                    _ => vectors.push(sentence),
                }
            }
        }
        Ok(vectors)
    }

    fn get_entry(&self, sentence: &str) -> Option<&Entry> {
        self.entries.get(placeholder::strip_numbers(sentence).as_ref())
    }

    /// Returns a cached vector and its token count.
    fn get_vector(&self, sentence: &str) -> Option<(&[f32], u32)> {
        let entry = self.get_entry(sentence)?;
        Some((entry.vector.as_deref()?, entry.token_count))
    }

    /// Returns `map` of each sentence's index, text and embedding, in the order of `sentences`.
    fn embed_sentences<T: Send + Sync>(
        &self,
        sentences: &[&str],
        map: impl Fn(usize, &str, Embedding) -> T + Sync,
    ) -> Result<Vec<T>, ClassifyError> {
        let results: Vec<OnceLock<T>> = sentences.iter().map(|_| OnceLock::new()).collect();
        let first_error = OnceLock::new();
        let text_bytes = sentences.iter().map(|text| text.len()).sum();
        self.model.executor.run_tasks(sentences.len(), text_bytes, &|index| {
            let Some((text, result)) = sentences.get(index).zip(results.get(index)) else { return };
            match self.model.embedder.embed(&placeholder::strip_numbers(text)) {
                Ok(embedding) => drop(result.set(map(index, text, embedding))),
                Err(error) => drop(first_error.set(error)),
            }
        })?;
        if let Some(error) = first_error.into_inner() {
            return Err(error.into());
        }
        results.into_iter().map(|result| result.into_inner().ok_or(Interrupted.into())).collect()
    }
}

fn can_merge(last: &SentenceVector, next: &SentenceVector) -> bool {
    last.field == Field::Content && next.field == Field::Content && last.span.len() < MIN_MERGED_SPAN_BYTES
}

/// Extends `merged` over `next`. Its vector becomes their mean, weighted by token count and normalised.
fn merge_vector(merged: &mut SentenceVector, next: &SentenceVector) {
    for (value, next_value) in merged.vector.iter_mut().zip(&next.vector) {
        *value = *value * merged.token_count as f32 + next_value * next.token_count as f32;
    }
    let norm = merged.vector.iter().map(|value| value * value).sum::<f32>().sqrt();
    merged.vector.iter_mut().for_each(|value| *value /= norm);
    merged.token_count += next.token_count;
    merged.span.end = next.span.end;
}

#[cfg(test)]
mod tests {
    use std::path::PathBuf;

    use super::*;
    use crate::executor::SequentialExecutor;
    use crate::statements::split_record_into_sentences;

    #[test]
    fn vectors_do_not_depend_on_which_are_cached() {
        let model_directory = std::env::var_os("CORDON_MODEL_DIR").map(PathBuf::from);
        let embedder = Arc::new(Embedder::load(model_directory.as_deref()).unwrap());
        let model = Model { embedder, executor: Arc::new(SequentialExecutor), returns_vectors: true };
        let parts = ["The shelf is oak. Call [contact:1] today. The gate is open. The shelf is oak."];
        let sentences: Vec<_> = split_record_into_sentences(&parts).collect();
        let [none_cached, some_cached, all_cached] = [0, 1, 4].map(|cached_count| {
            let mut cache = SentenceCache::new(&model);
            cache.assess_sentences(&sentences[..cached_count]).unwrap();
            let vectors = cache.collect_vectors(&sentences).unwrap().into_iter();
            vectors.map(|sentence| (sentence.span, sentence.token_count, sentence.vector)).collect::<Vec<_>>()
        });
        assert_eq!(all_cached.len(), 4);
        assert_eq!([&none_cached, &some_cached], [&all_cached; 2]);
    }
}
