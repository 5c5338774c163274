//! The trained classification head: kernel ridge regression with an RBF kernel over Nyström landmarks (k-means
//! centroids of the training sentences), plus a linear weight for each hashed word. The `train_head` example writes
//! `data/head.bin`.

use std::sync::LazyLock;

use cordon_core::Category;
use multiversion::multiversion;
use serde::{Deserialize, Serialize};

use super::features::{Features, SIGNAL_COUNT, TOPICS};

/// A sentence in feature space: its two embeddings, centred and jointly normalised to unit length, then its binary
/// features.
pub type QuantizedPoint = Vec<i8>;

/// The quantised value of 1.0 in a [`QuantizedPoint`].
const QUANTIZATION_SCALE: f32 = 560.0;
/// The quantisation step of a landmark coordinate, which is stored in four bits.
const LANDMARK_STEP: i8 = 16;
/// The coordinate of a binary feature that is set: one fifth of `QUANTIZATION_SCALE`.
const SIGNAL_MAGNITUDE: i8 = 7 * LANDMARK_STEP;
/// The RBF kernel's coefficient: `k(x, y) = exp(-GAMMA * |x - y|^2)`.
const GAMMA: f32 = 0.9;
const POINT_DIMENSIONS: usize = 2 * cordon_embed::DIMENSIONS + SIGNAL_COUNT;

#[expect(clippy::expect_used, reason = "the file is compiled into the binary, and every test of the head reads it")]
pub(crate) static TRAINED_HEAD: LazyLock<Head> =
    LazyLock::new(|| postcard::from_bytes(include_bytes!("data/head.bin")).expect("head.bin deserialises as Head"));

#[derive(Default, Serialize, Deserialize)]
pub struct Head {
    /// For each embedding dimension, its mean and the scale factor that weights the two embeddings against each other.
    pub scaling: Vec<(f32, f32)>,
    pub landmarks: Landmarks,
    /// The weight of each landmark's kernel value in the disclosure score.
    pub landmark_weights: Vec<f32>,
    /// The weight of each word bucket in the disclosure score.
    pub word_weights: Vec<f32>,
    /// For each of [`TOPICS`], the weight of each landmark's kernel value in that topic's score.
    pub topic_weights: Vec<Vec<f32>>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(from = "Vec<u8>", into = "Vec<u8>")]
pub struct Landmarks(Vec<i8>);

#[derive(Clone, Copy)]
pub struct Prediction {
    /// Near 0 for a harmless sentence, and near 1 for one that discloses something.
    pub score: f32,
    /// The topic with the highest score.
    pub topic: Category,
    /// The score of each of [`TOPICS`], given that the sentence discloses something.
    pub topic_scores: [f32; TOPICS.len()],
}

/// The score's intercept: the result for a sentence that is far from every landmark and has no known word.
pub const NEUTRAL_SCORE: f32 = 0.3;

impl Head {
    pub fn predict(&self, features: &Features) -> Prediction {
        let kernel_values = self.landmarks.compute_kernel_values(&self.quantize_features(features));
        let topic_scores = std::array::from_fn(|index| {
            self.topic_weights.get(index).map_or(0.0, |weights| dot_product(weights, &kernel_values))
        });
        let topics = TOPICS.into_iter().zip(topic_scores);
        let best_topic = topics.max_by(|(_, left), (_, right)| left.total_cmp(right));
        Prediction {
            score: NEUTRAL_SCORE
                + dot_product(&self.landmark_weights, &kernel_values)
                + features.score_words(&self.word_weights),
            topic: best_topic.map_or(Category::PersonalLife, |(topic, _)| topic),
            topic_scores,
        }
    }

    pub fn quantize_features(&self, features: &Features) -> QuantizedPoint {
        let scaled = features.vectors.iter().zip(&self.scaling).map(|(value, (mean, factor))| (value - mean) * factor);
        let centred: Vec<f32> = scaled.collect();
        let scale = QUANTIZATION_SCALE / dot_product(&centred, &centred).sqrt();
        let signals = features.signals.iter().map(|&is_set| i8::from(is_set) * SIGNAL_MAGNITUDE);
        centred.iter().map(|value| (value * scale) as i8).chain(signals).collect()
    }
}

impl Landmarks {
    /// Rounds each coordinate of `points` to the four-bit precision of `head.bin`.
    pub fn from_points(points: impl Iterator<Item = QuantizedPoint>) -> Self {
        Self(
            points
                .flatten()
                .map(|coordinate| {
                    coordinate.saturating_add(LANDMARK_STEP / 2).div_euclid(LANDMARK_STEP) * LANDMARK_STEP
                })
                .collect(),
        )
    }

    pub fn points(&self) -> impl Iterator<Item = &[i8]> {
        self.0.as_chunks::<POINT_DIMENSIONS>().0.iter().map(|point| point.as_slice())
    }

    /// Returns the RBF kernel value between `point` and each landmark: 1 at the landmark, tending to 0 with distance.
    pub fn compute_kernel_values(&self, point: &[i8]) -> Vec<f32> {
        compute_squared_distances(point, self)
            .into_iter()
            .map(|distance| (-GAMMA / (QUANTIZATION_SCALE * QUANTIZATION_SCALE) * distance as f32).exp())
            .collect()
    }
}

impl From<Landmarks> for Vec<u8> {
    fn from(landmarks: Landmarks) -> Self {
        let to_nibble = |coordinate: i8| (coordinate / LANDMARK_STEP + 8) as u8;
        landmarks.0.as_chunks().0.iter().map(|&[high, low]| to_nibble(high) << 4 | to_nibble(low)).collect()
    }
}

impl From<Vec<u8>> for Landmarks {
    fn from(bytes: Vec<u8>) -> Self {
        Self(
            bytes
                .iter()
                .flat_map(|byte| [byte >> 4, byte & 15])
                .map(|nibble| (nibble.cast_signed() - 8) * LANDMARK_STEP)
                .collect(),
        )
    }
}

#[multiversion(targets("x86_64+avx512f+avx512vl+avx512bw+avx512dq", "x86_64+avx2+fma"))]
fn compute_squared_distances(point: &[i8], landmarks: &Landmarks) -> Vec<i32> {
    let mut distances = vec![0; landmarks.0.len() / POINT_DIMENSIONS];
    for (distance, landmark) in distances.iter_mut().zip(landmarks.points()) {
        *distance = compute_squared_distance(point, landmark);
    }
    distances
}

/// The sum cannot overflow; wrapping arithmetic keeps overflow checks out of the loop in builds that enable them.
#[inline(always)]
fn compute_squared_distance(left: &[i8], right: &[i8]) -> i32 {
    let differences = left.iter().zip(right).map(|(left, right)| i32::from(i16::from(*left) - i16::from(*right)));
    differences.fold(0, |sum, difference| sum.wrapping_add(difference.wrapping_mul(difference)))
}

/// Uses eight accumulators so that the loop vectorises.
pub fn dot_product(left: &[f32], right: &[f32]) -> f32 {
    let ((left_blocks, left_rest), (right_blocks, right_rest)) = (left.as_chunks::<8>(), right.as_chunks::<8>());
    let mut sums = [0.0; 8];
    for (left, right) in left_blocks.iter().zip(right_blocks) {
        for ((sum, left), right) in sums.iter_mut().zip(left).zip(right) {
            *sum += left * right;
        }
    }
    sums.into_iter().chain(left_rest.iter().zip(right_rest).map(|(left, right)| left * right)).sum()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn stored_head_has_the_expected_dimensions() {
        assert_eq!(TRAINED_HEAD.landmarks.0.len(), TRAINED_HEAD.landmark_weights.len() * POINT_DIMENSIONS);
        assert_eq!(TRAINED_HEAD.word_weights.len(), crate::topics::features::WORD_BUCKET_COUNT);
        assert!(postcard::to_vec(&*TRAINED_HEAD).unwrap() == include_bytes!("data/head.bin"));
    }
}
