//! Fits the head by kernel ridge regression, with Nyström's approximation: only the landmarks carry weights.

#![expect(
    clippy::indexing_slicing,
    reason = "rows, columns and buckets are bounded by the lengths of the vectors that they index"
)]

use cordon_classify::training::{
    Head, Landmarks, NEUTRAL_SCORE, QuantizedPoint, TOPICS, WORD_BUCKET_COUNT, dot_product,
};
use cordon_embed::DIMENSIONS;
use rand::rngs::StdRng;
use rand::seq::IndexedRandom;

use crate::corpus::Example;

const LANDMARK_COUNT: usize = 1792;
const KMEANS_ITERATIONS: usize = 3;
const RIDGE_LAMBDA: f32 = 0.4;
/// The weight of the linear word kernel relative to the RBF embedding kernel.
const WORD_KERNEL_WEIGHT: f32 = 0.25;
/// The weight of the middle layers' embedding relative to the last layer's. It retains more syntactic information.
const MIDDLE_LAYERS_WEIGHT: f32 = 1.5;
const SOLVER_ITERATIONS: usize = 150;
/// Added to the diagonal, to keep the Cholesky factorisation stable when two landmarks nearly coincide.
const JITTER: f32 = 1e-3;

/// An example, and its kernel value for each landmark.
type TrainingRow<'a> = (&'a Example, &'a [f32]);

pub fn fit_head(examples: &[Example], rng: &mut StdRng) -> Head {
    let mut head = Head { scaling: compute_scaling(examples), ..Head::default() };
    let points: Vec<QuantizedPoint> =
        examples.iter().map(|example| head.quantize_features(&example.features)).collect();
    head.landmarks = Landmarks::from_points(points.sample(rng, LANDMARK_COUNT).cloned());
    for _ in 0..KMEANS_ITERATIONS {
        head.landmarks = run_kmeans_iteration(&head.landmarks, &points);
    }
    let landmark_kernel =
        Cholesky::factorize(head.landmarks.points().map(|point| head.landmarks.compute_kernel_values(point)));
    let kernel_values: Vec<_> = points.iter().map(|point| head.landmarks.compute_kernel_values(point)).collect();

    let mut rows: Vec<TrainingRow<'_>> = examples.iter().zip(kernel_values.iter().map(Vec::as_slice)).collect();
    let disclosure_target = |example: &Example| f32::from(example.topic.is_some()) - NEUTRAL_SCORE;
    let regression = Regression { rows: &rows, landmark_kernel: &landmark_kernel, word_weight: WORD_KERNEL_WEIGHT };
    (head.landmark_weights, head.word_weights) = regression.solve(disclosure_target);

    rows.retain(|(example, _)| example.topic.is_some());
    let regression = Regression { rows: &rows, landmark_kernel: &landmark_kernel, word_weight: 0.0 };
    head.topic_weights =
        TOPICS.map(|topic| regression.solve(|example| f32::from(example.topic == Some(topic))).0).into();
    head
}

/// Returns each dimension's mean and scale factor. All dimensions of one embedding share a scale factor.
fn compute_scaling(examples: &[Example]) -> Vec<(f32, f32)> {
    let get_column = |index: usize| examples.iter().map(move |example| example.features.vectors[index]);
    let mut scaling = Vec::new();
    for (dimensions, weight) in [(0..DIMENSIONS, 1.0), (DIMENSIONS..2 * DIMENSIONS, MIDDLE_LAYERS_WEIGHT)] {
        let means: Vec<f32> =
            dimensions.clone().map(|index| get_column(index).sum::<f32>() / examples.len() as f32).collect();
        let sum_squared_deviations =
            |(index, mean): (usize, &f32)| get_column(index).map(|value| (value - mean).powi(2)).sum::<f32>();
        let norm = dimensions.zip(&means).map(sum_squared_deviations).sum::<f32>().sqrt();
        scaling.extend(means.into_iter().map(|mean| (mean, weight / norm)));
    }
    scaling
}

/// Moves each landmark to the centroid of the points that are nearest to it.
fn run_kmeans_iteration(landmarks: &Landmarks, points: &[QuantizedPoint]) -> Landmarks {
    let mut clusters: Vec<Vec<&QuantizedPoint>> = vec![Vec::new(); LANDMARK_COUNT];
    for point in points {
        let kernel_values = landmarks.compute_kernel_values(point).into_iter().enumerate();
        if let Some((nearest, _)) = kernel_values.max_by(|(_, left), (_, right)| left.total_cmp(right)) {
            clusters[nearest].push(point);
        }
    }
    let compute_centroid = |(landmark, cluster): (&[i8], Vec<&QuantizedPoint>)| {
        let total = |axis: usize| cluster.iter().map(|point| i32::from(point[axis])).sum::<i32>();
        let mean =
            |axis: usize| total(axis).checked_div(cluster.len() as i32).map_or(landmark[axis], |mean| mean as i8);
        (0..landmark.len()).map(mean).collect()
    };
    Landmarks::from_points(landmarks.points().zip(clusters).map(compute_centroid))
}

struct Regression<'a> {
    rows: &'a [TrainingRow<'a>],
    landmark_kernel: &'a Cholesky,
    word_weight: f32,
}

impl Regression<'_> {
    /// Finds a coefficient for each example by conjugate gradients, and returns the equivalent primal weights.
    fn solve(&self, target: impl Fn(&Example) -> f32) -> (Vec<f32>, Vec<f32>) {
        let mut coefficients = vec![0.0; self.rows.len()];
        let mut residual: Vec<f32> = self.rows.iter().map(|(example, _)| target(example)).collect();
        let mut direction = residual.clone();
        for _ in 0..SOLVER_ITERATIONS {
            let mut product = self.compute_predictions(&direction);
            add_scaled(&mut product, RIDGE_LAMBDA, &direction);
            let squared_residual = dot_product(&residual, &residual);
            let step_size = squared_residual / dot_product(&direction, &product);
            add_scaled(&mut coefficients, step_size, &direction);
            add_scaled(&mut residual, -step_size, &product);
            let previous = std::mem::replace(&mut direction, residual.clone());
            add_scaled(&mut direction, dot_product(&residual, &residual) / squared_residual, &previous);
        }
        self.compute_weights(&coefficients)
    }

    /// Converts the dual `coefficients` to landmark weights and word weights.
    fn compute_weights(&self, coefficients: &[f32]) -> (Vec<f32>, Vec<f32>) {
        let mut landmark_sums = vec![0.0; LANDMARK_COUNT];
        let mut word_weights = vec![0.0; WORD_BUCKET_COUNT];
        for ((example, kernel_values), &coefficient) in self.rows.iter().zip(coefficients) {
            add_scaled(&mut landmark_sums, coefficient, kernel_values);
            let per_word = coefficient * self.word_weight * example.features.compute_word_scale();
            example.features.word_buckets.iter().for_each(|&bucket| word_weights[bucket] += per_word);
        }
        (self.landmark_kernel.solve(landmark_sums), word_weights)
    }

    fn compute_predictions(&self, coefficients: &[f32]) -> Vec<f32> {
        let (landmark_weights, word_weights) = self.compute_weights(coefficients);
        let predict = |(example, kernel_values): &TrainingRow<'_>| {
            dot_product(kernel_values, &landmark_weights) + example.features.score_words(&word_weights)
        };
        self.rows.iter().map(predict).collect()
    }
}

/// The rows of the lower-triangular Cholesky factor of a symmetric matrix.
struct Cholesky(Vec<Vec<f32>>);

impl Cholesky {
    fn factorize(matrix: impl Iterator<Item = Vec<f32>>) -> Self {
        let mut factor = Self(Vec::new());
        for (index, mut row) in matrix.enumerate() {
            factor.substitute_forwards(&mut row);
            row[index] = (row[index] + JITTER - dot_product(&row[..index], &row[..index])).sqrt();
            row.truncate(index + 1);
            factor.0.push(row);
        }
        factor
    }

    fn solve(&self, mut vector: Vec<f32>) -> Vec<f32> {
        self.substitute_forwards(&mut vector);
        for (index, row) in self.0.iter().enumerate().rev() {
            let value = vector[index] / row[index];
            add_scaled(&mut vector[..index], -value, row);
            vector[index] = value;
        }
        vector
    }

    fn substitute_forwards(&self, vector: &mut [f32]) {
        for (index, row) in self.0.iter().enumerate() {
            vector[index] = (vector[index] - dot_product(&row[..index], &vector[..index])) / row[index];
        }
    }
}

fn add_scaled(sum: &mut [f32], factor: f32, term: &[f32]) {
    for (sum, term) in sum.iter_mut().zip(term) {
        *sum += factor * term;
    }
}
