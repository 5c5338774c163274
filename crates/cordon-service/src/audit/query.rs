//! Listing audit events, and verifying their hash chain.

use cordon_core::{
    ApiError, AuditRecord, Caller,
    api::{AuditAction, AuditEventPage, AuditQuery, AuditVerification},
    authz, limits,
};

use crate::{
    error::Result,
    pagination::{parse_cursor, truncate_to_byte_limit},
    service::Service,
    workers::expire_access_requests,
};

impl Service {
    pub async fn list_audit_events(&self, caller: &Caller, query: AuditQuery) -> Result<AuditEventPage> {
        // A record for each page read would keep a reader from ever reaching the last page.
        self.run_audited_on_error(AuditRecord::new(caller, AuditAction::AuditRead), async |_| {
            let scope = authz::audit::get_scope(caller.require_person()?);
            let cursor = parse_cursor(query.cursor.as_deref())?;
            let limit = limits::resolve_page_size(query.limit)?;
            if query.action.as_ref().is_some_and(|action| action.parse::<AuditAction>().is_err()) {
                return Err(ApiError::invalid("action", "is not an action, such as memory.write or access.read"));
            }
            expire_access_requests(&self.context, Some(&caller.tenant)).await?;
            self.store.chain_audit(&caller.tenant).await?;
            let mut page = self.store.reader().list_audit_events(&scope, &query, cursor, limit).await?;
            let next = truncate_to_byte_limit(&mut page.items, |event| event.sequence).or(page.next_cursor());
            Ok(AuditEventPage { next, events: page.items })
        })
        .await
    }

    pub async fn verify_audit(&self, caller: &Caller) -> Result<AuditVerification> {
        self.run_audited(AuditRecord::new(caller, AuditAction::AuditVerify), async |_| {
            caller.require_admin_or_investigator()?;
            let verification = self.store.verify_audit(&caller.tenant).await?;
            self.store.save_verification(&caller.tenant, &verification).await?;
            Ok(verification)
        })
        .await
    }
}
