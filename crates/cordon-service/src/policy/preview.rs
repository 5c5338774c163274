//! Previews a draft policy without saving it.

use std::sync::Arc;

use cordon_core::{
    AuditRecord, Caller, Text,
    api::{AuditAction, FindingSummary, PolicyPreview, PolicyPreviewRequest},
    limits,
};

use crate::{error::Result, policy_cache::CompiledPolicy, service::Service};

impl Service {
    /// The text is classified as for a shared audience.
    pub async fn preview_policy(&self, caller: &Caller, request: PolicyPreviewRequest) -> Result<PolicyPreview> {
        self.run_audited(AuditRecord::new(caller, AuditAction::PolicyRead), async |_| {
            caller.require_admin()?;
            let text = request.text.unwrap_or_default();
            limits::check_bytes("text", &text, limits::MAX_CONTENT_BYTES)?;
            let (saved, revision) = self.store.reader().get_policy(&caller.tenant).await?;
            let policy = saved.with_update(request.policy);
            let rules = self.compile_draft(&caller.tenant, &saved, &policy).await?;
            let mut erased = 0;
            for (kind, seconds) in &policy.retention_seconds {
                erased += self.store.reader().count_memories_past_retention(&caller.tenant, *kind, *seconds).await?;
            }
            let draft = Arc::new(CompiledPolicy { policy, rules, revision });
            let classified = self.classify_with_policy(&caller.tenant, draft, None, Text::from_content(text)).await?;
            let masked = classified.findings.iter().filter(|finding| finding.is_masked());
            let findings = masked.map(|finding| FindingSummary::new(finding, true)).collect();
            Ok(PolicyPreview { erased, projection: classified.projection.into_text(), findings })
        })
        .await
    }
}
