//! Counts the memories that a command would erase, and asks before it erases them.

use anyhow::Result;
use clap::Args;
use cordon_client::{Client, api::ErasureResult};

use crate::{
    connection::Connection,
    output::{Output, format_erased_count, format_memory_count},
};

#[derive(Args)]
pub struct ErasureArgs {
    /// Only count the memories that would be erased
    #[arg(long)]
    dry_run: bool,
    /// Do not ask first. For scripts that set CORDON_TOKEN: the profile's person token always needs a terminal
    #[arg(long, short, conflicts_with = "dry_run")]
    yes: bool,
}

impl ErasureArgs {
    /// `action` is a verb phrase. `preview` is the dry run of `erase`.
    pub async fn run(
        self,
        action: &str,
        connection: &Connection,
        output: Output,
        preview: impl AsyncFnOnce(&Client) -> cordon_client::Result<ErasureResult>,
        erase: impl AsyncFnOnce(&Client) -> cordon_client::Result<ErasureResult>,
    ) -> Result<()> {
        if self.dry_run {
            let client = connection.authorize_as_person(&format!("count what would be erased to {action}"))?;
            return output.print_result(&preview(&client).await?, format_preview);
        }
        let fetch_preview = async |client: &Client| Ok(format_preview(&preview(client).await?));
        let client = connection.authorize_irreversible_action(action, self.yes, fetch_preview).await?;
        output.print_result(&erase(&client).await?, format_erased_count)
    }
}

fn format_preview(preview: &ErasureResult) -> String {
    format!("This would erase {}.", format_memory_count(preview.erased))
}
