//! Lists, approves, denies and revokes access requests.

use anyhow::Result;
use clap::Args;
use cordon_client::{
    Name,
    api::{AccessDecision, AccessRequestQuery, DecisionKind, PageQuery},
};
use cordon_core::AccessRequestStatus;
use uuid::Uuid;

use crate::{
    arguments::{ActorArgs, into_non_empty, parse_seconds, parse_timeout_seconds},
    connection::Connection,
    output::{ListLimit, Output, format_access_request, join_items},
};

#[derive(Args)]
pub struct ListArgs {
    /// Show only this request
    id: Option<Uuid>,
    /// pending, approved, denied, exhausted, expired or revoked
    #[arg(long)]
    status: Option<AccessRequestStatus>,
    #[arg(long, value_name = "USER")]
    requester: Option<Name>,
    #[arg(long, value_name = "ID")]
    memory: Option<Uuid>,
    /// Wait this long, up to a minute, while the list is empty or the one request is pending
    #[arg(long, value_parser = parse_timeout_seconds)]
    wait: Option<u32>,
    /// Only what the profile's agent asked for, which needs no terminal
    #[arg(long)]
    as_agent: bool,
    #[command(flatten)]
    list_limit: ListLimit,
}

pub async fn list_requests(args: ListArgs, connection: &Connection, output: Output) -> Result<()> {
    let client =
        ActorArgs { in_person: !args.as_agent }.select_client(connection, "list the requests that you may decide")?;
    if let Some(id) = args.id {
        return output.print_result(&client.get_access_request(id, args.wait).await?, format_access_request);
    }
    let fetch_page = async |PageQuery { limit, cursor }| {
        let wait = args.wait.filter(|_| cursor.is_none());
        let requester = args.requester.clone();
        let query = AccessRequestQuery { status: args.status, requester, memory_id: args.memory, wait, limit, cursor };
        client.list_access_requests(&query).await.map(|page| (page.requests, page.next))
    };
    output.print_blocks(args.list_limit, fetch_page, format_access_request).await
}

#[derive(Args)]
pub struct ApproveArgs {
    id: Uuid,
    /// Release only these, as 1,3 [default: all that were asked for]
    #[arg(long, alias = "finding", value_delimiter = ',', value_name = "NUMBERS")]
    findings: Vec<u32>,
    /// How many times they may be read, up to 3 [default: 1]
    #[arg(long)]
    reads: Option<u32>,
    /// How long the grant lasts, up to an hour [default: 15m]
    #[arg(long, value_parser = parse_seconds)]
    ttl: Option<u32>,
    #[arg(long)]
    reason: Option<String>,
}

pub async fn approve_request(args: ApproveArgs, connection: &Connection, output: Output) -> Result<()> {
    let ApproveArgs { id, findings, reads, ttl, reason } = args;
    let scope = match findings.as_slice() {
        [] => "all that it asks for".to_owned(),
        numbers => format!("findings {}", join_items(numbers, ", ")),
    };
    let client = connection
        .authorize_as_person_with_preview(&format!("approve request {id} and release {scope}"), async |person_client| {
            Ok(format_access_request(&person_client.get_access_request(id, None).await?))
        })
        .await?;
    let decision = AccessDecision {
        decision: DecisionKind::Approve,
        reason,
        findings: into_non_empty(findings),
        reads,
        ttl_seconds: ttl,
    };
    output.print_result(&client.decide_access_request(id, &decision).await?, format_access_request)
}

pub async fn deny_request(id: Uuid, reason: Option<String>, connection: &Connection, output: Output) -> Result<()> {
    let client = connection.authorize_as_person(&format!("deny request {id}"))?;
    let decision =
        AccessDecision { decision: DecisionKind::Deny, reason, findings: None, reads: None, ttl_seconds: None };
    output.print_result(&client.decide_access_request(id, &decision).await?, format_access_request)
}

pub async fn revoke_request(id: Uuid, actor: ActorArgs, connection: &Connection, output: Output) -> Result<()> {
    // The profile's agent sees only its own requests. Revoking any other request needs the person token.
    let is_agent_request = connection.client().get_access_request(id, None).await.is_ok();
    let actor = ActorArgs { in_person: actor.in_person || !is_agent_request };
    output.print_result(
        &actor.select_client(connection, &format!("revoke request {id}"))?.revoke_access_request(id).await?,
        format_access_request,
    )
}
