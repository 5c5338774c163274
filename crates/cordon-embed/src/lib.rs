//! Computes sentence embeddings locally, with the int8 build of `all-MiniLM-L6-v2`.
//!
//! ```
//! let embedder = cordon_embed::Embedder::load(None)?;
//! let embedding = embedder.embed("The deploy moved to Thursday.")?;
//! assert_eq!(embedding.vector.len(), cordon_embed::DIMENSIONS);
//! # Ok::<(), cordon_embed::EmbedError>(())
//! ```

mod embedder;
mod error;
mod files;
mod model;
mod tokenizer;

pub use embedder::{Embedder, Embedding};
pub use error::EmbedError;
pub use files::resolve_model_directory;
pub use model::DIMENSIONS;

/// The pinned revision of the model repository.
const MODEL_BASE_URL: &str =
    "https://huggingface.co/Xenova/all-MiniLM-L6-v2/resolve/751bff37182d3f1213fa05d7196b954e230abad9";
