//! The shared HTTP client, and the rule for which URLs it may send secrets to.

use std::{sync::LazyLock, time::Duration};

use reqwest::{Client, Response, redirect};
use url::{Host, Url};

use crate::error::{Result, unavailable_error};

pub(crate) const REQUEST_TIMEOUT: Duration = Duration::from_secs(20);

/// Parses a URL that a secret may be sent to: https, or http on loopback.
pub fn parse_safe_url(text: &str) -> std::result::Result<Url, &'static str> {
    let url: Url = text.parse().map_err(|_| "this is not a URL")?;
    let is_loopback = match url.host() {
        Some(Host::Domain(name)) => name == "localhost",
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        None => false,
    };
    if url.scheme() != "https" && !(url.scheme() == "http" && is_loopback) {
        return Err("the URL must be https, or http on loopback");
    }
    if !url.username().is_empty() || url.password().is_some() || url.fragment().is_some() {
        return Err("the URL must have no user, password or fragment");
    }
    Ok(url)
}

/// The client stores no cookies and follows no redirects, so no data from one user's request reaches another user's
/// request or another host.
pub(crate) fn get_http_client() -> Result<&'static Client> {
    static CLIENT: LazyLock<Option<Client>> = LazyLock::new(|| {
        Client::builder()
            .user_agent(concat!("cordon/", env!("CARGO_PKG_VERSION")))
            .redirect(redirect::Policy::none())
            .timeout(REQUEST_TIMEOUT)
            .build()
            .inspect_err(|error| tracing::error!(%error, "failed to build the HTTP client"))
            .ok()
    });
    CLIENT.as_ref().ok_or_else(|| unavailable_error("The HTTP client for outbound requests failed to initialise."))
}

/// Returns `None` once the body exceeds `max_bytes`. The error contains the URL, so it must not be logged or shown.
pub(crate) async fn read_limited_body(mut response: Response, max_bytes: usize) -> reqwest::Result<Option<Vec<u8>>> {
    let mut body = Vec::new();
    while let Some(chunk) = response.chunk().await? {
        if body.len() + chunk.len() > max_bytes {
            return Ok(None);
        }
        body.extend_from_slice(&chunk);
    }
    Ok(Some(body))
}
