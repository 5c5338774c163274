//! Adds committed audit records to their tenant's hash chain, so that no request waits for the chain.

use crate::{context::Context, error::Result};

pub(super) async fn chain_pending_records(context: &Context) -> Result<()> {
    for tenant in context.store.list_tenants_with_unchained_records().await? {
        context.store.chain_audit(&tenant).await?;
    }
    Ok(())
}
