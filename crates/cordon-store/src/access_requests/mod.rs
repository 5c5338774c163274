//! Requests for protected details, and the grants that they become.

mod finding_groups;
mod list;

use std::{collections::BTreeSet, sync::Arc};

use cordon_core::{
    AccessRequestAttributes, AccessState, Finding, GrantTerms, Name, Time, Viewer,
    api::{DecisionKind, DecisionRecord},
    authz::{self, access_request::AccessRequestScope},
};
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use self::finding_groups::{FindingGroup, FindingSelection, expand_findings, group_findings};
pub use self::{finding_groups::OmittedFindings, list::RequestDetail};
use crate::{
    Digest, Reader, Result, Secret, StoredAudience, Transaction,
    audiences::AUDIENCE_COLUMNS,
    db::{Row, Sql},
};

/// The most requests that one transaction expires.
const EXPIRY_BATCH_SIZE: u32 = 250;

pub struct StoredAccessRequest {
    pub id: Uuid,
    /// The memory's audience.
    pub stored_audience: Arc<StoredAudience>,
    pub memory_id: Uuid,
    pub attributes: AccessRequestAttributes,
    pub state: AccessState,
    pub payload: AccessRequestPayload,
    pub created_at: Time,
}

/// The parts of a request that are stored sealed. Every reason in it is masked.
#[derive(Clone)]
pub struct AccessRequestPayload {
    pub reason: String,
    /// The findings as they were when the request was made. Their positions are not stored.
    pub requested_findings: Vec<Finding>,
    /// The granted findings that a list left out of `requested_findings` and of the terms.
    pub omitted_findings: Vec<OmittedFindings>,
    pub decisions: Vec<DecisionRecord>,
}

/// A request or grant that was expired or revoked in bulk.
pub struct ClosedRequest {
    pub id: Uuid,
    pub memory_id: Uuid,
    pub owner: Name,
}

/// The column `sealed_file` holds the JSON of this and of a list of numbers, so its keys are a stored format. Store
/// format 1 has each finding in `asked`, and the granted numbers in that list. Later formats leave both empty.
#[derive(Serialize, Deserialize)]
struct SealedFields {
    reason: String,
    #[serde(rename = "asked")]
    ungrouped_findings: Vec<Finding>,
    #[serde(default)]
    finding_groups: Vec<FindingGroup>,
    decisions: Vec<DecisionRecord>,
    project: Option<Name>,
}

impl StoredAccessRequest {
    fn is_visible_to(&self, viewer: &Viewer) -> bool {
        authz::access_request::can_view(viewer, &self.attributes, &self.stored_audience.audience)
    }

    fn seal_fields(&self) -> Result<Vec<u8>> {
        let fields = SealedFields {
            reason: self.payload.reason.clone(),
            ungrouped_findings: Vec::new(),
            finding_groups: group_findings(&self.payload.requested_findings, &self.state.terms.findings),
            decisions: self.payload.decisions.clone(),
            project: self.attributes.project.clone(),
        };
        self.stored_audience.key.seal_json("request", &[self.id.as_bytes()], &(fields, BTreeSet::<u32>::new()))
    }
}

impl Reader<'_> {
    /// `None` unless `viewer` may view the request.
    pub async fn get_access_request(&mut self, viewer: &Viewer, id: Uuid) -> Result<Option<StoredAccessRequest>> {
        let condition = sql!("r.id = ? AND", id).append(build_scope_condition(viewer));
        Ok(self
            .select_access_requests(condition, FindingSelection::All)
            .await?
            .pop()
            .filter(|request| request.is_visible_to(viewer)))
    }

    /// `None` unless `viewer` is the request's requester.
    pub async fn find_access_request_by_handle(
        &mut self,
        viewer: &Viewer,
        handle: &str,
    ) -> Result<Option<StoredAccessRequest>> {
        let condition = sql!("r.handle_digest = ?", self.compute_handle_digest(handle));
        Ok(self.select_access_requests(condition, FindingSelection::All).await?.pop().filter(|request| {
            request.stored_audience.tenant == viewer.tenant
                && authz::access_request::is_requester(viewer, &request.attributes)
        }))
    }

    pub async fn list_tenants_with_expired_requests(&mut self) -> Result<Vec<Name>> {
        let query = "SELECT DISTINCT tenant || '' AS tenant FROM requests
            WHERE status IN ('pending', 'approved') AND expires_at <= ?";
        self.fetch_column("tenant", sql!(query, self.now)).await
    }

    async fn select_access_requests(
        &mut self,
        condition: Sql,
        selection: FindingSelection,
    ) -> Result<Vec<StoredAccessRequest>> {
        let query = sql!("SELECT").append(sql!(AUDIENCE_COLUMNS)).append(sql!(
            ", r.id, r.memory_id, r.owner, r.requester, r.agent, r.channel, r.conversation, r.share, r.owner_only,
                r.investigation, r.status, r.reads_left, r.grant_seconds, r.sealed_file, r.created_at, r.decided_at,
                r.expires_at"
        ));
        let rows = self.fetch_all(query.append(self.build_request_source()).append(condition)).await?;
        rows.iter().map(|row| self.decode_access_request(row, selection)).collect()
    }

    /// Joins each request `r` to its unexpired memory `m` and its audience `a`. A condition must follow.
    fn build_request_source(&self) -> Sql {
        sql!(
            "FROM requests r CROSS JOIN memories m CROSS JOIN audiences a
            WHERE m.id = r.memory_id AND a.id = m.audience_id AND a.sealed_key IS NOT NULL
                AND (m.expires_at IS NULL OR m.expires_at > ?) AND",
            self.now
        )
    }

    fn decode_access_request(&self, row: &Row, selection: FindingSelection) -> Result<StoredAccessRequest> {
        let id: Uuid = row.get("id")?;
        let stored_audience = self.decode_audience(row)?;
        let (fields, ungrouped_numbers): (SealedFields, BTreeSet<u32>) =
            stored_audience.key.open_json("request", &[id.as_bytes()], row.get("sealed_file")?)?;
        let SealedFields { reason, ungrouped_findings, mut finding_groups, decisions, project } = fields;
        finding_groups.extend(group_findings(&ungrouped_findings, &ungrouped_numbers));
        let findings = expand_findings(&finding_groups, selection);
        let approval_count = decisions.iter().filter(|record| record.decision == DecisionKind::Approve).count();
        Ok(StoredAccessRequest {
            id,
            stored_audience: Arc::new(stored_audience),
            memory_id: row.get("memory_id")?,
            attributes: AccessRequestAttributes {
                owner: row.get("owner")?,
                project,
                requester: row.get("requester")?,
                agent: row.get_optional("agent")?,
                channel: row.get_optional("channel")?,
                conversation: row.get_optional("conversation")?,
                is_sharing: row.get("share")?,
                is_owner_only: row.get("owner_only")?,
                is_investigation: row.get("investigation")?,
            },
            state: AccessState {
                status: row.parse("status")?,
                expires_at: row.get("expires_at")?,
                decided_at: row.get_optional("decided_at")?,
                approval_count: u32::try_from(approval_count).unwrap_or(u32::MAX),
                terms: GrantTerms {
                    findings: findings.granted_numbers,
                    read_count: row.get("reads_left")?,
                    ttl_seconds: row.get("grant_seconds")?,
                },
            },
            payload: AccessRequestPayload {
                reason,
                requested_findings: findings.requested,
                omitted_findings: findings.omitted,
                decisions,
            },
            created_at: row.get("created_at")?,
        })
    }

    fn compute_handle_digest(&self, handle: &str) -> Digest {
        self.keys.compute_digest("handle", &[handle.as_bytes()])
    }
}

impl Transaction<'_> {
    /// Returns the request's handle.
    pub async fn insert_access_request(&mut self, request: &StoredAccessRequest) -> Result<Secret> {
        let handle = Secret::generate_handle()?;
        let StoredAccessRequest { attributes, state, .. } = request;
        let row = values![
            request.id,
            &request.stored_audience.tenant,
            request.memory_id,
            &attributes.owner,
            &attributes.requester,
            attributes.agent.as_ref(),
            attributes.channel.as_ref(),
            attributes.conversation.as_ref(),
            attributes.is_sharing,
            attributes.is_owner_only,
            attributes.is_investigation,
            self.compute_handle_digest(handle.as_str()),
            state.status.to_string(),
            state.terms.read_count,
            state.terms.ttl_seconds,
            request.seal_fields()?,
            request.created_at,
            state.expires_at,
        ];
        let target =
            "requests (id, tenant, memory_id, owner, requester, agent, channel, conversation, share, owner_only,
            investigation, handle_digest, status, reads_left, grant_seconds, sealed_file, created_at, expires_at)";
        self.insert_rows(target, vec![row], "").await?;
        Ok(handle)
    }

    /// Saves the request's `state` and `payload`.
    pub async fn update_access_request(&mut self, request: &StoredAccessRequest) -> Result<()> {
        let state = &request.state;
        let update = sql!(
            "UPDATE requests
            SET status = ?, expires_at = ?, decided_at = ?, reads_left = ?, grant_seconds = ?, sealed_file = ?
            WHERE id = ?",
            state.status.to_string(),
            state.expires_at,
            state.decided_at,
            state.terms.read_count,
            state.terms.ttl_seconds,
            request.seal_fields()?,
            request.id
        );
        self.execute(update).await
    }

    /// Expires one batch of the tenant's open requests and grants whose `expires_at` has passed. Each is returned by
    /// only one call.
    pub async fn expire_access_requests(&mut self, tenant: &Name) -> Result<Vec<ClosedRequest>> {
        // The concatenation makes SQLite's planner use the index on `expires_at`.
        let update = "UPDATE requests SET status = 'expired' WHERE id IN (SELECT id FROM requests
            WHERE tenant || '' = ? AND status IN ('pending', 'approved') AND expires_at <= ? LIMIT ?)";
        self.close_requests(sql!(update, tenant, self.now, EXPIRY_BATCH_SIZE)).await
    }

    /// Revokes every open request and grant whose requester is `user`.
    pub async fn revoke_access_requests_by_user(&mut self, tenant: &Name, user: &Name) -> Result<Vec<ClosedRequest>> {
        let update = "UPDATE requests SET status = 'revoked'
            WHERE tenant = ? AND requester = ? AND status IN ('pending', 'approved')";
        self.close_requests(sql!(update, tenant, user)).await
    }

    pub(crate) async fn close_requests(&mut self, update: Sql) -> Result<Vec<ClosedRequest>> {
        let rows = self.fetch_all(update.append(sql!("RETURNING id, memory_id, owner"))).await?;
        rows.iter()
            .map(|row| {
                Ok(ClosedRequest { id: row.get("id")?, memory_id: row.get("memory_id")?, owner: row.get("owner")? })
            })
            .collect()
    }
}

fn build_scope_condition(viewer: &Viewer) -> Sql {
    let scope_condition = match authz::access_request::get_scope(viewer) {
        AccessRequestScope::MadeByAgent { user, agent, is_sharing, channel, conversation } => sql!(
            "r.requester = ? AND r.agent = ? AND r.share = ? AND COALESCE(r.channel, '') = ?
            AND (r.conversation IS NULL OR r.conversation = ? OR a.conversation = '')",
            user,
            agent,
            is_sharing,
            channel.map_or("", |name| name),
            conversation
        ),
        AccessRequestScope::Reviewable { user } => sql!("(NOT r.owner_only OR r.owner = ?)", user),
        AccessRequestScope::OfUser { user } => sql!("(r.requester = ? OR r.owner = ?)", user, user),
    };
    sql!("r.tenant = ? AND", &viewer.tenant).append(scope_condition)
}
