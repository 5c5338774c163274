//! Finds a tenant's provider by name.

use cordon_core::{ApiError, Name, SourceLink};
use cordon_store::{Provider, Reader};

use super::target_url::resolve_target_url;
use crate::error::Result;

pub(super) async fn get_provider(reader: &mut Reader<'_>, tenant: &Name, name: &Name) -> Result<Provider> {
    find_provider(reader, tenant, name).await?.ok_or_else(|| ApiError::not_found("provider"))
}

/// Validates the `source` of a pointer memory that is being written. It makes no request to the provider.
pub(crate) async fn check_source_link(reader: &mut Reader<'_>, tenant: &Name, source: &SourceLink) -> Result<()> {
    let Some(provider) = find_provider(reader, tenant, &source.provider).await? else {
        return Err(ApiError::invalid("source.provider", "is not one of this tenant's providers"));
    };
    resolve_target_url(&provider, &source.path).map(drop)
}

async fn find_provider(reader: &mut Reader<'_>, tenant: &Name, name: &Name) -> Result<Option<Provider>> {
    Ok(reader.list_providers(tenant, Some(name)).await?.pop().map(|(_, provider)| provider))
}
