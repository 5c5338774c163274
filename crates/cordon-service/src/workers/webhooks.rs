//! Delivers request and decision events to a tenant's webhook: at least once, signed as Standard Webhooks specifies.

use std::time::Duration;

use cordon_core::{Name, Time, api::AuditAction};
use cordon_store::{Webhook, WebhookEvent, WebhookFormat};
use futures_util::future::join_all;
use reqwest::header::CONTENT_TYPE;
use serde_json::{Value, json};
use uuid::Uuid;

use crate::{context::Context, error::Result, outbound::client::get_http_client};

const CLAIM_BATCH_SIZE: u32 = 4;
const DELIVERY_TIMEOUT: Duration = Duration::from_secs(5);
/// Longer than `CLAIM_BATCH_SIZE * DELIVERY_TIMEOUT`.
const LEASE_SECONDS: u32 = 25;
/// How long one tenant's events are claimed for delivery before all tenants are polled again.
const TENANT_TIME_SLICE_MILLIS: i64 = 2000;
const MAX_BACKOFF_SECONDS: u32 = 3600;
/// Older events are dropped, because no request stays pending for longer.
const MAX_EVENT_AGE_SECONDS: u32 = 86_400;

pub(super) async fn deliver_due_events(context: &Context) -> Result<()> {
    let tenants = context.store.reader().list_tenants_with_due_webhook_events().await?;
    join_all(tenants.iter().map(|tenant| deliver_tenant_events(context, tenant))).await.into_iter().collect()
}

async fn deliver_tenant_events(context: &Context, tenant: &Name) -> Result<()> {
    let deadline = context.clock.now().plus_millis(TENANT_TIME_SLICE_MILLIS);
    while context.clock.now() < deadline {
        let mut transaction = context.store.begin(tenant).await?;
        let Some(webhook) = transaction.get_webhook(tenant).await? else { break };
        let lease_expires_at = transaction.now.plus_seconds(LEASE_SECONDS);
        let events = transaction.claim_webhook_events(tenant, CLAIM_BATCH_SIZE, lease_expires_at).await?;
        transaction.commit().await?;
        if events.is_empty() {
            break;
        }
        for event in events {
            deliver_event(context, tenant, &webhook, &event).await?;
        }
    }
    Ok(())
}

async fn deliver_event(context: &Context, tenant: &Name, webhook: &Webhook, event: &WebhookEvent) -> Result<()> {
    let payload = build_payload(webhook.format, tenant, event).to_string();
    let result = post_payload(webhook, event.id, payload, context.clock.now()).await;
    let backoff_seconds = 2_u32.saturating_pow(event.attempts.saturating_sub(1)).min(MAX_BACKOFF_SECONDS);
    let next_attempt_at = context.clock.now().plus_seconds(backoff_seconds);
    let (outcome, retry_at) = match &result {
        Ok(()) => ("delivered", None),
        Err(_) if next_attempt_at > event.created_at.plus_seconds(MAX_EVENT_AGE_SECONDS) => ("dropped", None),
        Err(_) => ("failed", Some(next_attempt_at)),
    };
    if let Err(cause) = result {
        tracing::warn!(%tenant, cause, outcome, attempts = event.attempts, "webhook delivery failed");
    }
    metrics::counter!("cordon_webhook_deliveries", "outcome" => outcome).increment(1);
    Ok(context.store.reschedule_or_delete_webhook_event(event.id, retry_at).await?)
}

/// The error is safe to log: it does not contain the webhook's URL, which is a secret.
async fn post_payload(
    webhook: &Webhook,
    event_id: Uuid,
    payload: String,
    now: Time,
) -> std::result::Result<(), String> {
    let unix_seconds = now.millis() / 1000;
    let request = get_http_client()
        .map_err(|error| error.detail)?
        .post(&webhook.url)
        .timeout(DELIVERY_TIMEOUT)
        .header(CONTENT_TYPE, "application/json")
        .header("webhook-id", event_id.to_string())
        .header("webhook-timestamp", unix_seconds)
        .header("webhook-signature", webhook.sign(event_id, unix_seconds, &payload));
    match request.body(payload).send().await {
        Ok(response) if response.status().is_success() => Ok(()),
        Ok(response) => Err(format!("the endpoint answered {}", response.status().as_u16())),
        Err(error) if error.is_timeout() => {
            Err(format!("the request timed out after {} s", DELIVERY_TIMEOUT.as_secs()))
        }
        Err(_) => Err("the connection failed".to_owned()),
    }
}

fn build_payload(format: WebhookFormat, tenant: &Name, event: &WebhookEvent) -> Value {
    let WebhookEvent { action, request_id, status, console_url, created_at, .. } = event;
    match format {
        WebhookFormat::Json => json!({
            "type": action,
            "timestamp": created_at,
            "data": {"tenant": tenant, "request_id": request_id, "status": status, "console_url": console_url},
        }),
        WebhookFormat::Slack => {
            let description = describe_event(event);
            let text = format!("{description} Request `{request_id}` in `{tenant}`. <{console_url}|Open the console>");
            json!({"text": text, "unfurl_links": false})
        }
    }
}

fn describe_event(event: &WebhookEvent) -> String {
    let action = event.action.parse::<AuditAction>().ok();
    let subject = match action {
        Some(
            AuditAction::PublicationRequest
            | AuditAction::PublicationApprove
            | AuditAction::PublicationDeny
            | AuditAction::PublicationWithdraw,
        ) => "A request to publish a memory",
        _ => "A request for a protected detail",
    };
    match (event.status.as_str(), action) {
        ("pending", Some(AuditAction::AccessApprove)) => format!("{subject} has an approval, and waits for another."),
        ("pending", _) => format!("{subject} waits for a decision."),
        (status, _) => format!("{subject} was {status}."),
    }
}
