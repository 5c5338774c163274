//! The client's error type.

use cordon_core::{ApiError, ErrorCode};

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// No variant contains a token or a caller's text.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The server returned an API error.
    #[error(transparent)]
    Api(#[from] ApiError),
    /// A transport error. The request may or may not have taken effect.
    #[error("no answer from Cordon at {server}")]
    Unreachable {
        server: String,
        #[source]
        source: reqwest::Error,
    },
    #[error("the server at {server} answered with status {status}, but not as Cordon does")]
    UnexpectedResponse { server: String, status: u16 },
    /// The client or the request could not be built.
    #[error("{0}")]
    RequestNotSent(&'static str),
}

impl Error {
    /// The error code of an [`Self::Api`] error.
    pub fn code(&self) -> Option<ErrorCode> {
        match self {
            Self::Api(api_error) => Some(api_error.code),
            _ => None,
        }
    }
}
