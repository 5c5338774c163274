//! `cordon publications` and `cordon feed`.

use anyhow::Result;
use clap::{Args, Subcommand};
use console::style;
use cordon_client::api::{
    DecisionKind, FeedItem, NewPublication, PageQuery, Publication, PublicationDecision, PublicationQuery,
    PublicationStatus,
};
use uuid::Uuid;

use crate::{
    connection::Connection,
    output::{ListLimit, Output, escape_line, format_quoted_text, format_text_fields, print_stderr},
};

#[derive(Subcommand)]
pub enum PublicationCommand {
    /// List publications (the default)
    List {
        /// pending, approved, denied or withdrawn
        #[arg(long)]
        status: Option<PublicationStatus>,
    },
    /// Ask to publish a workspace memory
    Request {
        memory_id: Uuid,
        #[arg(long)]
        reason: String,
    },
    /// Approve a publication, as a reviewer
    Approve(DecisionArgs),
    /// Deny a publication, as a reviewer
    Deny(DecisionArgs),
    /// Withdraw a publication
    Withdraw { id: Uuid },
}

#[derive(Args)]
pub struct DecisionArgs {
    id: Uuid,
    #[arg(long)]
    reason: Option<String>,
}

pub async fn run(command: Option<PublicationCommand>, connection: &Connection, output: Output) -> Result<()> {
    let publication = match command.unwrap_or(PublicationCommand::List { status: None }) {
        PublicationCommand::List { status } => return list_publications(status, connection, output).await,
        PublicationCommand::Request { memory_id, reason } => {
            let client = connection.authorize_as_person(&format!("ask to publish memory {memory_id}"))?;
            client.request_publication(&NewPublication { memory_id, reason }).await?
        }
        PublicationCommand::Approve(args) => decide_publication(DecisionKind::Approve, args, connection).await?,
        PublicationCommand::Deny(args) => decide_publication(DecisionKind::Deny, args, connection).await?,
        PublicationCommand::Withdraw { id } => {
            connection.authorize_as_person(&format!("withdraw publication {id}"))?.withdraw_publication(id).await?
        }
    };
    output.print_result(&publication, format_publication)
}

async fn list_publications(status: Option<PublicationStatus>, connection: &Connection, output: Output) -> Result<()> {
    let client = connection.authorize_as_person("list publications")?;
    let fetch_page = async |PageQuery { limit, cursor }| {
        let query = PublicationQuery { status, limit, cursor };
        client.list_publications(&query).await.map(|page| (page.publications, page.next))
    };
    output.print_blocks(ListLimit::ALL, fetch_page, format_publication).await
}

async fn decide_publication(
    decision: DecisionKind,
    args: DecisionArgs,
    connection: &Connection,
) -> Result<Publication> {
    let client = connection.authorize_as_person(&format!("{decision} publication {}", args.id))?;
    Ok(client.decide_publication(args.id, &PublicationDecision { decision, reason: args.reason }).await?)
}

fn format_publication(publication: &Publication) -> String {
    let Publication { id, status, memory_id, requester, .. } = publication;
    let mut block = format!("{}  {}", style(id).cyan(), style(status).bold());
    block += &format!("\n  from     {requester}\n  memory   {memory_id}");
    block += &format!("\n  reason   {}", escape_line(&publication.reason));
    if let Some(decider) = &publication.decided_by {
        block += &format!("\n  decided  by {decider}  {}", escape_line(&publication.decision_reason));
    }
    block + &format_quoted_text(publication.projection.as_ref())
}

pub async fn show_feed(since: Option<String>, connection: &Connection, output: Output) -> Result<()> {
    let client = connection.authorize_as_person("read the feed of published memories")?;
    let mut resume_cursor = String::new();
    let fetch_page = async |PageQuery { limit, cursor }| {
        let page = client.get_feed(&PageQuery { limit, cursor: cursor.or(since.clone()) }).await?;
        resume_cursor = page.resume;
        Ok((page.items, page.next))
    };
    let format_item = |item: &FeedItem| match item {
        FeedItem::Withdrawn { memory_id, .. } => format!("{}  withdrawn", style(memory_id).cyan()),
        FeedItem::Published { memory_id, title, summary, content, tags } => {
            format!("{}\n{}", style(memory_id).cyan(), format_text_fields(title, summary, content, tags))
        }
    };
    output.print_blocks(ListLimit::ALL, fetch_page, format_item).await?;
    print_stderr(format_args!("For later changes: cordon feed --since {}", escape_line(&resume_cursor)));
    Ok(())
}
