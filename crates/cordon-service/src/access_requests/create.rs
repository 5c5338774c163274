//! Creates an access request.

use std::collections::BTreeSet;

use cordon_core::{
    AccessState, AuditRecord, Caller,
    api::{AuditAction, CreatedAccessRequest, NewAccessRequest},
    authz::{access_request, memory::Permission},
    limits,
};
use cordon_store::{AccessRequestPayload, StoredAccessRequest};
use uuid::Uuid;

use super::commit::set_audit_request;
use crate::{
    error::{Result, memory_not_found_error},
    service::Service,
};

impl Service {
    pub async fn create_access_request(&self, caller: &Caller, body: NewAccessRequest) -> Result<CreatedAccessRequest> {
        let record = AuditRecord::new(caller, AuditAction::AccessRequest).with_memory(body.memory_id);
        self.run_audited(record, async |audit| {
            let viewer = caller.require_user()?;
            limits::check_required("reason", &body.reason, limits::MAX_REASON_BYTES)?;
            limits::check_count("findings", body.findings.as_ref().map_or(0, Vec::len), limits::MAX_FINDING_NUMBERS)?;
            let ttl_seconds =
                limits::check_range("ttl_seconds", body.ttl_seconds, 1..=limits::MAX_REQUEST_TTL_SECONDS)?
                    .unwrap_or(limits::DEFAULT_REQUEST_TTL_SECONDS);
            let memory = self.context.load_fresh_memory(viewer, Permission::RequestAccess, body.memory_id).await?;
            audit.subject = Some(memory.owner.clone());
            let reason = self.mask_reason(&caller.tenant, Some(body.reason)).await?;

            let mut transaction = self.begin_transaction(caller).await?;
            let current = transaction.load_record(viewer, Permission::RequestAccess, memory.id).await?;
            let current = current.ok_or_else(memory_not_found_error)?;
            memory.check_ready()?;
            memory.check_unchanged(&current)?;
            let attributes = access_request::build_attributes(viewer, &current.attributes());
            let requested_findings = access_request::select_findings(
                memory.findings(),
                body.findings.as_deref(),
                attributes.is_investigation,
            )?;
            let releasable = requested_findings.iter().filter(|finding| access_request::is_releasable(finding));
            let numbers: BTreeSet<u32> = releasable.map(|finding| finding.number).collect();
            access_request::check_grant_not_empty(&attributes, &numbers)?;
            let request = StoredAccessRequest {
                id: Uuid::now_v7(),
                memory_id: current.id,
                stored_audience: current.stored_audience,
                attributes,
                state: AccessState::new(numbers, transaction.now.plus_seconds(ttl_seconds)),
                payload: AccessRequestPayload {
                    reason,
                    requested_findings,
                    omitted_findings: Vec::new(),
                    decisions: Vec::new(),
                },
                created_at: transaction.now,
            };
            let handle = transaction.insert_access_request(&request).await?;
            set_audit_request(audit, &request);
            self.commit_access_request(transaction, &request, audit).await?;
            let AccessState { status, expires_at, .. } = request.state;
            Ok(CreatedAccessRequest { id: request.id, status, handle: handle.expose(), expires_at })
        })
        .await
    }
}
