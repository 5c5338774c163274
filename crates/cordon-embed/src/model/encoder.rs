//! The forward pass of the six-layer BERT encoder.
//!
//! It is implemented directly, instead of by executing the ONNX graph, because for a short sentence the overhead of the
//! graph's hundreds of operators exceeds their arithmetic. The ONNX file supplies only the weights.

use rten_simd::{SimdOp, SimdUnaryOp};
use rten_vecmath::{Gelu, Normalize, NormalizeOptions, Sum, SumSquareSub};

use super::attention::compute_attention;
use super::linear::{Linear, Workspace};
use super::{DIMENSIONS, HiddenState};
use crate::error::EmbedError;
use crate::tokenizer::TokenId;

const INTERMEDIATE_DIMENSIONS: usize = 4 * DIMENSIONS;
const MIDDLE_LAYERS: [usize; 2] = [3, 4];
const LAYER_NORM_EPSILON: f32 = 1e-12;

pub(crate) struct HiddenStateSums {
    pub middle_layers: HiddenState,
    pub last_layer: HiddenState,
}

pub(crate) struct Encoder {
    pub(super) word_embeddings: EmbeddingTable,
    pub(super) position_embeddings: EmbeddingTable,
    pub(super) token_type_embeddings: EmbeddingTable,
    pub(super) input_norm: LayerNorm,
    pub(super) layers: Vec<EncoderLayer>,
}

pub(super) struct EncoderLayer {
    pub query: Linear<DIMENSIONS, DIMENSIONS>,
    pub key: Linear<DIMENSIONS, DIMENSIONS>,
    pub value: Linear<DIMENSIONS, DIMENSIONS>,
    pub attention_output: Linear<DIMENSIONS, DIMENSIONS>,
    pub attention_norm: LayerNorm,
    pub intermediate: Linear<DIMENSIONS, INTERMEDIATE_DIMENSIONS>,
    pub output: Linear<INTERMEDIATE_DIMENSIONS, DIMENSIONS>,
    pub output_norm: LayerNorm,
}

/// Rows of `DIMENSIONS` values, quantized to `u8` with a zero point of 128.
pub(super) struct EmbeddingTable {
    pub bytes: Vec<u8>,
    pub scale: f32,
}

pub(super) struct LayerNorm {
    pub scale: Vec<f32>,
    pub bias: Vec<f32>,
}

impl Encoder {
    /// Encodes one window, and adds the hidden states of its `tokens` to `sums`.
    pub fn encode_window(&self, tokens: &[TokenId], sums: &mut HiddenStateSums) -> Result<(), EmbedError> {
        let mut states = vec![[0.0; DIMENSIONS]; tokens.len()];
        for (position, (state, &token)) in states.iter_mut().zip(tokens).enumerate() {
            self.word_embeddings.add_row(token.into(), state)?;
            self.position_embeddings.add_row(position, state)?;
            self.token_type_embeddings.add_row(0, state)?;
            self.input_norm.apply(state);
        }
        let mut workspace = Workspace::default();
        let [mut queries, mut keys, mut values, mut sublayer_output] = [(); 4].map(|()| states.clone());
        let mut intermediate_states = vec![[0.0; INTERMEDIATE_DIMENSIONS]; tokens.len()];
        for (layer_number, layer) in (1..).zip(&self.layers) {
            workspace.quantize_input(&states);
            layer.query.apply(&mut workspace, &mut queries)?;
            layer.key.apply(&mut workspace, &mut keys)?;
            layer.value.apply(&mut workspace, &mut values)?;
            compute_attention(&queries, &keys, &values, &mut sublayer_output);
            workspace.quantize_input(&sublayer_output);
            layer.attention_output.apply(&mut workspace, &mut sublayer_output)?;
            layer.attention_norm.add_and_normalize(&mut states, &sublayer_output);

            workspace.quantize_input(&states);
            layer.intermediate.apply(&mut workspace, &mut intermediate_states)?;
            Gelu {}.map_mut(intermediate_states.as_flattened_mut());
            workspace.quantize_input(&intermediate_states);
            layer.output.apply(&mut workspace, &mut sublayer_output)?;
            layer.output_norm.add_and_normalize(&mut states, &sublayer_output);
            if MIDDLE_LAYERS.contains(&layer_number) {
                states.iter().for_each(|state| add_assign(&mut sums.middle_layers, state));
            }
        }
        states.iter().for_each(|state| add_assign(&mut sums.last_layer, state));
        Ok(())
    }
}

impl EmbeddingTable {
    fn add_row(&self, row_index: usize, state: &mut HiddenState) -> Result<(), EmbedError> {
        let (rows, _) = self.bytes.as_chunks::<DIMENSIONS>();
        let row = rows.get(row_index).ok_or_else(|| {
            EmbedError::Model(format!("an index is out of range for an embedding table of {} rows", rows.len()))
        })?;
        for (value, &byte) in state.iter_mut().zip(row) {
            *value += (f32::from(byte) - 128.0) * self.scale;
        }
        Ok(())
    }
}

impl LayerNorm {
    fn add_and_normalize(&self, states: &mut [HiddenState], sublayer_outputs: &[HiddenState]) {
        for (state, sublayer_output) in states.iter_mut().zip(sublayer_outputs) {
            add_assign(state, sublayer_output);
            self.apply(state);
        }
    }

    fn apply(&self, state: &mut HiddenState) {
        let mean = Sum::new(state).dispatch() / DIMENSIONS as f32;
        let variance = SumSquareSub::new(state, mean).dispatch() / DIMENSIONS as f32;
        let options = NormalizeOptions {
            pre_scale_bias: mean,
            scale: (variance + LAYER_NORM_EPSILON).sqrt().recip(),
            element_scale: Some(&self.scale),
            bias: 0.0,
            element_bias: Some(&self.bias),
        };
        Normalize::new_mut(state, options).dispatch();
    }
}

fn add_assign(sum: &mut HiddenState, addend: &HiddenState) {
    for (sum, addend) in sum.iter_mut().zip(addend) {
        *sum += addend;
    }
}
