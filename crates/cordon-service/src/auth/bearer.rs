//! Authenticates a bearer token: one that Cordon issued, or an identity provider's access token.

use cordon_core::{Caller, api::AuditAction};
use cordon_store::TokenStatus;

use super::{federated_token::DEFAULT_MCP_AGENT, identity_provider::Resource};
use crate::{
    error::{Result, unauthenticated_error},
    service::Service,
};

impl Service {
    /// Returns the holder of `bearer_token`. A rejection is audited under `action`, the operation being attempted.
    pub async fn authenticate(&self, bearer_token: &str, action: AuditAction) -> Result<Caller> {
        let status = self.resolve_bearer_token(bearer_token, Resource::Api).await?;
        self.admit_call(status, action).await
    }

    /// Like [`Self::authenticate`], for MCP, where a person token acts as an agent without roles.
    pub async fn authenticate_agent(&self, bearer_token: &str, action: AuditAction) -> Result<Caller> {
        let status = self.resolve_bearer_token(bearer_token, Resource::Mcp).await?;
        let agent_name = DEFAULT_MCP_AGENT.parse().map_err(|_| unauthenticated_error())?;
        self.admit_call(TokenStatus { caller: status.caller.into_agent(agent_name), ..status }, action).await
    }

    async fn resolve_bearer_token(&self, bearer_token: &str, resource: Resource) -> Result<TokenStatus> {
        // A JWT contains dots, and Cordon's own tokens do not.
        if bearer_token.contains('.') {
            return Box::pin(self.resolve_access_token(bearer_token, resource)).await;
        }
        self.store.reader().get_bearer_token_status(bearer_token).await?.ok_or_else(unauthenticated_error)
    }
}
