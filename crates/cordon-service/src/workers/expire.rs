//! Deletes what has expired or been erased: access requests, memories, audiences and credentials.

use std::collections::VecDeque;

use cordon_bus::Notification;
use cordon_core::{AuditRecord, Name, api::AuditAction};
use cordon_store::{ClosedRequest, Erasure, Transaction};
use uuid::Uuid;

use super::BatchTimer;
use crate::{context::Context, error::Result};

const EXPIRED_TOKEN_RETENTION_MILLIS: i64 = 86_400_000;

/// Closes the expired requests and grants of `only_tenant`, or of every tenant.
pub(crate) async fn expire_access_requests(context: &Context, only_tenant: Option<&Name>) -> Result<()> {
    loop {
        let mut tenants = context.store.reader().list_tenants_with_expired_requests().await?;
        tenants.retain(|tenant| only_tenant.is_none_or(|only| only == tenant));
        if tenants.is_empty() {
            return Ok(());
        }
        for tenant in &tenants {
            let mut transaction = context.store.begin(tenant).await?;
            let expired = transaction.expire_access_requests(tenant).await?;
            let record = AuditRecord::without_caller(tenant, AuditAction::AccessExpire);
            transaction.append_audit(&build_closed_request_records(&record, &expired)).await?;
            transaction.commit().await?;
            for request in expired {
                context.bus.notify(Notification::Request(request.id));
            }
        }
    }
}

/// Erases every expired memory of `audience_ids`, or of every audience.
pub(crate) async fn expire_memories(context: &Context, audience_ids: Option<&[Uuid]>) -> Result<()> {
    loop {
        let tenants = context.store.reader().list_tenants_with_expired_memories(audience_ids).await?;
        if tenants.is_empty() {
            return Ok(());
        }
        for tenant in &tenants {
            let mut transaction = context.store.begin(tenant).await?;
            let erasure = transaction.purge_expired_memories(tenant, audience_ids).await?;
            audit_purge(&mut transaction, tenant, &erasure).await?;
            transaction.commit().await?;
            context.notify_audiences_changed(erasure.audience_ids);
        }
    }
}

pub(super) async fn purge_erased_audiences(context: &Context) -> Result<()> {
    loop {
        let mut queue = VecDeque::from(context.store.reader().list_erased_audiences().await?);
        if queue.is_empty() {
            return Ok(());
        }
        while let Some(tenant) = queue.front().map(|(_, tenant)| tenant.clone()) {
            let mut transaction = context.store.begin(&tenant).await?;
            let timer = BatchTimer::start();
            let mut changed_audience_ids = Vec::new();
            while let Some((audience_id, _)) = queue.pop_front_if(|(_, other_tenant)| *other_tenant == tenant) {
                let erasure = transaction.purge_erased_audience(&tenant, audience_id).await?;
                audit_purge(&mut transaction, &tenant, &erasure).await?;
                changed_audience_ids.extend(erasure.audience_ids);
                if timer.is_expired() {
                    break;
                }
            }
            timer.commit_and_pause(transaction).await?;
            context.notify_audiences_changed(changed_audience_ids);
        }
    }
}

pub(super) async fn delete_expired_credentials(context: &Context) -> Result<()> {
    context
        .store
        .delete_tokens_expired_before(context.clock.now().plus_millis(-EXPIRED_TOKEN_RETENTION_MILLIS))
        .await?;
    context.store.delete_expired_sign_ins().await?;
    Ok(context.store.truncate_write_ahead_log().await?)
}

async fn audit_purge(transaction: &mut Transaction<'_>, tenant: &Name, erasure: &Erasure) -> Result<()> {
    let records =
        AuditRecord::without_caller(tenant, AuditAction::MemoryErase).build_erasure_records(&erasure.ids_by_owner);
    Ok(transaction.append_audit(&records).await?)
}

/// Returns one copy of `record` for each of `requests`, which the memory's owner may read.
pub(crate) fn build_closed_request_records(record: &AuditRecord, requests: &[ClosedRequest]) -> Vec<AuditRecord> {
    let expand =
        |request: &ClosedRequest| record.clone().with_access_request(request.id, request.memory_id, &request.owner);
    requests.iter().map(expand).collect()
}
