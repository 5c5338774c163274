//! Creates a store from a backup.

use std::io::Read;

use cordon_core::{AuditRecord, Name, Time};
use uuid::Uuid;

use super::{
    frames::{Frame, FrameReader, read_header},
    summary::BackupSummary,
};
use crate::{
    Clock, DatabaseLocation, KeySource, PendingReplay, Result, Store, StoreError, Transaction,
    crypto::master_key,
    db::{
        Database, Sql,
        schema::{self, CURRENT_FORMAT, SCHEMA_LOCK},
    },
};

impl Store {
    /// Creates a store at `location`, which must hold none. It runs in one transaction, so a truncated or corrupt
    /// `input` leaves nothing behind. `build_record` returns the audit record of the restore for each tenant.
    /// Every tenant gets a [`PendingReplay`].
    pub async fn restore(
        location: &DatabaseLocation,
        key: &KeySource,
        mut input: impl Read,
        build_record: impl Fn(&Name) -> AuditRecord,
        clock: Clock,
    ) -> Result<(BackupSummary, Vec<PendingReplay>)> {
        let header = read_header(&mut input)?;
        let key_file = key.resolve_path(header.store_id);
        let keys = master_key::unlock_store_keys(&key_file, header.store_id, &header.sealed_keys)?;
        let mut frames = FrameReader::new(input, &header, &keys);
        let Frame::Start { format, taken_at } = frames.read_frame()? else { return Err(StoreError::CorruptBackup) };
        schema::check_format(format)?;

        let database = Database::connect(location).await?;
        let mut transaction = Transaction::begin(&database, SCHEMA_LOCK, &keys, &clock).await?;
        transaction.executor.disable_timeouts().await?;
        if transaction.has_rows(database.build_store_table_query()).await? {
            return Err(StoreError::NotEmpty);
        }
        schema::run_migrations(&mut transaction.executor, 0, format).await?;
        let row_count = transaction.insert_frames(&mut frames).await?;
        schema::run_migrations(&mut transaction.executor, format, CURRENT_FORMAT).await?;
        transaction.reset_transient_state().await?;
        let taken_at = Time::from_millis(taken_at);
        for tenant in transaction.list_tenants().await? {
            transaction.add_pending_replay(&tenant, taken_at).await?;
            transaction.append_audit(&[build_record(&tenant)]).await?;
            transaction.expire_open_requests(&tenant, None).await?;
        }
        let pending_replays = transaction.list_pending_replays().await?;
        transaction.commit().await?;
        database.close().await;
        Ok((BackupSummary { taken_at, row_count }, pending_replays))
    }
}

impl Transaction<'_> {
    /// Returns the number of rows inserted.
    async fn insert_frames(&mut self, frames: &mut FrameReader<'_, impl Read>) -> Result<u64> {
        let mut insert_target = None;
        let mut row_count = 0;
        loop {
            match frames.read_frame()? {
                Frame::Table { name, columns } => {
                    let columns = sql!("(").append(Sql::from_identifiers(&columns)).append(sql!(")"));
                    insert_target = Some(Sql::from_identifiers(&[name]).append(columns));
                }
                Frame::Rows(rows) => {
                    row_count += rows.len() as u64;
                    let target = insert_target.clone().ok_or(StoreError::CorruptBackup)?;
                    let rows = rows.into_iter().map(|cells| cells.into_iter().map(Into::into).collect()).collect();
                    self.executor.insert_rows(target, rows, "").await?;
                }
                Frame::End => return Ok(row_count),
                Frame::Start { .. } => return Err(StoreError::CorruptBackup),
            }
        }
    }

    /// Invalidates whatever may have been used, denied or sent since the backup was taken, and every index.
    async fn reset_transient_state(&mut self) -> Result<()> {
        self.execute(sql!("UPDATE store SET format = ?, index_epoch = ?", CURRENT_FORMAT, Uuid::new_v4())).await?;
        for statement in [
            "UPDATE publications SET status = 'withdrawn' WHERE status = 'pending'",
            "UPDATE outbox SET sent = FALSE, due_at = 0",
            // The two databases order text differently, so a cursor is valid only where it was written.
            "UPDATE reencryption SET last_key = NULL, done_count = 0 WHERE NOT finished",
            "DELETE FROM connection_attempts",
            "DELETE FROM announcements",
            "DELETE FROM sign_ins",
        ] {
            self.execute(sql!(statement)).await?;
        }
        Ok(())
    }
}
