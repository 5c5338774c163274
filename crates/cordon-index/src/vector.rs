//! Quantized vectors. Dot products use integer arithmetic, so they are identical on every CPU.

use multiversion::multiversion;
use serde::{Deserialize, Serialize};

pub(crate) const DIMENSIONS: usize = 384;
const HALF_DIMENSIONS: usize = DIMENSIONS / 2;
/// A quantized value is an odd number of steps, from `-MAX_LEVEL` to `MAX_LEVEL`, so it keeps its sign.
const MAX_LEVEL: i8 = 15;
const BIT_VECTOR_WORDS: usize = DIMENSIONS / 64;
/// A stored vector's `step` is an integer multiple of this, so that sums of vectors are exact.
const STEP_UNIT: f32 = 1.0 / (1 << 24) as f32;
/// The maximum magnitude in a `QuantizedQuery`: its dot product with a stored vector cannot overflow an `i32`.
const MAX_QUERY_LEVEL: f32 = 8191.0;
/// Scales a dot product with a unit vector's signs to an estimate for the vector: `sqrt(pi / 2 / DIMENSIONS)`.
const SIGN_ESTIMATE_SCALE: f32 = 0.064;

pub(crate) type DenseVector = [f32; DIMENSIONS];

/// Pads or truncates `values` to `DIMENSIONS` and L2-normalizes them. `None` if their norm is not a normal float.
pub(crate) fn normalize_vector(values: &[f32]) -> Option<DenseVector> {
    let vector: DenseVector = std::array::from_fn(|dimension| values.get(dimension).copied().unwrap_or(0.0));
    let norm = dot_product(&vector, &vector).sqrt();
    norm.is_normal().then(|| vector.map(|value| value / norm))
}

pub(crate) fn dot_product(left: &DenseVector, right: &DenseVector) -> f32 {
    left.iter().zip(right).map(|(left, right)| left * right).sum()
}

pub(crate) fn add_scaled(sum: &mut DenseVector, vector: &DenseVector, factor: f32) {
    sum.iter_mut().zip(vector).for_each(|(sum, value)| *sum += factor * value);
}

fn compute_max_magnitude(vector: &DenseVector) -> f32 {
    vector.iter().fold(f32::MIN_POSITIVE, |max, value| max.max(value.abs()))
}

/// One bit for each dimension.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub(crate) struct BitVector([[u8; 8]; BIT_VECTOR_WORDS]);

impl BitVector {
    fn from_predicate<Value: Copy>(values: &[Value], predicate: impl Fn(Value) -> bool) -> Self {
        let mut bits = Self::default();
        for (byte, chunk) in bits.0.as_flattened_mut().iter_mut().zip(values.as_chunks::<8>().0) {
            *byte = chunk.iter().fold(0, |byte, &value| byte << 1 | u8::from(predicate(value)));
        }
        bits
    }

    #[inline(always)]
    fn iter_words(&self) -> impl Iterator<Item = u64> {
        self.0.iter().copied().map(u64::from_le_bytes)
    }
}

/// A passage's embedding: the mean of its sentences at 4 bits per dimension, and each sentence at 1 bit per dimension.
/// The database stores this encoding: a change to it needs a new `FORMAT_VERSION` in `passages`.
#[derive(Serialize, Deserialize)]
pub(crate) struct QuantizedEmbedding {
    /// See `pack_levels`.
    packed: Box<[u8]>,
    step: u32,
    sentences: Box<[SentenceResidual]>,
}

/// A sentence vector, as its projection onto the passage vector plus the norm and the signs of the residual.
#[derive(Serialize, Deserialize)]
struct SentenceResidual {
    parallel_component: f32,
    residual_norm: f32,
    signs: BitVector,
}

impl QuantizedEmbedding {
    /// Quantizes the weighted mean of `sentences`, which are pairs of unit vector and weight.
    pub fn from_sentences(sentences: &[(DenseVector, f32)]) -> Option<Self> {
        let mut sum = [0.0; DIMENSIONS];
        sentences.iter().for_each(|(vector, weight)| add_scaled(&mut sum, vector, *weight));
        let mean = normalize_vector(&sum)?;
        let bucket_width = 2.0 * compute_max_magnitude(&mean) / f32::from(MAX_LEVEL + 1);
        let quantize = |value: f32| (2 * (value / bucket_width).floor() as i8 + 1).clamp(-MAX_LEVEL, MAX_LEVEL);
        let levels = mean.map(quantize);
        let norm = levels.iter().map(|&level| f32::from(level).powi(2)).sum::<f32>().sqrt();
        let encode_residual = |(vector, _): &(DenseVector, f32)| {
            let parallel_component = dot_product(vector, &mean);
            let mut residual = *vector;
            add_scaled(&mut residual, &mean, -parallel_component);
            SentenceResidual {
                parallel_component,
                residual_norm: dot_product(&residual, &residual).sqrt(),
                signs: BitVector::from_predicate(&residual, |value| value > 0.0),
            }
        };
        Some(Self {
            packed: pack_levels(&levels),
            step: (1.0 / norm / STEP_UNIT) as u32,
            sentences: if sentences.len() > 1 {
                sentences.iter().map(encode_residual).collect()
            } else {
                Box::default()
            },
        })
    }

    pub fn compute_sign_bits(&self) -> BitVector {
        BitVector::from_predicate(&self.unpack_levels(), |value| value > 0)
    }

    pub fn add_scaled_to(&self, sum: &mut DenseVector, factor: f32) {
        let factor = factor * self.step as f32 * STEP_UNIT;
        sum.iter_mut().zip(self.unpack_levels()).for_each(|(sum, value)| *sum += factor * f32::from(value));
    }

    pub fn heap_size_bytes(&self) -> usize {
        self.packed.len() + size_of_val(&*self.sentences)
    }

    fn unpack_levels(&self) -> [i16; DIMENSIONS] {
        let mut levels = [0; DIMENSIONS];
        let (first_half, second_half) = levels.split_at_mut(HALF_DIMENSIONS);
        for ((first, second), &byte) in first_half.iter_mut().zip(second_half).zip(&self.packed) {
            (*first, *second) = unpack_byte(byte);
        }
        levels
    }
}

/// Each byte holds a level from the first half of the vector and one from the second, which suits SIMD.
fn pack_levels(levels: &[i8; DIMENSIONS]) -> Box<[u8]> {
    let to_nibble = |level: &i8| (level + MAX_LEVEL) as u8 / 2;
    let (first_half, second_half) = levels.split_at(HALF_DIMENSIONS);
    first_half.iter().zip(second_half).map(|(first, second)| to_nibble(first) | to_nibble(second) << 4).collect()
}

#[inline(always)]
fn unpack_byte(byte: u8) -> (i16, i16) {
    let to_level = |nibble: i16| 2 * nibble - i16::from(MAX_LEVEL);
    (to_level(i16::from(byte) & 15), to_level(i16::from(byte) >> 4))
}

/// An exact integer sum of vectors: additions and subtractions in any order give identical bits.
pub(crate) struct VectorSum {
    values: [i64; DIMENSIONS],
    count: i64,
}

impl Default for VectorSum {
    fn default() -> Self {
        Self { values: [0; DIMENSIONS], count: 0 }
    }
}

impl VectorSum {
    /// Adds `embedding` times `multiplier`; -1 subtracts it.
    pub fn add(&mut self, embedding: &QuantizedEmbedding, multiplier: i64) {
        let step = multiplier * i64::from(embedding.step);
        self.values.iter_mut().zip(embedding.unpack_levels()).for_each(|(sum, value)| *sum += step * i64::from(value));
        self.count += multiplier;
    }

    pub fn merge(&mut self, other: &Self) {
        self.values.iter_mut().zip(&other.values).for_each(|(sum, value)| *sum += value);
        self.count += other.count;
    }

    /// Returns the mean, smoothed with `pseudo_count` additional zero vectors.
    pub fn compute_mean(&self, pseudo_count: f32) -> DenseVector {
        self.values.map(|sum| sum as f32 * STEP_UNIT / (self.count as f32 + pseudo_count))
    }
}

/// A vector quantized to `i16`, for dot products with many `QuantizedEmbedding`s.
pub(crate) struct QuantizedQuery {
    values: [i16; DIMENSIONS],
    step: f32,
}

impl QuantizedQuery {
    pub fn new(vector: &DenseVector) -> Self {
        let step = compute_max_magnitude(vector) / MAX_QUERY_LEVEL;
        Self { values: vector.map(|value| (value / step) as i16), step }
    }

    pub fn dot_product(&self, embedding: &QuantizedEmbedding) -> f32 {
        compute_integer_dot_product(&self.values, &embedding.packed) as f32
            * self.step
            * embedding.step as f32
            * STEP_UNIT
    }
}

#[multiversion(targets("x86_64+avx2"))]
fn compute_integer_dot_product(query: &[i16; DIMENSIONS], packed: &[u8]) -> i32 {
    let (first_half, second_half) = query.split_at(HALF_DIMENSIONS);
    let mut sum = 0;
    for (&value, &byte) in first_half.iter().zip(packed) {
        sum += i32::from(value) * i32::from(unpack_byte(byte).0);
    }
    for (&value, &byte) in second_half.iter().zip(packed) {
        sum += i32::from(value) * i32::from(unpack_byte(byte).1);
    }
    sum
}

/// A vector at 2 bits per dimension, which estimates its dot product with a unit vector from that vector's sign bits.
pub(crate) struct QuerySketch {
    signs: BitVector,
    /// The dimensions whose magnitude exceeds the root mean square. They have weight 3; the others have weight 1.
    large_mask: BitVector,
    total_weight: i32,
    scale: f32,
}

impl QuerySketch {
    pub fn new(vector: &DenseVector) -> Self {
        let squared_norm = dot_product(vector, vector);
        let root_mean_square = (squared_norm / DIMENSIONS as f32).sqrt();
        let get_weight = |value: f32| if value.abs() > root_mean_square { 3 } else { 1 };
        let weighted_magnitude: f32 = vector.iter().map(|&value| get_weight(value) as f32 * value.abs()).sum();
        Self {
            signs: BitVector::from_predicate(vector, |value| value > 0.0),
            large_mask: BitVector::from_predicate(vector, |value| value.abs() > root_mean_square),
            total_weight: vector.iter().map(|&value| get_weight(value)).sum(),
            scale: SIGN_ESTIMATE_SCALE * squared_norm / weighted_magnitude.max(f32::MIN_POSITIVE),
        }
    }

    #[inline(always)]
    fn estimate_dot_product(&self, signs: &BitVector) -> f32 {
        let mut weighted_distance = 0;
        for ((query_word, large_mask), other) in
            self.signs.iter_words().zip(self.large_mask.iter_words()).zip(signs.iter_words())
        {
            weighted_distance +=
                (query_word ^ other).count_ones() + 2 * ((query_word ^ other) & large_mask).count_ones();
        }
        (self.total_weight - 2 * weighted_distance as i32) as f32 * self.scale
    }

    /// Estimates the highest dot product with a sentence of `embedding`, given the dot product with the whole passage.
    pub fn estimate_best_sentence(&self, embedding: &QuantizedEmbedding, passage_product: f32) -> f32 {
        estimate_best_sentence(self, &embedding.sentences, passage_product)
    }

    /// Appends each vector's estimate minus `offset` to `estimates`. All-zero bits mean a missing vector, which gets 0.
    pub fn estimate_dot_products(&self, vectors: &[BitVector], offset: f32, estimates: &mut Vec<f32>) {
        let start = estimates.len();
        estimates.resize(start + vectors.len(), 0.0);
        estimate_dot_products(self, vectors, offset, estimates.split_at_mut(start).1);
    }
}

#[multiversion(targets("x86_64+avx2+popcnt", "x86_64+popcnt"))]
fn estimate_best_sentence(sketch: &QuerySketch, sentences: &[SentenceResidual], passage_product: f32) -> f32 {
    let mut best = if sentences.is_empty() { passage_product } else { f32::MIN };
    for sentence in sentences {
        best = best.max(
            sentence.parallel_component * passage_product
                + sentence.residual_norm * sketch.estimate_dot_product(&sentence.signs),
        );
    }
    best
}

#[multiversion(targets("x86_64+avx512f+avx512vl+avx512vpopcntdq+popcnt", "x86_64+popcnt"))]
fn estimate_dot_products(sketch: &QuerySketch, vectors: &[BitVector], offset: f32, estimates: &mut [f32]) {
    for (estimate, signs) in estimates.iter_mut().zip(vectors) {
        let is_vector = signs.iter_words().fold(0, |any, word| any | word) != 0;
        *estimate = (sketch.estimate_dot_product(signs) - offset) * f32::from(u8::from(is_vector));
    }
}

#[cfg(test)]
mod tests {
    use rand::rngs::StdRng;
    use rand::{RngExt, SeedableRng};

    use super::{
        DIMENSIONS, DenseVector, QuantizedEmbedding, QuantizedQuery, QuerySketch, add_scaled, dot_product,
        normalize_vector,
    };

    #[test]
    fn quantization_preserves_dot_products() {
        let mut rng = StdRng::seed_from_u64(1);
        let mut generate_vector = || -> DenseVector {
            let components = [(); DIMENSIONS].map(|()| (0..4).map(|_| rng.random_range(-1.0..1.0)).sum::<f32>());
            normalize_vector(&components).unwrap()
        };
        for similarity in [0.0, 0.3, 1.0, 5.0] {
            let (sentence, other, mut query) = (generate_vector(), generate_vector(), generate_vector());
            add_scaled(&mut query, &sentence, similarity);
            let query = normalize_vector(&query).unwrap();
            let (exact, sketch) = (dot_product(&query, &sentence), QuerySketch::new(&query));

            let single = QuantizedEmbedding::from_sentences(&[(sentence, 1.0)]).unwrap();
            assert!((QuantizedQuery::new(&query).dot_product(&single) - exact).abs() < 0.02);
            assert!((sketch.estimate_dot_product(&single.compute_sign_bits()) - exact).abs() < 0.15);

            let pooled = QuantizedEmbedding::from_sentences(&[(sentence, 1.0), (other, 2.0)]).unwrap();
            let best = sketch.estimate_best_sentence(&pooled, QuantizedQuery::new(&query).dot_product(&pooled));
            assert!((best - exact.max(dot_product(&query, &other))).abs() < 0.15);
        }
    }
}
