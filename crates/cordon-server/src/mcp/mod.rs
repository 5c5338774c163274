//! The Model Context Protocol: one set of tools, over streamable HTTP and over stdio.
//!
//! Tools run only in the server, always as an agent. The stdio transport relays each call to `POST /mcp`.

mod execute;
mod handler;
mod http;
mod results;
mod schema;
mod stdio;
mod tools;

pub(crate) use http::build_router;
pub use stdio::{Relay, serve_stdio};
