//! `cordon users`, `cordon apps` and `cordon whoami`.

use anyhow::Result;
use clap::Subcommand;
use cordon_client::{
    Client, Name, Role,
    api::{AppSummary, Identity, UserSummary},
};
use serde_json::json;

use super::erasure::ErasureArgs;
use crate::{
    arguments::ActorArgs,
    connection::Connection,
    output::{ListLimit, Output, format_bool, format_cell, format_timestamp, join_items},
};

#[derive(Subcommand)]
pub enum UserCommand {
    /// List users (the default)
    List,
    /// Revoke a user's tokens, and erase their private and conversation memories
    Deactivate {
        user: Name,
        #[command(flatten)]
        erasure: ErasureArgs,
    },
    /// Remove a role. Only the operator can grant one
    RemoveRole {
        user: Name,
        /// admin, reviewer or investigator
        role: Role,
    },
}

pub async fn run_user_command(command: Option<UserCommand>, connection: &Connection, output: Output) -> Result<()> {
    match command.unwrap_or(UserCommand::List) {
        UserCommand::List => {
            let client = connection.authorize_as_person("list users")?;
            let fetch_page = async |query| client.list_users(&query).await.map(|page| (page.users, page.next));
            let format_row = |user: &UserSummary| {
                let (guest, active) = (format_bool(user.guest), format_bool(user.active));
                [user.name.to_string(), format_cell(&user.roles), guest, active, user.created_at.format_date()]
            };
            output
                .print_table(ListLimit::ALL, fetch_page, ["NAME", "ROLES", "GUEST", "ACTIVE", "SINCE"], format_row)
                .await
        }
        UserCommand::Deactivate { user, erasure } => {
            let preview = async |client: &Client| client.preview_user_deactivation(&user).await;
            let erase = async |client: &Client| client.deactivate_user(&user).await;
            erasure.run(&format!("deactivate {user}"), connection, output, preview, erase).await
        }
        UserCommand::RemoveRole { user, role } => {
            connection
                .authorize_as_person(&format!("take the role {role} from {user}"))?
                .remove_role(&user, role)
                .await?;
            output.print_result(&json!({ "removed": role }), |_| format!("{user} does not have the role {role}."))
        }
    }
}

#[derive(Subcommand)]
pub enum AppCommand {
    /// List apps (the default)
    List,
    /// Remove an app, and revoke every token that it holds or issued
    Remove { app: Name },
}

pub async fn run_app_command(command: Option<AppCommand>, connection: &Connection, output: Output) -> Result<()> {
    match command.unwrap_or(AppCommand::List) {
        AppCommand::List => {
            let client = connection.authorize_as_person("list apps")?;
            let fetch_page = async |query| client.list_apps(&query).await.map(|page| (page.apps, page.next));
            let format_row = |app: &AppSummary| {
                let person_tokens = format_bool(app.person_tokens);
                [app.name.to_string(), person_tokens, format_cell(&app.roles), app.created_at.format_date()]
            };
            output
                .print_table(ListLimit::ALL, fetch_page, ["NAME", "PERSON TOKENS", "ROLES", "SINCE"], format_row)
                .await
        }
        AppCommand::Remove { app } => {
            connection
                .authorize_as_person(&format!("remove the app {app}, and revoke its tokens"))?
                .remove_app(&app)
                .await?;
            output.print_result(&json!({ "removed": app }), |_| format!("Removed {app}."))
        }
    }
}

pub async fn show_identity(actor: ActorArgs, connection: &Connection, output: Output) -> Result<()> {
    let client = actor.select_client(connection, "show your roles")?;
    output.print_result(&client.get_identity().await?, |identity: &Identity| {
        let fields = [
            ("server", Some(client.url().to_owned())),
            ("tenant", Some(identity.tenant.to_string())),
            (
                "user",
                identity.user.as_ref().map(|user| format!("{user}{}", if identity.guest { " (a guest)" } else { "" })),
            ),
            ("token", Some(format!("{} {}", identity.kind, identity.token_id))),
            ("roles", (!identity.roles.is_empty()).then(|| format_cell(&identity.roles))),
            ("app", identity.app.as_ref().map(Name::to_string)),
            (
                "agent",
                identity
                    .agent
                    .as_ref()
                    .map(|agent| format!("{agent}{}", if identity.share { " (sharing)" } else { "" })),
            ),
            ("channel", identity.channel.as_ref().map(Name::to_string)),
            ("conversation", identity.conversation.as_ref().map(Name::to_string)),
            ("project", identity.project.as_ref().map(Name::to_string)),
            ("expires", identity.expires_at.map(format_timestamp)),
        ];
        join_items(fields.into_iter().filter_map(|(label, value)| Some(format!("{label:13}{}", value?))), "\n")
    })
}
