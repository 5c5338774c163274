//! Checks each call's quota, rate limit, token status and channel membership. Nothing is cached between calls.

use cordon_core::{AuditRecord, Caller, api::AuditAction};
use cordon_store::{Reader, TokenStatus, Transaction};

use crate::{
    error::{Result, not_a_member_error, unauthenticated_error},
    service::Service,
};

impl Service {
    /// Returns the caller of `status` if the call may proceed. A rejection is audited under `action`.
    pub(super) async fn admit_call(&self, status: TokenStatus, action: AuditAction) -> Result<Caller> {
        if let Err(error) = self.check_admission(&status) {
            self.audit_error(AuditRecord::new(&status.caller, action), error.code).await;
            return Err(error);
        }
        Ok(status.caller)
    }

    fn check_admission(&self, status: &TokenStatus) -> Result<()> {
        // The quota is charged first, because the MCP handler reads the body even of a call that it rejects.
        self.quotas.admit(&status.caller)?;
        self.rate_limiter.check(&status.caller)?;
        check_token_status(status)
    }

    /// Takes the tenant's write lock, then revalidates `caller`. So nothing is written for a user who was just
    /// deactivated, or to a channel that was just deleted.
    pub(crate) async fn begin_transaction(&self, caller: &Caller) -> Result<Transaction<'_>> {
        let mut transaction = self.context.begin_transaction(&caller.into()).await?;
        check_caller(&mut transaction, caller).await?;
        Ok(transaction)
    }

    /// Checks the token and channel membership of `caller` again, for example after a long poll.
    pub(crate) async fn revalidate_caller(&self, caller: &Caller) -> Result<()> {
        check_caller(&mut self.store.reader(), caller).await
    }
}

async fn check_caller(reader: &mut Reader<'_>, caller: &Caller) -> Result<()> {
    let status = reader.get_token_status(caller).await?.ok_or_else(unauthenticated_error)?;
    check_token_status(&status)
}

fn check_token_status(status: &TokenStatus) -> Result<()> {
    if !status.is_valid {
        return Err(unauthenticated_error());
    }
    if !status.is_channel_member {
        return Err(not_a_member_error());
    }
    Ok(())
}
