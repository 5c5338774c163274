//! Tokenizes a text, encodes it in windows and mean-pools the hidden states.

use std::path::Path;

use crate::error::EmbedError;
use crate::files::locate_or_download_model;
use crate::model::{DIMENSIONS, Encoder, HiddenStateSums, load_encoder};
use crate::tokenizer::{CLS_TOKEN, SEP_TOKEN, Tokenizer};

/// The model was trained on sequences of 128 tokens, two of which are `[CLS]` and `[SEP]`.
const MAX_WINDOW_TOKENS: usize = 126;

/// The loaded model. Share one among threads: each call uses one core, and no call affects another.
pub struct Embedder {
    tokenizer: Tokenizer,
    encoder: Encoder,
}

/// The embedding of one text.
#[derive(Clone, PartialEq)]
pub struct Embedding {
    /// The mean-pooled last layer: [`DIMENSIONS`] values with an L2 norm of 1.
    pub vector: Vec<f32>,
    /// The same pooling of the middle layers, at no extra cost. The last layer encodes a text's topic; these also
    /// encode semantic roles, which a classifier needs to distinguish a statement about a person from a general one.
    pub middle_layer_vector: Vec<f32>,
    /// The number of tokens encoded, including `[CLS]` and `[SEP]`: the vector's weight when several are pooled.
    pub token_count: u32,
}

impl Embedder {
    /// Loads the model from `model_dir`, or else from the user's cache directory, downloading it there on first use.
    /// This blocks: call it outside an async task.
    pub fn load(model_dir: Option<&Path>) -> Result<Self, EmbedError> {
        let paths = locate_or_download_model(model_dir)?;
        Ok(Self { tokenizer: Tokenizer::from_file(&paths.vocabulary)?, encoder: load_encoder(&paths.weights)? })
    }

    /// Embeds a text of any length. A long text is not truncated: it is split into windows of equal size, which are
    /// averaged.
    pub fn embed(&self, text: &str) -> Result<Embedding, EmbedError> {
        let tokens = self.tokenizer.encode(text);
        let window_count = tokens.len().div_ceil(MAX_WINDOW_TOKENS).max(1);
        let window_length = tokens.len().div_ceil(window_count);
        let mut remaining = tokens.iter().copied();
        let mut sums = HiddenStateSums { middle_layers: [0.0; DIMENSIONS], last_layer: [0.0; DIMENSIONS] };
        for _ in 0..window_count {
            let mut window = vec![CLS_TOKEN];
            window.extend(remaining.by_ref().take(window_length));
            window.push(SEP_TOKEN);
            self.encoder.encode_window(&window, &mut sums)?;
        }
        Ok(Embedding {
            vector: normalize_vector(&sums.last_layer),
            middle_layer_vector: normalize_vector(&sums.middle_layers),
            token_count: u32::try_from(tokens.len() + 2 * window_count).unwrap_or(u32::MAX),
        })
    }
}

fn normalize_vector(vector: &[f32]) -> Vec<f32> {
    let norm = vector.iter().map(|value| value * value).sum::<f32>().sqrt();
    vector.iter().map(|value| value / norm).collect()
}

impl std::fmt::Debug for Embedder {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str("Embedder")
    }
}

/// Prints only `token_count`: much of a text can be recovered from its vector.
impl std::fmt::Debug for Embedding {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "Embedding({} tokens)", self.token_count)
    }
}
