//! A dense layer with int8 weights and dynamically quantized activations.

use multiversion::multiversion;
use rten_simd::SimdOp;
use rten_vecmath::MinMax;

use super::matmul::PackedWeights;
use crate::error::EmbedError;

pub(super) struct Linear<const INPUTS: usize, const OUTPUTS: usize> {
    weights: PackedWeights,
    scales: Vec<f32>,
    /// The sum of each output's weights, used to subtract the input's zero point after the multiplication.
    weight_sums: Vec<i32>,
    biases: Vec<f32>,
}

/// The quantized input and the integer output buffer, reused by every layer of a forward pass.
#[derive(Default)]
pub(super) struct Workspace {
    quantized_input: Vec<u8>,
    row_quantizations: Vec<Quantization>,
    sums: Vec<i32>,
}

/// Affine quantization: a byte represents `(byte - zero_point) * scale`.
struct Quantization {
    zero_point: u8,
    scale: f32,
}

impl Workspace {
    /// Quantizes each row separately, so that one token's outliers do not reduce the precision of the others.
    pub fn quantize_input<const INPUTS: usize>(&mut self, rows: &[[f32; INPUTS]]) {
        self.quantized_input.resize(rows.len() * INPUTS, 0);
        self.row_quantizations.clear();
        self.row_quantizations.extend(rows.iter().map(|row| Quantization::from_row(row)));
        quantize_rows(rows, &self.row_quantizations, &mut self.quantized_input);
    }
}

impl Quantization {
    /// The range spans 254 steps, not 255, so that rounding `zero_point` up cannot overflow a byte.
    fn from_row(row: &[f32]) -> Self {
        let (min, max) = MinMax::new(row).dispatch();
        let scale = ((max.max(0.0) - min.min(0.0)) / 254.0).max(f32::MIN_POSITIVE);
        Self { zero_point: (-min / scale).ceil() as u8, scale }
    }
}

impl<const INPUTS: usize, const OUTPUTS: usize> Linear<INPUTS, OUTPUTS> {
    /// `weights` has a row for each input.
    pub fn new(weights: &[i8], scales: Vec<f32>, biases: Vec<f32>) -> Self {
        let mut weight_sums = vec![0; OUTPUTS];
        for row in weights.as_chunks::<OUTPUTS>().0 {
            for (sum, &weight) in weight_sums.iter_mut().zip(row) {
                *sum += i32::from(weight);
            }
        }
        Self { weights: PackedWeights::new(weights, INPUTS, OUTPUTS), scales, weight_sums, biases }
    }

    /// Applies the layer to the quantized input in `workspace`.
    pub fn apply(&self, workspace: &mut Workspace, outputs: &mut [[f32; OUTPUTS]]) -> Result<(), EmbedError> {
        workspace.sums.resize(workspace.sums.len().max(outputs.len() * OUTPUTS), 0);
        let (sums, _) = workspace.sums.split_at_mut(outputs.len() * OUTPUTS);
        self.weights.multiply::<INPUTS, OUTPUTS>(workspace.quantized_input.as_chunks().0, sums.as_chunks_mut().0)?;
        dequantize_rows(self, sums, &workspace.row_quantizations, outputs);
        Ok(())
    }
}

#[multiversion(targets("x86_64+avx512f+avx512vl+avx512bw+avx512dq", "x86_64+avx2+fma"))]
fn quantize_rows<const INPUTS: usize>(rows: &[[f32; INPUTS]], quantizations: &[Quantization], quantized: &mut [u8]) {
    for ((row, bytes), quantization) in rows.iter().zip(quantized.as_chunks_mut::<INPUTS>().0).zip(quantizations) {
        let inverse_scale = quantization.scale.recip();
        // Adding 2^23 leaves the rounded integer in a float's low bits. Unlike a cast, this vectorizes.
        let offset = f32::from(quantization.zero_point) + 8_388_608.0;
        for (byte, value) in bytes.iter_mut().zip(row) {
            *byte = (value * inverse_scale + offset).to_bits() as u8;
        }
    }
}

#[multiversion(targets("x86_64+avx512f+avx512vl+avx512bw+avx512dq", "x86_64+avx2+fma"))]
fn dequantize_rows<const INPUTS: usize, const OUTPUTS: usize>(
    layer: &Linear<INPUTS, OUTPUTS>,
    sums: &[i32],
    quantizations: &[Quantization],
    outputs: &mut [[f32; OUTPUTS]],
) {
    for ((row, sums), quantization) in outputs.iter_mut().zip(sums.as_chunks::<OUTPUTS>().0).zip(quantizations) {
        let columns = layer.weight_sums.iter().zip(&layer.scales).zip(&layer.biases);
        for ((output, sum), ((weight_sum, scale), bias)) in row.iter_mut().zip(sums).zip(columns) {
            // The sums cannot overflow; wrapping arithmetic keeps overflow checks out of the loop in debug builds.
            let corrected_sum = sum.wrapping_sub(weight_sum.wrapping_mul(quantization.zero_point.into()));
            *output = corrected_sum as f32 * (scale * quantization.scale) + bias;
        }
    }
}
