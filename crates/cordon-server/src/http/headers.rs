//! Request and response headers that the HTTP API and the MCP endpoint share.

use axum::{
    http::{HeaderMap, HeaderValue, header},
    response::Response,
};

/// Returns the bearer token in the `Authorization` header, or an empty string if there is none.
pub(crate) fn get_bearer_token(headers: &HeaderMap) -> &str {
    let credentials = headers.get(header::AUTHORIZATION).and_then(|value| value.to_str().ok()?.split_once(' '));
    credentials.filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer")).map_or("", |(_, token)| token.trim())
}

/// Disables caching and content-type sniffing.
pub(crate) async fn add_no_store_headers(mut response: Response) -> Response {
    response.headers_mut().insert(header::CACHE_CONTROL, HeaderValue::from_static("no-store"));
    response.headers_mut().insert(header::X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff"));
    response
}
