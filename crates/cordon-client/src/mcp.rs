//! Calls a tool at `POST /mcp`, where every token acts as an agent.

use serde::Deserialize;
use serde_json::{Value, json};

use crate::{Client, Result};

const PROTOCOL_VERSION: &str = "2026-07-28";

#[derive(Deserialize)]
struct JsonRpcResponse {
    result: Value,
}

impl Client {
    /// Returns the MCP result object. If the tool rejects the call, that is a result with `isError`, not an `Err`.
    pub async fn call_tool(&self, name: &str, arguments: Value) -> Result<Value> {
        let meta = json!({
            "io.modelcontextprotocol/protocolVersion": PROTOCOL_VERSION,
            "io.modelcontextprotocol/clientCapabilities": {},
        });
        let params = json!({"name": name, "arguments": arguments, "_meta": meta});
        let message = json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params});
        let request = self.post(&["mcp"], &message)?.map_builder(|builder| {
            builder
                .header("accept", "application/json, text/event-stream")
                .header("mcp-protocol-version", PROTOCOL_VERSION)
                .header("mcp-method", "tools/call")
                .header("mcp-name", name)
        });
        Ok(request.receive_json::<JsonRpcResponse>().await?.result)
    }
}
