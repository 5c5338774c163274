//! Reads and updates policy. An update reaches stored memories in the background, and each before it is next served.

use std::time::Duration;

use cordon_core::{
    AuditRecord, Caller, ErrorCode, Name,
    api::{AuditAction, Backlog, PersonalPolicy, Policy, PolicyUpdate},
};
use cordon_store::Transaction;

use super::{transaction::MAX_ATTEMPTS, validate::validate_shown_categories};
use crate::{
    error::{Result, policy_changing_error},
    policy_cache::CompiledPolicy,
    service::Service,
    waiter::Waiter,
    workers::apply_tenant_retention_changes,
};

/// An update waits this long for reprojection, which is enough for a small store to finish.
const REPROJECTION_WAIT_SECONDS: u32 = 2;
/// An update applies a change of retention for this long, and leaves the rest to the worker.
const RETENTION_TIMEOUT: Duration = Duration::from_secs(5);

impl Service {
    /// Returns the tenant's policy and its revision.
    pub async fn get_policy(&self, caller: &Caller) -> Result<(Policy, i64)> {
        self.run_audited(AuditRecord::new(caller, AuditAction::PolicyRead), async |_| {
            caller.require_admin()?;
            Ok(self.store.reader().get_policy(&caller.tenant).await?)
        })
        .await
    }

    /// Returns the new policy and its revision. With `expected_revisions`, the saved revision must be one of those.
    pub async fn update_policy(
        &self,
        caller: &Caller,
        update: PolicyUpdate,
        expected_revisions: Option<&[i64]>,
    ) -> Result<(Policy, i64)> {
        self.run_audited(AuditRecord::new(caller, AuditAction::PolicyChange), async |audit| {
            caller.require_admin()?;
            for _ in 0..MAX_ATTEMPTS {
                let (old, revision) = self.store.reader().get_policy(&caller.tenant).await?;
                if expected_revisions.is_some_and(|expected| !expected.contains(&revision)) {
                    return Err(ErrorCode::Conflict.with_detail(
                        "The policy has changed since it was read. Read it again, and repeat the change.",
                    ));
                }
                let new = old.with_update(update.clone());
                let rules = self.compile_draft(&caller.tenant, &old, &new).await?;
                let Some(mut transaction) = self.begin_at_policy_revision(caller, revision).await? else { continue };
                write_policy(&mut transaction, &caller.tenant, &old, &new).await?;
                audit.commit(transaction).await?;
                let revision = revision + 1;
                self.context.policies.insert(&caller.tenant, CompiledPolicy { policy: new.clone(), rules, revision });
                if old.retention_seconds != new.retention_seconds {
                    // The change is durable, and the worker resumes it after an error.
                    let _ = apply_tenant_retention_changes(&self.context, &caller.tenant, RETENTION_TIMEOUT).await;
                }
                self.wait_for_reprojection(&caller.tenant).await;
                return Ok((new, revision));
            }
            Err(policy_changing_error())
        })
        .await
    }

    pub async fn get_personal_policy(&self, caller: &Caller) -> Result<PersonalPolicy> {
        self.run_audited_on_error(AuditRecord::new(caller, AuditAction::PolicyRead), async |_| {
            Ok(self.store.reader().get_personal_policy(&caller.tenant, &caller.require_person()?.user).await?)
        })
        .await
    }

    pub async fn update_personal_policy(&self, caller: &Caller, policy: PersonalPolicy) -> Result<PersonalPolicy> {
        self.run_audited(AuditRecord::new(caller, AuditAction::PolicyChange), async |audit| {
            let user = &caller.require_person()?.user;
            audit.event.target = Some(user.to_string());
            validate_shown_categories(&policy.show_in_private)?;
            let mut transaction = self.begin_transaction(caller).await?;
            transaction.set_personal_policy(&caller.tenant, user, &policy).await?;
            audit.commit(transaction).await?;
            self.wait_for_reprojection(&caller.tenant).await;
            Ok(policy)
        })
        .await
    }

    pub async fn get_backlog(&self, caller: &Caller) -> Result<Backlog> {
        self.run_audited_on_error(AuditRecord::new(caller, AuditAction::PolicyRead), async |_| {
            caller.require_admin()?;
            Ok(self.store.reader().get_backlog(&caller.tenant).await?)
        })
        .await
    }

    async fn wait_for_reprojection(&self, tenant: &Name) {
        let mut waiter = Waiter::new(&self.context, REPROJECTION_WAIT_SECONDS);
        self.workers.policy_changed.notify_one();
        while self.store.reader().get_backlog(tenant).await.is_ok_and(|backlog| backlog.reprojecting > 0) {
            if !waiter.wait(|_| true).await {
                return;
            }
        }
    }
}

/// Stores `new`, and marks the projections and expiry times that it changes.
async fn write_policy(transaction: &mut Transaction<'_>, tenant: &Name, old: &Policy, new: &Policy) -> Result<()> {
    transaction.set_policy(tenant, new).await?;
    let affects_every_audience = !old.has_same_rules(new);
    if affects_every_audience || old.show_in_private != new.show_in_private {
        transaction.mark_projections_stale(tenant, !affects_every_audience).await?;
    }
    for kind in old.retention_seconds.keys().chain(new.retention_seconds.keys()) {
        let seconds = new.retention_seconds.get(kind);
        if seconds != old.retention_seconds.get(kind) {
            transaction.start_retention_change(tenant, *kind, seconds.copied()).await?;
        }
    }
    Ok(())
}
