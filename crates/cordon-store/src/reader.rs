//! The handle for queries that only read.

use cordon_core::Time;

use crate::{
    Digest, Result, StoreError,
    crypto::StoreKeys,
    db::{Executor, FromColumn, Row, Sql, StoredDigests},
};

/// Runs queries that only read, either on the connection pool or inside a [`Transaction`](crate::Transaction).
pub struct Reader<'a> {
    pub(crate) executor: Executor<'a>,
    pub(crate) keys: &'a StoreKeys,
    /// The time that its queries compare deadlines with. A transaction reads the clock after acquiring its lock, so
    /// that waiting for the lock cannot extend a deadline.
    pub now: Time,
}

impl<'a> Reader<'a> {
    pub(crate) fn new(executor: Executor<'a>, keys: &'a StoreKeys, now: Time) -> Self {
        Self { executor, keys, now }
    }

    /// Whether two digests have the same input. Either may have been read from a row.
    pub fn is_same_digest(&self, first: Digest, second: Digest) -> bool {
        let keys = self.keys.cache.get_keys();
        keys.update_digest(first) == keys.update_digest(second)
    }

    /// For matching the rows of a lookup by `digests` to its input. Call it before the query, inside a transaction.
    pub(crate) fn map_stored_digests(&self, digests: &[Digest]) -> StoredDigests {
        StoredDigests::new(&self.keys.cache.get_keys(), digests)
    }

    pub(crate) async fn fetch_all(&mut self, sql: Sql) -> Result<Vec<Row>> {
        if matches!(self.executor, Executor::SqlitePool(_) | Executor::PostgresPool(_)) {
            // Boxed, so that its future is not inlined into every caller's.
            return Box::pin(self.keys.fetch_with_current_keys(&mut self.executor, sql)).await;
        }
        self.executor.fetch_all(sql.convert_digests(&self.keys.cache.get_keys())).await
    }

    pub(crate) async fn fetch_optional(&mut self, sql: Sql) -> Result<Option<Row>> {
        Ok(self.fetch_all(sql).await?.into_iter().next())
    }

    pub(crate) async fn fetch_one(&mut self, sql: Sql) -> Result<Row> {
        self.fetch_optional(sql).await?.ok_or(StoreError::Corrupt("a row is missing"))
    }

    pub(crate) async fn fetch_column<T: FromColumn>(&mut self, column: &'static str, sql: Sql) -> Result<Vec<T>> {
        self.fetch_all(sql).await?.iter().map(|row| row.get(column)).collect()
    }

    /// Runs `sql` and reports whether it returned any row.
    pub(crate) async fn has_rows(&mut self, sql: Sql) -> Result<bool> {
        Ok(!self.fetch_all(sql).await?.is_empty())
    }
}
