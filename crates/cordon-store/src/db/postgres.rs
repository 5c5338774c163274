//! PostgreSQL connections with a timeout on every operation.
//!
//! The driver waits forever on an unresponsive connection, even while returning it to the pool. So every operation
//! has a timeout, and a connection that was abandoned during a statement is closed instead of reused.

use std::time::Duration;

use futures_util::TryStreamExt;
use sqlx::{
    AssertSqlSafe, ConnectOptions, Connection, PgConnection, PgPool, Postgres,
    pool::PoolConnection,
    postgres::{PgConnectOptions, PgPoolOptions, PgRow},
};
use tokio::time::timeout;

use super::{
    settings::{ACQUIRE_TIMEOUT, STATEMENT_CACHE_CAPACITY},
    sql::Sql,
};
use crate::{Result, StoreError};

const MAX_CONNECTIONS: u32 = 12;
/// A connection that was idle for longer is pinged before use, so a server restart fails no later call.
const MAX_IDLE_WITHOUT_PING: Duration = Duration::from_millis(20);
/// The longest wait for the next row of a streamed query.
const ROW_TIMEOUT: Duration = Duration::from_mins(10);
/// Also bounds a rollback, returning a connection to the pool, and closing the pool.
const PING_TIMEOUT: Duration = Duration::from_secs(2);
const SESSION_SETTINGS: [(&str, &str); 6] = [
    // A suspended process must not keep a tenant's lock.
    ("lock_timeout", "10s"),
    ("idle_in_transaction_session_timeout", "15s"),
    // The locks assume that each statement sees earlier commits, and a response assumes that its commit is on disk.
    ("default_transaction_isolation", "read committed"),
    ("synchronous_commit", "on"),
    ("jit", "off"),
    // Every query has an index. A plan cached while a table was empty would still scan it after it has grown.
    ("enable_seqscan", "off"),
];

pub(crate) struct Pool {
    pool: PgPool,
    statement_timeout: Duration,
}

impl Pool {
    pub async fn connect(url: &str, statement_timeout: Duration) -> Result<Self> {
        let connect_options = url
            .parse::<PgConnectOptions>()?
            .application_name("cordon")
            .options(SESSION_SETTINGS)
            .statement_cache_capacity(STATEMENT_CACHE_CAPACITY)
            .disable_statement_logging();
        let pool_options = PgPoolOptions::new()
            .max_connections(MAX_CONNECTIONS)
            .acquire_timeout(statement_timeout.min(ACQUIRE_TIMEOUT))
            .test_before_acquire(false)
            .before_acquire(|connection, metadata| {
                Box::pin(async move {
                    if metadata.idle_for > MAX_IDLE_WITHOUT_PING {
                        timeout(PING_TIMEOUT, connection.ping()).await.map_err(|_| sqlx::Error::PoolTimedOut)??;
                    }
                    Ok(true)
                })
            });
        Ok(Self { pool: pool_options.connect_with(connect_options).await?, statement_timeout })
    }

    pub async fn acquire(&self) -> Result<GuardedConnection> {
        Ok(GuardedConnection {
            connection: Some(self.pool.acquire().await?),
            statement_timeout: Some(self.statement_timeout),
            is_poisoned: false,
            is_in_transaction: false,
        })
    }

    pub async fn close(&self) {
        let _ = timeout(PING_TIMEOUT, self.pool.close()).await;
    }
}

/// A pooled connection. Dropping it rolls back any open transaction, or closes it if it is poisoned.
pub(crate) struct GuardedConnection {
    /// `None` only during `drop`.
    connection: Option<PoolConnection<Postgres>>,
    /// `None` after [`Self::disable_timeouts`].
    statement_timeout: Option<Duration>,
    /// Set while a statement runs, and left set if it fails, times out or is cancelled.
    is_poisoned: bool,
    is_in_transaction: bool,
}

impl GuardedConnection {
    /// `script` is `BEGIN`, followed by any statements that can share its round trip.
    pub async fn begin(&mut self, script: String) -> Result<()> {
        self.is_in_transaction = true;
        self.run_script(script).await
    }

    pub async fn commit(mut self) -> Result<()> {
        self.run_script("COMMIT".to_owned()).await?;
        self.is_in_transaction = false;
        Ok(())
    }

    /// Applies until the end of the current transaction.
    pub async fn disable_timeouts(&mut self) -> Result<()> {
        let script = "SET LOCAL idle_in_transaction_session_timeout = 0; SET LOCAL statement_timeout = 0";
        self.run_script(script.to_owned()).await?;
        self.statement_timeout = None;
        Ok(())
    }

    pub async fn run_script(&mut self, script: String) -> Result<()> {
        let statement_timeout = self.statement_timeout;
        let execution = sqlx::raw_sql(AssertSqlSafe(script)).execute(self.start_statement()?);
        let result = run_with_timeout(statement_timeout, execution).await?;
        self.finish_statement(result).map(drop)
    }

    pub async fn fetch_all(&mut self, sql: Sql) -> Result<Vec<PgRow>> {
        let statement_timeout = self.statement_timeout;
        let execution = sql.into_postgres_query().fetch_all(self.start_statement()?);
        let result = run_with_timeout(statement_timeout, execution).await?;
        self.finish_statement(result)
    }

    pub async fn for_each_row(&mut self, sql: Sql, mut handle_row: impl FnMut(PgRow) -> Result<()>) -> Result<()> {
        let mut rows = sql.into_postgres_query().fetch(self.start_statement()?);
        while let Some(row) = run_with_timeout(Some(ROW_TIMEOUT), rows.try_next()).await?? {
            handle_row(row)?;
        }
        drop(rows);
        self.finish_statement(Ok(()))
    }

    /// Returns the connection, which is poisoned until [`Self::finish_statement`].
    fn start_statement(&mut self) -> Result<&mut PgConnection> {
        if std::mem::replace(&mut self.is_poisoned, true) {
            return Err(StoreError::Timeout);
        }
        self.connection.as_deref_mut().ok_or(StoreError::Timeout)
    }

    /// After an error it stays poisoned, because PostgreSQL silently rolls back on `COMMIT` of a failed transaction.
    fn finish_statement<T>(&mut self, result: sqlx::Result<T>) -> Result<T> {
        self.is_poisoned = result.is_err();
        Ok(result?)
    }
}

impl Drop for GuardedConnection {
    fn drop(&mut self) {
        let Some(connection) = self.connection.take() else { return };
        if self.is_poisoned {
            drop(connection.detach());
        } else {
            tokio::spawn(release_connection(connection, self.is_in_transaction));
        }
    }
}

async fn release_connection(mut connection: PoolConnection<Postgres>, needs_rollback: bool) {
    if needs_rollback
        && !matches!(timeout(PING_TIMEOUT, sqlx::raw_sql("ROLLBACK").execute(&mut *connection)).await, Ok(Ok(_)))
    {
        return drop(connection.detach());
    }
    // A timeout here closes the connection and frees its slot in the pool.
    let _ = timeout(PING_TIMEOUT, connection.return_to_pool()).await;
}

pub(super) async fn run_with_timeout<T>(limit: Option<Duration>, future: impl Future<Output = T>) -> Result<T> {
    timeout(limit.unwrap_or(Duration::MAX), future).await.map_err(|_| StoreError::Timeout)
}
