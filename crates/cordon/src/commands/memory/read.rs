//! The commands that list memories or show them by id.

use anyhow::Result;
use clap::Args;
use cordon_client::{
    AudienceKind, Name,
    api::{MemoryQuery, Order, PageQuery},
};
use uuid::Uuid;

use crate::{
    arguments::{ActorArgs, build_enum_parser},
    connection::Connection,
    output::{ListLimit, Output, format_memory, format_memory_count, format_text_fields},
};

#[derive(Args)]
pub struct ListArgs {
    #[arg(long, value_parser = build_enum_parser::<AudienceKind>())]
    audience: Option<AudienceKind>,
    #[arg(long, short)]
    tag: Option<String>,
    #[arg(long)]
    project: Option<Name>,
    /// Only those in which something is masked
    #[arg(long)]
    masked: bool,
    /// Oldest first
    #[arg(long)]
    oldest: bool,
    #[command(flatten)]
    list_limit: ListLimit,
    #[command(flatten)]
    actor: ActorArgs,
}

pub async fn list_memories(args: ListArgs, connection: &Connection, output: Output) -> Result<()> {
    let client = args.actor.select_client(connection, "list memories")?;
    let fetch_page = async |PageQuery { limit, cursor }| {
        let query = MemoryQuery {
            audience: args.audience,
            tag: args.tag.clone(),
            project: args.project.clone(),
            masked: args.masked.then_some(true),
            order: args.oldest.then_some(Order::Oldest),
            limit,
            cursor,
        };
        client.list_memories(&query).await.map(|page| (page.memories, page.next))
    };
    output.print_blocks(args.list_limit, fetch_page, format_memory).await
}

pub async fn show_memory(id: Uuid, actor: ActorArgs, connection: &Connection, output: Output) -> Result<()> {
    output.print_result(
        &actor.select_client(connection, &format!("show memory {id}"))?.get_memory(id).await?,
        format_memory,
    )
}

pub async fn show_original(id: Uuid, connection: &Connection, output: Output) -> Result<()> {
    let original = connection.authorize_as_person(&format!("show memory {id} unmasked"))?.get_original(id).await?;
    output.print_result(&original, |text| format_text_fields(&text.title, &text.summary, &text.content, &text.tags))
}

pub async fn show_history(id: Uuid, actor: ActorArgs, connection: &Connection, output: Output) -> Result<()> {
    let client = actor.select_client(connection, &format!("show the history of memory {id}"))?;
    let fetch_page =
        async |query: PageQuery| client.get_memory_history(id, &query).await.map(|page| (page.memories, page.next));
    output.print_blocks(ListLimit::ALL, fetch_page, format_memory).await
}

pub async fn preview_erasure(id: Uuid, connection: &Connection, output: Output) -> Result<()> {
    let client = connection.authorize_as_person(&format!("show what would be erased with memory {id}"))?;
    output.print_result(&client.preview_erasure(id).await?, |preview| {
        let listing: String = preview.memories.iter().map(|memory| format_memory(memory) + "\n\n").collect();
        let total = format_memory_count(preview.memories.len() as u64 + preview.others);
        format!("{listing}Nothing was erased. {total} would go with it.")
    })
}
