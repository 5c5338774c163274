//! The commands that do not open the store. All but `redact` are clients of a server.

mod admin;
mod approval;
mod console;
pub mod demo;
pub mod doctor;
pub mod login;
pub mod mcp;
mod memory;
mod providers;
pub mod redact;

use anyhow::Result;
use clap::Subcommand;

use crate::{connection::Connection, export, import, output::Output};

// These commands share one `Connection`.
#[derive(Subcommand)]
pub enum ClientCommand {
    #[command(flatten)]
    Memory(memory::MemoryCommand),
    /// Import JSON Lines, CSV, Markdown, or a mem0 or MCP memory file
    Import(import::ImportArgs),
    /// Export memories as JSON Lines
    Export(export::ExportArgs),
    /// Open the console with a sign-in link
    Console(console::ConsoleArgs),
    #[command(flatten)]
    Approval(approval::ApprovalCommand),
    #[command(flatten)]
    Provider(providers::ProviderCommand),
    #[command(flatten)]
    Admin(admin::AdminCommand),
}

pub async fn run(command: ClientCommand, output: Output) -> Result<()> {
    let connection = &Connection::from_settings()?;
    match command {
        ClientCommand::Memory(command) => memory::run(command, connection, output).await,
        ClientCommand::Import(args) => import::run(args, connection, output).await,
        ClientCommand::Export(args) => export::run(args, connection, output).await,
        ClientCommand::Console(args) => console::run(args, connection, output).await,
        ClientCommand::Approval(command) => approval::run(command, connection, output).await,
        ClientCommand::Provider(command) => providers::run(command, connection, output).await,
        ClientCommand::Admin(command) => admin::run(command, connection, output).await,
    }
}
