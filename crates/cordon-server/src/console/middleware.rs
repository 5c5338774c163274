//! Middleware for every console route: validates `Host` and `Origin`, renders error pages, and adds security headers.

use std::sync::Arc;

use axum::{
    extract::{Request, State},
    http::{HeaderMap, HeaderValue, StatusCode, uri::Authority},
    middleware::Next,
    response::{IntoResponse, Response},
};
use cordon_core::{ApiError, ErrorCode};
use cordon_service::Service;

use super::{error::ConsoleError, layout::render_error_page, request::ConsoleRequest};
use crate::http::origin::is_own_origin;

const SECURITY_HEADERS: [(&str, &str); 7] = [
    (
        "content-security-policy",
        "default-src 'none'; style-src 'self'; script-src 'self'; img-src 'self'; connect-src 'self'; \
         form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    ),
    ("x-frame-options", "DENY"),
    ("x-content-type-options", "nosniff"),
    ("referrer-policy", "same-origin"),
    ("cross-origin-opener-policy", "same-origin"),
    ("cross-origin-resource-policy", "same-origin"),
    ("cache-control", "no-store"),
];

pub(super) async fn apply_console_middleware(
    State(service): State<Arc<Service>>,
    request: Request,
    next: Next,
) -> Response {
    let mut response = validate_and_run_request(service, request, next).await;
    for (name, value) in SECURITY_HEADERS {
        response.headers_mut().entry(name).or_insert(HeaderValue::from_static(value));
    }
    response
}

async fn validate_and_run_request(service: Arc<Service>, request: Request, next: Next) -> Response {
    let public_url = service.public_url();
    let host = request.uri().authority().map(Authority::as_str).or_else(|| get_header_text(request.headers(), "host"));
    if !host.is_some_and(|host| is_own_origin(public_url, &format!("{}://{host}", public_url.scheme()))) {
        let message = format!(
            "This console is at {public_url}console. If that is not its address, the operator must set \
             CORDON_PUBLIC_URL, and a proxy must pass on the Host header.\n"
        );
        return (StatusCode::MISDIRECTED_REQUEST, message).into_response();
    }
    let headers = request.headers().clone();
    let uri = request.uri().clone();
    let is_cross_origin = get_header_text(&headers, "origin").is_some_and(|origin| !is_own_origin(public_url, origin));
    let response = if is_cross_origin && !request.method().is_safe() {
        ConsoleError(ErrorCode::Denied.with_detail("That form came from another site, so nothing was done."))
            .into_response()
    } else {
        next.run(request).await
    };
    let Some(error) = response.extensions().get::<ApiError>() else { return response };
    let console_request = ConsoleRequest::authenticate(service, &headers, &uri).await.ok();
    render_error_page(console_request.as_ref(), error).await
}

fn get_header_text<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    headers.get(name).map(|value| value.to_str().unwrap_or_default())
}
