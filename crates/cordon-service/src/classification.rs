//! Classifies text that is not stored as a memory: a reason, a reply, a provider's response.

use std::sync::Arc;

use cordon_classify::{Classified, Options};
use cordon_core::{
    AuditRecord, Caller, Category, Name, Text, Viewer,
    api::{AuditAction, Classification, FindingSummary, TextBody},
    limits,
};

use crate::{
    error::{Result, unavailable_error},
    policy_cache::CompiledPolicy,
    service::Service,
};

impl Service {
    /// Returns what a shared audience would see of `body`. Nothing is stored.
    pub async fn classify(&self, caller: &Caller, body: TextBody) -> Result<Classification> {
        self.run_audited(AuditRecord::new(caller, AuditAction::TextClassify), async |_| {
            let viewer = caller.require_user()?;
            let text = Text::from(body);
            limits::check_text(&text)?;
            let classified = self.classify_shared_text(&caller.tenant, text).await?;
            let masked = classified.findings.iter().filter(|finding| finding.is_masked());
            let findings = masked.map(|finding| FindingSummary::new(finding, viewer.is_person())).collect();
            Ok(Classification { projection: classified.projection.into_text(), findings })
        })
        .await
    }

    /// Classifies `text` as for a shared audience.
    pub(crate) async fn classify_shared_text(&self, tenant: &Name, text: Text) -> Result<Classified> {
        let policy = self.context.policies.get(tenant).await?;
        self.classify_with_policy(tenant, policy, None, text).await
    }

    /// Classifies `text` as for one of the viewer's private memories.
    pub(crate) async fn classify_private_text(&self, viewer: &Viewer, text: Text) -> Result<Classified> {
        let policy = self.context.policies.get(&viewer.tenant).await?;
        let shown = policy.list_shown_in_private(&mut self.store.reader(), &viewer.tenant, &viewer.user).await?;
        self.classify_with_policy(&viewer.tenant, policy, Some(shown), text).await
    }

    /// Returns the projection of a `reason`, which is all that is stored of it.
    pub(crate) async fn mask_reason(&self, tenant: &Name, reason: Option<String>) -> Result<String> {
        let Some(reason) = reason.filter(|reason| !reason.trim().is_empty()) else { return Ok(String::new()) };
        limits::check_bytes("reason", &reason, limits::MAX_REASON_BYTES)?;
        Ok(self.classify_shared_text(tenant, Text::from_content(reason)).await?.projection.into_text().content)
    }

    /// `shown_in_private` is `None` for a shared audience.
    pub(crate) async fn classify_with_policy(
        &self,
        tenant: &Name,
        policy: Arc<CompiledPolicy>,
        shown_in_private: Option<Vec<Category>>,
        text: Text,
    ) -> Result<Classified> {
        let text_bytes = text.parts().map(|part| part.len() as u64).sum();
        let job = self.context.scheduler.admit_job(tenant, &[text_bytes]).await?;
        let classifier = self.context.classifier.with_executor(job.executor()).without_vectors();
        let classify = move || {
            let options = Options {
                name_topics: shown_in_private.is_some(),
                shown: shown_in_private.as_deref().unwrap_or_default(),
                tenant: Some(&policy.rules),
                ..Options::default()
            };
            classifier.classify(&text, &options)
        };
        let result = job.run(classify).await?;
        result.map_err(|_| unavailable_error("The text could not be classified."))
    }
}
