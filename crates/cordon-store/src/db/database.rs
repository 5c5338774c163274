//! A connected database of either kind, which hands out executors.

use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

use futures_util::future::BoxFuture;
use secrecy::ExposeSecret;
use tokio::sync::Mutex;

use super::{executor::Executor, location::DatabaseLocation, postgres, settings::ACQUIRE_TIMEOUT, sql::Sql, sqlite};
use crate::Result;

/// One for each value of the first byte of a lock name's hash.
const LOCK_STRIPE_COUNT: usize = 256;
/// Every write transaction shares this lock, and a key rotation takes it exclusively. No name's lock key is negative.
const SHARE_KEY_LOCK: &str = "SELECT pg_advisory_xact_lock_shared(-1)";
const TAKE_KEY_LOCK: &str = "SELECT pg_advisory_xact_lock(-1)";

pub(crate) struct Database {
    backend: Backend,
    /// A writer takes the stripe of its lock name before it takes a connection, so a busy tenant has at most one
    /// writer waiting for the pool, like any other tenant.
    lock_stripes: Vec<Arc<Mutex<()>>>,
}

enum Backend {
    Sqlite(sqlite::Pools),
    Postgres(postgres::Pool),
}

impl Database {
    pub async fn connect(location: &DatabaseLocation) -> Result<Self> {
        let backend = match location {
            DatabaseLocation::Sqlite(directory) => Backend::Sqlite(sqlite::Pools::connect(directory).await?),
            DatabaseLocation::Postgres { url, statement_timeout } => {
                Backend::Postgres(postgres::Pool::connect(url.expose_secret(), *statement_timeout).await?)
            }
        };
        Ok(Self { backend, lock_stripes: (0..LOCK_STRIPE_COUNT).map(|_| Arc::default()).collect() })
    }

    /// The directory of SQLite's files. `None` on PostgreSQL.
    pub fn get_local_directory(&self) -> Option<PathBuf> {
        match &self.backend {
            Backend::Sqlite(pools) => pools.writer.connect_options().get_filename().parent().map(Path::to_owned),
            Backend::Postgres(_) => None,
        }
    }

    pub fn read_executor(&self) -> Executor<'_> {
        match &self.backend {
            Backend::Sqlite(pools) => Executor::SqlitePool(&pools.readers),
            Backend::Postgres(pool) => Executor::PostgresPool(pool),
        }
    }

    /// For writes that commit statement by statement and need neither a tenant's lock nor the keys.
    pub fn autocommit_executor(&self) -> Executor<'_> {
        match &self.backend {
            Backend::Sqlite(pools) => Executor::SqlitePool(&pools.writer),
            Backend::Postgres(pool) => Executor::PostgresPool(pool),
        }
    }

    /// Begins a transaction that excludes all others with the same `lock_name`. On SQLite it excludes every writer.
    /// Boxed for the reason that [`Executor`] gives.
    pub fn begin(&self, lock_name: &str) -> BoxFuture<'_, Result<Executor<'_>>> {
        let mut hash_prefix = [0; 8];
        blake3::Hasher::new().update(lock_name.as_bytes()).finalize_xof().fill(&mut hash_prefix);
        Box::pin(async move {
            let stripe_guard = match self.lock_stripes.get(usize::from(hash_prefix[0])) {
                Some(stripe) => {
                    Some(postgres::run_with_timeout(Some(ACQUIRE_TIMEOUT), stripe.clone().lock_owned()).await?)
                }
                None => None,
            };
            match &self.backend {
                Backend::Sqlite(pools) => {
                    let transaction = pools.writer.begin_with("BEGIN IMMEDIATE").await?;
                    Ok(Executor::SqliteTransaction { transaction, _stripe_guard: stripe_guard })
                }
                Backend::Postgres(pool) => {
                    let lock_key = u64::from_le_bytes(hash_prefix) >> 1;
                    let mut connection = pool.acquire().await?;
                    connection
                        .begin(format!("BEGIN; SELECT pg_advisory_xact_lock({lock_key}); {SHARE_KEY_LOCK}"))
                        .await?;
                    Ok(Executor::PostgresTransaction { connection, _stripe_guard: stripe_guard })
                }
            }
        })
    }

    /// Begins a transaction that, on PostgreSQL, excludes only a key rotation.
    pub async fn begin_without_lock(&self) -> Result<Executor<'_>> {
        match &self.backend {
            Backend::Sqlite(pools) => {
                let transaction = pools.writer.begin_with("BEGIN IMMEDIATE").await?;
                Ok(Executor::SqliteTransaction { transaction, _stripe_guard: None })
            }
            Backend::Postgres(pool) => {
                let mut connection = pool.acquire().await?;
                connection.begin(format!("BEGIN; {SHARE_KEY_LOCK}")).await?;
                Ok(Executor::PostgresTransaction { connection, _stripe_guard: None })
            }
        }
    }

    /// Waits for all other write transactions to end, and blocks new ones until `transaction` ends. It must hold
    /// the schema lock, because two transactions that both wait here would deadlock.
    pub async fn exclude_other_writers(&self, transaction: &mut Executor<'_>) -> Result<()> {
        match self.backend {
            Backend::Sqlite(_) => Ok(()),
            Backend::Postgres(_) => transaction.execute(sql!(TAKE_KEY_LOCK)).await,
        }
    }

    /// Ends a `SELECT` in a write transaction: it locks the rows of `t`, and omits those that are locked already.
    pub fn build_row_lock_clause(&self) -> Sql {
        match self.backend {
            Backend::Sqlite(_) => sql!(""),
            Backend::Postgres(_) => sql!("FOR UPDATE OF t SKIP LOCKED"),
        }
    }

    /// Begins a read-only transaction on one consistent snapshot. It has no timeout and blocks no writer.
    pub async fn begin_snapshot(&self) -> Result<Executor<'_>> {
        let mut executor = match &self.backend {
            Backend::Sqlite(pools) => {
                Executor::SqliteTransaction { transaction: pools.readers.begin().await?, _stripe_guard: None }
            }
            Backend::Postgres(pool) => {
                let mut connection = pool.acquire().await?;
                connection.begin("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY".to_owned()).await?;
                Executor::PostgresTransaction { connection, _stripe_guard: None }
            }
        };
        executor.disable_timeouts().await?;
        Ok(executor)
    }

    /// A query for the `name` and the lower-case declared `type` of each column of `table`.
    pub fn build_columns_query(&self, table: &str) -> Sql {
        let query = match self.backend {
            Backend::Sqlite(_) => "SELECT name, lower(type) AS type FROM pragma_table_info(?) ORDER BY cid",
            Backend::Postgres(_) => {
                "SELECT column_name::text AS name, data_type::text AS type FROM information_schema.columns
                WHERE table_schema = current_schema() AND table_name::text = ? ORDER BY ordinal_position"
            }
        };
        sql!(query, table)
    }

    /// A query that returns a row if the table `store` exists.
    pub fn build_store_table_query(&self) -> Sql {
        match self.backend {
            Backend::Sqlite(_) => sql!("SELECT name FROM sqlite_schema WHERE name = 'store'"),
            Backend::Postgres(_) => {
                sql!("SELECT 1 FROM pg_tables WHERE tablename = 'store' AND schemaname = current_schema()")
            }
        }
    }

    /// SQLite's write-ahead log keeps old pages until it is truncated. PostgreSQL's dead rows are left to its vacuum.
    pub async fn truncate_write_ahead_log(&self) -> Result<()> {
        match &self.backend {
            Backend::Sqlite(pools) => pools.truncate_write_ahead_log().await,
            Backend::Postgres(_) => Ok(()),
        }
    }

    pub async fn close(&self) {
        match &self.backend {
            Backend::Sqlite(pools) => pools.close().await,
            Backend::Postgres(pool) => pool.close().await,
        }
    }
}
