//! The demo's steps. The text under each heading is formatted from the server's response.

use anyhow::{Context, Result, bail};
use console::style;
use cordon_client::{
    AudienceKind, Client, Error, Role,
    api::{
        AccessDecision, AuditQuery, CreatedAccessRequest, DecisionKind, Memory, MemoryStatus, NewAccessRequest,
        NewMemory, NewToken, ProtectedReadRequest, SearchRequest,
    },
};
use cordon_core::Text;
use serde::Serialize;
use serde_json::json;

use super::sandbox::Sandbox;
use crate::output::{Output, escape_line, format_cell, format_findings, format_text, format_text_fields, print_stdout};

const TITLE: &str = "Venue for the spring offsite";
const CONTENT: &str = "We booked the Old Mill for 14 May. Their events manager is Dana, at dana.reyes@example.org. \
    Sam will join by video because he starts chemotherapy that week. Bring the projector.";
const QUESTION: &str = "Where is the offsite, and who do I write to there?";

pub struct DemoUsers {
    pub alice: Client,
    pub bobs_agent: Client,
    pub rita: Client,
}

impl DemoUsers {
    pub async fn create(sandbox: &Sandbox) -> Result<Self> {
        let alice = Client::new(&sandbox.url, &sandbox.add_user("alice", &[])?)?;
        let bob = alice.with_token(&sandbox.add_user("bob", &[])?)?;
        let rita = alice.with_token(&sandbox.add_user("rita", &[Role::Reviewer, Role::Admin])?)?;
        let agent = bob.issue_token(&NewToken { agent: Some("assistant".parse()?), ..NewToken::default() }).await?;
        Ok(Self { bobs_agent: bob.with_token(&agent.token)?, alice, rita })
    }
}

pub async fn run_scenario(users: &DemoUsers, output: Output) -> Result<()> {
    let mut printer = StepPrinter { output, step_count: 0 };
    let memory = store_and_search_memory(users, &mut printer).await?;
    let opened = request_and_read_details(users, &memory, &mut printer).await?;

    let events = users
        .rita
        .list_audit_events(&AuditQuery { request_id: Some(opened.id), ..AuditQuery::default() })
        .await?
        .events;
    let verification = users.rita.verify_audit().await?;
    let mut lines: Vec<_> = events
        .iter()
        .map(|event| {
            format!("  {:16}{:11}{}", event.action, event.outcome, format_cell(event.user.iter().chain(&event.agent)))
        })
        .collect();
    lines.push(format!(
        "  The chain of {} lines is {}.",
        verification.lines,
        if verification.intact { "intact" } else { "broken" }
    ));
    printer.print_step(
        "audited",
        "Each step is in the audit, which holds none of the text.",
        &events,
        &lines.join("\n"),
    )?;
    if !output.json {
        print_stdout("That store is now deleted. For one of your own: cordon serve")?;
    }
    Ok(())
}

async fn store_and_search_memory(users: &DemoUsers, printer: &mut StepPrinter) -> Result<Memory> {
    let text = Text { title: TITLE.into(), content: CONTENT.into(), ..Text::default() };
    let note = NewMemory { audience: Some(AudienceKind::Workspace), ..text.clone().into() };
    let mut memory = users.alice.create_memory(&note).await?;
    printer.print_step("stored", "Alice writes a note for the whole workspace.", &text, &format_text(&text))?;
    while memory.status == MemoryStatus::Pending {
        tokio::time::sleep(std::time::Duration::from_millis(100)).await;
        memory = users.alice.get_memory(memory.id).await?;
    }
    let masked_findings = format!("  {}", format_findings(&memory.findings));
    printer.print_step(
        "masked",
        "Cordon seals the original, and masks these details.",
        &memory.findings,
        &masked_findings,
    )?;

    let response =
        users.bobs_agent.search_memories(&SearchRequest { query: QUESTION.into(), ..SearchRequest::default() }).await?;
    let top_match = response.results.into_iter().next().context("the search found nothing")?.memory;
    let body = format_text_fields(&top_match.title, &top_match.summary, &top_match.content, &top_match.tags);
    printer.print_step("found", &format!("Bob's agent asks: {QUESTION}"), &top_match, &body)?;
    Ok(top_match)
}

async fn request_and_read_details(
    users: &DemoUsers,
    memory: &Memory,
    printer: &mut StepPrinter,
) -> Result<CreatedAccessRequest> {
    let reason = "Bob wants to confirm the booking.".to_owned();
    let request = NewAccessRequest { memory_id: memory.id, reason, findings: None, ttl_seconds: None };
    let opened = users.bobs_agent.create_access_request(&request).await?;
    let pending_request = users.rita.get_access_request(opened.id, None).await?;
    let body = format!(
        "  reason: {}\n  details: {}",
        escape_line(&pending_request.reason),
        format_findings(&pending_request.findings)
    );
    printer.print_step(
        "requested",
        "It asks for all that is masked. Rita, a reviewer, sees the kinds, never the values.",
        &pending_request,
        &body,
    )?;

    let contact_findings =
        pending_request.findings.iter().filter(|finding| finding.category == "contact").map(|finding| finding.number);
    let findings = Some(contact_findings.collect());
    let decision =
        AccessDecision { decision: DecisionKind::Approve, reason: None, findings, reads: Some(1), ttl_seconds: None };
    let granted = users.rita.decide_access_request(opened.id, &decision).await?;
    let body = format!("  {}: {}, for {} read", granted.status, format_findings(&granted.findings), granted.reads_left);
    printer.print_step("approved", "She releases the address alone.", &granted, &body)?;

    let read = ProtectedReadRequest { handle: opened.handle.clone(), wait: None };
    let released = users.bobs_agent.read_protected_details(&read).await?;
    let body = format_text_fields(&released.title, &released.summary, &released.content, &released.tags);
    printer.print_step("read", "The agent reads it, once.", &released, &body)?;

    let Err(Error::Api(api_error)) = users.bobs_agent.read_protected_details(&read).await else {
        bail!("a second read was not refused");
    };
    printer.print_step("refused", "It tries a second time.", &api_error, &format!("  {api_error}"))?;
    Ok(opened)
}

struct StepPrinter {
    output: Output,
    step_count: u32,
}

impl StepPrinter {
    fn print_step(&mut self, name: &str, heading: &str, response: &impl Serialize, body: &str) -> Result<()> {
        self.step_count += 1;
        let label = style(format!("{}. {name}", self.step_count)).cyan().bold();
        self.output
            .print_result(&json!({ "step": name, "answer": response }), |_| format!("{label}  {heading}\n{body}\n"))
    }
}
