//! The console inbox's counts and limits. They hold no text, so they are audited only on error.

use cordon_core::{
    AccessRequestStatus, AuditRecord, Caller, Name, Time, Viewer,
    api::{AccessRequestQuery, AuditAction, PublicationStatus},
    authz,
};
use cordon_store::RequestDetail;
use uuid::Uuid;

use crate::{error::Result, service::Service, waiter::Waiter};

/// For access requests and for publication requests, each.
const MAX_COUNTED_REQUESTS: u32 = 100;
const MAX_RECENT_REQUESTS: u32 = 12;
const LONG_POLL_SECONDS: u32 = 25;

#[derive(Default)]
pub struct InboxState {
    /// The number of requests that await this person's decision, among the latest `MAX_COUNTED_REQUESTS`.
    pub pending_count: usize,
    /// Changes whenever the pending requests that this person sees do.
    pub fingerprint: String,
}

pub struct AccessRequestSummary {
    pub id: Uuid,
    pub memory_id: Uuid,
    pub status: AccessRequestStatus,
    pub created_at: Time,
}

/// The maximum that policy lets a decider grant.
#[derive(Clone, Copy)]
pub struct GrantLimits {
    pub max_read_count: u32,
    pub max_ttl_seconds: u32,
}

impl Service {
    /// While the state has `known_fingerprint`, waits up to `LONG_POLL_SECONDS` for it to change.
    pub async fn get_inbox_state(&self, caller: &Caller, known_fingerprint: Option<&str>) -> Result<InboxState> {
        self.run_audited_on_error(AuditRecord::new(caller, AuditAction::RequestView), async |_| {
            let person = caller.require_person()?;
            let mut waiter = Waiter::new(&self.context, LONG_POLL_SECONDS);
            loop {
                let state = self.load_inbox_state(person).await?;
                let has_changed = known_fingerprint != Some(&state.fingerprint);
                if has_changed || !self.wait_for_request_change(caller, &mut waiter, None).await? {
                    return Ok(state);
                }
            }
        })
        .await
    }

    async fn load_inbox_state(&self, person: &Viewer) -> Result<InboxState> {
        let mut reader = self.store.reader();
        let mut pending_count = 0;
        let mut id_bytes = Vec::new();
        let query = AccessRequestQuery { status: Some(AccessRequestStatus::Pending), ..AccessRequestQuery::default() };
        for request in
            reader.list_access_requests(person, &query, RequestDetail::Summary, None, MAX_COUNTED_REQUESTS).await?.items
        {
            let has_decided = request.payload.decisions.iter().any(|decision| decision.user == person.user);
            pending_count +=
                usize::from(authz::access_request::can_decide(person, &request.attributes) && !has_decided);
            id_bytes.extend(request.id.into_bytes());
        }
        let status = Some(PublicationStatus::Pending);
        for publication in reader.list_publications(person, status, None, MAX_COUNTED_REQUESTS).await?.items {
            pending_count += usize::from(authz::publication::can_decide(person, &publication.requester));
            id_bytes.extend(publication.id.into_bytes());
        }
        let fingerprint = format!("{:.16}", hex::encode(self.store.compute_digest("inbox", &[&id_bytes])));
        Ok(InboxState { pending_count, fingerprint })
    }

    /// Returns the latest requests by `requester` that the caller may see, newest first.
    pub async fn list_recent_requests_by(
        &self,
        caller: &Caller,
        requester: &Name,
    ) -> Result<Vec<AccessRequestSummary>> {
        self.run_audited_on_error(AuditRecord::new(caller, AuditAction::RequestView), async |_| {
            let person = caller.require_person()?;
            let query = AccessRequestQuery { requester: Some(requester.clone()), ..AccessRequestQuery::default() };
            let page = self
                .store
                .reader()
                .list_access_requests(person, &query, RequestDetail::Summary, None, MAX_RECENT_REQUESTS)
                .await?;
            let summaries = page.items.into_iter().map(|request| AccessRequestSummary {
                id: request.id,
                memory_id: request.memory_id,
                status: request.state.status,
                created_at: request.created_at,
            });
            Ok(summaries.collect())
        })
        .await
    }

    pub async fn get_grant_limits(&self, caller: &Caller) -> Result<GrantLimits> {
        let policy = &self.context.policies.get(&caller.require_person()?.tenant).await?.policy;
        Ok(GrantLimits { max_read_count: policy.max_grant_reads, max_ttl_seconds: policy.max_grant_seconds })
    }
}
