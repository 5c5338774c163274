//! Finds a tenant's identity provider, and names the resources that its tokens can be issued for.

use cordon_core::{ErrorCode, Name};
use cordon_store::IdentityProvider;

use crate::{error::Result, service::Service};

/// An OAuth protected resource. Neither URL is a prefix of the other, so no client uses one token for both.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Resource {
    Api,
    Mcp,
}

impl Resource {
    pub fn path(self) -> &'static str {
        match self {
            Self::Api => "/v1",
            Self::Mcp => "/mcp",
        }
    }
}

impl Service {
    /// Returns the `aud` value that a token for `resource` must have.
    pub fn get_resource_audience(&self, resource: Resource) -> String {
        self.public_url().origin().ascii_serialization() + resource.path()
    }

    /// Returns the URL of the authorization server that issues tokens for `tenant`.
    pub async fn get_issuer(&self, tenant: Option<&Name>) -> Result<String> {
        Ok(self.find_identity_provider(tenant).await?.settings.issuer)
    }

    /// Without `tenant`, returns the only registered provider. Listing several would disclose this server's tenants to
    /// unauthenticated clients.
    pub(super) async fn find_identity_provider(&self, tenant: Option<&Name>) -> Result<IdentityProvider> {
        let mut providers = match tenant {
            Some(tenant) => Vec::from_iter(self.store.reader().get_identity_provider(tenant).await?),
            None => self.store.reader().list_identity_providers(2).await?,
        };
        if providers.len() > 1 {
            let detail = "Several tenants have an identity provider. Add `?tenant=NAME` to the URL.";
            return Err(ErrorCode::NotFound.with_detail(detail));
        }
        providers
            .pop()
            .ok_or_else(|| ErrorCode::NotFound.with_detail("No identity provider is registered for this tenant."))
    }
}
