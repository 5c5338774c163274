//! The classification loop: masks a record and rescans the result until a pass finds nothing new, then applies
//! the policy.

use std::sync::Arc;

use cordon_core::{Category, Finding, FindingOrigin, FindingState, Projection, SentenceVector, Text};
use cordon_embed::{EmbedError, Embedder};

use crate::executor::{Executor, Interrupted, SequentialExecutor};
use crate::options::Options;
use crate::parts::{Detection, assemble_text};
use crate::policy::apply_policy;
use crate::registry::FindingRegistry;
use crate::render::mask_parts;
use crate::sentence_cache::Model;
use crate::statements::{StatementDetector, split_record_into_sentences};
use crate::text::rewriter::RewrittenText;
use crate::values;

/// Typical records converge in one to three passes.
pub(crate) const MAX_PASSES: usize = 16;

/// Turns records into findings and projections. Share one between threads.
pub struct Classifier {
    model: Option<Model>,
}

pub struct Classified {
    pub projection: Projection,
    /// Sorted by number. Only `Masked` findings have a placeholder.
    pub findings: Vec<Finding>,
    /// The vector of each sentence and tag that is visible in the projection, in order. Empty without a model.
    /// Past 16,384 sentences, adjacent short ones share a vector.
    pub sentences: Vec<SentenceVector>,
}

#[derive(Debug, thiserror::Error)]
pub enum ClassifyError {
    #[error("the model failed: {0}")]
    Model(#[from] EmbedError),
    #[error("classification did not converge: each of {MAX_PASSES} passes over the projection found more to mask")]
    NotConverged,
    #[error(transparent)]
    Interrupted(#[from] Interrupted),
}

impl Classifier {
    /// Creates a classifier that uses the value rules and the topic lexicon, with no model.
    pub fn rules_only() -> Self {
        Self { model: None }
    }

    /// Creates a classifier that also scores each sentence with the embedding model and the trained head.
    pub fn with_model(embedder: Arc<Embedder>) -> Self {
        Self { model: Some(Model { embedder, executor: Arc::new(SequentialExecutor), returns_vectors: true }) }
    }

    /// Returns a classifier with the same results, whose model runs on `executor`.
    #[must_use]
    pub fn with_executor(&self, executor: Arc<dyn Executor>) -> Self {
        Self { model: self.model.clone().map(|model| Model { executor, ..model }) }
    }

    /// Returns a classifier with the same findings and projections, which saves the memory of `Classified::sentences`.
    #[must_use]
    pub fn without_vectors(self) -> Self {
        Self { model: self.model.map(|model| Model { returns_vectors: false, ..model }) }
    }

    pub fn classify(&self, original: &Text, options: &Options<'_>) -> Result<Classified, ClassifyError> {
        let mut registry = FindingRegistry::new(original, options);
        let mut detector = StatementDetector::new(self.model.as_ref());
        // Scan the unmasked original first, so that values inside withheld sentences are found too.
        let original_values = values::find_values(&original.parts().collect::<Vec<_>>());
        let mut needs_value_scan = registry.register(original_values, FindingOrigin::Classifier);
        registry.carry_over_previous(|previous| previous.state == FindingState::Dismissed);
        let is_retained = |previous: &Finding| {
            previous.origin != FindingOrigin::Tenant && (options.keep_previous || previous.is_pinned)
        };
        for _ in 0..MAX_PASSES {
            let masked_parts = mask_parts(original, registry.findings(), &[], options.name_topics);
            let parts = get_part_texts(&masked_parts);
            let mut register =
                |detections, origin| registry.register(map_to_original(&masked_parts, detections), origin);
            let has_new_mask = (needs_value_scan && register(values::find_values(&parts), FindingOrigin::Classifier))
                || (options.protect && register(detect_all_sentences(&parts), FindingOrigin::Writer))
                || register(detector.find_statements(&parts)?, FindingOrigin::Classifier);
            needs_value_scan = true;
            // Retained findings are added last, so that the passes also examine the text that they cover.
            if has_new_mask || registry.carry_over_previous(is_retained) {
                continue;
            }
            apply_policy(original, options, &mut registry)?;
            let projected_parts = mask_parts(original, registry.findings(), &[], options.name_topics);
            let projected_texts = get_part_texts(&projected_parts);
            if self.model.is_some() && projected_texts != parts {
                // Only embeds the sentences that the policy changed: their findings are registered already.
                detector.find_statements(&projected_texts)?;
            }
            let sentences = detector.collect_sentence_vectors(&projected_texts)?;
            let masked_text = assemble_text(projected_parts.into_iter().map(|part| part.text.into_owned()));
            #[expect(
                clippy::disallowed_methods,
                reason = "a full pass found nothing more, and policy was applied to that"
            )]
            let projection = Projection::new_unchecked(masked_text);
            return Ok(Classified { projection, findings: registry.into_findings(), sentences });
        }
        Err(ClassifyError::NotConverged)
    }

    /// Whether `options.previous`, produced by this `VERSION`, equals what `classify` would return for `options`. Runs
    /// neither the value rules nor the model, whose findings do not depend on policy.
    pub fn is_classification_current(&self, original: &Text, options: &Options<'_>) -> bool {
        let has_writer_finding = options.previous.iter().any(|finding| finding.origin == FindingOrigin::Writer);
        let mut registry = FindingRegistry::new(original, options);
        registry.carry_over_previous(|previous| {
            previous.origin != FindingOrigin::Tenant || previous.state == FindingState::Dismissed
        });
        has_writer_finding == options.protect
            && apply_policy(original, options, &mut registry).is_ok()
            && registry.into_findings() == options.previous
    }

    /// Whether the value rules match anything in `name`, such as a project or thread name. An opaque id is not a value.
    pub fn contains_value(&self, name: &str) -> bool {
        values::name_contains_value(name)
    }
}

fn get_part_texts<'a>(masked_parts: &'a [RewrittenText<'_>]) -> Vec<&'a str> {
    masked_parts.iter().map(|part| part.text.as_ref()).collect()
}

fn map_to_original(masked_parts: &[RewrittenText<'_>], detections: Vec<Detection>) -> impl Iterator<Item = Detection> {
    detections.into_iter().filter_map(|detection| {
        let span = masked_parts.get(detection.part_index)?.map_to_source(&detection.span);
        Some(Detection { span, ..detection })
    })
}

fn detect_all_sentences(parts: &[&str]) -> Vec<Detection> {
    split_record_into_sentences(parts)
        .map(|(part_index, span, _)| Detection { part_index, span, category: Category::Custom })
        .collect()
}
