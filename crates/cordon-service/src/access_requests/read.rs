//! The protected read: the only way that a masked finding is served to anyone but its owner.

use cordon_bus::Notification;
use cordon_core::{
    AccessRequestStatus, AuditRecord, Caller, Text, Viewer,
    api::{AuditAction, ProtectedReadRequest, ProtectedReadResponse},
    authz::{access_request, memory::Permission},
};
use cordon_store::{MemoryRecord, Reader, StoredAccessRequest};

use super::commit::{request_not_found_error, set_audit_request};
use crate::{error::Result, service::Service};

impl Service {
    pub async fn read_protected(&self, caller: &Caller, body: ProtectedReadRequest) -> Result<ProtectedReadResponse> {
        self.run_audited(AuditRecord::new(caller, AuditAction::AccessRead), async |audit| {
            let viewer = caller.require_user()?;
            let mut waiter = self.start_long_poll(body.wait)?;
            let memory_id = loop {
                let (request, _) =
                    load_request_by_handle(&mut self.store.reader(), viewer, &body.handle, audit).await?;
                let is_pending = request.state.status == AccessRequestStatus::Pending;
                if !is_pending || !self.wait_for_request_change(caller, &mut waiter, Some(request.id)).await? {
                    // Fails before any text is decrypted. The transaction below repeats this check.
                    request.state.clone().consume_read(self.now())?;
                    break request.memory_id;
                }
            };
            let principal = access_request::get_grant_viewer(viewer);
            let memory = self.context.load_fresh_memory(&principal, Permission::RequestAccess, memory_id).await?;
            memory.check_ready()?;
            // A concurrent erasure makes this fail. The transaction reports that as `not_found`, so `?` comes after it.
            let original = self.store.reader().load_original(&memory).await;
            let policy = self.context.policies.get(&caller.tenant).await?;

            // The read is counted in the same transaction as its audit record.
            let mut transaction = self.begin_transaction(caller).await?;
            let (mut request, current) = load_request_by_handle(&mut transaction, viewer, &body.handle, audit).await?;
            request.state.consume_read(self.now())?;
            memory.check_unchanged(&current)?;
            let original = original?;
            transaction.update_access_request(&request).await?;
            audit.commit(transaction).await?;
            self.context.bus.notify(Notification::Request(request.id));

            let findings = if access_request::can_read_shown_findings(viewer, &current.attributes()) {
                memory.findings().to_vec()
            } else {
                access_request::mask_shown_findings(memory.findings())
            };
            let restored_numbers = access_request::select_restored_numbers(
                &request.attributes,
                &request.state,
                &request.payload.requested_findings,
                &findings,
                &policy.policy,
            );
            let is_private = memory.stored_audience.audience.is_private();
            let Text { title, summary, content, tags } =
                cordon_classify::render(&original.text, &findings, &restored_numbers, is_private);
            Ok(ProtectedReadResponse { title, summary, content, tags, reads_left: request.state.terms.read_count })
        })
        .await
    }
}

/// Returns the handle's request and memory, if `viewer` may read them in this room.
async fn load_request_by_handle(
    reader: &mut Reader<'_>,
    viewer: &Viewer,
    handle: &str,
    record: &mut AuditRecord,
) -> Result<(StoredAccessRequest, MemoryRecord)> {
    let request = reader.find_access_request_by_handle(viewer, handle).await?.ok_or_else(request_not_found_error)?;
    set_audit_request(record, &request);
    let principal = access_request::get_grant_viewer(viewer);
    let memory = reader.load_record(&principal, Permission::RequestAccess, request.memory_id).await?;
    access_request::check_can_read(viewer, memory.as_ref().map(MemoryRecord::attributes).as_ref())?;
    Ok((request, memory.ok_or_else(request_not_found_error)?))
}
