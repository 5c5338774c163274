//! The commands for the two approval workflows: access requests and publications.

mod decisions;
mod publications;
mod requests;

use anyhow::Result;
use clap::Subcommand;
use uuid::Uuid;

use crate::{arguments::ActorArgs, connection::Connection, output::Output};

#[derive(Subcommand)]
pub enum ApprovalCommand {
    /// Ask for a memory's masked details
    Request(requests::RequestArgs),
    /// Read what was approved. Takes the handle on standard input
    Read(requests::ReadArgs),
    /// List your requests, and those that you may decide
    Requests(decisions::ListArgs),
    /// Release the details that a request asks for
    Approve(decisions::ApproveArgs),
    /// Refuse a request
    Deny {
        id: Uuid,
        #[arg(long)]
        reason: Option<String>,
    },
    /// Withdraw a request, or end its grant
    Revoke {
        id: Uuid,
        #[command(flatten)]
        actor: ActorArgs,
    },
    /// Ask to make a workspace memory public, or decide on it
    Publications {
        #[command(subcommand)]
        command: Option<publications::PublicationCommand>,
    },
    /// Show what is published, and what was withdrawn
    Feed {
        /// Only what changed since the run that printed this cursor
        #[arg(long, value_name = "CURSOR", allow_hyphen_values = true)]
        since: Option<String>,
    },
}

pub async fn run(command: ApprovalCommand, connection: &Connection, output: Output) -> Result<()> {
    match command {
        ApprovalCommand::Request(args) => requests::create_request(args, connection, output).await,
        ApprovalCommand::Read(args) => requests::read_details(args, connection, output).await,
        ApprovalCommand::Requests(args) => decisions::list_requests(args, connection, output).await,
        ApprovalCommand::Approve(args) => decisions::approve_request(args, connection, output).await,
        ApprovalCommand::Deny { id, reason } => decisions::deny_request(id, reason, connection, output).await,
        ApprovalCommand::Revoke { id, actor } => decisions::revoke_request(id, actor, connection, output).await,
        ApprovalCommand::Publications { command } => publications::run(command, connection, output).await,
        ApprovalCommand::Feed { since } => publications::show_feed(since, connection, output).await,
    }
}
