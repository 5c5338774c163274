//! The audit log, entries, policy and health checks.

use cordon_core::api::*;

use crate::{Client, Result};

impl Client {
    pub async fn list_audit_events(&self, query: &AuditQuery) -> Result<AuditEventPage> {
        self.get(&["v1", "audit"])?.with_query(query).receive_json().await
    }

    /// Verifies the tenant's whole hash chain. A broken chain is reported in the response, not as an `Err`.
    pub async fn verify_audit(&self) -> Result<AuditVerification> {
        self.get(&["v1", "audit", "verification"])?.receive_json().await
    }

    /// Lists memories' metadata, without their text.
    pub async fn list_entries(&self, query: &EntryQuery) -> Result<EntryPage> {
        self.get(&["v1", "entries"])?.with_query(query).receive_json().await
    }

    pub async fn get_policy(&self) -> Result<Policy> {
        self.get(&["v1", "policy"])?.receive_json().await
    }

    pub async fn update_policy(&self, change: &PolicyUpdate) -> Result<Policy> {
        self.put(&["v1", "policy"], change)?.receive_json().await
    }

    /// Returns the policy and its `ETag`, for [`Self::update_policy_if_match`].
    pub async fn get_policy_with_etag(&self) -> Result<(Policy, Option<String>)> {
        self.get(&["v1", "policy"])?.receive_json_with_etag().await
    }

    /// Fails with `conflict` if the policy has changed since `etag` was read.
    pub async fn update_policy_if_match(&self, change: &PolicyUpdate, etag: Option<&str>) -> Result<Policy> {
        let request = self.put(&["v1", "policy"], change)?;
        request.map_builder(|builder| builder.header("if-match", etag.unwrap_or("*"))).receive_json().await
    }

    /// Returns what a draft policy would erase and mask. Nothing is saved.
    pub async fn preview_policy(&self, request: &PolicyPreviewRequest) -> Result<PolicyPreview> {
        self.post(&["v1", "policy", "preview"], request)?.with_idempotent(true).receive_json().await
    }

    pub async fn get_personal_policy(&self) -> Result<PersonalPolicy> {
        self.get(&["v1", "me", "policy"])?.receive_json().await
    }

    pub async fn set_personal_policy(&self, policy: &PersonalPolicy) -> Result<PersonalPolicy> {
        self.put(&["v1", "me", "policy"], policy)?.receive_json().await
    }

    pub async fn get_backlog(&self) -> Result<Backlog> {
        self.get(&["v1", "backlog"])?.receive_json().await
    }

    /// Succeeds if the server process is running.
    pub async fn check_health(&self) -> Result<()> {
        self.get(&["healthz"])?.with_idempotent(false).receive_empty().await
    }

    /// Succeeds if the server is ready to serve requests.
    pub async fn check_readiness(&self) -> Result<()> {
        self.get(&["readyz"])?.with_idempotent(false).receive_empty().await
    }

    pub async fn get_openapi_document(&self) -> Result<serde_json::Value> {
        self.get(&["openapi.json"])?.receive_json().await
    }
}
