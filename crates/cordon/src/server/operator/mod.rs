//! `cordon operator`: the commands that require the master key and direct access to the database.

mod identity_providers;
mod maintenance;
mod providers;
mod reapply;
mod rotate_key;

use std::io::Write;

use anyhow::ensure;
use clap::{Args, Subcommand};
use cordon_core::{Name, Role};
use cordon_service::{
    operator::{self, NewUser},
    remove_identity_provider,
};
use cordon_store::Store;

use super::settings::StoreSettings;
use crate::arguments::parse_role;

#[derive(Args)]
pub struct OperatorArgs {
    #[command(subcommand)]
    command: OperatorCommand,
    #[command(flatten)]
    store: StoreSettings,
}

#[derive(Subcommand)]
enum OperatorCommand {
    #[command(flatten)]
    Setup(SetupCommand),
    #[command(flatten)]
    Maintenance(maintenance::MaintenanceCommand),
}

// These commands create the store if it does not exist.
#[derive(Subcommand)]
enum SetupCommand {
    /// Create a user, or add to their roles, and print a new person token
    AddUser {
        tenant: Name,
        user: Name,
        /// admin, reviewer or investigator; may be repeated
        #[arg(long = "role", value_name = "ROLE", value_parser = parse_role)]
        roles: Vec<Role>,
        /// Make the user a guest, who cannot see workspace memories
        #[arg(long)]
        guest: bool,
        /// Make a guest a full member
        #[arg(long, conflicts_with = "guest")]
        no_guest: bool,
    },
    /// Create an app, such as a chat bot's server, and print a new app token
    AddApp {
        tenant: Name,
        app: Name,
        /// Let it issue person tokens, and so act as any of its tenant's users in person
        #[arg(long)]
        person_tokens: bool,
        /// A role that its person tokens may hold, if their user does; may be repeated
        #[arg(long = "role", value_name = "ROLE", value_parser = parse_role)]
        roles: Vec<Role>,
    },
    /// Add an external service that users may connect their own accounts to, or change its settings
    AddProvider(Box<providers::ProviderArgs>),
    /// Remove a provider, and delete every user's grant at it
    RemoveProvider { tenant: Name, name: Name },
    /// Accept an OAuth or OpenID Connect provider's tokens for a tenant, or replace its settings
    AddIdentityProvider(Box<identity_providers::IdentityProviderArgs>),
    /// Stop accepting the identity provider's tokens, and revoke the sign-ins and tokens derived from them
    RemoveIdentityProvider { tenant: Name },
}

pub async fn run(args: OperatorArgs) -> anyhow::Result<()> {
    let command = match args.command {
        OperatorCommand::Setup(command) => command,
        OperatorCommand::Maintenance(command) => return maintenance::run(command, &args.store).await,
    };
    let store = args.store.open().await?;
    let result = execute_setup_command(&store, command).await;
    store.close().await;
    result
}

async fn execute_setup_command(store: &Store, command: SetupCommand) -> anyhow::Result<()> {
    match command {
        SetupCommand::AddUser { tenant, user, roles, guest, no_guest } => {
            let is_guest = (guest || no_guest).then_some(guest);
            let new_user = NewUser { tenant: &tenant, user: &user, roles: roles.into_iter().collect(), is_guest };
            print_token(&operator::add_user(store, &new_user).await?)
        }
        SetupCommand::AddApp { tenant, app, person_tokens, roles } => {
            print_token(&operator::add_app(store, &tenant, &app, person_tokens, roles.into_iter().collect()).await?)
        }
        SetupCommand::AddProvider(args) => providers::register_provider(store, *args).await,
        SetupCommand::AddIdentityProvider(args) => identity_providers::register_identity_provider(store, *args).await,
        SetupCommand::RemoveIdentityProvider { tenant } => {
            ensure!(remove_identity_provider(store, &tenant).await?, "{tenant} has no identity provider");
            Ok(())
        }
        SetupCommand::RemoveProvider { tenant, name } => {
            ensure!(operator::remove_provider(store, &tenant, &name).await?, "{tenant} has no provider of that name");
            Ok(())
        }
    }
}

fn print_token(token: &str) -> anyhow::Result<()> {
    Ok(writeln!(std::io::stdout(), "{token}")?)
}
