//! The console's stylesheet, script and icon, embedded in the binary.

use std::{
    hash::{DefaultHasher, Hash, Hasher},
    sync::LazyLock,
};

use axum::{http::header, routing::get};

use super::request::ConsoleRouter;

const STYLESHEET: &str =
    concat!(include_str!("assets/base.css"), include_str!("assets/components.css"), include_str!("assets/pages.css"));
const ASSETS: [(&str, &str, &str); 3] = [
    ("/console/assets/console.css", "text/css; charset=utf-8", STYLESHEET),
    ("/console/assets/console.js", "text/javascript; charset=utf-8", include_str!("assets/console.js")),
    ("/console/assets/icon.svg", "image/svg+xml", include_str!("assets/icon.svg")),
];

/// A hash of all assets. It is appended to each asset URL to invalidate browser caches.
pub(super) static ASSET_VERSION: LazyLock<u64> = LazyLock::new(|| {
    let mut hasher = DefaultHasher::new();
    ASSETS.hash(&mut hasher);
    hasher.finish()
});

pub(super) fn build_router() -> ConsoleRouter {
    ASSETS.into_iter().fold(ConsoleRouter::new(), |router, (path, content_type, body)| {
        let headers = [(header::CONTENT_TYPE, content_type), (header::CACHE_CONTROL, "public, max-age=86400")];
        router.route(path, get(async move || (headers, body)))
    })
}
