//! The stdio transport. It lists the tools locally, so that a client can start while the server is down.

use std::io;

use cordon_core::{ApiError, ErrorCode};
use rmcp::{
    ServiceExt,
    model::{CallToolResult, Extensions, JsonObject},
    service::ServerInitializeError,
};
use serde_json::Value;

use super::{
    handler::{McpHandler, ToolDispatcher},
    tools::Tool,
};

/// Forwards a tool call to a server's `POST /mcp`, and returns its result.
pub trait Relay: Send + Sync + 'static {
    fn call_tool(&self, name: &str, arguments: Value) -> impl Future<Output = Result<Value, ApiError>> + Send;
}

/// Serves MCP until standard input is closed.
pub async fn serve_stdio(relay: impl Relay) -> io::Result<()> {
    match McpHandler(RelayDispatcher(relay)).serve(rmcp::transport::stdio()).await {
        Ok(running) => running.waiting().await.map(drop).map_err(io::Error::other),
        Err(ServerInitializeError::ConnectionClosed(_)) => Ok(()),
        // Discard the source error, which may quote the client's message.
        Err(_) => Err(io::Error::other("the client did not complete MCP initialization")),
    }
}

struct RelayDispatcher<R>(R);

impl<R: Relay> ToolDispatcher for RelayDispatcher<R> {
    async fn dispatch_tool_call(
        &self,
        tool: Tool,
        arguments: JsonObject,
        _: &Extensions,
    ) -> Result<CallToolResult, ApiError> {
        let result = self.0.call_tool(tool.into(), arguments.into()).await?;
        serde_json::from_value(result)
            .map_err(|_| ErrorCode::Unavailable.with_detail("The server's response is not a valid tool result."))
    }
}
