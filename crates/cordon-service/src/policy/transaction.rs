//! Begins a transaction that depends on the tenant's policy, without compiling or applying that policy under the lock.

use std::sync::Arc;

use cordon_core::Caller;
use cordon_store::Transaction;

use crate::{
    error::{Result, policy_changing_error},
    policy_cache::CompiledPolicy,
    service::Service,
};

pub(super) const MAX_ATTEMPTS: u32 = 8;

impl Service {
    /// Runs `prepare` on the tenant's policy, then begins a transaction in which that policy is still current.
    pub(crate) async fn begin_with_policy<T>(
        &self,
        caller: &Caller,
        prepare: impl Fn(Arc<CompiledPolicy>) -> Result<T>,
    ) -> Result<(Transaction<'_>, T)> {
        for _ in 0..MAX_ATTEMPTS {
            let policy = self.context.policies.get(&caller.tenant).await?;
            let revision = policy.revision;
            let prepared = prepare(policy)?;
            if let Some(transaction) = self.begin_at_policy_revision(caller, revision).await? {
                return Ok((transaction, prepared));
            }
        }
        Err(policy_changing_error())
    }

    /// Returns `None` if the tenant's policy is no longer at `revision`.
    pub(super) async fn begin_at_policy_revision(
        &self,
        caller: &Caller,
        revision: i64,
    ) -> Result<Option<Transaction<'_>>> {
        let mut transaction = self.begin_transaction(caller).await?;
        let is_current = transaction.get_policy_revision(&caller.tenant).await? == revision;
        Ok(is_current.then_some(transaction))
    }
}
