//! Audits and commits a change to an access request.

use cordon_core::{ApiError, AuditRecord};
use cordon_store::{StoredAccessRequest, Transaction};

use crate::{audit::PendingAudit, error::Result, service::Service};

pub(super) fn request_not_found_error() -> ApiError {
    ApiError::not_found("request")
}

/// Names `request` in `record`, and lets the memory's owner read that record.
pub(super) fn set_audit_request(record: &mut AuditRecord, request: &StoredAccessRequest) {
    *record = record.clone().with_access_request(request.id, request.memory_id, &request.attributes.owner);
}

impl Service {
    pub(super) async fn commit_access_request(
        &self,
        transaction: Transaction<'_>,
        request: &StoredAccessRequest,
        audit: &mut PendingAudit,
    ) -> Result<()> {
        // The webhook is the whole tenant's, so it is not told of an owner-only request.
        let webhook_status = (!request.attributes.is_owner_only).then(|| request.state.status.to_string());
        self.commit_and_notify(transaction, audit, request.id, webhook_status).await
    }
}
