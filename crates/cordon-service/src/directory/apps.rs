//! Lists and removes apps.

use cordon_core::{
    ApiError, AuditRecord, Caller, Name,
    api::{AppPage, AuditAction, PageQuery},
    limits,
};

use crate::{error::Result, pagination::parse_cursor, service::Service};

impl Service {
    pub async fn list_apps(&self, caller: &Caller, query: PageQuery) -> Result<AppPage> {
        self.run_audited_on_error(AuditRecord::new(caller, AuditAction::AppList), async |_| {
            caller.require_admin()?;
            let cursor: Option<Name> = parse_cursor(query.cursor.as_deref())?;
            let limit = limits::resolve_page_size(query.limit)?;
            let page = self.store.reader().list_apps(&caller.tenant, cursor.as_ref(), limit).await?;
            Ok(AppPage { next: page.next_cursor(), apps: page.items })
        })
        .await
    }

    /// Also revokes every token that `app` issued.
    pub async fn remove_app(&self, caller: &Caller, app: &Name) -> Result<()> {
        self.run_audited(AuditRecord::new(caller, AuditAction::AppRemove), async |audit| {
            caller.require_admin()?;
            let mut transaction = self.begin_transaction(caller).await?;
            if !transaction.remove_app(&caller.tenant, app).await? {
                return Err(ApiError::not_found("app"));
            }
            audit.event.target = Some(app.to_string());
            audit.commit(transaction).await
        })
        .await
    }
}
