//! `cordon demo`: follows one memory from write to audit, through the HTTP API of a temporary server.

mod sandbox;
mod scenario;
mod seed_data;

use anyhow::{Result, bail};
use clap::Args;
use tokio::signal::unix::{SignalKind, signal};

use super::console::sign_in;
use crate::output::{Output, print_stderr};

#[derive(Args)]
pub struct DemoArgs {
    /// Open a small team's console instead, and keep it running until Ctrl-C
    #[arg(long)]
    open: bool,
}

pub async fn run(args: DemoArgs, output: Output) -> Result<()> {
    // A signal drops the demo's future, which stops the server and removes its directory.
    let mut interrupt = signal(SignalKind::interrupt())?;
    let mut terminate = signal(SignalKind::terminate())?;
    let demo = async { if args.open { open_console(output).await } else { run_walkthrough(output).await } };
    let stop_reason = tokio::select! {
        result = demo => return result,
        _ = interrupt.recv() => "interrupted",
        _ = terminate.recv() => "terminated",
    };
    if args.open { Ok(()) } else { bail!(stop_reason) }
}

async fn run_walkthrough(output: Output) -> Result<()> {
    let sandbox = sandbox::Sandbox::start().await?;
    let users = scenario::DemoUsers::create(&sandbox).await?;
    scenario::run_scenario(&users, output).await
}

async fn open_console(output: Output) -> Result<()> {
    let sandbox = sandbox::Sandbox::start().await?;
    sign_in(&seed_data::seed_sandbox(&sandbox).await?, false, output).await?;
    print_stderr("You are Alice, a reviewer and admin in a made-up team. Ctrl-C ends the demo and deletes its store.");
    std::future::pending().await
}
