//! Same-origin validation for the console and the MCP endpoint.

use std::net::IpAddr;

use url::Url;

/// Whether `origin` is the origin of `public_url`. If `public_url` is on loopback, any loopback host with the same
/// scheme and port matches.
pub(crate) fn is_own_origin(public_url: &Url, origin: &str) -> bool {
    let is_loopback = |url: &Url| {
        let host = url.host_str().unwrap_or_default();
        host == "localhost" || host.trim_matches(['[', ']']).parse().is_ok_and(|address: IpAddr| address.is_loopback())
    };
    origin.parse().is_ok_and(|origin_url: Url| {
        (origin_url.scheme(), origin_url.port()) == (public_url.scheme(), public_url.port())
            && origin_url.username().is_empty()
            && (origin_url.host() == public_url.host() || (is_loopback(&origin_url) && is_loopback(public_url)))
    })
}

#[cfg(test)]
mod tests {
    use super::is_own_origin;

    #[test]
    fn accepts_host_aliases_only_for_loopback() {
        let loopback_url = "http://127.0.0.1:7411".parse().unwrap();
        for origin in ["http://127.0.0.1:7411", "http://LOCALHOST:7411", "http://[::1]:7411"] {
            assert!(is_own_origin(&loopback_url, origin), "{origin}");
        }
        for origin in ["http://localhost:7412", "https://localhost:7411", "http://localhost.example:7411", "null", ""] {
            assert!(!is_own_origin(&loopback_url, origin), "{origin}");
        }
        let public_url = "https://memory.example".parse().unwrap();
        assert!(is_own_origin(&public_url, "https://memory.example:443"));
        assert!(!is_own_origin(&public_url, "https://localhost"));
    }
}
