//! After a restore, reapplies the erasures and revocations in an audit export that is newer than the backup. It never
//! grants access or creates data.

use std::collections::{HashMap, HashSet};

use cordon_core::{
    AuditRecord, Name, Role,
    api::{AuditAction, AuditEvent},
};
use cordon_store::{Erasure, ErasureScope, GuestSource, Result, Store, Transaction};
use uuid::Uuid;

/// Builds the audit record that tells `tenant` that the store was restored.
pub fn build_restore_record(tenant: &Name) -> AuditRecord {
    AuditRecord::without_caller(tenant, AuditAction::StoreRestore)
}

/// Lets servers run for a restored `tenant`. `last_sequence` is that of the reapplied export, or `None` if the operator
/// has stated that there is nothing to reapply.
pub async fn complete_replay(store: &Store, tenant: &Name, last_sequence: Option<u64>) -> Result<()> {
    let target = last_sequence.map_or("nothing".to_owned(), |sequence| format!("complete {sequence}"));
    let record = AuditRecord::without_caller(tenant, AuditAction::StoreReapply).with_target(target);
    let mut transaction = store.begin(tenant).await?;
    transaction.delete_pending_replay(tenant).await?;
    transaction.append_audit(&[record]).await?;
    transaction.commit().await
}

/// Whether `event` removed something, or may have restricted access.
pub fn is_restriction(event: &AuditEvent) -> bool {
    event.outcome == "ok" && (parse_removal(event).is_some() || needs_manual_review(event))
}

fn needs_manual_review(event: &AuditEvent) -> bool {
    match event.action.parse() {
        Ok(AuditAction::PolicyChange | AuditAction::IdentityProviderAdd) => true,
        // `count` is the number of guest and external flags that it set. Events of store format 1 have none.
        Ok(AuditAction::ChannelChange) => event.count != Some(0),
        _ => false,
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ReplayOutcome {
    Applied,
    /// The event is older than the backup, or an earlier run applied it.
    AlreadyApplied,
    /// The event removed nothing, or the store does not have its tenant.
    Irrelevant,
    /// The event may have restricted access, but does not record how.
    NeedsManualReview,
}

enum Removal<'a> {
    Memories(&'a [Uuid]),
    Publications {
        memory_ids: &'a [Uuid],
    },
    Conversation {
        owner: &'a Name,
        channel: Option<&'a Name>,
        name: &'a Name,
    },
    User(Name),
    Role {
        user: Name,
        role: Role,
    },
    App(Name),
    Channel(Name),
    Members {
        channel: Name,
        users: Vec<Name>,
        remover: Option<&'a Name>,
    },
    Token(Uuid),
    TokenSecret(Uuid),
    Connection {
        provider: Name,
        user: Name,
    },
    Provider(Name),
    IdentityProvider,
    Webhook,
    /// The operator marked the user as a guest.
    WorkspaceAccess(Name),
}

pub struct AuditReplay<'a> {
    store: &'a Store,
    /// The keys of the events that have been reapplied, by tenant.
    applied_keys: HashMap<Name, HashSet<String>>,
}

impl<'a> AuditReplay<'a> {
    pub async fn start(store: &'a Store) -> Result<Self> {
        let mut applied_keys = HashMap::new();
        for tenant in store.reader().list_tenants().await? {
            store.chain_audit(&tenant).await?;
            let keys = store.reader().list_audit_targets(&tenant, AuditAction::StoreReapply).await?;
            applied_keys.insert(tenant, keys);
        }
        Ok(Self { store, applied_keys })
    }

    pub async fn apply_event(&mut self, event: &AuditEvent) -> Result<ReplayOutcome> {
        let tenant = &event.tenant;
        let Some(applied_keys) = self.applied_keys.get_mut(tenant).filter(|_| is_restriction(event)) else {
            return Ok(ReplayOutcome::Irrelevant);
        };
        // `sequence` alone is not unique: the restored store reuses the numbers after the backup for new events.
        let event_key = format!("{} {} {}", event.action, event.sequence, event.at);
        if applied_keys.contains(&event_key) || self.store.reader().has_audit_event(event).await? {
            return Ok(ReplayOutcome::AlreadyApplied);
        }
        let Some(removal) = parse_removal(event) else { return Ok(ReplayOutcome::NeedsManualReview) };

        let mut transaction = self.store.begin(tenant).await?;
        let erasure = apply_removal(&mut transaction, tenant, removal).await?;
        let mut records = vec![AuditRecord::without_caller(tenant, AuditAction::StoreReapply).with_target(&event_key)];
        // The original event is recorded again, so that this store's export also suffices to replay onto the backup.
        let erase_record = AuditRecord::without_caller(tenant, AuditAction::MemoryErase);
        records.extend(erase_record.build_erasure_records(&erasure.ids_by_owner));
        if event.action.parse() != Ok(AuditAction::MemoryErase) {
            records
                .push(AuditRecord { event: AuditEvent { sequence: 0, count: None, ..event.clone() }, subject: None });
        }
        transaction.append_audit(&records).await?;
        transaction.commit().await?;
        applied_keys.insert(event_key);
        Ok(ReplayOutcome::Applied)
    }
}

fn parse_removal(event: &AuditEvent) -> Option<Removal<'_>> {
    let target = event.target.as_deref().unwrap_or_default();
    let (first, second) = target.split_once(' ').unwrap_or((target, ""));
    Some(match event.action.parse().ok()? {
        AuditAction::MemoryErase => Removal::Memories(&event.memory_ids),
        AuditAction::PublicationWithdraw => Removal::Publications { memory_ids: &event.memory_ids },
        AuditAction::ConversationEnd => Removal::Conversation {
            owner: event.user.as_ref()?,
            channel: event.channel.as_ref(),
            name: event.conversation.as_ref()?,
        },
        AuditAction::UserDeactivate => Removal::User(first.parse().ok()?),
        AuditAction::RoleRemove => Removal::Role { user: first.parse().ok()?, role: second.parse().ok()? },
        AuditAction::AppRemove => Removal::App(first.parse().ok()?),
        AuditAction::ChannelDelete => Removal::Channel(first.parse().ok()?),
        AuditAction::MemberRemove => Removal::Members {
            channel: first.parse().ok()?,
            users: second.split(' ').map(|user| user.parse().ok()).collect::<Option<_>>()?,
            remover: event.user.as_ref(),
        },
        AuditAction::TokenRevoke => Removal::Token(first.parse().ok()?),
        AuditAction::TokenRotate => Removal::TokenSecret(first.parse().ok()?),
        AuditAction::ConnectionRemove => {
            Removal::Connection { provider: first.parse().ok()?, user: second.parse().ok()? }
        }
        AuditAction::ProviderRemove => Removal::Provider(first.parse().ok()?),
        AuditAction::IdentityProviderRemove => Removal::IdentityProvider,
        AuditAction::WebhookRemove => Removal::Webhook,
        AuditAction::UserAdd if second.split(' ').any(|word| word == "guest") => {
            Removal::WorkspaceAccess(first.parse().ok()?)
        }
        _ => return None,
    })
}

/// Returns the memories that `removal` erased, if any.
async fn apply_removal(transaction: &mut Transaction<'_>, tenant: &Name, removal: Removal<'_>) -> Result<Erasure> {
    match removal {
        Removal::Memories(ids) => return transaction.erase_memories_by_id(tenant, ids).await,
        Removal::Conversation { owner, channel, name } => {
            return transaction.erase_audiences(tenant, ErasureScope::Conversation { owner, channel, name }).await;
        }
        Removal::User(user) => {
            transaction.deactivate_user(tenant, &user).await?;
            transaction.revoke_access_requests_by_user(tenant, &user).await?;
            transaction.delete_connections(tenant, &user, None).await?;
            return transaction.erase_audiences(tenant, ErasureScope::User(&user)).await;
        }
        Removal::Channel(channel) => {
            transaction.remove_channel(tenant, &channel).await?;
            return transaction.erase_audiences(tenant, ErasureScope::Channel(&channel)).await;
        }
        Removal::Publications { memory_ids } => {
            transaction.withdraw_publications_by_memory_id(tenant, memory_ids).await?;
        }
        Removal::Role { user, role } => transaction.remove_role(tenant, &user, role).await.map(drop)?,
        Removal::App(app) => transaction.remove_app(tenant, &app).await.map(drop)?,
        Removal::Members { channel, users, remover } => {
            transaction.remove_members_by_name(tenant, &channel, &users, remover).await?;
        }
        Removal::IdentityProvider => transaction.remove_identity_provider(tenant).await.map(drop)?,
        Removal::Webhook => transaction.set_webhook(tenant, None).await?,
        Removal::WorkspaceAccess(user) => transaction.mark_guests(tenant, &[user], true, GuestSource::Operator).await?,
        Removal::Token(id) => transaction.revoke_token_by_id(tenant, id).await?,
        Removal::TokenSecret(id) => transaction.invalidate_token_secret(tenant, id).await?,
        Removal::Connection { provider, user } => {
            transaction.delete_connections(tenant, &user, Some(&provider)).await?;
        }
        Removal::Provider(provider) => transaction.remove_provider(tenant, &provider).await.map(drop)?,
    }
    Ok(Erasure::default())
}
