//! Each tenant's webhook, and its queue of undelivered events (the table `announcements`).

use aws_lc_rs::hmac;
use base64::{Engine, prelude::BASE64_STANDARD};
use cordon_core::{Name, Time};
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use crate::{Reader, Result, Store, Transaction, crypto::Key, db::Row};

#[derive(Clone, Copy, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum WebhookFormat {
    Json,
    Slack,
}

/// Sealed as JSON, so the keys are a stored format. It does not implement `Debug`, since `url` can be a secret too.
#[derive(Serialize, Deserialize)]
pub struct Webhook {
    pub url: String,
    /// The stored key is `form`.
    #[serde(rename = "form")]
    pub format: WebhookFormat,
    signing_key: [u8; 32],
}

impl Webhook {
    pub fn new(url: String, format: WebhookFormat) -> Result<Self> {
        Ok(Self { url, format, signing_key: *Key::generate()?.as_bytes() })
    }

    /// The signing key, in the encoding that the Standard Webhooks libraries accept.
    pub fn encode_secret(&self) -> String {
        format!("whsec_{}", BASE64_STANDARD.encode(self.signing_key))
    }

    /// The Standard Webhooks signature of one delivery.
    pub fn sign(&self, event_id: Uuid, unix_seconds: i64, body: &str) -> String {
        let key = hmac::Key::new(hmac::HMAC_SHA256, &self.signing_key);
        let tag = hmac::sign(&key, format!("{event_id}.{unix_seconds}.{body}").as_bytes());
        format!("v1,{}", BASE64_STANDARD.encode(tag))
    }
}

/// It identifies no user, memory or category, because the webhook's readers may not be permitted to see those.
pub struct WebhookEvent {
    pub id: Uuid,
    pub action: String,
    pub request_id: Uuid,
    pub status: String,
    pub console_url: String,
    pub created_at: Time,
    pub attempts: u32,
}

impl WebhookEvent {
    fn from_row(row: &Row) -> Result<Self> {
        Ok(Self {
            id: row.get("id")?,
            action: row.get("action")?,
            request_id: row.get("request_id")?,
            status: row.get("status")?,
            console_url: row.get("console_url")?,
            created_at: row.get("created_at")?,
            attempts: row.get("attempts")?,
        })
    }
}

impl Reader<'_> {
    pub async fn get_webhook(&mut self, tenant: &Name) -> Result<Option<Webhook>> {
        let query = sql!("SELECT sealed_settings FROM webhooks WHERE tenant = ?", tenant);
        let Some(row) = self.fetch_optional(query).await? else { return Ok(None) };
        self.keys.wrapping.open_json("webhook", &[tenant.as_bytes()], row.get("sealed_settings")?).map(Some)
    }

    pub async fn list_tenants_with_due_webhook_events(&mut self) -> Result<Vec<Name>> {
        let query = "SELECT tenant FROM webhooks w
            WHERE EXISTS (SELECT 1 FROM announcements a WHERE a.tenant = w.tenant AND a.due_at <= ?)";
        self.fetch_column("tenant", sql!(query, self.now)).await
    }
}

impl Transaction<'_> {
    /// Undelivered events become due at once at the new `webhook` or, with `None`, are deleted.
    pub async fn set_webhook(&mut self, tenant: &Name, webhook: Option<&Webhook>) -> Result<()> {
        self.execute(sql!("DELETE FROM webhooks WHERE tenant = ?", tenant)).await?;
        let Some(webhook) = webhook else {
            return self.execute(sql!("DELETE FROM announcements WHERE tenant = ?", tenant)).await;
        };
        let sealed = self.keys.wrapping.seal_json("webhook", &[tenant.as_bytes()], webhook)?;
        self.insert_rows("webhooks (tenant, sealed_settings)", vec![values![tenant, sealed]], "").await?;
        self.execute(sql!("UPDATE announcements SET due_at = created_at, attempts = 0 WHERE tenant = ?", tenant)).await
    }

    /// Does nothing for a tenant without a webhook.
    pub async fn enqueue_webhook_event(&mut self, tenant: &Name, event: WebhookEvent) -> Result<()> {
        let WebhookEvent { id, action, request_id, status, console_url, created_at, attempts } = event;
        let insert = "INSERT INTO announcements
            (id, tenant, action, request_id, status, console_url, created_at, due_at, attempts)
            SELECT ?, tenant, ?, ?, ?, ?, ?, ?, ? FROM webhooks WHERE tenant = ?";
        let insert =
            sql!(insert, id, action, request_id, status, console_url, created_at, created_at, attempts, tenant);
        self.execute(insert).await
    }

    /// Leases up to `limit` due events, oldest first. No other process claims them before `lease_expires_at`.
    pub async fn claim_webhook_events(
        &mut self,
        tenant: &Name,
        limit: u32,
        lease_expires_at: Time,
    ) -> Result<Vec<WebhookEvent>> {
        let update = "UPDATE announcements SET due_at = ?, attempts = attempts + 1 WHERE id IN
            (SELECT id FROM announcements WHERE tenant = ? AND due_at <= ? ORDER BY due_at LIMIT ?) RETURNING *";
        let update = sql!(update, lease_expires_at, tenant, self.now, limit);
        let mut events: Vec<_> =
            self.fetch_all(update).await?.iter().map(WebhookEvent::from_row).collect::<Result<_>>()?;
        events.sort_by_key(|event| event.id);
        Ok(events)
    }
}

impl Store {
    /// Makes the event due at `retry_at` or, with `None`, deletes it.
    pub async fn reschedule_or_delete_webhook_event(&self, id: Uuid, retry_at: Option<Time>) -> Result<()> {
        let statement = match retry_at {
            Some(time) => sql!("UPDATE announcements SET due_at = ? WHERE id = ?", time, id),
            None => sql!("DELETE FROM announcements WHERE id = ?", id),
        };
        self.database.autocommit_executor().execute(statement).await
    }
}
