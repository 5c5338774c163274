//! The commands that change memories.

use anyhow::{Context, Result};
use clap::Args;
use cordon_client::{
    Name, SourceLink, Time,
    api::{NewCopy, NewMemory},
};
use cordon_core::limits::MAX_CONTENT_BYTES;
use uuid::Uuid;

use crate::{
    arguments::{ActorArgs, DestinationArgs, into_non_empty, is_shared_audience, parse_seconds, read_text_argument},
    connection::Connection,
    output::{Output, format_audience, format_erased_count, format_memory},
};

#[derive(Args)]
pub struct RememberArgs {
    /// The content. Read from standard input if it is `-`, or if no text is given at all
    content: Vec<String>,
    #[arg(long)]
    title: Option<String>,
    #[arg(long)]
    summary: Option<String>,
    /// May be repeated
    #[arg(long = "tag", short, value_name = "TAG")]
    tags: Vec<String>,
    #[command(flatten)]
    destination: DestinationArgs,
    #[arg(long)]
    project: Option<Name>,
    /// Groups the turns of one conversation
    #[arg(long)]
    thread: Option<Name>,
    /// When it happened, as 2027-01-31 or in RFC 3339
    #[arg(long, value_name = "TIME")]
    occurred_at: Option<Time>,
    /// Erase it after this long, such as 30d
    #[arg(long, value_parser = parse_seconds)]
    ttl: Option<u32>,
    /// The id of the memory that this one corrects
    #[arg(long, value_name = "ID")]
    replaces: Option<Uuid>,
    /// A memory that this one was made from, and is erased with. May be repeated
    #[arg(long, value_name = "ID")]
    derived_from: Vec<Uuid>,
    /// Withhold all of its text until a request is approved
    #[arg(long)]
    protect: bool,
    /// Make it a pointer to text at this provider, which each reader fetches with their own account
    #[arg(long, requires = "path")]
    provider: Option<Name>,
    /// Where that text is, relative to the provider's API URL
    #[arg(long, requires = "provider")]
    path: Option<String>,
    /// Sending the same key and memory again stores nothing new
    #[arg(long, value_name = "KEY")]
    idempotency_key: Option<String>,
    #[command(flatten)]
    actor: ActorArgs,
}

pub async fn create_memory(args: RememberArgs, connection: &Connection, output: Output) -> Result<()> {
    let has_content = !args.content.is_empty() || (args.title.is_none() && args.summary.is_none());
    let content = has_content.then(|| read_text_argument(&args.content, MAX_CONTENT_BYTES)).transpose()?;
    let audience = args.destination.audience_kind();
    let client = match audience.filter(|audience| is_shared_audience(*audience)) {
        Some(shared_audience) => {
            let audience_label = format_audience(shared_audience, args.destination.channel.as_ref());
            connection.authorize_as_person(&format!("share this memory with the {audience_label}"))?
        }
        None => args.actor.select_client(connection, "store this memory")?,
    };
    let memory = NewMemory {
        title: args.title,
        summary: args.summary,
        content,
        tags: into_non_empty(args.tags),
        audience,
        channel: args.destination.channel,
        project: args.project,
        thread: args.thread,
        occurred_at: args.occurred_at,
        ttl_seconds: args.ttl,
        derived_from: into_non_empty(args.derived_from),
        replaces: args.replaces,
        protect: args.protect.then_some(true),
        idempotency_key: args.idempotency_key,
        source: args.provider.zip(args.path).map(|(provider, path)| SourceLink { provider, path }),
        ..NewMemory::default()
    };
    output.print_result(&client.create_memory(&memory).await?, format_memory)
}

pub async fn copy_memory(
    id: Uuid,
    destination: DestinationArgs,
    connection: &Connection,
    output: Output,
) -> Result<()> {
    let audience = destination.audience_kind().context("say where to: --audience workspace, or --channel NAME")?;
    let audience_label = format_audience(audience, destination.channel.as_ref());
    let client = connection.authorize_as_person(&format!("copy memory {id} to the {audience_label} audience"))?;
    output.print_result(
        &client.copy_memory(id, &NewCopy { audience, channel: destination.channel }).await?,
        format_memory,
    )
}

pub async fn dismiss_finding(id: Uuid, finding: u32, connection: &Connection, output: Output) -> Result<()> {
    let client =
        connection.authorize_as_person(&format!("unmask finding {finding} of memory {id} for its whole audience"))?;
    output.print_result(&client.dismiss_finding(id, finding).await?, format_memory)
}

pub async fn delete_memory(id: Uuid, actor: ActorArgs, connection: &Connection, output: Output) -> Result<()> {
    let client =
        actor.select_client(connection, &format!("erase memory {id} with its history, copies and derivatives"))?;
    output.print_result(&client.delete_memory(id).await?, format_erased_count)
}

pub async fn end_conversation(name: Option<Name>, connection: &Connection, output: Output) -> Result<()> {
    let client = connection.client();
    let name = match name {
        Some(name) => name,
        None => client.get_identity().await?.conversation.context("this token is in no conversation")?,
    };
    output.print_result(&client.end_conversation(&name).await?, format_erased_count)
}
