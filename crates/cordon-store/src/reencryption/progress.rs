//! The table `reencryption`, which has a cursor for each table from a rotation until its retired keys are deleted.

use super::tables::{TABLES, Table};
use crate::{
    Reader, Result, Store, Transaction, abort_if_crash_point,
    db::{Row, schema::SCHEMA_LOCK},
    key_refresh::KEY_LEASE,
};

#[derive(Clone, Copy)]
pub struct ReencryptionProgress {
    pub done_row_count: u64,
    /// As counted at the rotation.
    pub total_row_count: u64,
}

impl Reader<'_> {
    /// `None` unless the store has retired keys.
    pub async fn get_reencryption_progress(&mut self) -> Result<Option<ReencryptionProgress>> {
        let rows = self.fetch_all(sql!("SELECT * FROM reencryption")).await?;
        let mut progress = ReencryptionProgress { done_row_count: 0, total_row_count: 0 };
        for row in &rows {
            let total_count: u64 = row.get("total_count")?;
            progress.total_row_count += total_count;
            progress.done_row_count +=
                if row.get("finished")? { total_count } else { total_count.min(row.get("done_count")?) };
        }
        Ok((!rows.is_empty()).then_some(progress))
    }

    /// The first table that is not finished, and its row of `reencryption`.
    async fn find_unfinished_table(&mut self) -> Result<Option<(&'static Table, Row)>> {
        let mut rows = self.fetch_all(sql!("SELECT * FROM reencryption WHERE NOT finished")).await?;
        let names: Vec<String> = rows.iter().map(|row| row.get("table_name")).collect::<Result<_>>()?;
        let found = TABLES.iter().find_map(|table| Some((table, names.iter().position(|name| name == table.name)?)));
        Ok(found.map(|(table, index)| (table, rows.swap_remove(index))))
    }
}

impl Transaction<'_> {
    /// Starts every table from its first row, even if an earlier rotation's re-encryption is under way.
    pub(crate) async fn schedule_reencryption(&mut self, row_counts: Vec<(&'static str, u64)>) -> Result<()> {
        self.execute(sql!("DELETE FROM reencryption")).await?;
        let rows = row_counts.into_iter().map(|(table, row_count)| values![table, 0_i64, row_count, false]).collect();
        self.insert_rows("reencryption (table_name, done_count, total_count, finished)", rows, "").await
    }
}

impl Store {
    /// Re-encrypts one batch of rows or, after the last, deletes the retired keys. Any number of processes may call it.
    pub async fn advance_reencryption(&self) -> Result<()> {
        let mut transaction = self.begin_with_lock(SCHEMA_LOCK).await?;
        let Some((table, state)) = transaction.find_unfinished_table().await? else {
            let generation = self.get_key_generation();
            transaction.commit().await?;
            return self.delete_retired_keys(generation).await;
        };
        let last_key: Option<Vec<u8>> = state.get_optional("last_key")?;
        if table.receives_copies && last_key.is_none() {
            // A transaction that copied a value before it was re-encrypted must commit before this table is read.
            self.database.exclude_other_writers(&mut transaction.executor).await?;
        }
        let batch = transaction.reencrypt_batch(&self.database, table, last_key).await?;
        let update =
            "UPDATE reencryption SET last_key = ?, done_count = done_count + ?, finished = ? WHERE table_name = ?";
        transaction.execute(sql!(update, batch.last_key, batch.row_count, batch.is_last, table.name)).await?;
        transaction.commit().await?;
        abort_if_crash_point("batch-reencrypted");
        Ok(())
    }

    pub(crate) async fn count_rows_to_reencrypt(&self) -> Result<Vec<(&'static str, u64)>> {
        let mut snapshot = self.begin_snapshot().await?;
        let mut row_counts = Vec::new();
        for table in TABLES {
            let row = snapshot.fetch_one(sql!("SELECT COUNT(*) AS count FROM").append(sql!(table.name))).await?;
            row_counts.push((table.name, row.get("count")?));
        }
        Ok(row_counts)
    }

    /// Does nothing unless `reencrypted_generation` is still the newest.
    async fn delete_retired_keys(&self, reencrypted_generation: usize) -> Result<()> {
        // A row that was read just before its batch committed is opened meanwhile.
        tokio::time::sleep(KEY_LEASE).await;
        let mut transaction = self.begin_with_lock(SCHEMA_LOCK).await?;
        let keys = self.keys.cache.get_keys();
        if keys.generation() != reencrypted_generation {
            return Ok(());
        }
        // A second process must not wrap the same keys again, because caches tell versions apart by their contents.
        if keys.oldest_generation() < keys.generation() {
            transaction.execute(sql!("UPDATE store SET sealed_keys = ?", keys.remove_retired_keys()?.sealed)).await?;
        }
        transaction.execute(sql!("DELETE FROM reencryption")).await?;
        transaction.commit().await?;
        self.truncate_write_ahead_log().await
    }
}
