//! The commands that open the store directly: the server, a worker, and the operator's commands.

mod backup;
mod bootstrap;
mod diagnostics;
mod logging;
mod network;
mod operator;
mod replay_gate;
mod serve;
mod settings;

use clap::Subcommand;
pub use diagnostics::{Check, DoctorArgs, check_local_deployment};

#[derive(Subcommand)]
pub enum ServerCommand {
    /// Run the server
    Serve(Box<serve::ServeArgs>),
    /// Run the pipeline's stages only, beside one or more servers
    Worker(serve::WorkerArgs),
    /// Administer the store directly, whether or not a server runs
    Operator(operator::OperatorArgs),
    /// Write the whole store to an encrypted file, whether or not a server runs
    Backup(backup::BackupArgs),
    /// Create a new store from a backup, on either database
    Restore(backup::BackupArgs),
}

pub fn run(command: ServerCommand) -> anyhow::Result<()> {
    logging::init_logging()?;
    let runtime = tokio::runtime::Runtime::new()?;
    let result = runtime.block_on(async {
        match command {
            ServerCommand::Serve(args) => serve::run_server(*args).await,
            ServerCommand::Worker(args) => serve::run_worker(args).await,
            ServerCommand::Operator(args) => operator::run(args).await,
            ServerCommand::Backup(args) => backup::back_up_store(args).await,
            ServerCommand::Restore(args) => backup::restore_store(args).await,
        }
    });
    // Exit without waiting for a running classification: the outbox will deliver its message again.
    runtime.shutdown_background();
    result
}
