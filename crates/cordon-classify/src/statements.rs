//! Splits a masked record into sentences, embeds each one once and classifies it by topic.

use std::ops::Range;

use cordon_core::SentenceVector;

use crate::classifier::ClassifyError;
use crate::parts::{CONTENT_INDEX, Detection, get_field_and_tag};
use crate::sentence_cache::{Model, SentenceCache};
use crate::text::placeholder;
use crate::text::sentences::split_sentences;
use crate::text::str_ext::StrExt;
use crate::topics;

/// Returns the sentence spans of one part. A tag counts as one sentence. The placeholder of a withheld sentence is in
/// no span.
pub(crate) fn split_part_into_sentences(part_index: usize, text: &str) -> Vec<Range<usize>> {
    let mut sentences = Vec::new();
    for segment in placeholder::find_gaps(text, |category| !category.is_value()) {
        let segment_text = text.slice(segment.clone());
        let mut spans = split_sentences(segment_text);
        if part_index > CONTENT_INDEX {
            spans = Vec::from_iter(spans.first().zip(spans.last()).map(|(first, last)| first.start..last.end));
        }
        sentences.extend(spans.into_iter().map(|span| segment.start + span.start..segment.start + span.end));
    }
    sentences
}

pub(crate) fn split_record_into_sentences<'a>(
    parts: &'a [&str],
) -> impl Iterator<Item = (usize, Range<usize>, &'a str)> {
    parts.iter().enumerate().flat_map(|(part_index, text)| {
        split_part_into_sentences(part_index, text)
            .into_iter()
            .map(move |span| (part_index, span.clone(), text.slice(span)))
    })
}

/// Detects statements in one record, caching the model's results across classification passes.
pub(crate) struct StatementDetector<'a> {
    /// `None` without a model.
    cache: Option<SentenceCache<'a>>,
}

impl<'a> StatementDetector<'a> {
    pub fn new(model: Option<&'a Model>) -> Self {
        Self { cache: model.map(SentenceCache::new) }
    }

    pub fn find_statements(&mut self, parts: &[&str]) -> Result<Vec<Detection>, ClassifyError> {
        if self.cache.is_none() && !parts.iter().any(|text| topics::may_mention_topic(text)) {
            return Ok(Vec::new());
        }
        let sentences: Vec<_> = split_record_into_sentences(parts).collect();
        let assessments = match &mut self.cache {
            Some(cache) => cache.assess_sentences(&sentences)?,
            None => sentences.iter().map(|(_, _, text)| topics::assess_sentence(text, None)).collect(),
        };
        let fields = sentences.iter().map(|&(part_index, _, _)| get_field_and_tag(part_index).0);
        let topics_by_sentence = topics::classify_sentences(&assessments, fields);
        let mut detections = Vec::new();
        for ((part_index, span, _), topics) in sentences.into_iter().zip(topics_by_sentence) {
            detections.extend(topics.into_iter().map(|category| Detection {
                part_index,
                span: span.clone(),
                category,
            }));
        }
        Ok(detections)
    }

    pub fn collect_sentence_vectors(&self, parts: &[&str]) -> Result<Vec<SentenceVector>, ClassifyError> {
        let Some(cache) = &self.cache else { return Ok(Vec::new()) };
        cache.collect_vectors(&split_record_into_sentences(parts).collect::<Vec<_>>())
    }
}
