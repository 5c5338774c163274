//! Executes a tool call through the same service method as the equivalent HTTP route.

use std::sync::Arc;

use cordon_core::{
    ApiError, Caller, Name,
    api::{self, ProviderCall, ProviderResponse},
};
use cordon_service::{Result, Service, WriteMode};
use rmcp::model::{CallToolResult, JsonObject};
use serde::de::DeserializeOwned;
use uuid::Uuid;

use super::{
    results,
    tools::{MemoryIdArguments, ProviderArguments, Tool},
};

pub(super) struct ToolCall<'a> {
    pub service: &'a Arc<Service>,
    pub caller: &'a Caller,
    pub tool: Tool,
    pub arguments: JsonObject,
}

impl ToolCall<'_> {
    pub async fn execute(mut self) -> Result<CallToolResult> {
        let Self { service, caller, .. } = self;
        Ok(match self.tool {
            Tool::Remember => {
                let written = service
                    .create_memory(caller, self.parse_arguments().await?, WriteMode::WaitUntilSearchable)
                    .await?;
                results::build_memory_result(&written.memory)
            }
            Tool::Search => results::build_search_result(&service.search(caller, self.parse_arguments().await?).await?),
            Tool::Recall => {
                results::build_context_result(&service.build_context(caller, self.parse_arguments().await?).await?)
            }
            Tool::GetMemory => {
                let memory_id = self.parse_arguments::<MemoryIdArguments>().await?.parse_id();
                results::build_memory_result(&service.get_memory(caller, memory_id).await?)
            }
            Tool::Forget => {
                let memory_id = self.parse_arguments::<MemoryIdArguments>().await?.parse_id();
                results::build_success_result(&service.delete_memory(caller, memory_id).await?, &[])
            }
            Tool::RequestAccess => {
                let opened_request = service.create_access_request(caller, self.parse_arguments().await?).await?;
                results::build_success_result(&opened_request, &[results::ACCESS_REQUESTED_HINT])
            }
            Tool::ReadProtected => {
                let released = service.read_protected(caller, self.parse_arguments().await?).await?;
                results::build_success_result(&released, &[results::DETAILS_RELEASED_HINT])
            }
            Tool::CallProvider => results::build_provider_result(&self.call_provider().await?),
        })
    }

    async fn call_provider(mut self) -> Result<ProviderResponse> {
        let arguments = self.parse_arguments().await?;
        match self.audit_if_error(resolve_provider_target(arguments)).await? {
            ProviderTarget::Api(provider, call) => self.service.call_provider(self.caller, &provider, call).await,
            ProviderTarget::MemorySource(memory_id) => self.service.read_source(self.caller, memory_id).await,
        }
    }

    async fn parse_arguments<T: DeserializeOwned>(&mut self) -> Result<T> {
        let mut arguments = serde_json::Value::Object(std::mem::take(&mut self.arguments));
        api::convert_whole_floats(&mut arguments);
        let parsed = api::deserialize_request(arguments);
        self.audit_if_error(parsed).await
    }

    async fn audit_if_error<T>(&self, result: Result<T>) -> Result<T> {
        if let Err(error) = &result {
            self.service.audit_rejected_request(self.caller, self.tool.get_audit_action(), error.code).await;
        }
        result
    }
}

enum ProviderTarget {
    Api(Name, ProviderCall),
    MemorySource(Uuid),
}

fn resolve_provider_target(arguments: ProviderArguments) -> Result<ProviderTarget> {
    let ProviderArguments { provider, path, method, query, body, memory_id } = arguments;
    let Some(memory_id) = memory_id else {
        let provider =
            provider.ok_or_else(|| ApiError::invalid("provider", "is required unless `memory_id` is given"))?;
        let path = path.ok_or_else(|| ApiError::invalid("path", "is required"))?;
        return Ok(ProviderTarget::Api(provider, ProviderCall { method, path, query, body }));
    };
    if provider.is_some() || path.is_some() || method.is_some() || query.is_some() || body.is_some() {
        return Err(ApiError::invalid("memory_id", "cannot be combined with other arguments"));
    }
    Ok(ProviderTarget::MemorySource(memory_id))
}
