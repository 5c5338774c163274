//! Runs a use case so that no result leaves before its audit record is committed.

use std::ops::{Deref, DerefMut};

use cordon_core::{AuditRecord, Caller, ErrorCode, api::AuditAction};
use cordon_store::Transaction;

use crate::{error::Result, scheduler::UserKey, service::Service};

/// The audit record of a running use case, which fills in its fields.
pub(crate) struct PendingAudit {
    record: AuditRecord,
    /// False once a transaction has committed the record, and for reads that return no text.
    is_required_on_success: bool,
}

impl PendingAudit {
    /// For a read under [`Service::run_audited_on_error`] that turns out to return text.
    pub fn require_on_success(&mut self) {
        self.is_required_on_success = true;
    }

    /// Commits `transaction` together with this record.
    pub async fn commit(&mut self, transaction: Transaction<'_>) -> Result<()> {
        let records = [self.record.clone()];
        self.commit_with(transaction, &records).await
    }

    /// Commits `transaction` together with `records`, which replace this record.
    pub async fn commit_with(&mut self, mut transaction: Transaction<'_>, records: &[AuditRecord]) -> Result<()> {
        transaction.append_audit(records).await?;
        transaction.commit().await?;
        self.is_required_on_success = false;
        Ok(())
    }
}

impl Deref for PendingAudit {
    type Target = AuditRecord;

    fn deref(&self) -> &AuditRecord {
        &self.record
    }
}

impl DerefMut for PendingAudit {
    fn deref_mut(&mut self) -> &mut AuditRecord {
        &mut self.record
    }
}

impl Service {
    /// Runs `operation`, and returns its result once `record` is committed, with the error's code if it failed.
    pub(crate) async fn run_audited<T>(
        &self,
        record: AuditRecord,
        operation: impl AsyncFnOnce(&mut PendingAudit) -> Result<T>,
    ) -> Result<T> {
        self.run_with_audit(PendingAudit { record, is_required_on_success: true }, operation).await
    }

    /// For a read that returns no text, which is audited only if it fails.
    pub(crate) async fn run_audited_on_error<T>(
        &self,
        record: AuditRecord,
        operation: impl AsyncFnOnce(&mut PendingAudit) -> Result<T>,
    ) -> Result<T> {
        self.run_with_audit(PendingAudit { record, is_required_on_success: false }, operation).await
    }

    async fn run_with_audit<T>(
        &self,
        mut audit: PendingAudit,
        operation: impl AsyncFnOnce(&mut PendingAudit) -> Result<T>,
    ) -> Result<T> {
        let key = UserKey { tenant: audit.event.tenant.clone(), user: audit.event.user.clone() };
        let _reservation = self.context.scheduler.reserve_core_for_call(key.clone());
        let result = key.scope(operation(&mut audit)).await;
        match &result {
            Ok(_) if audit.is_required_on_success => self.audit_writer.commit(audit.record).await?,
            Ok(_) => {}
            Err(error) => self.audit_error(audit.record, error.code).await,
        }
        result
    }

    /// For a handler that rejects a request before any use case runs, as when its body does not parse.
    pub async fn audit_rejected_request(&self, caller: &Caller, action: AuditAction, code: ErrorCode) {
        self.audit_error(AuditRecord::new(caller, action), code).await;
    }

    pub(crate) async fn audit_error(&self, record: AuditRecord, code: ErrorCode) {
        metrics::counter!("cordon_refusals", "code" => <&str>::from(code)).increment(1);
        let record = record.with_error(code);
        if matches!(code, ErrorCode::Unavailable | ErrorCode::RateLimited) {
            // Waiting on a store that is down or overloaded would add to its load.
            self.audit_writer.try_enqueue(record);
        } else {
            // An error holds no text, so it is returned even if its record cannot be written.
            let _ = self.audit_writer.commit(record).await;
        }
    }
}
