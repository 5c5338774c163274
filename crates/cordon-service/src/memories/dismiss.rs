//! Dismisses a finding that the owner marks as a false positive.

use cordon_core::{
    ApiError, AuditRecord, Caller, FindingState,
    api::{AuditAction, Memory},
    authz::memory::Permission,
};
use uuid::Uuid;

use super::view::build_memory_view;
use crate::{
    error::{Result, policy_changing_error, unavailable_error},
    projection::{BuildOutcome, build_projections, write_projections},
    service::Service,
};

impl Service {
    pub async fn dismiss_finding(&self, caller: &Caller, id: Uuid, number: u32) -> Result<Memory> {
        let record = AuditRecord::new(caller, AuditAction::FindingDismiss).with_memory(id).with_target(number);
        self.run_audited(record, async |audit| {
            let person = caller.require_person()?;
            let memory = self.context.load_fresh_memory(person, Permission::ReadOriginal, id).await?;
            memory.check_ready()?;
            let stored_findings = memory.findings().to_vec();
            let mut edited_findings = stored_findings.clone();
            let finding = edited_findings.iter_mut().find(|finding| finding.number == number);
            finding.ok_or_else(|| ApiError::not_found("finding"))?.state = FindingState::Dismissed;
            let outcomes =
                build_projections(&self.context, &caller.tenant, vec![memory.into_inner()], Some(edited_findings))
                    .await?;
            if outcomes.iter().any(|(_, outcome)| matches!(outcome, BuildOutcome::Failed)) {
                return Err(unavailable_error("The memory could not be classified again."));
            }

            let mut transaction = self.begin_transaction(caller).await?;
            // A concurrent dismissal changes the findings and no revision.
            let current = transaction.load_memories_unchecked(&[id]).await?.memories;
            let has_other_findings = current.iter().any(|memory| memory.findings() != stored_findings);
            // A reviewer approved the publication with this finding masked.
            transaction.withdraw_publications(&caller.tenant, &[id]).await?;
            let summary = write_projections(&mut transaction, outcomes).await?;
            if has_other_findings || !summary.conflicted_ids.is_empty() {
                return Err(policy_changing_error());
            }
            audit.commit(transaction).await?;
            self.context.notify_audiences_changed(summary.changed_audience_ids);
            Ok(build_memory_view(person, self.context.load_fresh_memory(person, Permission::ReadOriginal, id).await?))
        })
        .await
    }
}
