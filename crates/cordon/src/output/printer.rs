//! Writes results, errors and progress to the standard streams.

use std::{
    fmt::Display,
    io::{self, ErrorKind, Write},
    process::ExitCode,
};

use anyhow::Result;
use cordon_client::{Error, ErrorCode};
use indicatif::{ProgressBar, ProgressStyle};
use serde::Serialize;
use serde_json::json;

use super::escape::{escape_controls, to_escaped_json};

/// 128 + SIGPIPE, the status that a shell reports for a process whose reader has exited.
const BROKEN_PIPE_EXIT_CODE: u8 = 141;

#[derive(Clone, Copy)]
pub struct Output {
    pub json: bool,
}

impl Output {
    /// Prints `value` as a line of JSON, or as the text that `format_value` returns.
    pub fn print_result<T: Serialize>(self, value: &T, format_value: impl FnOnce(&T) -> String) -> Result<()> {
        if self.json { print_stdout(to_escaped_json(value)?) } else { print_stdout(format_value(value)) }
    }

    /// Prints `error` on standard error, and returns the exit code for it.
    pub fn report_error(self, error: &anyhow::Error) -> ExitCode {
        if error.downcast_ref::<io::Error>().is_some_and(|error| error.kind() == ErrorKind::BrokenPipe) {
            return ExitCode::from(BROKEN_PIPE_EXIT_CODE);
        }
        let detail = format_error(error);
        if self.json {
            print_stderr(json!({ "code": error.downcast_ref::<Error>().and_then(Error::code), "detail": detail }));
        } else {
            print_stderr(format_args!("cordon: {detail}"));
        }
        ExitCode::FAILURE
    }
}

/// Formats `error` with its causes, and adds a hint for connection and authentication errors.
pub fn format_error(error: &anyhow::Error) -> String {
    let text = match error.downcast_ref::<Error>() {
        Some(Error::Unreachable { .. }) => format!("{error} ({}). Is `cordon serve` running?", error.root_cause()),
        Some(api_error) if api_error.code() == Some(ErrorCode::Unauthenticated) => {
            format!("{error:#} Check CORDON_TOKEN, or renew the profile with `cordon login`.")
        }
        _ => format!("{error:#}"),
    };
    escape_controls(&text)
}

/// Writes `line` to standard output. Unlike `println!`, returns an error on a closed pipe instead of panicking.
pub fn print_stdout(line: impl Display) -> Result<()> {
    Ok(writeln!(io::stdout().lock(), "{line}")?)
}

/// Writes `line` to standard error, and ignores write errors.
pub fn print_stderr(line: impl Display) {
    let _ = writeln!(io::stderr().lock(), "{line}");
}

/// Creates a progress bar on standard error, which is drawn only if that is a terminal.
pub fn create_progress_bar(total: u64) -> ProgressBar {
    let style = ProgressStyle::with_template("{wide_bar} {human_pos}/{human_len} memories, {eta} left");
    ProgressBar::new(total).with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()))
}
