//! Fetches an identity provider's public JSON documents: its discovery metadata and its key set.

use std::time::Duration;

use serde::de::DeserializeOwned;

use super::client::{get_http_client, read_limited_body};

const FETCH_TIMEOUT: Duration = Duration::from_secs(5);
const MAX_DOCUMENT_BYTES: usize = 1 << 20;

#[derive(Debug, thiserror::Error)]
pub enum FetchError {
    #[error("the request failed or timed out, or the server's certificate is not trusted")]
    NoResponse,
    #[error("the response has status {0}")]
    Status(u16),
    #[error("the response is not the expected JSON document, or exceeds {MAX_DOCUMENT_BYTES} bytes")]
    Malformed,
}

pub(crate) async fn fetch_json<T: DeserializeOwned>(url: &str) -> Result<T, FetchError> {
    let request = get_http_client().map_err(|_| FetchError::NoResponse)?.get(url).timeout(FETCH_TIMEOUT);
    let response = request.send().await.map_err(|_| FetchError::NoResponse)?;
    if !response.status().is_success() {
        return Err(FetchError::Status(response.status().as_u16()));
    }
    let body = read_limited_body(response, MAX_DOCUMENT_BYTES).await.map_err(|_| FetchError::NoResponse)?;
    body.and_then(|body| serde_json::from_slice(&body).ok()).ok_or(FetchError::Malformed)
}
