//! The MCP request handler, shared by the HTTP and stdio transports.

use std::borrow::Cow;

use cordon_core::ApiError;
use rmcp::{
    ErrorData, RoleServer, ServerHandler,
    handler::server::common::reject_cursor,
    model::{
        self, CallToolRequestParams, CallToolResponse, CallToolResult, Extensions, Implementation, JsonObject,
        ListToolsResult, PaginatedRequestParams, ProtocolVersion, ServerCapabilities, ServerConfig,
    },
    service::RequestContext,
};

use super::{
    results,
    tools::{SERVER_INSTRUCTIONS, Tool, get_tool_definitions},
};

/// Executes the tool calls of one transport.
pub(super) trait ToolDispatcher: Send + Sync + 'static {
    fn dispatch_tool_call(
        &self,
        tool: Tool,
        arguments: JsonObject,
        extensions: &Extensions,
    ) -> impl Future<Output = Result<CallToolResult, ApiError>> + Send;
}

pub(super) struct McpHandler<D>(pub D);

impl<D: ToolDispatcher> ServerHandler for McpHandler<D> {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new("cordon", env!("CARGO_PKG_VERSION")))
            .with_instructions(SERVER_INSTRUCTIONS)
    }

    fn supported_protocol_versions(&self) -> Cow<'static, [ProtocolVersion]> {
        Cow::Borrowed(ProtocolVersion::known_up_to(&ProtocolVersion::V_2026_07_28))
    }

    fn get_tool(&self, name: &str) -> Option<model::Tool> {
        get_tool_definitions().iter().find(|tool| tool.name == name).cloned()
    }

    async fn list_tools(
        &self,
        request: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        reject_cursor(request.as_ref())?;
        Ok(ListToolsResult::with_all_items(get_tool_definitions().to_vec()))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let tool: Tool =
            request.name.parse().map_err(|_| ErrorData::invalid_params("`name` is not a known tool.", None))?;
        let call = self.0.dispatch_tool_call(tool, request.arguments.unwrap_or_default(), &context.extensions);
        // Stop on cancellation, so that an abandoned `read_protected` wait does not consume a read of the grant.
        let result = context.ct.run_until_cancelled(Box::pin(call)).await;
        let result = result.ok_or_else(|| ErrorData::internal_error("The call was cancelled.", None))?;
        Ok(result.unwrap_or_else(|error| results::build_error_result(tool, &error)).into())
    }
}
