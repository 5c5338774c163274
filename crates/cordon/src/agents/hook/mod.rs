//! `cordon hook`: the command that a coding agent runs before and after each turn.
//!
//! A hook's exit status and output control the agent: status 2 erases the user's prompt. So on any failure, a hook
//! exits with status 0 within its timeout, and prints nothing on standard output.

mod args;
mod capture;
mod event;
mod recall;
mod truncate;

use std::{env, io, sync::mpsc, thread, time::Duration};

use anyhow::{Result, anyhow};
pub use args::HookArgs;
pub use capture::delete_pending_prompts;
use clap::Parser;

use self::{args::HookJob, event::HookEvent};
use super::coding_agent::CodingAgent;
use crate::{
    output::{format_error, print_stderr, print_stdout},
    runtime::block_on,
};

const HOOK_TIMEOUT: Duration = Duration::from_millis(1500);

/// Whether the subcommand is `hook`. Checked before clap parses the arguments, because clap exits 2 on a bad flag.
pub fn is_hook_invocation() -> bool {
    env::args_os()
        .skip(1)
        .find(|argument| !argument.as_encoded_bytes().starts_with(b"-"))
        .is_some_and(|word| word == "hook")
}

pub fn run() {
    let args = match HookArgs::try_parse_from(env::args_os().skip_while(|argument| argument != "hook")) {
        Ok(args) => args,
        Err(error) => return drop(error.print()),
    };
    // A separate thread, so that neither a blocked read nor a panic keeps the process from exiting with status 0.
    let (sender, receiver) = mpsc::channel();
    let _ = thread::Builder::new().spawn(move || sender.send(block_on(handle_event(args))));
    match receiver
        .recv_timeout(HOOK_TIMEOUT)
        .unwrap_or_else(|_| Err(anyhow!("no result within {} ms", HOOK_TIMEOUT.as_millis())))
    {
        Ok(Some(response)) => drop(print_stdout(response)),
        Ok(None) => {}
        Err(error) => print_stderr(format_args!("cordon hook: {}", format_error(&error))),
    }
}

async fn handle_event(args: HookArgs) -> Result<Option<String>> {
    let input = io::read_to_string(io::stdin())?;
    let event: HookEvent = serde_json::from_str(input.trim_start_matches('\u{feff}'))
        .map_err(|_| anyhow!("standard input is not a hook's event"))?;
    if event.cursor_version.is_some() && args.client != CodingAgent::Cursor {
        return Ok(None);
    }
    let is_prompt = event.hook_event_name == args.client.prompt_event();
    let is_response = event.hook_event_name == args.client.response_event();
    match args.job {
        HookJob::Recall if is_prompt => recall::build_response(&args, &event).await,
        HookJob::Capture if is_prompt => capture::save_pending_prompt(&args, &event).map(|()| None),
        HookJob::Capture if is_response => capture::store_turn(&args, &event).await.map(|()| None),
        _ => Ok(None),
    }
}
