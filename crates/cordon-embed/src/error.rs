use std::io;
use std::path::{Path, PathBuf};

use crate::MODEL_BASE_URL;

/// A failure to load or run the model. No message includes any of the embedded text.
#[derive(Debug, thiserror::Error)]
pub enum EmbedError {
    #[error("there is no home directory to cache the model in. Set XDG_CACHE_HOME, or {}", format_manual_setup_hint())]
    NoCacheDirectory,
    #[error("the model's file {} is missing. Unset CORDON_MODEL_DIR to have it fetched, or {}", .0.display(), format_manual_setup_hint())]
    MissingFile(PathBuf),
    #[error("{} is corrupt or belongs to another model: its SHA-256 does not match. To fix it, {}", .0.display(), format_manual_setup_hint())]
    ChecksumMismatch(PathBuf),
    #[error("the model could not be fetched ({0}). Check the network and try again, or {hint}", hint = format_manual_setup_hint())]
    Download(String),
    #[error("{} cannot be used ({cause}). Fix that, or {}", path.display(), format_manual_setup_hint())]
    File { path: PathBuf, cause: io::Error },
    #[error("the model failed: {0}")]
    Model(String),
}

impl EmbedError {
    pub(crate) fn map_io_error(path: &Path) -> impl FnOnce(io::Error) -> Self {
        |cause| Self::File { path: path.to_owned(), cause }
    }

    pub(crate) fn from_model_error(cause: impl ToString) -> Self {
        Self::Model(cause.to_string())
    }
}

fn format_manual_setup_hint() -> String {
    format!(
        "save {MODEL_BASE_URL}/onnx/model_quantized.onnx and {MODEL_BASE_URL}/vocab.txt in a directory and set CORDON_MODEL_DIR to it"
    )
}
