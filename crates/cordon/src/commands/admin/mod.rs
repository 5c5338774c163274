//! The administration commands: audit, tokens, channels, users, apps and policy.

mod audit;
mod channels;
mod erasure;
mod policy;
mod tokens;
mod users;

use anyhow::Result;
use clap::Subcommand;
use cordon_client::Name;

use crate::{
    arguments::ActorArgs,
    connection::Connection,
    output::{ListLimit, Output},
};

#[derive(Subcommand)]
pub enum AdminCommand {
    /// Read, export or verify the audit
    Audit(audit::AuditArgs),
    /// List, issue, rotate and revoke tokens
    Tokens {
        #[command(subcommand)]
        command: Option<tokens::TokenCommand>,
    },
    /// List and change channels
    Channels {
        #[command(subcommand)]
        command: Option<channels::ChannelCommand>,
    },
    /// List and deactivate users, and remove their roles
    Users {
        #[command(subcommand)]
        command: Option<users::UserCommand>,
    },
    /// List and remove apps
    Apps {
        #[command(subcommand)]
        command: Option<users::AppCommand>,
    },
    /// List which memories exist, without their text
    Entries {
        #[arg(long, value_name = "USER")]
        owner: Option<Name>,
        #[command(flatten)]
        list_limit: ListLimit,
    },
    /// Show and change what is masked, kept and granted
    Policy {
        #[command(subcommand)]
        command: Option<policy::PolicyCommand>,
    },
    /// Show the identity of the current token
    Whoami(ActorArgs),
}

pub async fn run(command: AdminCommand, connection: &Connection, output: Output) -> Result<()> {
    match command {
        AdminCommand::Audit(args) => audit::run(args, connection, output).await,
        AdminCommand::Tokens { command } => tokens::run(command, connection, output).await,
        AdminCommand::Channels { command } => channels::run(command, connection, output).await,
        AdminCommand::Users { command } => users::run_user_command(command, connection, output).await,
        AdminCommand::Apps { command } => users::run_app_command(command, connection, output).await,
        AdminCommand::Entries { owner, list_limit } => audit::list_entries(owner, list_limit, connection, output).await,
        AdminCommand::Policy { command } => policy::run(command, connection, output).await,
        AdminCommand::Whoami(actor) => users::show_identity(actor, connection, output).await,
    }
}
