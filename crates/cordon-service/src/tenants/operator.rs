//! The operator's commands. They run directly on the store, whether or not a server is running.

use std::path::{Path, PathBuf};

use cordon_core::{
    AuditRecord, Name, Roles,
    api::{AuditAction, TokenKind, TokenSummary},
};
use cordon_store::{GuestSource, Provider, Result, Store, StoredToken, Transaction, Webhook};
use uuid::Uuid;

use crate::auth::build_token_summary;

const REQUEUE_BATCH_SIZE: usize = 500;

pub struct NewUser<'a> {
    pub tenant: &'a Name,
    pub user: &'a Name,
    /// Added to the user's existing roles.
    pub roles: Roles,
    /// `None` leaves the user's guest flag unchanged.
    pub is_guest: Option<bool>,
}

pub struct OwnerTokens {
    pub person: String,
    pub agent: String,
}

/// Creates the tenant and the user if they do not exist, and returns a new person token. A deactivated user is
/// reactivated, without anything that deactivation removed.
pub async fn add_user(store: &Store, new_user: &NewUser<'_>) -> Result<String> {
    let mut transaction = store.begin(new_user.tenant).await?;
    let token = upsert_user_with_token(&mut transaction, new_user).await?;
    transaction.commit().await?;
    Ok(token)
}

/// Creates the tenant and the app if they do not exist, and returns a new app token.
pub async fn add_app(
    store: &Store,
    tenant: &Name,
    app: &Name,
    issues_person_tokens: bool,
    roles: Roles,
) -> Result<String> {
    let mut transaction = store.begin(tenant).await?;
    transaction.add_tenant(tenant).await?;
    transaction.add_app(tenant, app, issues_person_tokens, roles).await?;
    transaction.append_audit(&[AuditRecord::without_caller(tenant, AuditAction::AppAdd).with_target(app)]).await?;
    let summary = TokenSummary { app: Some(app.clone()), ..build_token_summary(TokenKind::App, transaction.now) };
    let token = issue_token(&mut transaction, tenant, summary, Roles::NONE).await?;
    transaction.commit().await?;
    Ok(token)
}

/// Adds a provider, or replaces its settings. Existing connections to it are kept.
pub async fn add_provider(store: &Store, tenant: &Name, name: &Name, provider: &Provider) -> Result<()> {
    let mut transaction = store.begin(tenant).await?;
    transaction.add_tenant(tenant).await?;
    transaction.put_provider(tenant, name, provider).await?;
    let record = AuditRecord::without_caller(tenant, AuditAction::ProviderAdd).with_target(name);
    transaction.append_audit(&[record]).await?;
    transaction.commit().await
}

/// Also deletes every user's connection to the provider. Returns false if the provider does not exist.
pub async fn remove_provider(store: &Store, tenant: &Name, name: &Name) -> Result<bool> {
    let mut transaction = store.begin(tenant).await?;
    if !transaction.remove_provider(tenant, name).await? {
        return Ok(false);
    }
    let record = AuditRecord::without_caller(tenant, AuditAction::ProviderRemove).with_target(name);
    transaction.append_audit(&[record]).await?;
    transaction.commit().await?;
    Ok(true)
}

/// Creates the store's first tenant, its owner and the owner's agent. Returns `None` if the store already has a tenant.
pub async fn add_first_owner(store: &Store, owner: &NewUser<'_>, agent: &Name) -> Result<Option<OwnerTokens>> {
    let mut transaction = store.begin(owner.tenant).await?;
    if !transaction.list_tenants().await?.is_empty() {
        return Ok(None);
    }
    let person_token = upsert_user_with_token(&mut transaction, owner).await?;
    let summary = TokenSummary {
        user: Some(owner.user.clone()),
        agent: Some(agent.clone()),
        ..build_token_summary(TokenKind::Agent, transaction.now)
    };
    let agent_token = issue_token(&mut transaction, owner.tenant, summary, Roles::NONE).await?;
    transaction.commit().await?;
    Ok(Some(OwnerTokens { person: person_token, agent: agent_token }))
}

/// Queues the withheld memories among `ids` for classification, and returns their ids.
pub async fn requeue_withheld_memories(store: &Store, tenant: &Name, ids: &[Uuid]) -> Result<Vec<Uuid>> {
    let mut requeued_ids = Vec::new();
    for batch in ids.chunks(REQUEUE_BATCH_SIZE) {
        let mut transaction = store.begin(tenant).await?;
        let withheld_ids = transaction.requeue_withheld_memories(tenant, batch).await?;
        let records: Vec<AuditRecord> = withheld_ids
            .iter()
            .map(|id| AuditRecord::without_caller(tenant, AuditAction::MemoryRetry).with_memory(*id))
            .collect();
        transaction.append_audit(&records).await?;
        transaction.commit().await?;
        requeued_ids.extend(withheld_ids);
    }
    Ok(requeued_ids)
}

/// Sets the tenant's webhook, or removes it if `webhook` is `None`.
pub async fn set_webhook(store: &Store, tenant: &Name, webhook: Option<&Webhook>) -> Result<()> {
    let mut transaction = store.begin(tenant).await?;
    transaction.set_webhook(tenant, webhook).await?;
    let action = if webhook.is_some() { AuditAction::WebhookSet } else { AuditAction::WebhookRemove };
    transaction.append_audit(&[AuditRecord::without_caller(tenant, action)]).await?;
    transaction.commit().await
}

/// Records the rotation of the master key in every tenant's audit log.
/// Returns the file that holds the old master key. See [`Store::rotate_keys`].
pub async fn rotate_keys(store: &Store, target_file: Option<&Path>) -> Result<PathBuf> {
    store.rotate_keys(target_file, |tenant| AuditRecord::without_caller(tenant, AuditAction::KeyRotate)).await
}

/// Returns the secret of the new person token.
async fn upsert_user_with_token(transaction: &mut Transaction<'_>, new_user: &NewUser<'_>) -> Result<String> {
    let NewUser { tenant, user, roles, is_guest } = *new_user;
    transaction.add_tenant(tenant).await?;
    transaction.add_users(tenant, std::slice::from_ref(user)).await?;
    transaction.grant_roles(tenant, user, roles).await?;
    if let Some(is_guest) = is_guest {
        transaction.mark_guests(tenant, std::slice::from_ref(user), is_guest, GuestSource::Operator).await?;
    }
    let mut role_suffix: String = roles.to_vec().into_iter().map(|role| format!(" {role}")).collect();
    if is_guest == Some(true) {
        role_suffix += " guest";
    }
    let record = AuditRecord::without_caller(tenant, AuditAction::UserAdd).with_target(format!("{user}{role_suffix}"));
    transaction.append_audit(&[record]).await?;
    let summary = TokenSummary { user: Some(user.clone()), ..build_token_summary(TokenKind::Person, transaction.now) };
    issue_token(transaction, tenant, summary, Roles::ALL).await
}

async fn issue_token(
    transaction: &mut Transaction<'_>,
    tenant: &Name,
    summary: TokenSummary,
    role_mask: Roles,
) -> Result<String> {
    let record = AuditRecord::without_caller(tenant, AuditAction::TokenIssue).with_target(summary.id);
    transaction.append_audit(&[record]).await?;
    let secret = transaction.add_token(&StoredToken { tenant: tenant.clone(), summary, role_mask }).await?;
    Ok(secret.expose())
}
