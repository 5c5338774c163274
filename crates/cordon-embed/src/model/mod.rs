//! The BERT encoder: its layers, its kernels and the loader of its weights.

mod attention;
mod encoder;
mod linear;
mod matmul;
#[cfg(target_arch = "x86_64")]
mod vnni;
mod weights;

pub(crate) use encoder::{Encoder, HiddenStateSums};
pub(crate) use weights::load_encoder;

/// The number of dimensions of every embedding.
pub const DIMENSIONS: usize = 384;

/// The hidden state of one token.
type HiddenState = [f32; DIMENSIONS];
