//! Cosine similarity after subtracting the centroid of the visible memories: the component that all of a store's
//! memories share does not discriminate between them.

use super::view::PartitionView;
use crate::vector::{
    DIMENSIONS, DenseVector, QuantizedEmbedding, QuantizedQuery, QuerySketch, VectorSum, add_scaled, dot_product,
    normalize_vector,
};
use crate::weights::{MIN_PASSAGE_COSINE, MIN_SENTENCE_COSINE, note};

/// The centroid of a few memories is noisy, so it is shrunk towards zero with this many additional zero vectors.
const CENTROID_PSEUDO_COUNT: f32 = 10.0;
/// In a store of near duplicates the mean is their topic, and subtracting all of it would rank them last.
const MAX_CENTROID_NORM: f32 = 0.45;

pub(super) struct SemanticScorer {
    centroid: DenseVector,
    quantized_centroid: QuantizedQuery,
    centroid_squared_norm: f32,
    query: CentredQuery,
    query_sketch: QuerySketch,
    uncentred_query: QuantizedQuery,
    uncentred_sketch: QuerySketch,
}

/// A vector to compare centred passages with.
pub(super) struct CentredQuery {
    quantized: QuantizedQuery,
    /// Its dot product with the centroid.
    offset: f32,
}

impl CentredQuery {
    fn new(vector: &DenseVector, centroid: &DenseVector) -> Self {
        Self { quantized: QuantizedQuery::new(vector), offset: dot_product(vector, centroid) }
    }
}

impl SemanticScorer {
    /// Returns `None` if `query` cannot be normalized, before or after centring.
    pub fn new(query: &[f32], visible_sum: &VectorSum) -> Option<Self> {
        let query = normalize_vector(query)?;
        let mean = visible_sum.compute_mean(CENTROID_PSEUDO_COUNT);
        let shrink_factor = MAX_CENTROID_NORM / dot_product(&mean, &mean).sqrt().max(MAX_CENTROID_NORM);
        let centroid = mean.map(|value| value * shrink_factor);
        let mut centred = query;
        add_scaled(&mut centred, &centroid, -1.0);
        let centred = normalize_vector(&centred)?;
        Some(Self {
            quantized_centroid: QuantizedQuery::new(&centroid),
            centroid_squared_norm: dot_product(&centroid, &centroid),
            query: CentredQuery::new(&centred, &centroid),
            query_sketch: QuerySketch::new(&centred),
            uncentred_query: QuantizedQuery::new(&query),
            uncentred_sketch: QuerySketch::new(&query),
            centroid,
        })
    }

    /// Returns an approximate cosine for every slot, from 1 bit per dimension.
    pub fn estimate_cosines(&self, views: &[PartitionView<'_>]) -> Vec<f32> {
        let mut estimates = Vec::with_capacity(views.last().map_or(0, PartitionView::slot_end));
        for view in views {
            self.query_sketch.estimate_dot_products(&view.shard.table.sign_bits, self.query.offset, &mut estimates);
        }
        estimates
    }

    pub fn compute_cosine(&self, embedding: &QuantizedEmbedding) -> f32 {
        self.compute_similarity(&self.query, embedding)
    }

    /// Interpolates between the cosine of the whole passage and that of its best sentence.
    pub fn compute_note_similarity(&self, embedding: &QuantizedEmbedding) -> f32 {
        let passage_product = self.query.quantized.dot_product(embedding);
        let sentence_cosine = self.query_sketch.estimate_best_sentence(embedding, passage_product) - self.query.offset;
        let cosine = (passage_product - self.query.offset) / self.compute_centroid_distance(embedding);
        cosine + note::BEST_SENTENCE_FRACTION * (sentence_cosine - cosine)
    }

    /// The thresholds apply to the uncentred cosine, so that they are independent of the store's contents.
    pub fn meets_min_cosine(&self, embedding: &QuantizedEmbedding) -> bool {
        let passage_product = self.uncentred_query.dot_product(embedding);
        passage_product >= MIN_PASSAGE_COSINE
            || self.uncentred_sketch.estimate_best_sentence(embedding, passage_product) >= MIN_SENTENCE_COSINE
    }

    /// Returns the weighted mean of the centred `passages`, which are pairs of embedding and weight.
    pub fn build_feedback_query(&self, passages: &[(&QuantizedEmbedding, f32)]) -> CentredQuery {
        let total_weight: f32 = passages.iter().map(|(_, weight)| weight).sum();
        let mut weighted_mean = [0.0; DIMENSIONS];
        for (embedding, weight) in passages {
            let factor = weight / total_weight / self.compute_centroid_distance(embedding);
            embedding.add_scaled_to(&mut weighted_mean, factor);
            add_scaled(&mut weighted_mean, &self.centroid, -factor);
        }
        CentredQuery::new(&weighted_mean, &self.centroid)
    }

    pub fn compute_similarity(&self, query: &CentredQuery, embedding: &QuantizedEmbedding) -> f32 {
        (query.quantized.dot_product(embedding) - query.offset) / self.compute_centroid_distance(embedding)
    }

    /// At least `1 - MAX_CENTROID_NORM`, because a passage is a unit vector.
    fn compute_centroid_distance(&self, embedding: &QuantizedEmbedding) -> f32 {
        (1.0 - 2.0 * self.quantized_centroid.dot_product(embedding) + self.centroid_squared_norm).sqrt()
    }
}
