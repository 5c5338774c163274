//! Formats memories, access requests and their fields as text.

use std::fmt::Display;

use console::style;
use cordon_client::{
    AudienceKind, Name, Time,
    api::{AccessRequest, ErasureResult, FindingSummary, Memory, MemoryStatus},
};
use cordon_core::{AccessRequestStatus, Text};

use super::escape::{escape_controls, escape_line};

/// Indents every line, so that stored text cannot forge a heading of the command's output.
pub fn format_text_fields(title: &str, summary: &str, content: &str, tags: &[String]) -> String {
    let mut lines = Vec::new();
    if !title.is_empty() {
        lines.push(style(escape_line(title)).bold().to_string());
    }
    for field in [summary, content] {
        lines.extend(escape_controls(field).lines().map(str::to_owned));
    }
    if !tags.is_empty() {
        lines.push(style(format!("tags: {}", escape_line(&tags.join(", ")))).dim().to_string());
    }
    join_items(lines.iter().map(|line| format!("  {line}")), "\n")
}

pub fn format_text(text: &Text) -> String {
    format_text_fields(&text.title, &text.summary, &text.content, &text.tags)
}

pub fn format_memory(memory: &Memory) -> String {
    let mut attributes = vec![
        format_audience(memory.audience, memory.channel.as_ref()),
        memory.owner.to_string(),
        memory.occurred_at.unwrap_or(memory.created_at).format_date(),
    ];
    attributes.extend(memory.project.iter().map(|project| format!("project {project}")));
    attributes.extend(memory.expires_at.map(|time| format!("expires {}", format_timestamp(time))));
    attributes.extend(memory.replaced_by.map(|id| format!("replaced by {id}")));
    attributes.extend(memory.withdrawn.then(|| "withdrawn".to_owned()));
    let body = match memory.status {
        _ if memory.text_omitted => "  (stored; its text is not shown here)".to_owned(),
        MemoryStatus::Ready => format_text_fields(&memory.title, &memory.summary, &memory.content, &memory.tags),
        MemoryStatus::Pending => "  (stored, and waiting to be classified)".to_owned(),
        MemoryStatus::Withheld => "  (withheld: it could not be classified, so no search finds it)".to_owned(),
    };
    let mut block = format!("{}  {}\n{body}", style(memory.id).cyan(), style(attributes.join(" · ")).dim());
    if !memory.findings.is_empty() {
        block += &format!("\n  {}", style(format!("masked: {}", format_findings(&memory.findings))).yellow());
    }
    block
}

pub fn format_access_request(request: &AccessRequest) -> String {
    let mut block = format!("{}  {}", style(request.id).cyan(), style(request.status).bold());
    if matches!(request.status, AccessRequestStatus::Pending | AccessRequestStatus::Approved) {
        block += &format!(" until {}", format_timestamp(request.expires_at));
    }
    if request.status == AccessRequestStatus::Approved {
        block += &format!(", for {}", format_count(request.reads_left.into(), "read", "reads"));
    }
    let origin = request.agent.as_ref().map_or("in person".to_owned(), |agent| format!("through the agent {agent}"));
    let role = if request.investigation { ", as an investigator" } else { "" };
    block += &format!("\n  from     {}, {origin}{role}", request.requester);
    block += &format!("\n  memory   {} ({}, {})", request.memory_id, request.audience, request.owner);
    block += &format!("\n  details  {}", format_findings(&request.findings));
    for (category, count) in &request.omitted_findings {
        block += &format!(", and {count} more {}", escape_line(category));
    }
    block += &format!("\n  reason   {}", escape_line(&request.reason));
    for record in &request.decisions {
        block += &format!("\n  {:8} by {}  {}", record.decision, record.user, escape_line(&record.reason));
    }
    if let Some(required_count) = request.approvals_needed.filter(|required_count| *required_count > 1) {
        block += &format!("\n  needs    {required_count} approvals");
    }
    block + &format_quoted_text(request.projection.as_ref())
}

/// Formats `text` as a block quote, with a line break and a vertical bar before each line.
pub fn format_quoted_text(text: Option<&Text>) -> String {
    text.map(format_text).unwrap_or_default().lines().map(|line| format!("\n  │{line}")).collect()
}

pub fn format_findings(findings: &[FindingSummary]) -> String {
    escape_line(&join_items(
        findings.iter().map(|finding| format!("{}:{}", finding.list_category_names().join("+"), finding.number)),
        ", ",
    ))
}

pub fn format_audience(kind: AudienceKind, channel: Option<&Name>) -> String {
    match (kind, channel) {
        (AudienceKind::Channel, Some(channel)) => format!("channel {channel}"),
        _ => kind.to_string(),
    }
}

/// Formats `time` in UTC, truncated to whole seconds.
pub fn format_timestamp(time: Time) -> String {
    Time::from_millis(time.millis() - time.millis().rem_euclid(1000)).to_string()
}

pub fn format_count(number: u64, singular: &str, plural: &str) -> String {
    format!("{number} {}", if number == 1 { singular } else { plural })
}

pub fn format_memory_count(number: u64) -> String {
    format_count(number, "memory", "memories")
}

pub fn join_items(items: impl IntoIterator<Item = impl Display>, separator: &str) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(separator)
}

/// Formats a list or an `Option` as a table cell: comma-separated, or `-` if empty.
pub fn format_cell(items: impl IntoIterator<Item = impl Display>) -> String {
    Some(join_items(items, ", ")).filter(|cell| !cell.is_empty()).unwrap_or_else(|| "-".to_owned())
}

pub fn format_bool(value: bool) -> String {
    if value { "yes" } else { "no" }.to_owned()
}

pub fn format_erased_count(response: &ErasureResult) -> String {
    format!("Erased {}.", format_memory_count(response.erased))
}
