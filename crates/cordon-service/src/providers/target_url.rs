//! Confines a request's URL to its provider's API URL.

use cordon_core::{ApiError, limits};
use cordon_store::Provider;
use percent_encoding::percent_decode;
use url::Url;

use crate::error::Result;

const MAX_PATH_BYTES: usize = 8 << 10;
/// A chain of proxies can percent-decode a path more than once.
const MAX_DECODE_PASSES: usize = 4;

/// Resolves a caller's `path` against `provider.api`.
pub(super) fn resolve_target_url(provider: &Provider, path: &str) -> Result<Url> {
    limits::check_bytes("path", path, MAX_PATH_BYTES)?;
    let path_without_query = path.split(['?', '#']).next().unwrap_or_default();
    if path_without_query.contains("//") || path.contains(char::is_control) || !is_safe_path(path_without_query) {
        return Err(outside_api_error(provider));
    }
    // With `./`, a first segment such as `documents:batchGet` is not parsed as a scheme.
    let reference = if path.starts_with('/') { path.to_owned() } else { format!("./{path}") };
    match provider.api.parse::<Url>().and_then(|api| api.join(&reference)) {
        Ok(url) if is_inside_api(provider, &url) => Ok(url),
        _ => Err(outside_api_error(provider)),
    }
}

pub(super) fn is_inside_api(provider: &Provider, url: &Url) -> bool {
    url.as_str().starts_with(&provider.api) && is_safe_path(url.path())
}

fn is_safe_path(path: &str) -> bool {
    path.split('/').all(is_safe_segment)
}

/// Rejects a dot segment, slash, backslash or control character, after any number of percent-decoding passes.
fn is_safe_segment(segment: &str) -> bool {
    let mut segment = segment.as_bytes().to_vec();
    for _ in 0..=MAX_DECODE_PASSES {
        // Some servers strip path parameters (after a semicolon) and trailing spaces.
        let name = segment.split(|byte| *byte == b';').next().unwrap_or_default().trim_ascii();
        if matches!(name, b"." | b"..") || segment.iter().any(|byte| matches!(byte, b'/' | b'\\' | 0..32)) {
            return false;
        }
        let decoded: Vec<u8> = percent_decode(&segment).collect();
        if decoded == segment {
            return std::str::from_utf8(&segment).is_ok();
        }
        segment = decoded;
    }
    false
}

fn outside_api_error(provider: &Provider) -> ApiError {
    ApiError::invalid("path", format_args!("must stay inside the provider's API; give it relative to {}", provider.api))
}
