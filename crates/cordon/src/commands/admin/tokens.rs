//! `cordon tokens`.

use anyhow::Result;
use clap::{Args, Subcommand};
use cordon_client::{
    Name,
    api::{IssuedToken, NewToken, TokenKind, TokenSummary},
};
use serde_json::json;
use uuid::Uuid;

use crate::{
    arguments::parse_seconds,
    connection::Connection,
    output::{ListLimit, Output, escape_line, format_cell, format_timestamp, print_stderr},
    profile::Profile,
};

#[derive(Subcommand)]
pub enum TokenCommand {
    /// List tokens (the default)
    List,
    /// Issue a token, and print it alone on standard output
    Issue(IssueArgs),
    /// Give a token a new secret
    Rotate { id: Uuid },
    /// Revoke a token, and those that it issued
    Revoke { id: Uuid },
}

#[derive(Args)]
pub struct IssueArgs {
    /// The agent's name
    #[arg(required_unless_present = "person")]
    agent: Option<Name>,
    /// Issue a person token. Only for apps with that permission
    #[arg(long, conflicts_with = "agent")]
    person: bool,
    /// The user that the token acts for. Only for apps
    #[arg(long)]
    user: Option<Name>,
    /// Mark the user as a guest. Only for apps
    #[arg(long)]
    guest: bool,
    /// The channel that the agent works in [default: a direct conversation]
    #[arg(long)]
    channel: Option<Name>,
    #[arg(long)]
    conversation: Option<Name>,
    /// The agent writes to the workspace, and sees nothing private
    #[arg(long)]
    share: bool,
    /// The agent writes only to this project, and sees no other
    #[arg(long)]
    project: Option<Name>,
    /// How long it lasts [default: 90d, or 1h from an app]
    #[arg(long, value_parser = parse_seconds)]
    ttl: Option<u32>,
}

pub async fn run(command: Option<TokenCommand>, connection: &Connection, output: Output) -> Result<()> {
    match command.unwrap_or(TokenCommand::List) {
        TokenCommand::List => list_tokens(connection, output).await,
        TokenCommand::Issue(args) => issue_token(args, connection, output).await,
        TokenCommand::Rotate { id } => rotate_token(id, connection, output).await,
        TokenCommand::Revoke { id } => {
            connection
                .authorize_as_person(&format!("revoke token {id}, and those that it issued"))?
                .revoke_token(id)
                .await?;
            output.print_result(&json!({ "revoked": id }), |_| "Revoked.".to_owned())
        }
    }
}

async fn list_tokens(connection: &Connection, output: Output) -> Result<()> {
    let client = connection.authorize_as_person("list tokens")?;
    let fetch_page = async |query| client.list_tokens(&query).await.map(|page| (page.tokens, page.next));
    let format_row = |token: &TokenSummary| {
        let bindings = [
            token.channel.as_ref().map(|name| format!("channel {name}")),
            token.conversation.as_ref().map(|name| format!("conversation {name}")),
            token.project.as_ref().map(|name| format!("project {name}")),
            token.share.then(|| "sharing".to_owned()),
        ];
        [
            token.id.to_string(),
            token.kind.to_string(),
            format_cell(&token.user),
            format_cell(token.agent.as_ref().or(token.app.as_ref())),
            format_cell(token.expires_at.map(format_timestamp)),
            format_cell(bindings.into_iter().flatten()),
        ]
    };
    output
        .print_table(
            ListLimit::ALL,
            fetch_page,
            ["ID", "KIND", "USER", "AGENT OR APP", "EXPIRES", "BOUND TO"],
            format_row,
        )
        .await
}

async fn issue_token(args: IssueArgs, connection: &Connection, output: Output) -> Result<()> {
    let kind = if args.person { TokenKind::Person } else { TokenKind::Agent };
    let holder = args.agent.as_ref().map_or("a person".to_owned(), |agent| format!("the agent {agent}"));
    let share_clause = if args.share { ", which writes to the workspace" } else { "" };
    let client = connection.authorize_as_person(&format!("issue a token to {holder}{share_clause}"))?;
    let token = NewToken {
        kind,
        user: args.user,
        guest: args.guest.then_some(true),
        agent: args.agent,
        channel: args.channel,
        conversation: args.conversation,
        share: args.share.then_some(true),
        project: args.project,
        ttl_seconds: args.ttl,
    };
    print_issued_token(&client.issue_token(&token).await?, output)
}

async fn rotate_token(id: Uuid, connection: &Connection, output: Output) -> Result<()> {
    let client = connection.authorize_as_person(&format!("give token {id} a new secret"))?;
    // If `id` is one of the profile's tokens, the profile must be updated with the new secret.
    let mut profile_to_update = None;
    if let Some(profile) = Profile::load()?.filter(|profile| profile.url.trim_end_matches('/') == client.url()) {
        for (is_person, token) in [(true, &profile.person_token), (false, &profile.agent_token)] {
            if client.with_token(token)?.get_identity().await.is_ok_and(|holder| holder.token_id == id) {
                profile_to_update = Some((is_person, profile.clone()));
            }
        }
    }
    let rotated = client.rotate_token(id).await?;
    let save_result = match profile_to_update {
        Some((true, profile)) => Profile { person_token: rotated.token.clone(), ..profile }.save(),
        Some((false, profile)) => Profile { agent_token: rotated.token.clone(), ..profile }.save(),
        None => Ok(()),
    };
    print_issued_token(&rotated, output).and(save_result)
}

fn print_issued_token(issued: &IssuedToken, output: Output) -> Result<()> {
    if !output.json {
        let expiry = issued.expires_at.map_or("it is revoked".to_owned(), format_timestamp);
        print_stderr(format_args!("Token {} lasts until {expiry}. It is shown only now:", issued.id));
    }
    output.print_result(issued, |issued| escape_line(&issued.token))
}
