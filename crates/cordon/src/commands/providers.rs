//! `cordon connections`, `call` and `source`: the user's own accounts at external services.

use anyhow::{Context, Result};
use clap::Subcommand;
use cordon_client::{
    Name,
    api::{ConnectionList, ConnectionResponse, NewConnection, ProviderCall, ProviderResponse, ProviderSummary},
};
use serde_json::{Value, json};
use uuid::Uuid;

use crate::{
    arguments::read_secret,
    connection::Connection,
    output::{Output, escape_controls, format_timestamp, join_items},
};

#[derive(Subcommand)]
pub enum ProviderCommand {
    /// Connect your own accounts at external services
    Connections {
        #[command(subcommand)]
        command: Option<ConnectionCommand>,
    },
    /// Call an external service with your own account, and print its masked response
    Call {
        provider: Name,
        /// Relative to the provider's API URL, with its query if any
        path: String,
        #[arg(long, default_value = "GET")]
        method: String,
        /// A JSON body
        #[arg(long, value_name = "JSON")]
        body: Option<String>,
    },
    /// Fetch a pointer memory's text with your own account
    Source { id: Uuid },
}

#[derive(Subcommand)]
pub enum ConnectionCommand {
    /// List the providers, and which you have connected (the default)
    List,
    /// Connect a provider, through the browser
    Add {
        provider: Name,
        /// Read an access token that you already have from standard input
        #[arg(long)]
        with_token: bool,
    },
    /// Delete your grant, and revoke it at the provider
    Remove { provider: Name },
}

pub async fn run(command: ProviderCommand, connection: &Connection, output: Output) -> Result<()> {
    let response = match command {
        ProviderCommand::Connections { command } => {
            return run_connection_command(command.unwrap_or(ConnectionCommand::List), connection, output).await;
        }
        ProviderCommand::Call { provider, path, method, body } => {
            let body: Option<Value> =
                body.as_deref().map(serde_json::from_str).transpose().context("--body is not JSON")?;
            connection
                .client()
                .call_provider(&provider, &ProviderCall { method: Some(method), path, query: None, body })
                .await?
        }
        ProviderCommand::Source { id } => connection.client().read_source(id).await?,
    };
    output.print_result(&response, |ProviderResponse { text, .. }| escape_controls(text))?;
    anyhow::ensure!(response.status < 300, "the provider answered with status {}", response.status);
    Ok(())
}

async fn run_connection_command(command: ConnectionCommand, connection: &Connection, output: Output) -> Result<()> {
    match command {
        ConnectionCommand::List => output.print_result(
            &connection.authorize_as_person("list your connections")?.list_connections().await?,
            format_connections,
        ),
        ConnectionCommand::Add { provider, with_token } => {
            let client = connection.authorize_as_person(&format!("let your agents use your account at {provider}"))?;
            let access_token = with_token.then(|| read_secret("access token")).transpose()?;
            let connection_state =
                client.connect_provider(&provider, &NewConnection { access_token, ..NewConnection::default() }).await?;
            output.print_result(&connection_state, |connection_state| match connection_state {
                ConnectionResponse::Connected { .. } => format!("{provider} is connected."),
                ConnectionResponse::AuthorizationRequired { authorize_url } => {
                    format!(
                        "Within ten minutes, open this in a browser that `cordon console` has signed in:\n\
                         {authorize_url}"
                    )
                }
            })
        }
        ConnectionCommand::Remove { provider } => {
            connection.authorize_as_person(&format!("disconnect {provider}"))?.disconnect_provider(&provider).await?;
            output.print_result(&json!({ "disconnected": provider }), |_| format!("{provider} is disconnected."))
        }
    }
}

fn format_connections(ConnectionList { connections, providers, .. }: &ConnectionList) -> String {
    if providers.is_empty() {
        return "The operator has added no provider. See `cordon operator add-provider --help`.".to_owned();
    }
    let format_provider = |provider: &ProviderSummary| match connections
        .iter()
        .find(|connection| connection.provider == provider.name)
    {
        Some(connection) => format!("{}: connected since {}", provider.name, format_timestamp(connection.created_at)),
        None => format!("{}: not connected", provider.name),
    };
    join_items(providers.iter().map(format_provider), "\n")
}
