//! Twelve heads of self-attention over one text.

use std::array::from_fn;

use multiversion::multiversion;
use rten_simd::SimdOp;
use rten_vecmath::Softmax;

use super::{DIMENSIONS, HiddenState};

const HEAD_DIMENSIONS: usize = 32;
/// Queries are processed in groups with independent accumulators, so that no operation waits for the previous one.
const QUERY_GROUP_SIZE: usize = 4;

/// One head's slice of a hidden state, or one value for each of `HEAD_DIMENSIONS` keys.
type Lanes = [f32; HEAD_DIMENSIONS];

#[expect(clippy::indexing_slicing, reason = "heads and lanes are counted from the constants that size the arrays")]
pub(super) fn compute_attention(
    queries: &[HiddenState],
    keys: &[HiddenState],
    values: &[HiddenState],
    outputs: &mut [HiddenState],
) {
    let scale = (HEAD_DIMENSIONS as f32).sqrt().recip();
    let block_count = keys.len().div_ceil(HEAD_DIMENSIONS);
    // A block holds 32 keys, transposed to dimension-major order.
    let mut key_blocks = vec![[[0.0; HEAD_DIMENSIONS]; HEAD_DIMENSIONS]; block_count];
    let mut head_values = vec![[0.0; HEAD_DIMENSIONS]; values.len()];
    let mut scores = [(); QUERY_GROUP_SIZE].map(|()| vec![[0.0; HEAD_DIMENSIONS]; block_count]);
    for head in 0..DIMENSIONS / HEAD_DIMENSIONS {
        for (position, (key, value)) in keys.iter().zip(values).enumerate() {
            for (dimension, component) in
                key_blocks[position / HEAD_DIMENSIONS].iter_mut().zip(get_head_slice(key, head))
            {
                dimension[position % HEAD_DIMENSIONS] = component * scale;
            }
            head_values[position] = *get_head_slice(value, head);
        }
        for (queries, outputs) in queries.chunks(QUERY_GROUP_SIZE).zip(outputs.chunks_mut(QUERY_GROUP_SIZE)) {
            // A short last group repeats its last query.
            let group = from_fn(|member| &get_head_slice(&queries[member.min(queries.len() - 1)], head)[..]);
            for (block_index, block) in key_blocks.iter().enumerate() {
                for (scores, block_scores) in scores.iter_mut().zip(compute_weighted_sums(group, block)) {
                    scores[block_index] = block_scores;
                }
            }
            let attention_weights =
                scores.each_mut().map(|row| &*Softmax::new_mut(&mut row.as_flattened_mut()[..keys.len()]).dispatch());
            for (output, context) in outputs.iter_mut().zip(compute_weighted_sums(attention_weights, &head_values)) {
                output.as_chunks_mut().0[head] = context;
            }
        }
    }
}

#[expect(clippy::indexing_slicing, reason = "a state is a whole number of heads")]
fn get_head_slice(state: &HiddenState, head: usize) -> &Lanes {
    &state.as_chunks().0[head]
}

/// Returns the weighted sum of `rows` for each query of a group.
#[multiversion(targets("x86_64+avx512f+avx512vl+avx512bw+avx512dq", "x86_64+avx2+fma"))]
fn compute_weighted_sums(weights: [&[f32]; QUERY_GROUP_SIZE], rows: &[Lanes]) -> [Lanes; QUERY_GROUP_SIZE] {
    let [first, second, third, fourth] = weights;
    let mut sums = [[0.0; HEAD_DIMENSIONS]; QUERY_GROUP_SIZE];
    for ((((row, first), second), third), fourth) in rows.iter().zip(first).zip(second).zip(third).zip(fourth) {
        let [first_sum, second_sum, third_sum, fourth_sum] = &mut sums;
        add_weighted(first_sum, *first, row);
        add_weighted(second_sum, *second, row);
        add_weighted(third_sum, *third, row);
        add_weighted(fourth_sum, *fourth, row);
    }
    sums
}

#[inline(always)]
fn add_weighted(sum: &mut Lanes, weight: f32, row: &Lanes) {
    for (sum, value) in sum.iter_mut().zip(row) {
        *sum += weight * value;
    }
}
