//! Reads a request body within the size limit, and drains one that is not read.

use std::{sync::Mutex, time::Duration};

use axum::body::{Body, HttpBody};
use cordon_core::{ApiError, ErrorCode, limits::MAX_REQUEST_BYTES};
use futures_util::StreamExt;
use tokio::time::timeout;

const DRAIN_TIMEOUT: Duration = Duration::from_secs(5);

/// A request body that is drained in the background if it is dropped unread. Closing the connection instead would
/// reset a client that is still sending, before it has read the error response. The mutex only makes the type `Sync`.
pub(crate) struct RequestBody(Mutex<Body>);

impl From<Body> for RequestBody {
    fn from(body: Body) -> Self {
        Self(body.into())
    }
}

impl RequestBody {
    fn take(&mut self) -> Body {
        self.0.get_mut().map(std::mem::take).unwrap_or_default()
    }

    /// Buffers the whole body. Fails if it exceeds `MAX_REQUEST_BYTES`.
    pub async fn read_to_end(&mut self) -> Result<Vec<u8>, ApiError> {
        self.read_prefix(MAX_REQUEST_BYTES).await
    }

    /// Like [`Self::read_to_end`], but discards what follows the first `max_buffered_bytes`.
    pub async fn read_prefix(&mut self, max_buffered_bytes: usize) -> Result<Vec<u8>, ApiError> {
        let body = self.take();
        let declared_bytes = body.size_hint().lower();
        if declared_bytes > MAX_REQUEST_BYTES as u64 {
            drain_in_background(body);
            return Err(build_too_large_error(declared_bytes));
        }
        let mut chunks = body.into_data_stream();
        let mut bytes = Vec::new();
        let mut received_bytes = 0;
        while let Some(chunk) = chunks.next().await {
            let chunk =
                chunk.map_err(|_| ErrorCode::Malformed.with_detail("The request body was truncated or timed out."))?;
            received_bytes += chunk.len();
            if received_bytes > MAX_REQUEST_BYTES {
                drain_in_background(Body::from_stream(chunks));
                return Err(build_too_large_error(received_bytes as u64));
            }
            bytes.extend_from_slice(chunk.get(..max_buffered_bytes - bytes.len()).unwrap_or(&chunk));
        }
        Ok(bytes)
    }
}

impl Drop for RequestBody {
    fn drop(&mut self) {
        drain_in_background(self.take());
    }
}

fn build_too_large_error(body_bytes: u64) -> ApiError {
    ErrorCode::TooLarge.with_detail(format!(
        "The request is over its limit of {MAX_REQUEST_BYTES} bytes: its body has at least {body_bytes} bytes."
    ))
}

fn drain_in_background(body: Body) {
    if !body.is_end_stream() {
        tokio::spawn(timeout(DRAIN_TIMEOUT, body.into_data_stream().all(|chunk| std::future::ready(chunk.is_ok()))));
    }
}
