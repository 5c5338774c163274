//! `cordon mcp`: serves the MCP tools over stdio, and relays each call to the configured server.

use cordon_client::{ApiError, Client, Error, ErrorCode};
use cordon_server::mcp::{Relay, serve_stdio};
use serde_json::Value;
use tokio::sync::Mutex;

use crate::connection::Connection;

pub async fn run() -> anyhow::Result<()> {
    Ok(serve_stdio(HttpRelay::default()).await?)
}

/// Reads the connection settings on the first call and again after a failure, so that an agent needs no restart after
/// the server starts or its token is replaced.
#[derive(Default)]
struct HttpRelay {
    client: Mutex<Option<Client>>,
}

impl HttpRelay {
    async fn get_client(&self) -> Result<Client, ApiError> {
        let mut cached_client = self.client.lock().await;
        if let Some(client) = cached_client.as_ref() {
            return Ok(client.clone());
        }
        let connection = Connection::from_settings()
            .map_err(|error| ErrorCode::Unauthenticated.with_detail(format!("Cordon is not set up: {error}.")))?;
        Ok(cached_client.insert(connection.client().clone()).clone())
    }
}

impl Relay for HttpRelay {
    async fn call_tool(&self, name: &str, arguments: Value) -> Result<Value, ApiError> {
        let result = self.get_client().await?.call_tool(name, arguments).await;
        if result.is_err() {
            self.client.lock().await.take();
        }
        result.map_err(|error| match error {
            Error::Api(api_error) => api_error,
            other => {
                ErrorCode::Unavailable.with_detail(format!("The call failed: {other}. Is `cordon serve` running?"))
            }
        })
    }
}
