//! Builds the API's view of an access request, which holds categories and never a value.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use cordon_core::{
    AccessRequestStatus, Text, Viewer,
    api::{AccessRequest, FindingSummary, Policy},
    authz::access_request,
};
use cordon_store::StoredAccessRequest;
use uuid::Uuid;

use crate::{error::Result, service::Service};

impl Service {
    pub(super) async fn build_access_request_views(
        &self,
        viewer: &Viewer,
        requests: Vec<StoredAccessRequest>,
    ) -> Result<Vec<AccessRequest>> {
        let decidable = requests.iter().filter(|request| access_request::can_decide(viewer, &request.attributes));
        let previews = self.load_previews(viewer, decidable.map(|request| request.memory_id).collect()).await?;
        let policy = self.context.policies.get(&viewer.tenant).await?;
        Ok(requests.into_iter().map(|request| build_view(viewer, request, &previews, &policy.policy)).collect())
    }
}

/// Returns the number of approvals needed to release those of the request's findings that `numbers` holds.
pub(super) fn count_required_approvals(request: &StoredAccessRequest, numbers: &BTreeSet<u32>, policy: &Policy) -> u32 {
    let findings = request.payload.requested_findings.iter().filter(|finding| numbers.contains(&finding.number));
    access_request::count_required_approvals(&request.attributes, findings, policy)
}

fn build_view(
    viewer: &Viewer,
    request: StoredAccessRequest,
    previews: &HashMap<Uuid, Text>,
    policy: &Policy,
) -> AccessRequest {
    let audience = &request.stored_audience.audience;
    let may_decide = access_request::can_decide(viewer, &request.attributes);
    let show_topics = access_request::can_see_topic_categories(viewer, &request.attributes, audience);
    let terms = &request.state.terms;
    let mut findings = Vec::new();
    for finding in &request.payload.requested_findings {
        if terms.findings.contains(&finding.number)
            && access_request::can_see_finding(viewer, &request.attributes, finding)
        {
            findings.push(FindingSummary::new(finding, show_topics));
        }
    }
    let mut omitted_findings = BTreeMap::new();
    for omitted in &request.payload.omitted_findings {
        if access_request::can_see_finding(viewer, &request.attributes, &omitted.template) {
            let category = FindingSummary::new(&omitted.template, show_topics).category;
            *omitted_findings.entry(category).or_default() += omitted.count;
        }
    }
    AccessRequest {
        approvals_needed: may_decide.then(|| count_required_approvals(&request, &terms.findings, policy)),
        reads_left: if request.state.status == AccessRequestStatus::Approved { terms.read_count } else { 0 },
        projection: previews.get(&request.memory_id).filter(|_| may_decide).cloned(),
        id: request.id,
        status: request.state.status,
        memory_id: request.memory_id,
        audience: audience.kind(),
        owner: request.attributes.owner,
        requester: request.attributes.requester,
        agent: request.attributes.agent,
        channel: request.attributes.channel,
        conversation: request.attributes.conversation,
        investigation: request.attributes.is_investigation,
        reason: request.payload.reason,
        created_at: request.created_at,
        expires_at: request.state.expires_at,
        decided_at: request.state.decided_at,
        decisions: request.payload.decisions,
        findings,
        omitted_findings,
        may_decide,
    }
}
