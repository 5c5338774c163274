//! The HTTP API with its generated OpenAPI document, and the HTTP utilities that the other modules share.

pub(crate) mod body;
pub(crate) mod headers;
mod oauth;
mod openapi;
pub(crate) mod origin;
pub(crate) mod problem;
mod request;
mod router;
mod routes;

pub(crate) use oauth::add_oauth_discovery;
pub(crate) use router::build_router;
