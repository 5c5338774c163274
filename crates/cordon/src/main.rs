//! The `cordon` command.

mod agents;
mod arguments;
mod commands;
mod connection;
mod environment;
mod export;
mod files;
mod import;
mod output;
mod profile;
mod runtime;
mod server;

use std::process::ExitCode;

use anyhow::Result;
use clap::{CommandFactory, Parser, Subcommand};

use crate::{
    output::{Output, print_stdout},
    runtime::block_on,
};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Self-hosted memory for AI agents that serve more than one person.
#[derive(Parser)]
#[command(name = "cordon", version)]
struct Cli {
    /// Print JSON for scripts
    #[arg(long, global = true, display_order = 1000)]
    json: bool,
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    #[command(flatten)]
    Server(server::ServerCommand),
    /// Watch a memory be masked, found, requested and released, in a temporary store
    Demo(commands::demo::DemoArgs),
    #[command(flatten)]
    Client(commands::ClientCommand),
    /// Serve the MCP tools on stdin and stdout, for an agent that starts this command
    Mcp,
    /// Save a profile for a server on another account or host
    Login(commands::login::LoginArgs),
    /// Give Claude Code, Codex or Cursor this memory
    Connect(agents::connect::ConnectArgs),
    /// Undo `connect`
    Disconnect(agents::connect::DisconnectArgs),
    /// Run by a connected coding agent, around each turn
    Hook(agents::hook::HookArgs),
    /// Check the store, disk, key, broker, model, server and connected agents
    Doctor(server::DoctorArgs),
    /// Print a shell's completion script
    Completions { shell: clap_complete::Shell },
    /// Mask records or text on stdin, without a server
    Redact(commands::redact::RedactArgs),
}

fn main() -> ExitCode {
    if agents::hook::is_hook_invocation() {
        agents::hook::run();
        return ExitCode::SUCCESS;
    }
    let cli = Cli::parse();
    let output = Output { json: cli.json };
    match run(cli.command, output) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => output.report_error(&error),
    }
}

fn run(command: Command, output: Output) -> Result<()> {
    match command {
        Command::Server(command) => server::run(command),
        Command::Client(command) => block_on(commands::run(command, output)),
        Command::Redact(args) => commands::redact::run(args),
        Command::Mcp => block_on(commands::mcp::run()),
        Command::Login(args) => block_on(commands::login::run(args, output)),
        Command::Demo(args) => block_on(commands::demo::run(args, output)),
        Command::Connect(args) => block_on(agents::connect::connect_agent(args, output)),
        Command::Disconnect(args) => block_on(agents::connect::disconnect_agent(args, output)),
        // Declared for help and completions only: `main` runs a hook before clap can reject its arguments.
        Command::Hook(_) => Ok(()),
        Command::Doctor(args) => block_on(commands::doctor::run(args, output)),
        Command::Completions { shell } => print_completions(shell),
    }
}

fn print_completions(shell: clap_complete::Shell) -> Result<()> {
    // clap_complete panics if its writer fails, as a closed pipe does, so it writes to a buffer.
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "cordon", &mut script);
    print_stdout(String::from_utf8(script)?)
}
