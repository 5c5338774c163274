//! Ends open access requests and grants before their deadline.

use cordon_core::{AuditRecord, Name, api::AuditAction};
use uuid::Uuid;

use crate::{Result, Transaction};

impl Transaction<'_> {
    /// Expires and audits the open requests and grants about `memory_ids` or, with `None`, all of the tenant's. It sets
    /// `status`, because an earlier `expires_at` alone has no effect on a node whose clock is behind it.
    pub(crate) async fn expire_open_requests(&mut self, tenant: &Name, memory_ids: Option<&[Uuid]>) -> Result<()> {
        let update = "UPDATE requests
            SET status = 'expired', expires_at = CASE WHEN expires_at < ? THEN expires_at ELSE ? END
            WHERE tenant = ? AND status IN ('pending', 'approved')";
        let update = sql!(update, self.now, self.now, tenant).append_optional("AND memory_id IN ?", memory_ids);
        let mut records = Vec::new();
        for request in self.close_requests(update).await? {
            let record = AuditRecord::without_caller(tenant, AuditAction::AccessExpire);
            records.push(record.with_access_request(request.id, request.memory_id, &request.owner));
        }
        self.append_audit(&records).await
    }
}
