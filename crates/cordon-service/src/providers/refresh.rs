//! Refreshes a grant once, however many calls and nodes need it concurrently.
//!
//! The right to refresh is a lease in the database, and no transaction is open during the request to the provider. So a
//! slow provider blocks no other writer, and a disconnect takes effect without waiting for the refresh.

use std::time::{Duration, Instant};

use cordon_core::{AuditRecord, ErrorCode, api::AuditAction};
use cordon_store::{Provider, StoredConnection};

use crate::{
    error::{Result, unavailable_error},
    outbound::{
        client::REQUEST_TIMEOUT,
        oauth::{self, TokenError},
    },
    service::Service,
};

/// Longer than `REQUEST_TIMEOUT`, so that a rotating refresh token is never in two requests at once.
const LEASE_SECONDS: u32 = REQUEST_TIMEOUT.as_secs() as u32 + 10;
const MIN_POLL_INTERVAL: Duration = Duration::from_millis(40);
const MAX_SAVE_ATTEMPTS: u32 = 8;
const SAVE_RETRY_DELAY: Duration = Duration::from_secs(1);

impl Service {
    /// Returns the connection that replaces `stale`, whose access token has expired or was rejected.
    pub(super) async fn refresh_connection(
        &self,
        provider: &Provider,
        stale: &StoredConnection,
        call_record: &AuditRecord,
    ) -> Result<StoredConnection> {
        let (Some(refresh_token), Some(_)) = (&stale.grant.refresh_token, &provider.token_url) else {
            return Err(self.not_connected_error(&stale.provider));
        };
        let started_at = Instant::now();
        while started_at.elapsed() < REQUEST_TIMEOUT {
            let mut transaction = self.store.begin(&stale.tenant).await?;
            let current = transaction.get_connection(&stale.tenant, &stale.user, &stale.provider).await?;
            let current = current.ok_or_else(|| self.not_connected_error(&stale.provider))?;
            if current.id != stale.id || current.generation != stale.generation {
                return Ok(current);
            }
            let lease_expires_at = transaction.now.plus_seconds(LEASE_SECONDS);
            let has_lease = transaction.claim_refresh(stale, lease_expires_at).await?;
            transaction.commit().await?;
            if has_lease {
                let record = call_record.clone().with_action(AuditAction::ConnectionRefresh);
                return self.refresh_under_lease(provider, stale, refresh_token, record).await;
            }
            tokio::time::sleep(MIN_POLL_INTERVAL + started_at.elapsed() / 10).await;
        }
        Err(unavailable_error(&format!("The grant at {} is still being refreshed.", stale.provider)))
    }

    async fn refresh_under_lease(
        &self,
        provider: &Provider,
        stale: &StoredConnection,
        refresh_token: &str,
        record: AuditRecord,
    ) -> Result<StoredConnection> {
        let grant = match oauth::refresh_grant(provider, refresh_token, &self.context.clock).await {
            Ok(grant) => grant,
            Err(TokenError::InvalidGrant) => {
                let mut transaction = self.store.begin(&stale.tenant).await?;
                transaction.delete_connection_if_unchanged(stale).await?;
                transaction.append_audit(&[record.with_error(ErrorCode::NotConnected)]).await?;
                transaction.commit().await?;
                return Err(self.not_connected_error(&stale.provider));
            }
            Err(TokenError::RequestFailed) => {
                self.save_and_release_lease(stale, &record.with_error(ErrorCode::Unavailable)).await?;
                return Err(unavailable_error(&format!("{} did not refresh the user's grant.", stale.provider)));
            }
        };
        let refreshed = StoredConnection { grant, generation: stale.generation + 1, ..stale.clone() };
        if self.save_with_retries(&refreshed, &record).await? {
            return Ok(refreshed);
        }
        // Revocation can invalidate all of the user's tokens at the provider, so it is skipped if they reconnected.
        if let Some(replacement) =
            self.store.reader().get_connection(&stale.tenant, &stale.user, &stale.provider).await?
        {
            return Ok(replacement);
        }
        oauth::revoke_grant(provider, &refreshed.grant).await;
        Err(self.not_connected_error(&stale.provider))
    }

    /// Retries because the provider may already have invalidated the old refresh token.
    async fn save_with_retries(&self, connection: &StoredConnection, record: &AuditRecord) -> Result<bool> {
        for _ in 1..MAX_SAVE_ATTEMPTS {
            if let Ok(is_connected) = self.save_and_release_lease(connection, record).await {
                return Ok(is_connected);
            }
            tokio::time::sleep(SAVE_RETRY_DELAY).await;
        }
        self.save_and_release_lease(connection, record).await
    }

    /// Returns false if the user disconnected during the refresh.
    async fn save_and_release_lease(&self, connection: &StoredConnection, record: &AuditRecord) -> Result<bool> {
        let mut transaction = self.store.begin(&connection.tenant).await?;
        let is_connected = transaction.finish_refresh(connection).await?;
        transaction.append_audit(std::slice::from_ref(record)).await?;
        transaction.commit().await?;
        Ok(is_connected)
    }
}
