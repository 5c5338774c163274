//! A wrapper for the official MCP client that validates every result against its tool's output schema.

use std::process::Command;

use rmcp::model::{CallToolRequestParams, ClientConfig, ProtocolVersion, Tool};
use rmcp::service::{ClientLifecycleMode, ClientServiceExt, RoleClient, RunningService};
use rmcp::transport::streamable_http_client::StreamableHttpClientTransportConfig;
use rmcp::transport::{IntoTransport, StreamableHttpClientTransport, TokioChildProcess};
use serde_json::{Value, json};

use crate::{Caller, TestResponse, block_on};

pub const MCP_REVISIONS: [ProtocolVersion; 3] =
    [ProtocolVersion::V_2026_07_28, ProtocolVersion::V_2025_11_25, ProtocolVersion::V_2025_06_18];

#[derive(Clone, Copy, Debug)]
pub enum Transport {
    Http,
    Stdio,
}

pub struct McpClient {
    service: Option<RunningService<RoleClient, ClientConfig>>,
    pub tools: Vec<Tool>,
}

pub struct ToolResult {
    pub text: String,
    structured: Option<Value>,
}

impl Caller {
    /// Connects over HTTP with the newest protocol revision.
    pub fn connect_mcp(&self) -> McpClient {
        self.connect_mcp_with(Transport::Http, ProtocolVersion::V_2026_07_28)
    }

    pub fn connect_mcp_with(&self, transport: Transport, revision: ProtocolVersion) -> McpClient {
        let Transport::Http = transport else { return McpClient::from_command(self.build_command(&["mcp"]), revision) };
        let config =
            StreamableHttpClientTransportConfig::with_uri(self.pick_server_url() + "/mcp").auth_header(&self.token);
        let http = reqwest::Client::builder().no_proxy().tls_certs_only([]).build().unwrap();
        block_on(async { McpClient::connect(StreamableHttpClientTransport::with_client(http, config), revision).await })
    }

    /// Posts one raw `search` tool call, to test how `/mcp` handles the token and `headers`.
    pub fn post_mcp_search(&self, headers: &[(&str, &str)]) -> TestResponse {
        let params = json!({"name": "search", "arguments": {"query": "courier"}});
        let request = self.build_request("POST", "/mcp").header("accept", "application/json, text/event-stream");
        let request = headers.iter().fold(request, |request, (name, value)| request.header(*name, *value));
        TestResponse::send(request.json(&json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params})))
    }
}

impl McpClient {
    pub fn from_command(command: Command, revision: ProtocolVersion) -> Self {
        let command = tokio::process::Command::from(command);
        block_on(async { Self::connect(TokioChildProcess::new(command).unwrap(), revision).await })
    }

    async fn connect<E: std::error::Error + Send + Sync + 'static, A>(
        transport: impl IntoTransport<RoleClient, E, A>,
        revision: ProtocolVersion,
    ) -> Self {
        let lifecycle = match revision.has_initialize() {
            true => ClientLifecycleMode::Initialize,
            false => ClientLifecycleMode::Discover { preferred_versions: vec![revision.clone()] },
        };
        let client = ClientConfig::default().with_protocol_version(revision.clone());
        let service = client.serve_with_lifecycle(transport, lifecycle).await.unwrap();
        assert_eq!(service.peer_info().unwrap().protocol_version, revision);
        Self { tools: service.list_all_tools().await.unwrap(), service: Some(service) }
    }

    #[track_caller]
    pub fn call_tool(&self, name: &str, arguments: Value) -> ToolResult {
        let request =
            CallToolRequestParams::new(name.to_owned()).with_arguments(arguments.as_object().unwrap().clone());
        let result = block_on(self.service.as_ref().unwrap().call_tool(request)).unwrap();
        let text = result.content[0].as_text().unwrap().text.clone();
        assert_eq!(result.is_error, Some(result.structured_content.is_none()), "{text}");
        if let Some(structured) = &result.structured_content {
            let tool = self.tools.iter().find(|tool| tool.name == name).unwrap();
            assert_matches_schema(structured, &json!(tool.output_schema.as_deref()), name);
            assert_eq!(&serde_json::from_str::<Value>(&text).unwrap(), structured);
        }
        ToolResult { text, structured: result.structured_content }
    }
}

impl Drop for McpClient {
    fn drop(&mut self) {
        block_on(self.service.take().unwrap().cancel()).ok();
    }
}

impl ToolResult {
    #[track_caller]
    pub fn expect_success(self) -> Value {
        assert!(self.structured.is_some(), "the tool returned an error: {}", self.text);
        self.structured.unwrap()
    }

    /// Asserts that the result is an error with `code`, and returns its text.
    #[track_caller]
    pub fn expect_error(self, code: &str) -> String {
        assert!(
            self.structured.is_none() && self.text.starts_with(&format!("{code}: ")),
            "expected error {code}: {}",
            self.text
        );
        assert!(self.text.contains("\nNext step: "), "{}", self.text);
        self.text
    }
}

/// Stricter than JSON Schema: a field that `schema` does not describe also fails.
fn assert_matches_schema(value: &Value, schema: &Value, json_path: &str) {
    let has_expected_type = match schema["type"].as_str() {
        Some("object") => value.is_object(),
        Some("array") => value.is_array(),
        Some("string") => value.is_string(),
        Some("integer") => value.is_u64(),
        Some("number") => value.is_number(),
        Some("boolean") => value.is_boolean(),
        _ => false,
    };
    assert!(has_expected_type, "{json_path} is {value}, which does not match {schema}");
    assert!(schema["enum"].as_array().is_none_or(|allowed| allowed.contains(value)), "{json_path} is {value}");
    for name in schema["required"].as_array().into_iter().flatten() {
        assert!(value.get(name.as_str().unwrap()).is_some(), "{json_path} lacks the required field {name}");
    }
    for (name, field) in value.as_object().into_iter().flatten() {
        let field_schema = schema["properties"].get(name).unwrap_or(&schema["additionalProperties"]);
        assert_matches_schema(field, field_schema, &format!("{json_path}.{name}"));
    }
    value.as_array().into_iter().flatten().for_each(|item| assert_matches_schema(item, &schema["items"], json_path));
}
