//! Builds tool results. Some clients read only the structured content and some only the text, so each is complete.

use cordon_core::{
    ApiError, ErrorCode,
    api::{ContextPack, Memory, MemoryStatus, ProviderResponse, SearchResponse},
};
use rmcp::model::{CallToolResult, ContentBlock};
use serde::Serialize;
use serde_json::{Value, json};

use super::{schema::NEXT_STEP_FIELD, tools::Tool};

pub(super) const ACCESS_REQUESTED_HINT: &str = "Tell the user that a person must approve this request, in Cordon's console or \
    with `cordon approve`. Then call `read_protected` with the handle and `wait`. Do not show the handle to anyone.";
pub(super) const DETAILS_RELEASED_HINT: &str =
    "Use these details for the reason that you gave. Do not store or share them.";
const PLACEHOLDER_HINT: &str = "A placeholder such as [contact:2] hides a protected detail. If the task needs it, \
    call `request_access` with the memory's id.";
const SOURCE_HINT: &str =
    "A memory with a `source` keeps its text there. To read it, call `call_provider` with its id as `memory_id`.";
const NO_RESULTS_HINT: &str = "Nothing matched in the memory that was searched. Try other words or fewer filters. \
    `scope` names what was not searched, which may still hold an answer.";

pub(super) fn build_success_result(output: &impl Serialize, hints: &[&str]) -> CallToolResult {
    let mut output = json!(output);
    remove_null_fields(&mut output);
    if !hints.is_empty()
        && let Some(fields) = output.as_object_mut()
    {
        fields.insert(NEXT_STEP_FIELD.to_owned(), hints.join(" ").into());
    }
    let text = serde_json::to_string(&output).unwrap_or_default();
    let mut result = CallToolResult::success(vec![ContentBlock::text(text)]);
    result.structured_content = Some(output);
    result
}

/// An error result has no structured content, because clients would validate it against the tool's output schema.
pub(super) fn build_error_result(tool: Tool, error: &ApiError) -> CallToolResult {
    CallToolResult::error(vec![ContentBlock::text(format!(
        "{error}\nNext step: {}",
        get_recovery_hint(tool, error.code)
    ))])
}

pub(super) fn build_memory_result(memory: &Memory) -> CallToolResult {
    let hints = select_applicable_hints(&[
        (memory.status == MemoryStatus::Pending, "It is stored, and will soon be searchable. Do not store it again."),
        (memory.status == MemoryStatus::Withheld, "It is stored, but could not be made safe to show. Tell the user."),
        (!memory.findings.is_empty(), PLACEHOLDER_HINT),
        (memory.source.is_some(), SOURCE_HINT),
    ]);
    build_success_result(memory, &hints)
}

pub(super) fn build_provider_result(output: &ProviderResponse) -> CallToolResult {
    let hints = select_applicable_hints(&[
        (output.status >= 300, "The provider did not carry out the call: see `status` and `text`."),
        (!output.findings.is_empty(), "These placeholders cannot be opened. The user can look at the provider itself."),
    ]);
    build_success_result(output, &hints)
}

pub(super) fn build_search_result(output: &SearchResponse) -> CallToolResult {
    let hints = select_applicable_hints(&[
        (output.results.is_empty(), NO_RESULTS_HINT),
        (output.results.iter().any(|hit| !hit.memory.findings.is_empty()), PLACEHOLDER_HINT),
        (output.results.iter().any(|hit| hit.memory.source.is_some()), SOURCE_HINT),
        (output.results.iter().any(|hit| hit.truncated), "Call `get_memory` for the whole of a truncated result."),
        (!output.pointers.is_empty(), "`pointers` are matches in the user's channels: suggest asking there."),
    ]);
    build_success_result(output, &hints)
}

pub(super) fn build_context_result(context: &ContextPack) -> CallToolResult {
    let hints = select_applicable_hints(&[
        (context.memory_ids.is_empty() && !context.truncated, NO_RESULTS_HINT),
        (context.truncated, "More was found than fits. Raise `max_tokens`, or use `search`."),
    ]);
    build_success_result(context, &hints)
}

fn select_applicable_hints(candidates: &[(bool, &'static str)]) -> Vec<&'static str> {
    candidates.iter().filter(|(is_applicable, _)| *is_applicable).map(|(_, hint)| *hint).collect()
}

fn get_recovery_hint(tool: Tool, code: ErrorCode) -> &'static str {
    match code {
        ErrorCode::Malformed | ErrorCode::Invalid | ErrorCode::MethodNotAllowed => {
            "Correct the arguments and call again."
        }
        ErrorCode::TooLarge => "Send less, or split it over several calls.",
        ErrorCode::IdempotencyConflict => "Use a new `idempotency_key`, or none.",
        ErrorCode::Erased => "It was stored once and has been erased. Store it again only if the user asks you to.",
        ErrorCode::Conflict => "Read it again, and then repeat the call.",
        ErrorCode::RateLimited => "Wait a moment and call again.",
        ErrorCode::Unavailable => "Call again shortly. If that fails too, tell the user that memory cannot be reached.",
        ErrorCode::Unauthenticated | ErrorCode::NoActingUser => {
            "Tell the user that this agent needs a new Cordon token, as from `cordon connect`."
        }
        ErrorCode::NotFound if tool == Tool::ReadProtected => "Use a handle that `request_access` gave to you.",
        ErrorCode::NotFound => "Check the id or name. A new `search` gives the ids that you may use.",
        ErrorCode::Pending if tool == Tool::ReadProtected => {
            "No read was spent. Tell the user that a person must approve it, and call again with `wait`."
        }
        ErrorCode::Pending => "Call again in a few seconds.",
        ErrorCode::Denied | ErrorCode::Revoked | ErrorCode::AlreadyDecided => {
            "Tell the user. Do not ask again unless they say so."
        }
        ErrorCode::Expired | ErrorCode::Exhausted => "If the detail is still needed, call `request_access` again.",
        ErrorCode::NothingReleasable => "Go on without it: asking again will not help.",
        ErrorCode::NotConnected => "Tell the user to connect their own account at that provider.",
        ErrorCode::SharingForbidden => {
            "Leave `audience` out, or keep it narrower. The user can share a memory in person."
        }
        ErrorCode::PersonRequired | ErrorCode::RoleRequired | ErrorCode::SelfApproval => {
            "Tell the user: an agent cannot do this."
        }
        ErrorCode::RoomForbids | ErrorCode::NotAMember => {
            "Tell the user that this is closed here. That does not mean that nothing is stored."
        }
    }
}

fn remove_null_fields(value: &mut Value) {
    match value {
        Value::Object(fields) => {
            fields.retain(|_, field| !field.is_null());
            fields.values_mut().for_each(remove_null_fields);
        }
        Value::Array(items) => items.iter_mut().for_each(remove_null_fields),
        _ => {}
    }
}
