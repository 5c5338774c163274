//! `cordon channels`.

use anyhow::Result;
use clap::Subcommand;
use cordon_client::{
    Client, Name,
    api::{Channel, ChannelSummary, ChannelUpdate, MemberUpdate},
};
use serde_json::json;

use super::erasure::ErasureArgs;
use crate::{
    connection::Connection,
    output::{ListLimit, Output, format_bool, format_cell},
};

#[derive(Subcommand)]
pub enum ChannelCommand {
    /// List channels (the default)
    List,
    /// Show a channel's members
    Show { name: Name },
    /// Create or update a channel. Omitted options keep their values
    Set {
        name: Name,
        /// All of its members, as a,b
        #[arg(long, value_delimiter = ',', num_args = 0..=1)]
        members: Option<Vec<Name>>,
        /// The members who are guests, as a,b
        #[arg(long, value_delimiter = ',', num_args = 0..=1)]
        guests: Option<Vec<Name>>,
        /// Whether it is shared with another organisation
        #[arg(long)]
        external: Option<bool>,
    },
    /// Add one member
    Add {
        name: Name,
        user: Name,
        #[arg(long)]
        guest: bool,
    },
    /// Remove one member
    Remove { name: Name, user: Name },
    /// Delete a channel, and erase its memories
    Delete {
        name: Name,
        #[command(flatten)]
        erasure: ErasureArgs,
    },
}

pub async fn run(command: Option<ChannelCommand>, connection: &Connection, output: Output) -> Result<()> {
    match command.unwrap_or(ChannelCommand::List) {
        ChannelCommand::List => list_channels(connection, output).await,
        ChannelCommand::Show { name } => {
            let client = connection.authorize_as_person(&format!("show the channel {name}"))?;
            output.print_result(&client.get_channel(&name).await?, format_channel)
        }
        ChannelCommand::Set { name, members, guests, external } => {
            let members_clause = members.as_ref().map(|members| format!(" and open it to {}", format_cell(members)));
            let client = connection
                .authorize_as_person(&format!("set the channel {name}{}", members_clause.unwrap_or_default()))?;
            let channel = client.put_channel(&name, &ChannelUpdate { members, guests, external }).await?;
            output.print_result(&channel, format_channel)
        }
        ChannelCommand::Add { name, user, guest } => {
            let client =
                connection.authorize_as_person(&format!("open the channel {name} and its memories to {user}"))?;
            client.add_member(&name, &user, &MemberUpdate { guest: guest.then_some(true) }).await?;
            output.print_result(&json!({ "added": user }), |_| format!("{user} is in {name}."))
        }
        ChannelCommand::Remove { name, user } => {
            let client = connection.authorize_as_person(&format!("remove {user} from the channel {name}"))?;
            client.remove_member(&name, &user).await?;
            output.print_result(&json!({ "removed": user }), |_| format!("{user} is not in {name}."))
        }
        ChannelCommand::Delete { name, erasure } => {
            let preview = async |client: &Client| client.preview_channel_deletion(&name).await;
            let erase = async |client: &Client| client.delete_channel(&name).await;
            erasure.run(&format!("delete the channel {name}"), connection, output, preview, erase).await
        }
    }
}

async fn list_channels(connection: &Connection, output: Output) -> Result<()> {
    let client = connection.authorize_as_person("list channels")?;
    let fetch_page = async |query| client.list_channels(&query).await.map(|page| (page.channels, page.next));
    let format_row = |channel: &ChannelSummary| {
        [
            channel.name.to_string(),
            channel.member_count.to_string(),
            format_bool(channel.is_member),
            format_bool(channel.has_outsiders),
            format_bool(channel.made_by_app),
        ]
    };
    output
        .print_table(
            ListLimit::ALL,
            fetch_page,
            ["NAME", "MEMBERS", "YOU ARE IN", "OUTSIDERS", "FROM AN APP"],
            format_row,
        )
        .await
}

fn format_channel(channel: &Channel) -> String {
    format!(
        "{}\n  members   {}\n  guests    {}\n  external  {}",
        channel.name,
        format_cell(&channel.members),
        format_cell(&channel.guests),
        format_bool(channel.external)
    )
}
