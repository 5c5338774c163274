//! Cordon's HTTP API, MCP server and web console. Handlers only translate requests and responses:
//! [`cordon_service::Service`] authorises and executes every operation.

mod console;
mod http;
mod listener;
pub mod mcp;

use std::sync::Arc;

use axum::Router;
use cordon_service::{Resource, Service};
pub use listener::{Listener, TlsConfig, TlsError, serve_metrics};
use tokio_util::sync::CancellationToken;

/// Serves the API, MCP and the console until `shutdown` is cancelled, then completes the requests in flight.
pub async fn serve_http(listener: Listener, service: Arc<Service>, shutdown: CancellationToken) {
    listener.serve_router(build_router(service), shutdown).await;
}

fn build_router(service: Arc<Service>) -> Router {
    let api_router = http::add_oauth_discovery(http::build_router(service.clone()), &service, Resource::Api);
    let mcp_router = http::add_oauth_discovery(mcp::build_router(service.clone()), &service, Resource::Mcp);
    api_router.merge(mcp_router).merge(console::build_router(service))
}
