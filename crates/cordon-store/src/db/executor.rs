//! Runs statements on a pool or in a transaction of either database.

use futures_util::{TryStreamExt, future::BoxFuture};
use sqlx::{Sqlite, SqlitePool};
use tokio::sync::OwnedMutexGuard;

use super::{
    postgres,
    row::Row,
    sql::{Sql, Value},
};
use crate::Result;

const MAX_ROWS_PER_INSERT: usize = 128;

pub(crate) enum Executor<'a> {
    SqlitePool(&'a SqlitePool),
    PostgresPool(&'a postgres::Pool),
    SqliteTransaction { transaction: sqlx::Transaction<'static, Sqlite>, _stripe_guard: Option<OwnedMutexGuard<()>> },
    PostgresTransaction { connection: postgres::GuardedConnection, _stripe_guard: Option<OwnedMutexGuard<()>> },
}

/// `fetch_all` and `commit` return boxed futures. The body of an `async fn` is compiled again in each crate that awaits
/// it, and these hold both database drivers.
impl<'a> Executor<'a> {
    pub fn fetch_all(&mut self, sql: Sql) -> BoxFuture<'_, Result<Vec<Row>>> {
        Box::pin(async move {
            Ok(match self {
                Self::SqlitePool(pool) => convert_rows(sql.into_sqlite_query().fetch_all(*pool).await?, Row::Sqlite),
                Self::SqliteTransaction { transaction, .. } => {
                    convert_rows(sql.into_sqlite_query().fetch_all(&mut **transaction).await?, Row::Sqlite)
                }
                Self::PostgresPool(pool) => convert_rows(pool.acquire().await?.fetch_all(sql).await?, Row::Postgres),
                Self::PostgresTransaction { connection, .. } => {
                    convert_rows(connection.fetch_all(sql).await?, Row::Postgres)
                }
            })
        })
    }

    pub async fn execute(&mut self, sql: Sql) -> Result<()> {
        self.fetch_all(sql).await.map(drop)
    }

    /// Runs `INSERT INTO {target} VALUES {rows} {conflict_clause}`. The batch sizes are powers of two, which bounds
    /// the number of distinct prepared statements.
    pub async fn insert_rows(
        &mut self,
        target: Sql,
        rows: Vec<Vec<Value>>,
        conflict_clause: &'static str,
    ) -> Result<()> {
        let mut rows = rows.into_iter();
        while rows.len() > 0 {
            let batch_size = 1 << rows.len().min(MAX_ROWS_PER_INSERT).ilog2();
            let insert = sql!("INSERT INTO").append(target.clone()).append_values(rows.by_ref().take(batch_size));
            self.execute(insert.append(sql!(conflict_clause))).await?;
        }
        Ok(())
    }

    /// Streams the rows of `sql` to `handle_row` without buffering them. Fails outside a transaction.
    pub async fn for_each_row(&mut self, sql: Sql, mut handle_row: impl FnMut(Row) -> Result<()>) -> Result<()> {
        match self {
            Self::SqliteTransaction { transaction, .. } => {
                let mut rows = sql.into_sqlite_query().fetch(&mut **transaction);
                while let Some(row) = rows.try_next().await? {
                    handle_row(Row::Sqlite(row))?;
                }
                Ok(())
            }
            Self::PostgresTransaction { connection, .. } => {
                connection.for_each_row(sql, |row| handle_row(Row::Postgres(row))).await
            }
            Self::SqlitePool(_) | Self::PostgresPool(_) => Err(sqlx::Error::BeginFailed.into()),
        }
    }

    /// Runs several statements without a timeout. Fails outside a transaction.
    pub async fn run_script(&mut self, script: &'static str) -> Result<()> {
        self.disable_timeouts().await?;
        match self {
            Self::SqliteTransaction { transaction, .. } => {
                Ok(sqlx::raw_sql(script).execute(&mut **transaction).await.map(drop)?)
            }
            Self::PostgresTransaction { connection, .. } => connection.run_script(script.to_owned()).await,
            Self::SqlitePool(_) | Self::PostgresPool(_) => Err(sqlx::Error::BeginFailed.into()),
        }
    }

    /// For a transaction whose duration grows with the store, or that waits for a pipe.
    pub async fn disable_timeouts(&mut self) -> Result<()> {
        match self {
            Self::PostgresTransaction { connection, .. } => connection.disable_timeouts().await,
            _ => Ok(()),
        }
    }

    /// Fails outside a transaction.
    pub fn commit(self) -> BoxFuture<'a, Result<()>> {
        Box::pin(async move {
            // The stripe guard is bound, so that it is released only after the commit.
            match self {
                Self::SqliteTransaction { transaction, _stripe_guard } => Ok(transaction.commit().await?),
                Self::PostgresTransaction { connection, _stripe_guard } => connection.commit().await,
                Self::SqlitePool(_) | Self::PostgresPool(_) => Err(sqlx::Error::BeginFailed.into()),
            }
        })
    }
}

fn convert_rows<DriverRow>(rows: Vec<DriverRow>, variant: fn(DriverRow) -> Row) -> Vec<Row> {
    rows.into_iter().map(variant).collect()
}
