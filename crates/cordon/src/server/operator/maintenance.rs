//! The `cordon operator` commands that require an existing store.

use std::path::Path;

use anyhow::{Result, ensure};
use clap::Subcommand;
use cordon_core::Name;
use cordon_service::{operator, parse_safe_url};
use cordon_store::{OpenedStore, Store, Webhook, WebhookFormat};
use uuid::Uuid;

use super::reapply;
use super::rotate_key::{RotateKeyArgs, rotate_key};
use crate::{output::print_stdout, server::settings::StoreSettings};

#[derive(Subcommand)]
pub enum MaintenanceCommand {
    /// List the memories that could not be classified: tenant, id, owner and time
    Withheld { tenant: Option<Name> },
    /// Have withheld memories classified again
    Retry {
        tenant: Name,
        /// [default: all of the tenant's]
        ids: Vec<Uuid>,
    },
    /// Replace the master key and all keys under it, and re-encrypt the store; servers keep running
    RotateKey(RotateKeyArgs),
    /// After a restore, apply the erasures, revocations and removals of a later audit export
    Reapply(reapply::ReapplyArgs),
    /// Send a tenant's requests and decisions to a URL, and print a new signing secret
    SetWebhook {
        tenant: Name,
        /// https, or http on loopback. Pass one that holds a secret, as Slack's do, in the environment
        #[arg(env = "CORDON_WEBHOOK_URL", hide_env_values = true)]
        url: String,
        /// Send a message that Slack's incoming webhooks accept
        #[arg(long)]
        slack: bool,
    },
    /// Remove the webhook, and discard its undelivered events
    RemoveWebhook { tenant: Name },
}

pub async fn run(command: MaintenanceCommand, settings: &StoreSettings) -> Result<()> {
    let OpenedStore { store, key_file, .. } = settings.open_existing().await?;
    let result = execute_command(&store, &key_file, command).await;
    store.close().await;
    result
}

async fn execute_command(store: &Store, key_file: &Path, command: MaintenanceCommand) -> Result<()> {
    match command {
        MaintenanceCommand::Withheld { tenant } => list_withheld(store, tenant).await,
        MaintenanceCommand::Retry { tenant, ids } => {
            retry_withheld(store, &require_tenant(store, tenant).await?, ids).await
        }
        MaintenanceCommand::RotateKey(args) => rotate_key(store, key_file, args).await,
        MaintenanceCommand::Reapply(args) => reapply::run(store, args).await,
        MaintenanceCommand::SetWebhook { tenant, url, slack } => {
            let url = parse_safe_url(&url).map_err(anyhow::Error::msg)?;
            let webhook = Webhook::new(url.into(), if slack { WebhookFormat::Slack } else { WebhookFormat::Json })?;
            operator::set_webhook(store, &require_tenant(store, tenant).await?, Some(&webhook)).await?;
            print_stdout(webhook.encode_secret())
        }
        MaintenanceCommand::RemoveWebhook { tenant } => {
            ensure!(store.reader().get_webhook(&tenant).await?.is_some(), "{tenant} has no webhook");
            Ok(operator::set_webhook(store, &tenant, None).await?)
        }
    }
}

async fn require_tenant(store: &Store, tenant: Name) -> Result<Name> {
    ensure!(store.reader().list_tenants().await?.contains(&tenant), "there is no tenant {tenant}");
    Ok(tenant)
}

async fn list_withheld(store: &Store, tenant_filter: Option<Name>) -> Result<()> {
    let tenants = match tenant_filter {
        Some(tenant) => vec![require_tenant(store, tenant).await?],
        None => store.reader().list_tenants().await?,
    };
    for tenant in tenants {
        for memory in store.reader().list_withheld_memories(&tenant).await? {
            print_stdout(format_args!("{tenant}\t{}\t{}\t{}", memory.id, memory.owner, memory.created_at))?;
        }
    }
    Ok(())
}

async fn retry_withheld(store: &Store, tenant: &Name, mut ids: Vec<Uuid>) -> Result<()> {
    if ids.is_empty() {
        ids = store.reader().list_withheld_memories(tenant).await?.iter().map(|memory| memory.id).collect();
    }
    ids.sort_unstable();
    ids.dedup();
    let queued_count = operator::requeue_withheld_memories(store, tenant, &ids).await?.len();
    print_stdout(format_args!("Queued {queued_count} for classification."))?;
    ensure!(queued_count == ids.len(), "{} of those ids name no withheld memory of {tenant}", ids.len() - queued_count);
    Ok(())
}
