//! The handle to an open store.

use cordon_core::Name;
use uuid::Uuid;

use crate::{Clock, Digest, Reader, Result, Transaction, crypto::StoreKeys, db::Database};

pub struct Store {
    pub(crate) database: Database,
    pub(crate) keys: StoreKeys,
    pub(crate) clock: Clock,
    pub(crate) id: Uuid,
    pub(crate) index_epoch: Uuid,
}

impl Store {
    pub fn id(&self) -> Uuid {
        self.id
    }

    /// An index that was built under another epoch does not describe this store.
    pub fn index_epoch(&self) -> Uuid {
        self.index_epoch
    }

    pub fn clock(&self) -> &Clock {
        &self.clock
    }

    /// For queries outside a transaction.
    pub fn reader(&self) -> Reader<'_> {
        Reader::new(self.database.read_executor(), &self.keys, self.clock.now())
    }

    /// Begins a transaction that holds the tenant's lock until it is committed or dropped.
    pub async fn begin(&self, tenant: &Name) -> Result<Transaction<'_>> {
        self.begin_with_lock(tenant).await
    }

    pub(crate) async fn begin_with_lock(&self, lock_name: &str) -> Result<Transaction<'_>> {
        let mut transaction = Transaction::begin(&self.database, lock_name, &self.keys, &self.clock).await?;
        self.keys.refresh(&mut transaction.executor).await?;
        Ok(transaction)
    }

    /// For writes that use the keys and need no tenant's lock. Like any transaction, it excludes a key rotation.
    pub(crate) async fn begin_without_lock(&self) -> Result<Transaction<'_>> {
        let mut executor = self.database.begin_without_lock().await?;
        self.keys.refresh(&mut executor).await?;
        Ok(Transaction::new(executor, &self.keys, &self.clock))
    }

    /// For queries on one consistent snapshot. It blocks no writer.
    pub(crate) async fn begin_snapshot(&self) -> Result<Reader<'_>> {
        let mut executor = self.database.begin_snapshot().await?;
        self.keys.refresh(&mut executor).await?;
        Ok(Reader::new(executor, &self.keys, self.clock.now()))
    }

    /// The number of key rotations, as of this process's latest query.
    pub fn get_key_generation(&self) -> usize {
        self.keys.cache.get_keys().generation()
    }

    /// A keyed hash, for looking up a value that must not be stored. No rotation changes it, so a retired key can
    /// compute it too. The store's statements convert it to a form that depends on the newest key.
    pub fn compute_digest(&self, purpose: &str, parts: &[&[u8]]) -> Digest {
        self.keys.compute_digest(purpose, parts)
    }

    pub async fn ping(&self) -> Result<()> {
        self.reader().fetch_all(sql!("SELECT format FROM store")).await.map(drop)
    }

    /// Discards the copies of deleted rows in SQLite's write-ahead log. Does nothing on PostgreSQL.
    pub async fn truncate_write_ahead_log(&self) -> Result<()> {
        self.database.truncate_write_ahead_log().await
    }

    pub async fn close(&self) {
        self.database.close().await;
    }
}
