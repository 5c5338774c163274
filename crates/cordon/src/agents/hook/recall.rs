//! Adds to a prompt the relevant memories that belong to the current project or to no project.

use anyhow::Result;
use cordon_client::api::ContextRequest;
use serde_json::json;

use super::{args::HookArgs, event::HookEvent, truncate::truncate_query};
use crate::{agents::coding_agent::CodingAgent, output::to_escaped_json};

const MAX_MEMORY_COUNT: u32 = 6;
/// Above 10,000 characters, Claude Code and Cursor write the context to a file instead of adding it to the prompt.
const MAX_BUDGET_BYTES: usize = 9000;
/// The maximum number of bytes that the server counts as one token.
const BYTES_PER_TOKEN: usize = 4;
/// No directory has this name, so outside a repository only memories without a project are recalled.
const NO_PROJECT: &str = ".";

pub async fn build_response(args: &HookArgs, event: &HookEvent) -> Result<Option<String>> {
    let Some(prompt) = event.prompt.as_deref().map(str::trim).filter(|prompt| !prompt.is_empty()) else {
        return Ok(None);
    };
    let (client, bound_project) = args.create_client().await?;
    let recall = ContextRequest {
        query: truncate_query(prompt),
        limit: Some(MAX_MEMORY_COUNT),
        max_tokens: Some((args.budget.min(MAX_BUDGET_BYTES) / BYTES_PER_TOKEN).try_into()?),
        within_project: bound_project.or_else(|| event.find_project()).or(NO_PROJECT.parse().ok()),
        except_thread: event.derive_thread_name(args.client),
        ..ContextRequest::default()
    };
    let context = client.recall_context(&recall).await?.text;
    if context.is_empty() {
        return Ok(None);
    }
    let response = match args.client {
        CodingAgent::Cursor => json!({ "continue": true, "additional_context": context }),
        agent => {
            json!({ "hookSpecificOutput": { "hookEventName": agent.prompt_event(), "additionalContext": context } })
        }
    };
    Ok(Some(to_escaped_json(&response)?))
}
