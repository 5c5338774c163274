//! `cordon console`: signs a person in to the console.

use std::{
    process::{Command, Stdio},
    time::Duration,
};

use anyhow::Result;
use clap::Args;
use cordon_client::{Client, api::NewSignInLink};

use crate::{
    connection::Connection,
    output::{Output, escape_line, print_stderr},
};

/// `xdg-open` fails immediately if there is no browser. Otherwise it may run for as long as the browser does.
const OPENER_TIMEOUT: Duration = Duration::from_secs(2);

#[derive(Args)]
pub struct ConsoleArgs {
    /// Print the one-time link, and open nothing
    #[arg(long)]
    print: bool,
}

pub async fn run(args: ConsoleArgs, connection: &Connection, output: Output) -> Result<()> {
    sign_in(&connection.authorize_as_person("sign in to the console")?, args.print, output).await
}

/// Opens a sign-in link in the browser. Prints it instead for `is_print_only` or JSON output, or if no browser starts.
pub async fn sign_in(person_client: &Client, is_print_only: bool, output: Output) -> Result<()> {
    let link = person_client.create_sign_in_link(&NewSignInLink::default()).await?;
    if !is_print_only && !output.json {
        if open_in_browser(&link.url).await {
            print_stderr("Opened the console in your browser. Confirm the sign-in there.");
            return Ok(());
        }
        print_stderr("No browser could be started. Open this link, which works once, within five minutes:");
    }
    output.print_result(&link, |link| escape_line(&link.url))
}

async fn open_in_browser(url: &str) -> bool {
    // The URL comes from the server, and for other schemes the opener would launch arbitrary handlers.
    if !url.starts_with("http://") && !url.starts_with("https://") {
        return false;
    }
    let mut opener = Command::new(if cfg!(target_os = "macos") { "open" } else { "xdg-open" });
    opener.arg(url).stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
    let Ok(mut child) = tokio::process::Command::from(opener).spawn() else { return false };
    tokio::time::timeout(OPENER_TIMEOUT, child.wait())
        .await
        .map_or(true, |exit| exit.is_ok_and(|status| status.success()))
}
