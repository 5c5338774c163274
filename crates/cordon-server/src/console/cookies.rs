//! Reads and sets the console's cookies.

use axum::http::{HeaderMap, header};
use cordon_service::Service;

pub(super) fn get_cookie<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    let header_values = headers
        .get_all(header::COOKIE)
        .iter()
        .filter_map(|header_value| std::str::from_utf8(header_value.as_bytes()).ok());
    let mut pairs =
        header_values.flat_map(|header_value| header_value.split(';')).filter_map(|pair| pair.trim().split_once('='));
    pairs.find(|(key, _)| *key == name).map(|(_, value)| value)
}

/// Builds a `Set-Cookie` header. It uses `SameSite=Lax`, because a provider's callback is a cross-site navigation that
/// needs the session cookie.
pub(super) fn build_set_cookie_header(
    service: &Service,
    name: &str,
    value: &str,
    path: &str,
    max_age_seconds: i64,
) -> [(&'static str, String); 1] {
    let secure = if service.public_url().scheme() == "https" { "; Secure" } else { "" };
    [("set-cookie", format!("{name}={value}; Path={path}; Max-Age={max_age_seconds}; HttpOnly; SameSite=Lax{secure}"))]
}

/// Over HTTPS the name has the `__Host-` prefix, which prevents session fixation from a sibling domain.
pub(super) fn get_session_cookie_name(service: &Service) -> String {
    let prefix = if service.public_url().scheme() == "https" { "__Host-" } else { "" };
    format!("{prefix}{}", service.get_session_cookie_name())
}
