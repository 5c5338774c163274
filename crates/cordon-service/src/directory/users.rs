//! Lists and deactivates users, and removes their roles.

use cordon_core::{
    ApiError, AuditRecord, Caller, Name, Role,
    api::{AuditAction, ErasureResult, PageQuery, UserPage},
    limits,
};
use cordon_store::ErasureScope;

use super::dry_run::complete_dry_run;
use crate::{error::Result, pagination::parse_cursor, service::Service, workers::build_closed_request_records};

impl Service {
    pub async fn list_users(&self, caller: &Caller, query: PageQuery) -> Result<UserPage> {
        self.run_audited_on_error(AuditRecord::new(caller, AuditAction::UserList), async |_| {
            caller.require_app_or_admin()?;
            let cursor: Option<Name> = parse_cursor(query.cursor.as_deref())?;
            let limit = limits::resolve_page_size(query.limit)?;
            let page = self.store.reader().list_users(&caller.tenant, cursor.as_ref(), limit).await?;
            Ok(UserPage { next: page.next_cursor(), users: page.items })
        })
        .await
    }

    /// Revokes the tokens of `user`, and erases their private and conversation memories. Shared memories are kept.
    pub async fn deactivate_user(&self, caller: &Caller, user: &Name) -> Result<ErasureResult> {
        self.run_audited(AuditRecord::new(caller, AuditAction::UserDeactivate), async |audit| {
            caller.require_app_or_admin()?;
            let mut transaction = self.begin_transaction(caller).await?;
            if !transaction.deactivate_user(&caller.tenant, user).await? {
                return Err(ApiError::not_found("user"));
            }
            let revoked_requests = transaction.revoke_access_requests_by_user(&caller.tenant, user).await?;
            let revocation_records =
                build_closed_request_records(&AuditRecord::new(caller, AuditAction::AccessRevoke), &revoked_requests);
            transaction.append_audit(&revocation_records).await?;
            audit.event.target = Some(user.to_string());
            let erasure = transaction.erase_audiences(&caller.tenant, ErasureScope::User(user)).await?;
            let connections = transaction.delete_connections(&caller.tenant, user, None).await?;
            let result = self.commit_erasure(transaction, erasure, audit).await?;
            self.revoke_provider_grants(&connections).await;
            Ok(result)
        })
        .await
    }

    /// Counts the memories that [`Self::deactivate_user`] would erase, and changes nothing.
    pub async fn preview_user_deactivation(&self, caller: &Caller, user: &Name) -> Result<ErasureResult> {
        self.run_audited(AuditRecord::new(caller, AuditAction::UserDeactivate), async |audit| {
            caller.require_app_or_admin()?;
            let mut reader = self.store.reader();
            reader.get_user(&caller.tenant, user).await?.ok_or_else(|| ApiError::not_found("user"))?;
            Ok(complete_dry_run(audit, user, reader.count_user_erasure(&caller.tenant, user).await?))
        })
        .await
    }

    pub async fn remove_role(&self, caller: &Caller, user: &Name, role: Role) -> Result<()> {
        self.run_audited(AuditRecord::new(caller, AuditAction::RoleRemove), async |audit| {
            caller.require_admin()?;
            let mut transaction = self.begin_transaction(caller).await?;
            if !transaction.remove_role(&caller.tenant, user, role).await? {
                return Err(ApiError::not_found("user"));
            }
            audit.event.target = Some(format!("{user} {role}"));
            audit.commit(transaction).await
        })
        .await
    }
}
