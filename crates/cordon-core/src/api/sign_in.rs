//! Signing in to the console.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{Name, Time};

/// The path prefix of a sign-in link. The link's secret follows it.
pub const SIGN_IN_LINK_PATH: &str = "/console/enter/";

#[derive(Clone, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewSignInLink {
    /// Apps only: who the link signs in.
    pub user: Option<Name>,
    /// The console's page to open, such as `/console/memories`. Default: the inbox.
    pub next: Option<String>,
}

#[derive(Clone, Serialize, Deserialize, ToSchema)]
pub struct SignInLink {
    /// Works once. Whoever opens it and confirms is signed in, so send it to that person alone.
    pub url: String,
    pub expires_at: Time,
}

/// Whether a sign-in may redirect to `path`: a page of the console, and not another sign-in link.
pub fn is_console_page(path: &str) -> bool {
    let (page, query) = path.split_once('?').unwrap_or((path, ""));
    let has_allowed_bytes = |text: &str, punctuation: &[u8]| {
        text.bytes().all(|byte| byte.is_ascii_alphanumeric() || punctuation.contains(&byte))
    };
    (page == "/console" || page.starts_with("/console/"))
        && !page.starts_with(SIGN_IN_LINK_PATH)
        && path.len() <= 2048
        && has_allowed_bytes(page, b"/-_")
        && has_allowed_bytes(query, b"/-_.=&%+")
}

#[cfg(test)]
mod tests {
    use super::is_console_page;

    #[test]
    fn a_sign_in_redirects_only_to_the_console() {
        for page in ["/console", "/console/memories", "/console/audit?user=a%40b.c&refused=true"] {
            assert!(is_console_page(page), "{page}");
        }
        for page in
            ["", "/", "//console", "/consoles", "/console/../v1", "/console/\\x", "/console/enter/x", "/console?\r\n"]
        {
            assert!(!is_console_page(page), "{page}");
        }
    }
}
