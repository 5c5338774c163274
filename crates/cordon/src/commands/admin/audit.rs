//! `cordon audit` and `cordon entries`.

use std::io;

use anyhow::{Result, ensure};
use clap::{Args, Subcommand, ValueEnum};
use cordon_client::{
    Name, Time,
    api::{AuditAction, AuditEvent, AuditExportLine, AuditQuery, Entry, EntryQuery, Order, PageQuery},
};
use uuid::Uuid;

use crate::{
    arguments::build_enum_parser,
    connection::Connection,
    output::{
        ListLimit, Output, format_audience, format_cell, format_count, format_findings, format_memory_count,
        format_timestamp, print_stdout, to_escaped_json,
    },
};

#[derive(Args)]
pub struct AuditArgs {
    #[command(subcommand)]
    command: Option<AuditCommand>,
    #[arg(long, value_name = "ID")]
    memory: Option<Uuid>,
    #[arg(long, value_name = "ID")]
    request: Option<Uuid>,
    #[arg(long)]
    user: Option<Name>,
    /// Such as memory.write or access.approve
    #[arg(long, value_parser = build_enum_parser::<AuditAction>(), hide_possible_values = true)]
    action: Option<AuditAction>,
    /// Only refused calls
    #[arg(long)]
    refused: bool,
    #[arg(long, value_name = "TIME")]
    after: Option<Time>,
    #[arg(long, value_name = "TIME")]
    before: Option<Time>,
    /// Newest first
    #[arg(long)]
    newest: bool,
    /// Show at most this many [default: all]
    #[arg(long, short = 'n', value_parser = clap::value_parser!(u32).range(1..))]
    limit: Option<u32>,
    #[arg(long, value_enum, default_value = "table")]
    format: AuditFormat,
}

#[derive(Subcommand)]
enum AuditCommand {
    /// Verify the hash chain, and what filters read. Fails if anything was edited, added or removed
    Verify,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum AuditFormat {
    Table,
    Jsonl,
    Csv,
}

pub async fn run(args: AuditArgs, connection: &Connection, output: Output) -> Result<()> {
    if let Some(AuditCommand::Verify) = args.command {
        return verify_audit(connection, output).await;
    }
    let client = connection.authorize_as_person("read the audit")?;
    let list_limit = args.limit.map_or(ListLimit::ALL, ListLimit::with_limit);
    let fetch_page = async |PageQuery { limit, cursor }| {
        let query = AuditQuery {
            memory_id: args.memory,
            request_id: args.request,
            user: args.user.clone(),
            action: args.action.map(|action| action.to_string()),
            refused: args.refused.then_some(true),
            after: args.after,
            before: args.before,
            order: args.newest.then_some(Order::Newest),
            limit,
            cursor,
        };
        client.list_audit_events(&query).await.map(|page| (page.events, page.next))
    };
    if args.format == AuditFormat::Csv {
        print_stdout(AuditEvent::COLUMNS.join(","))?;
        return list_limit.for_each_page(fetch_page, |events| print_csv(&events)).await.map(drop);
    }
    if args.format == AuditFormat::Jsonl {
        let latest_query = AuditQuery { order: Some(Order::Newest), limit: Some(1), ..AuditQuery::default() };
        let mut last_sequence = client.list_audit_events(&latest_query).await?.events.pop().map(|event| event.sequence);
        let mut print_line = |event| {
            print_stdout(to_escaped_json(&AuditExportLine { event, export_last_sequence: last_sequence.take() })?)
        };
        return list_limit
            .for_each_page(fetch_page, |events| events.into_iter().try_for_each(&mut print_line))
            .await
            .map(drop);
    }
    output
        .print_table(list_limit, fetch_page, ["LINE", "AT", "WHO", "ACTION", "OUTCOME", "ABOUT"], format_event_row)
        .await
}

fn print_csv(events: &[AuditEvent]) -> Result<()> {
    let mut writer = csv::Writer::from_writer(Vec::new());
    for event in events {
        writer.write_record(event.to_spreadsheet_cells())?;
    }
    Ok(io::Write::write_all(&mut io::stdout(), &writer.into_inner()?)?)
}

fn format_event_row(event: &AuditEvent) -> [String; 6] {
    let actor = match (&event.user, &event.agent, &event.app) {
        (Some(user), Some(agent), _) => format!("{user} via {agent}"),
        (Some(user), None, _) => user.to_string(),
        (None, _, app) => format_cell(app.iter().map(|app| format!("app {app}"))),
    };
    let memories = match event.memory_ids.as_slice() {
        [] => None,
        [id] => Some(format!("memory {id}")),
        ids => Some(format_memory_count(ids.len() as u64)),
    };
    let target = event.request_id.map(|id| format!("request {id}")).or(memories).or(event.target.clone());
    [
        event.sequence.to_string(),
        format_timestamp(event.at),
        actor,
        event.action.clone(),
        event.outcome.clone(),
        format_cell(target),
    ]
}

async fn verify_audit(connection: &Connection, output: Output) -> Result<()> {
    let verification = connection.authorize_as_person("verify the audit")?.verify_audit().await?;
    let lines = format_count(verification.lines, "line", "lines");
    output.print_result(&verification, |verification| match verification.intact {
        true => format!("The audit is intact: {lines}."),
        false => format!("The audit is broken, after {lines} found whole."),
    })?;
    let broken_at = format_cell(verification.broken_at);
    ensure!(verification.intact, "line {broken_at} of the audit {}", verification.describe_defect());
    Ok(())
}

pub async fn list_entries(
    owner: Option<Name>,
    list_limit: ListLimit,
    connection: &Connection,
    output: Output,
) -> Result<()> {
    let client = connection.authorize_as_person("list the tenant's entries")?;
    let fetch_page = async |PageQuery { limit, cursor }| {
        let query = EntryQuery { owner: owner.clone(), limit, cursor };
        client.list_entries(&query).await.map(|page| (page.entries, page.next))
    };
    let format_row = |entry: &Entry| {
        [
            entry.id.to_string(),
            entry.owner.to_string(),
            format_audience(entry.audience, entry.channel.as_ref()),
            entry.status.to_string(),
            format_timestamp(entry.created_at),
            format_cell(entry.investigation.as_ref().map(|investigation| format_findings(&investigation.findings))),
        ]
    };
    output
        .print_table(list_limit, fetch_page, ["ID", "OWNER", "AUDIENCE", "STATUS", "WRITTEN", "FINDINGS"], format_row)
        .await
}
