//! HTTP requests to the external services that the operator configured.

pub(crate) mod client;
pub(crate) mod metadata;
pub(crate) mod oauth;
pub(crate) mod signing_keys;

pub use client::parse_safe_url;
pub(crate) use signing_keys::SigningKeyCache;
