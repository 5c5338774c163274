//! `cordon connect` and `cordon disconnect`.

use std::{env, fs, path::Path};

use anyhow::{Context, Result};
use clap::Args;
use cordon_client::{Client, ErrorCode, Name, api::NewToken};
use serde_json::json;

use super::{
    coding_agent::CodingAgent,
    hook,
    settings::{FileEdit, Integration, plan_edits},
};
use crate::{
    arguments::parse_seconds,
    connection::{AgentCredentials, Connection},
    files,
    output::{Output, escape_controls, format_cell, format_error, join_items, print_stderr},
};

#[derive(Args)]
pub struct ConnectArgs {
    agent: CodingAgent,
    /// Also store each finished turn
    #[arg(long)]
    capture: bool,
    /// Add no memories to prompts. The agent can still search by itself
    #[arg(long)]
    no_recall: bool,
    /// The agent writes only to this project and sees no other, in whichever directory it runs
    #[arg(long)]
    project: Option<Name>,
    /// All that the agent stores goes to the workspace, and it sees nothing private
    #[arg(long)]
    share: bool,
    /// How long its token lasts
    #[arg(long, value_parser = parse_seconds, default_value = "365d")]
    ttl: u32,
    /// Show what would be written, and change nothing
    #[arg(long)]
    dry_run: bool,
}

#[derive(Args)]
pub struct DisconnectArgs {
    agent: CodingAgent,
    /// Show what would change, and change nothing
    #[arg(long)]
    dry_run: bool,
}

pub async fn connect_agent(args: ConnectArgs, output: Output) -> Result<()> {
    let agent = args.agent;
    let credentials_path = agent.get_credentials_path()?;
    let integration = Integration {
        program: path_to_string(&env::current_exe()?)?,
        credentials_path: path_to_string(&credentials_path)?,
        is_recall_enabled: !args.no_recall,
        is_capture_enabled: args.capture,
    };
    let edits = plan_edits(agent, Some(&integration))?;
    if args.share {
        print_stderr(format_args!(
            "With --share, all that {agent} stores, captured turns included and in every directory, goes to the \
             workspace, where every member can find it."
        ));
    }
    if args.dry_run {
        return print_plan(&edits, &format!("issue a token, and keep it in {}", credentials_path.display()), output);
    }

    let permission = if args.share { "write to the workspace" } else { "search your private and workspace memories" };
    let person_client = Connection::from_settings()?.authorize_as_person(&format!("let {agent} {permission}"))?;
    let new_token = NewToken {
        agent: Some(agent.to_string().parse()?),
        share: args.share.then_some(true),
        project: args.project.clone(),
        ttl_seconds: Some(args.ttl),
        ..NewToken::default()
    };
    let issued = person_client.issue_token(&new_token).await?;
    // Plan again: the agent may have changed its settings during the confirmation prompt.
    let edits = plan_edits(agent, Some(&integration))?;
    let previous = files::load_secret::<AgentCredentials>(&credentials_path).unwrap_or_default();
    let credentials = AgentCredentials {
        url: person_client.url().to_owned(),
        token: issued.token,
        token_id: issued.id,
        project: args.project,
    };
    // The token is saved last, so that a `--share` token is never used by hooks that the edits remove.
    if let Err(error) = apply_edits(&edits)
        .and_then(|()| hook::delete_pending_prompts(&credentials_path))
        .and_then(|()| files::save_secret(&credentials_path, &credentials))
    {
        revoke_credentials(&person_client, &credentials).await?;
        return Err(error);
    }
    if let Some(previous) = previous
        && let Err(error) = revoke_credentials(&person_client, &previous).await
    {
        print_stderr(format_args!(
            "Its earlier token, {}, was not revoked: {}",
            previous.token_id,
            format_error(&error)
        ));
    }

    let result = json!({ "connected": agent.to_string(), "token_id": issued.id, "changed": edits });
    output.print_result(&result, |_| {
        let trust_hint = if agent == CodingAgent::Codex { ", and trust the new hooks under /hooks" } else { "" };
        format!(
            "{}Connected {agent} until {}. Recall is {}, and capture is {}.\nRestart it{trust_hint}.",
            format_changed_files(&edits),
            format_cell(issued.expires_at.map(|time| time.format_date())),
            format_on_off(integration.is_recall_enabled),
            format_on_off(integration.is_capture_enabled)
        )
    })
}

pub async fn disconnect_agent(args: DisconnectArgs, output: Output) -> Result<()> {
    let agent = args.agent;
    let credentials_path = agent.get_credentials_path()?;
    let edits = plan_edits(agent, None)?;
    if args.dry_run {
        return print_plan(
            &edits,
            &format!("revoke the token in {}, if there is one", credentials_path.display()),
            output,
        );
    }
    // Local changes come first and need no server, which may be unreachable.
    apply_edits(&edits)?;
    hook::delete_pending_prompts(&credentials_path)?;
    if let Some(credentials) = files::load_secret::<AgentCredentials>(&credentials_path)? {
        let revocation = async {
            let person_client =
                Connection::from_settings()?.authorize_as_person(&format!("revoke the token of {agent}"))?;
            revoke_credentials(&person_client, &credentials).await
        };
        revocation.await.with_context(|| {
            format!("{agent} no longer starts Cordon, but its token is not revoked. To finish, run this again")
        })?;
        fs::remove_file(&credentials_path)?;
    }
    let result = json!({ "disconnected": agent.to_string(), "changed": edits });
    output.print_result(&result, |_| {
        format!("{}{agent} is not connected. What it stored stays.", format_changed_files(&edits))
    })
}

/// Revokes the token in `credentials`. Also succeeds if the token is already invalid.
async fn revoke_credentials(person_client: &Client, credentials: &AgentCredentials) -> Result<()> {
    if credentials
        .create_client()?
        .get_identity()
        .await
        .is_err_and(|error| error.code() == Some(ErrorCode::Unauthenticated))
    {
        return Ok(());
    }
    Ok(person_client.revoke_token(credentials.token_id).await?)
}

fn apply_edits(edits: &[FileEdit]) -> Result<()> {
    edits.iter().try_for_each(|edit| files::rewrite_file(&edit.path, &edit.text))
}

fn format_on_off(is_enabled: bool) -> &'static str {
    if is_enabled { "on" } else { "off" }
}

fn format_changed_files(edits: &[FileEdit]) -> String {
    escape_controls(&edits.iter().map(|edit| format!("Changed {}\n", edit.path.display())).collect::<String>())
}

fn print_plan(edits: &[FileEdit], token_action: &str, output: Output) -> Result<()> {
    output.print_result(&json!({ "would_change": edits }), |_| {
        let mut plan = format!("Nothing was changed. It would {token_action}.");
        for edit in edits {
            let entries = edit.entries.as_array().filter(|entries| !entries.is_empty());
            plan += &match entries {
                Some(entries) => {
                    format!("\n\nIt would put in {}:\n  {}", edit.path.display(), join_items(entries, "\n  "))
                }
                None => format!("\n\nIt would take Cordon's entries out of {}.", edit.path.display()),
            };
        }
        escape_controls(&plan)
    })
}

fn path_to_string(path: &Path) -> Result<String> {
    Ok(path.to_str().with_context(|| format!("the path {} is not UTF-8", path.display()))?.to_owned())
}
