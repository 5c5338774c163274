//! Creates, decides, withdraws and lists publication requests.

use std::collections::{BTreeSet, HashMap};

use cordon_core::{
    ApiError, AuditRecord, Caller, ErrorCode, Text, Viewer,
    api::{
        AuditAction, DecisionKind, NewPublication, Publication, PublicationDecision, PublicationPage, PublicationQuery,
        PublicationStatus,
    },
    authz::{self, memory::Permission},
    limits,
};
use cordon_store::{StoredPublication, Transaction};
use uuid::Uuid;

use crate::{
    audit::PendingAudit,
    error::{Result, memory_not_found_error},
    memories::ResponseBudget,
    pagination::parse_cursor,
    service::Service,
};

impl Service {
    pub async fn create_publication(&self, caller: &Caller, body: NewPublication) -> Result<Publication> {
        let record = AuditRecord::new(caller, AuditAction::PublicationRequest).with_memory(body.memory_id);
        self.run_audited(record, async |audit| {
            let person = caller.require_person()?;
            limits::check_required("reason", &body.reason, limits::MAX_REASON_BYTES)?;
            let memory = self.context.load_fresh_memory(person, Permission::Read, body.memory_id).await?;
            authz::publication::check_audience(&memory.stored_audience.audience)?;
            memory.check_ready()?;
            let reason = self.mask_reason(&caller.tenant, Some(body.reason)).await?;

            let mut transaction = self.begin_transaction(caller).await?;
            let current = transaction.load_record(person, Permission::Read, memory.id).await?;
            let current = current.ok_or_else(memory_not_found_error)?;
            memory.check_unchanged(&current)?;
            authz::memory::check_is_current("memory_id", &current.attributes())?;
            let publication = StoredPublication {
                id: Uuid::now_v7(),
                memory_id: current.id,
                stored_audience: current.stored_audience,
                project: current.metadata.project,
                owner: current.owner,
                requester: person.user.clone(),
                status: PublicationStatus::Pending,
                decided_by: None,
                reason,
                decision_reason: String::new(),
                created_at: transaction.now,
            };
            self.save_publication(transaction, person, publication, audit).await
        })
        .await
    }

    pub async fn decide_publication(
        &self,
        caller: &Caller,
        id: Uuid,
        body: PublicationDecision,
    ) -> Result<Publication> {
        let (action, status) = match body.decision {
            DecisionKind::Approve => (AuditAction::PublicationApprove, PublicationStatus::Approved),
            DecisionKind::Deny => (AuditAction::PublicationDeny, PublicationStatus::Denied),
        };
        self.run_audited(AuditRecord::new(caller, action).with_request(id), async |audit| {
            let reviewer = authz::publication::require_reviewer(caller)?;
            let decision_reason = self.mask_reason(&caller.tenant, body.reason).await?;
            let mut transaction = self.begin_transaction(caller).await?;
            let publication =
                transaction.get_publication(reviewer, id).await?.ok_or_else(publication_not_found_error)?;
            authz::publication::check_can_decide(reviewer, &publication.requester)?;
            if publication.status != PublicationStatus::Pending {
                return Err(
                    ErrorCode::AlreadyDecided.with_detail("This request has already been decided or withdrawn.")
                );
            }
            let decided =
                StoredPublication { status, decided_by: Some(reviewer.user.clone()), decision_reason, ..publication };
            self.save_publication(transaction, reviewer, decided, audit).await
        })
        .await
    }

    pub async fn withdraw_publication(&self, caller: &Caller, id: Uuid) -> Result<Publication> {
        self.run_audited(AuditRecord::new(caller, AuditAction::PublicationWithdraw).with_request(id), async |audit| {
            let person = caller.require_person()?;
            let mut transaction = self.begin_transaction(caller).await?;
            let publication = transaction.get_publication(person, id).await?.ok_or_else(publication_not_found_error)?;
            if publication.status == PublicationStatus::Denied {
                return Err(ErrorCode::AlreadyDecided.with_detail("This request was denied."));
            }
            if publication.status == PublicationStatus::Approved {
                transaction.withdraw_publications(&caller.tenant, &[publication.memory_id]).await?;
            }
            let withdrawn = StoredPublication { status: PublicationStatus::Withdrawn, ..publication };
            self.save_publication(transaction, person, withdrawn, audit).await
        })
        .await
    }

    pub async fn list_publications(&self, caller: &Caller, query: PublicationQuery) -> Result<PublicationPage> {
        self.run_audited_on_error(AuditRecord::new(caller, AuditAction::PublicationList), async |audit| {
            let person = caller.require_person()?;
            let cursor = parse_cursor(query.cursor.as_deref())?;
            let limit = limits::resolve_page_size(query.limit)?;
            let page = self.store.reader().list_publications(person, query.status, cursor, limit).await?;
            let mut next = page.next_cursor();
            let (publications, is_truncated) = self.build_publication_views(person, page.items).await?;
            if is_truncated {
                next = publications.last().map(|publication| publication.id.to_string());
            }
            if !publications.is_empty() {
                audit.require_on_success();
                let previewed = publications.iter().filter(|publication| publication.projection.is_some());
                let memory_ids: BTreeSet<Uuid> = previewed.map(|publication| publication.memory_id).collect();
                audit.event.memory_ids = Vec::from_iter(memory_ids);
            }
            Ok(PublicationPage { publications, next })
        })
        .await
    }

    /// Returns the views that fit one [`ResponseBudget`], and whether any did not.
    async fn build_publication_views(
        &self,
        person: &Viewer,
        publications: Vec<StoredPublication>,
    ) -> Result<(Vec<Publication>, bool)> {
        let memory_ids = publications.iter().map(|publication| publication.memory_id).collect();
        let previews = self.load_previews(person, memory_ids).await?;
        let publication_count = publications.len();
        let mut budget = ResponseBudget::default();
        let views = publications.into_iter().map(|stored| build_view(person, stored, &previews));
        let views: Vec<Publication> = views.take_while(|view| budget.try_add(view)).collect();
        let is_truncated = views.len() < publication_count;
        Ok((views, is_truncated))
    }

    async fn save_publication(
        &self,
        mut transaction: Transaction<'_>,
        person: &Viewer,
        publication: StoredPublication,
        audit: &mut PendingAudit,
    ) -> Result<Publication> {
        transaction.put_publication(&publication).await?;
        audit.event.request_id = Some(publication.id);
        audit.event.memory_ids = vec![publication.memory_id];
        self.commit_and_notify(transaction, audit, publication.id, Some(publication.status.to_string())).await?;
        let previews = self.load_previews(person, [publication.memory_id].into()).await?;
        Ok(build_view(person, publication, &previews))
    }
}

fn publication_not_found_error() -> ApiError {
    ApiError::not_found("publication")
}

fn build_view(person: &Viewer, stored: StoredPublication, previews: &HashMap<Uuid, Text>) -> Publication {
    Publication {
        may_decide: authz::publication::can_decide(person, &stored.requester),
        projection: previews.get(&stored.memory_id).cloned(),
        id: stored.id,
        status: stored.status,
        memory_id: stored.memory_id,
        requester: stored.requester,
        reason: stored.reason,
        created_at: stored.created_at,
        decided_by: stored.decided_by,
        decision_reason: stored.decision_reason,
    }
}
