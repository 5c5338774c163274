//! Replaces the master key and, with it, the keys of the store and of every audience. `reencryption` then rewrites
//! the existing rows.
//!
//! The new master key is on disk, in `NAME.next`, before the store's row changes, and replaces the old key file only
//! afterwards. A store opens with whichever of the two files matches the row, so a crash at any point loses nothing.
//! The files are changed only under the schema lock, which opening a store also takes.

use std::{
    fs,
    path::{Path, PathBuf},
    time::Duration,
};

use cordon_core::{AuditRecord, Name, Time};

use crate::{
    Result, Store, StoreError, Transaction, abort_if_crash_point,
    crypto::{StoreKeys, master_key},
    db::schema::SCHEMA_LOCK,
    key_refresh::KEY_LEASE,
};

/// After this, an announcement is taken to be that of a killed command.
const ANNOUNCEMENT_TTL_MILLIS: i64 = 60_000;
/// Allows for clocks that run at different rates.
const LEASE_MARGIN: Duration = Duration::from_millis(100);

impl Store {
    /// Switches to the master key in `target_file`, which is created if it is missing. Without one, it writes a new key
    /// to the present key file. Returns the file that now holds the old key, which earlier backups need.
    ///
    /// `build_record` returns the audit record of the rotation for each tenant.
    pub async fn rotate_keys(
        &self,
        target_file: Option<&Path>,
        build_record: impl Fn(&Name) -> AuditRecord,
    ) -> Result<PathBuf> {
        let row_counts = self.count_rows_to_reencrypt().await?;
        let mut transaction = self.begin_announced_rotation().await?;
        self.promote_next_key()?;
        let key_file = &self.keys.key_file;
        let keys = self.keys.cache.get_keys();
        let new_key_file = target_file.map_or_else(|| master_key::get_next_key_path(key_file), Path::to_owned);
        let new_master_key = master_key::read_or_create_key(&new_key_file)?;
        if new_master_key.as_bytes() == keys.master_key.as_bytes() {
            return Err(StoreError::SameKey(new_key_file));
        }
        if keys.is_retired_master_key(&new_master_key) {
            return Err(StoreError::RetiredKey(new_key_file));
        }
        let mut retired_file = key_file.clone();
        if target_file.is_none() {
            retired_file.add_extension(format!("retired-{}", transaction.now.millis()));
            master_key::create_key_file(&retired_file, &keys.master_key)?;
        }
        abort_if_crash_point("key-written");

        // From here until the commit no other transaction runs, so none that uses the old keys commits after it.
        self.database.exclude_other_writers(&mut transaction.executor).await?;
        transaction.chain_all_audit_records().await?;
        let new_keys = StoreKeys::new(keys.add_generation(new_master_key)?, key_file.clone());
        let mut transaction = transaction;
        transaction.keys = &new_keys;
        transaction.rotate_chain_heads().await?;
        let records: Vec<AuditRecord> = transaction.list_tenants().await?.iter().map(build_record).collect();
        transaction.append_audit(&records).await?;
        transaction.schedule_reencryption(row_counts).await?;
        let final_file = std::path::absolute(target_file.unwrap_or(key_file)).ok();
        let update = sql!(
            "UPDATE store SET sealed_keys = ?, key_file = ?, rotation_started_at = NULL",
            new_keys.cache.get_keys().sealed.clone(),
            final_file.as_deref().and_then(Path::to_str),
        );
        transaction.execute(update).await?;
        transaction.commit().await?;
        abort_if_crash_point("key-committed");

        self.keys.cache.update_keys(new_keys.cache.get_keys(), None);
        let transaction = self.begin_with_lock(SCHEMA_LOCK).await?;
        self.promote_next_key()?;
        transaction.commit().await?;
        self.truncate_write_ahead_log().await?;
        Ok(retired_file)
    }

    /// While a rotation is announced, each query costs a second one. A live command announces its rotation again.
    pub async fn clear_abandoned_rotation(&self) -> Result<()> {
        let deadline = self.clock.now().plus_millis(-ANNOUNCEMENT_TTL_MILLIS);
        let update = sql!("UPDATE store SET rotation_started_at = NULL WHERE rotation_started_at < ?", deadline);
        self.database.autocommit_executor().execute(update).await
    }

    /// Returns a transaction under the schema lock, once no process has a lease on the present keys.
    async fn begin_announced_rotation(&self) -> Result<Transaction<'_>> {
        let mut awaited_announcement = None;
        loop {
            let mut transaction = self.begin_with_lock(SCHEMA_LOCK).await?;
            let select = sql!("SELECT rotation_started_at FROM store");
            let announcement: Option<Time> =
                transaction.fetch_one(select).await?.get_optional("rotation_started_at")?;
            if announcement.is_some() && announcement == awaited_announcement {
                return Ok(transaction);
            }
            awaited_announcement = announcement.or(Some(transaction.now));
            transaction.execute(sql!("UPDATE store SET rotation_started_at = ?", awaited_announcement)).await?;
            transaction.commit().await?;
            // This leaves few records to chain while other transactions wait.
            for tenant in self.list_tenants_with_unchained_records().await? {
                self.chain_audit(&tenant).await?;
            }
            tokio::time::sleep(KEY_LEASE + LEASE_MARGIN).await;
        }
    }

    /// Completes a rotation that has already changed the row. If it has not, the next rotation reuses its key file.
    /// Requires a transaction under the schema lock.
    fn promote_next_key(&self) -> Result<()> {
        let key_file = &self.keys.key_file;
        let next_key_file = master_key::get_next_key_path(key_file);
        if master_key::unwrap_with_key_file(&next_key_file, self.id, &self.keys.cache.get_keys().sealed).is_err() {
            return Ok(());
        }
        fs::rename(&next_key_file, key_file)
            .and_then(|()| master_key::sync_parent_directory(key_file))
            .map_err(|cause| StoreError::File { path: key_file.to_owned(), cause })
    }
}
