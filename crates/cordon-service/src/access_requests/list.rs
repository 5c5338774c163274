//! Gets and lists access requests, for their requesters and deciders.

use std::collections::BTreeSet;

use cordon_core::{
    AccessRequestStatus, AuditRecord, Caller,
    api::{AccessRequest, AccessRequestPage, AccessRequestQuery, AuditAction},
    limits,
};
use cordon_store::RequestDetail;
use uuid::Uuid;

use super::commit::request_not_found_error;
use crate::{
    error::Result,
    pagination::{parse_cursor, truncate_to_byte_limit},
    service::Service,
    workers::expire_access_requests,
};

impl Service {
    /// With `wait_seconds`, responds once the request is no longer pending, or after that time.
    pub async fn get_access_request(
        &self,
        caller: &Caller,
        id: Uuid,
        wait_seconds: Option<u32>,
    ) -> Result<AccessRequest> {
        self.run_audited(AuditRecord::new(caller, AuditAction::RequestView).with_request(id), async |audit| {
            let viewer = caller.require_user()?;
            let mut waiter = self.start_long_poll(wait_seconds)?;
            let request = loop {
                expire_access_requests(&self.context, Some(&caller.tenant)).await?;
                let request = self.store.reader().get_access_request(viewer, id).await?;
                let request = request.ok_or_else(request_not_found_error)?;
                let is_pending = request.state.status == AccessRequestStatus::Pending;
                if !is_pending || !self.wait_for_request_change(caller, &mut waiter, Some(id)).await? {
                    break request;
                }
            };
            let mut views = self.build_access_request_views(viewer, vec![request]).await?;
            // The audit's `request_id` filter returns the changes to a request, and not each view of it.
            audit.event.request_id = None;
            audit.event.target = Some(id.to_string());
            audit.event.memory_ids = list_previewed_memory_ids(&views);
            views.pop().ok_or_else(request_not_found_error)
        })
        .await
    }

    /// With `query.wait`, responds once there is a request to list, or after that time.
    pub async fn list_access_requests(&self, caller: &Caller, query: AccessRequestQuery) -> Result<AccessRequestPage> {
        self.run_audited_on_error(AuditRecord::new(caller, AuditAction::RequestView), async |audit| {
            let viewer = caller.require_user()?;
            let cursor = parse_cursor(query.cursor.as_deref())?;
            let limit = limits::resolve_page_size(query.limit)?;
            let mut waiter = self.start_long_poll(query.wait)?;
            let page = loop {
                expire_access_requests(&self.context, Some(&caller.tenant)).await?;
                let page = self
                    .store
                    .reader()
                    .list_access_requests(viewer, &query, RequestDetail::View, cursor, limit)
                    .await?;
                if !page.items.is_empty() || !self.wait_for_request_change(caller, &mut waiter, None).await? {
                    break page;
                }
            };
            let next = page.next_cursor();
            let mut requests = self.build_access_request_views(viewer, page.items).await?;
            requests.iter_mut().for_each(AccessRequest::truncate_findings);
            let next = truncate_to_byte_limit(&mut requests, |request| request.id).or(next);
            if !requests.is_empty() {
                audit.require_on_success();
                audit.event.count = Some(requests.len() as u64);
                audit.event.memory_ids = list_previewed_memory_ids(&requests);
            }
            Ok(AccessRequestPage { requests, next })
        })
        .await
    }
}

fn list_previewed_memory_ids(views: &[AccessRequest]) -> Vec<Uuid> {
    let ids: BTreeSet<Uuid> =
        views.iter().filter(|view| view.projection.is_some()).map(|view| view.memory_id).collect();
    Vec::from_iter(ids)
}
