//! `cordon search`, `recall` and `check-reply`.

use anyhow::{Result, bail};
use clap::Args;
use console::style;
use cordon_client::{
    AudienceKind, Name, Time,
    api::{ContextRequest, ReplyCheckRequest, ReplyViolation, SearchHit, SearchMode, SearchResponse},
};
use cordon_core::limits::{MAX_QUERY_BYTES, MAX_REPLY_BYTES};
use uuid::Uuid;

use crate::{
    arguments::{ActorArgs, build_enum_parser, into_non_empty, read_text_argument},
    connection::Connection,
    output::{Output, escape_controls, escape_line, format_memory, print_stderr},
};

#[derive(Args)]
pub struct SearchArgs {
    /// Plain words or a question. Read from standard input if left out
    query: Vec<String>,
    /// The maximum number of memories to return [default: 10]
    #[arg(long, short = 'n')]
    limit: Option<u32>,
    /// Only this audience. May be repeated
    #[arg(long = "audience", value_name = "AUDIENCE", value_parser = build_enum_parser::<AudienceKind>())]
    audiences: Vec<AudienceKind>,
    /// Only memories with this tag. May be repeated
    #[arg(long = "tag", short, value_name = "TAG")]
    tags: Vec<String>,
    #[arg(long)]
    project: Option<Name>,
    /// Only what occurred at or after this time
    #[arg(long, value_name = "TIME")]
    after: Option<Time>,
    /// Only what occurred before this time
    #[arg(long, value_name = "TIME")]
    before: Option<Time>,
    /// Use keyword search only, without semantic search
    #[arg(long)]
    keyword: bool,
    #[command(flatten)]
    actor: ActorArgs,
}

impl SearchArgs {
    fn into_recall(self) -> Result<ContextRequest> {
        Ok(ContextRequest {
            query: read_text_argument(&self.query, MAX_QUERY_BYTES)?,
            limit: self.limit,
            audiences: into_non_empty(self.audiences),
            tags: into_non_empty(self.tags),
            project: self.project,
            after: self.after,
            before: self.before,
            mode: self.keyword.then_some(SearchMode::Keyword),
            ..ContextRequest::default()
        })
    }
}

pub async fn search_memories(args: SearchArgs, connection: &Connection, output: Output) -> Result<()> {
    let client = args.actor.select_client(connection, "search all that you can see")?;
    output.print_result(&client.search_memories(&args.into_recall()?.into()).await?, format_search_response)
}

fn format_search_response(response: &SearchResponse) -> String {
    let mut blocks: Vec<_> = response.results.iter().map(format_hit).collect();
    if blocks.is_empty() {
        blocks.push(if response.incomplete { "Nothing found so far." } else { "Nothing found." }.to_owned());
    }
    blocks.extend(response.pointers.iter().map(|pointer| {
        format!("{}  matches in the channel {}, and opens there or with --in-person", pointer.id, pointer.channel)
    }));
    blocks.push(style(escape_line(&response.scope)).dim().to_string());
    blocks.join("\n\n")
}

fn format_hit(hit: &SearchHit) -> String {
    let truncation_notice = if hit.truncated { "\n  (a passage: `cordon get` shows all of it)" } else { "" };
    format_memory(&hit.memory) + truncation_notice
}

pub async fn recall_context(
    args: SearchArgs,
    max_tokens: Option<u32>,
    connection: &Connection,
    output: Output,
) -> Result<()> {
    let client = args.actor.select_client(connection, "search all that you can see")?;
    let context = client.recall_context(&ContextRequest { max_tokens, ..args.into_recall()? }).await?;
    if context.text.is_empty() && !output.json {
        // Standard output may be piped into a prompt, so the notice goes to standard error.
        let cause = if context.truncated { "Nothing fits." } else { "Nothing found." };
        print_stderr(format_args!("{cause} {}", escape_line(&context.scope)));
        return Ok(());
    }
    output.print_result(&context, |context| escape_controls(&context.text))
}

#[derive(Args)]
pub struct ReplyArgs {
    /// The reply. Read from standard input if left out
    text: Vec<String>,
    /// Where it will be posted [default: this token's room]
    #[arg(long)]
    channel: Option<Name>,
    /// A memory that it used. May be repeated
    #[arg(long = "memory", value_name = "ID")]
    memory_ids: Vec<Uuid>,
}

pub async fn check_reply(args: ReplyArgs, connection: &Connection, output: Output) -> Result<()> {
    let text = read_text_argument(&args.text, MAX_REPLY_BYTES)?;
    let reply = ReplyCheckRequest { channel: args.channel, text, memory_ids: args.memory_ids };
    let verdict = connection.client().check_reply(&reply).await?;
    output.print_result(&verdict, |verdict| if verdict.allowed { "Allowed." } else { "Not allowed." }.to_owned())?;
    match verdict.code {
        None => Ok(()),
        Some(code @ ReplyViolation::RoomForbids) => bail!("{code}: it uses a memory that the destination may not see"),
        Some(code @ ReplyViolation::ProtectedText) => bail!("{code}: it holds a detail that would be masked"),
    }
}
