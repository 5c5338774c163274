//! The commands that write, search, read and erase memories.

mod read;
mod search;
mod write;

use anyhow::Result;
use clap::Subcommand;
use cordon_client::Name;
use uuid::Uuid;

use crate::{
    arguments::{ActorArgs, DestinationArgs},
    connection::Connection,
    output::Output,
};

#[derive(Subcommand)]
pub enum MemoryCommand {
    /// Store a memory
    Remember(write::RememberArgs),
    /// Search the memories that you may see
    Search(search::SearchArgs),
    /// Search, and format the results as context for a prompt
    #[command(alias = "context")]
    Recall {
        #[command(flatten)]
        search: search::SearchArgs,
        /// The maximum size of the context, in tokens [default: 2000]
        #[arg(long)]
        max_tokens: Option<u32>,
    },
    /// Show one memory
    Get {
        id: Uuid,
        #[command(flatten)]
        actor: ActorArgs,
    },
    /// List memories, newest first
    List(read::ListArgs),
    /// Show your own memory unmasked
    Original { id: Uuid },
    /// Show the versions of a corrected memory. Only their owner, in person, sees the old ones
    History {
        id: Uuid,
        #[command(flatten)]
        actor: ActorArgs,
    },
    /// Erase a memory with its history, copies and derivatives
    Forget {
        id: Uuid,
        /// Show what would be erased with it, and erase nothing
        #[arg(long)]
        dry_run: bool,
        #[command(flatten)]
        actor: ActorArgs,
    },
    /// Copy a memory to another audience, under your name
    File {
        id: Uuid,
        #[command(flatten)]
        destination: DestinationArgs,
    },
    /// Unmask a false finding in your own memory
    Dismiss {
        id: Uuid,
        /// The number in its placeholder
        finding: u32,
    },
    /// Ask whether a reply may be posted. Fails if not
    CheckReply(search::ReplyArgs),
    /// End the conversation that this token is in, and erase its conversation memories
    EndConversation {
        /// Default: the token's own
        name: Option<Name>,
    },
}

pub async fn run(command: MemoryCommand, connection: &Connection, output: Output) -> Result<()> {
    match command {
        MemoryCommand::Remember(args) => write::create_memory(args, connection, output).await,
        MemoryCommand::Search(args) => search::search_memories(args, connection, output).await,
        MemoryCommand::Recall { search, max_tokens } => {
            search::recall_context(search, max_tokens, connection, output).await
        }
        MemoryCommand::Get { id, actor } => read::show_memory(id, actor, connection, output).await,
        MemoryCommand::List(args) => read::list_memories(args, connection, output).await,
        MemoryCommand::Original { id } => read::show_original(id, connection, output).await,
        MemoryCommand::History { id, actor } => read::show_history(id, actor, connection, output).await,
        MemoryCommand::Forget { id, dry_run: true, .. } => read::preview_erasure(id, connection, output).await,
        MemoryCommand::Forget { id, dry_run: false, actor } => {
            write::delete_memory(id, actor, connection, output).await
        }
        MemoryCommand::File { id, destination } => write::copy_memory(id, destination, connection, output).await,
        MemoryCommand::Dismiss { id, finding } => write::dismiss_finding(id, finding, connection, output).await,
        MemoryCommand::CheckReply(args) => search::check_reply(args, connection, output).await,
        MemoryCommand::EndConversation { name } => write::end_conversation(name, connection, output).await,
    }
}
