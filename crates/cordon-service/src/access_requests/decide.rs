//! Approves, denies and revokes an access request.

use std::collections::BTreeSet;

use cordon_core::{
    ApiError, AuditRecord, Caller, ErrorCode, GrantTerms, Viewer,
    api::{AccessDecision, AccessRequest, AuditAction, DecisionKind, DecisionRecord, Policy},
    authz::access_request,
    limits,
};
use cordon_store::{StoredAccessRequest, Transaction};
use uuid::Uuid;

use super::{
    commit::{request_not_found_error, set_audit_request},
    view::count_required_approvals,
};
use crate::{audit::PendingAudit, error::Result, service::Service};

impl Service {
    pub async fn decide_access_request(
        &self,
        caller: &Caller,
        id: Uuid,
        mut body: AccessDecision,
    ) -> Result<AccessRequest> {
        let action = match body.decision {
            DecisionKind::Approve => AuditAction::AccessApprove,
            DecisionKind::Deny => AuditAction::AccessDeny,
        };
        self.run_audited(AuditRecord::new(caller, action).with_request(id), async |audit| {
            let person = caller.require_person()?;
            limits::check_count("findings", body.findings.as_ref().map_or(0, Vec::len), limits::MAX_FINDING_NUMBERS)?;
            let reason = self.mask_reason(&caller.tenant, body.reason.take()).await?;

            let (mut transaction, policy) = self.begin_with_policy(caller, Ok).await?;
            let mut request = transaction.get_access_request(person, id).await?.ok_or_else(request_not_found_error)?;
            set_audit_request(audit, &request);
            access_request::check_can_decide(person, &request.attributes)?;
            let now = self.now();
            request.state.check_undecided(now)?;
            match body.decision {
                DecisionKind::Deny => request.state.deny(now)?,
                DecisionKind::Approve => {
                    if request.payload.decisions.iter().any(|decision| decision.user == person.user) {
                        return Err(ErrorCode::AlreadyDecided
                            .with_detail("You have approved this request. It waits for another person."));
                    }
                    let terms = resolve_grant_terms(&request, &body, &policy.policy)?;
                    let required_approvals = count_required_approvals(&request, &terms.findings, &policy.policy);
                    request.state.approve(&terms, required_approvals, now)?;
                }
            }
            let decision = DecisionRecord { user: person.user.clone(), decision: body.decision, reason, at: now };
            request.payload.decisions.push(decision);
            self.commit_and_build_view(transaction, person, request, audit).await
        })
        .await
    }

    pub async fn revoke_access_request(&self, caller: &Caller, id: Uuid) -> Result<AccessRequest> {
        self.run_audited(AuditRecord::new(caller, AuditAction::AccessRevoke).with_request(id), async |audit| {
            let viewer = caller.require_user()?;
            let mut transaction = self.begin_transaction(caller).await?;
            let mut request = transaction.get_access_request(viewer, id).await?.ok_or_else(request_not_found_error)?;
            set_audit_request(audit, &request);
            request.state.revoke(self.now())?;
            self.commit_and_build_view(transaction, viewer, request, audit).await
        })
        .await
    }

    async fn commit_and_build_view(
        &self,
        mut transaction: Transaction<'_>,
        viewer: &Viewer,
        request: StoredAccessRequest,
        audit: &mut PendingAudit,
    ) -> Result<AccessRequest> {
        transaction.update_access_request(&request).await?;
        self.commit_access_request(transaction, &request, audit).await?;
        self.build_access_request_views(viewer, vec![request]).await?.pop().ok_or_else(request_not_found_error)
    }
}

fn resolve_grant_terms(request: &StoredAccessRequest, body: &AccessDecision, policy: &Policy) -> Result<GrantTerms> {
    let mut findings = request.state.terms.findings.clone();
    if let Some(approved) = &body.findings {
        let approved: BTreeSet<u32> = approved.iter().copied().collect();
        let requested = request.payload.requested_findings.iter().map(|finding| finding.number).collect();
        if !approved.is_subset(&requested) {
            return Err(ApiError::invalid("findings", "holds a number that was not asked for"));
        }
        findings.retain(|number| approved.contains(number));
    }
    access_request::check_grant_not_empty(&request.attributes, &findings)?;
    let read_count = limits::check_range("reads", body.reads, 1..=policy.max_grant_reads)?.unwrap_or(1);
    let ttl_seconds = limits::check_range("ttl_seconds", body.ttl_seconds, 1..=policy.max_grant_seconds)?
        .unwrap_or(limits::DEFAULT_GRANT_TTL_SECONDS.min(policy.max_grant_seconds));
    Ok(GrantTerms { findings, read_count, ttl_seconds })
}
