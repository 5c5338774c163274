//! Creates an access request, waits for its decision, and reads the released details.

use anyhow::{Result, ensure};
use clap::Args;
use cordon_client::{
    Client, ErrorCode,
    api::{NewAccessRequest, ProtectedReadRequest},
};
use uuid::Uuid;

use crate::{
    arguments::{ActorArgs, into_non_empty, parse_seconds, read_secret},
    connection::Connection,
    output::{Output, escape_line, format_count, format_text_fields, format_timestamp, print_stderr, print_stdout},
};

const MAX_POLL_SECONDS: u32 = 60;

#[derive(Args)]
pub struct RequestArgs {
    memory_id: Uuid,
    /// Why you need the details. The person who decides reads it
    #[arg(long)]
    reason: String,
    /// The numbers in the placeholders, as 1,3 [default: all]
    #[arg(long, alias = "finding", value_delimiter = ',', value_name = "NUMBERS")]
    findings: Vec<u32>,
    /// How long the request stays open [default: 1h]
    #[arg(long, value_parser = parse_seconds)]
    ttl: Option<u32>,
    /// Wait for the decision and read the details, instead of printing the handle
    #[arg(long)]
    wait: bool,
    #[command(flatten)]
    actor: ActorArgs,
}

pub async fn create_request(args: RequestArgs, connection: &Connection, output: Output) -> Result<()> {
    let RequestArgs { memory_id, reason, findings, ttl, wait, actor } = args;
    let client = actor.select_client(connection, &format!("ask for the masked details of memory {memory_id}"))?;
    let request = NewAccessRequest { memory_id, reason, findings: into_non_empty(findings), ttl_seconds: ttl };
    let opened = client.create_access_request(&request).await?;
    if output.json && !wait {
        return output.print_result(&opened, |_| String::new());
    }
    let id = opened.id;
    let expiry = format_timestamp(opened.expires_at);
    print_stderr(format_args!("The request is open until {expiry}. A person approves it with:\n  cordon approve {id}"));
    if wait {
        print_stderr("Waiting for the decision.");
        return read_with_handle(&client, opened.handle, true, output).await;
    }
    print_stderr("Then give this handle, which is shown only now, to `cordon read` on standard input:");
    print_stdout(escape_line(&opened.handle))
}

#[derive(Args)]
pub struct ReadArgs {
    /// Wait until the request is decided or expires
    #[arg(long)]
    wait: bool,
    /// Accepted only so that the command can reject it: clap's usage error would echo the handle.
    #[arg(hide = true)]
    handle: Option<String>,
    #[command(flatten)]
    actor: ActorArgs,
}

pub async fn read_details(args: ReadArgs, connection: &Connection, output: Output) -> Result<()> {
    ensure!(args.handle.is_none(), "give the handle on standard input: other accounts can see a command line");
    let handle = read_secret("Handle")?;
    read_with_handle(&args.actor.select_client(connection, "read the approved details")?, handle, args.wait, output)
        .await
}

async fn read_with_handle(client: &Client, handle: String, wait: bool, output: Output) -> Result<()> {
    let read = ProtectedReadRequest { handle, wait: wait.then_some(MAX_POLL_SECONDS) };
    let released = loop {
        match client.read_protected_details(&read).await {
            Err(error) if wait && error.code() == Some(ErrorCode::Pending) => {}
            result => break result?,
        }
    };
    output.print_result(&released, |text| format_text_fields(&text.title, &text.summary, &text.content, &text.tags))?;
    if !output.json {
        print_stderr(format_args!("{} left.", format_count(released.reads_left.into(), "read", "reads")));
    }
    Ok(())
}
