//! The handle for statements that write.

use std::ops::{Deref, DerefMut};

use crate::{
    Clock, Reader, Result,
    crypto::StoreKeys,
    db::{Database, Executor, Sql, Value},
};

/// A transaction that holds a named lock, usually a tenant's. It dereferences to a [`Reader`] that sees its writes.
/// Dropping it without [`Self::commit`] rolls it back.
pub struct Transaction<'a> {
    reader: Reader<'a>,
    pub(crate) clock: &'a Clock,
}

impl<'a> Transaction<'a> {
    pub(crate) async fn begin(
        database: &'a Database,
        lock_name: &str,
        keys: &'a StoreKeys,
        clock: &'a Clock,
    ) -> Result<Self> {
        Ok(Self::new(database.begin(lock_name).await?, keys, clock))
    }

    pub(crate) fn new(executor: Executor<'a>, keys: &'a StoreKeys, clock: &'a Clock) -> Self {
        Self { reader: Reader::new(executor, keys, clock.now()), clock }
    }

    pub async fn commit(self) -> Result<()> {
        self.reader.executor.commit().await
    }

    pub(crate) async fn execute(&mut self, sql: Sql) -> Result<()> {
        self.fetch_all(sql).await.map(drop)
    }

    /// Runs `INSERT INTO {target} VALUES {rows} {conflict_clause}`.
    pub(crate) async fn insert_rows(
        &mut self,
        target: &'static str,
        mut rows: Vec<Vec<Value>>,
        conflict_clause: &'static str,
    ) -> Result<()> {
        let keys = self.keys.cache.get_keys();
        rows.iter_mut().flatten().for_each(|value| value.update_digest(&keys));
        self.executor.insert_rows(sql!(target), rows, conflict_clause).await
    }
}

impl<'a> Deref for Transaction<'a> {
    type Target = Reader<'a>;

    fn deref(&self) -> &Self::Target {
        &self.reader
    }
}

impl DerefMut for Transaction<'_> {
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.reader
    }
}
