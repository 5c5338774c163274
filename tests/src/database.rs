//! Direct SQL access to SQLite or PostgreSQL, to inspect and to corrupt stored data.

use std::path::Path;

use reqwest::Url;
use sqlx::sqlite::SqliteConnectOptions;
use sqlx::{AssertSqlSafe, Column, Connection, PgConnection, Row, SqliteConnection, TypeInfo};
use uuid::Uuid;

use crate::{TIMEOUT, block_on, get_service_url};

/// One connection, so `BEGIN` and `COMMIT` work across calls.
pub enum Database {
    Sqlite(SqliteConnection),
    Postgres(PgConnection),
}

impl Database {
    pub(crate) fn connect_sqlite(file: &Path) -> Self {
        let options = SqliteConnectOptions::new().filename(file).busy_timeout(TIMEOUT);
        Self::Sqlite(block_on(SqliteConnection::connect_with(&options)).unwrap())
    }

    pub(crate) fn connect_postgres(url: &str) -> Self {
        Self::Postgres(block_on(PgConnection::connect(url)).expect("cannot connect to PostgreSQL: run scripts/test"))
    }

    /// Returns the number of rows affected.
    #[track_caller]
    pub fn execute(&mut self, sql: &str) -> u64 {
        let statement = sqlx::raw_sql(AssertSqlSafe(sql));
        match self {
            Self::Sqlite(connection) => block_on(statement.execute(connection)).expect(sql).rows_affected(),
            Self::Postgres(connection) => block_on(statement.execute(connection)).expect(sql).rows_affected(),
        }
    }

    /// Returns each cell as bytes: a blob unchanged, NULL as empty, and any other value as text.
    #[track_caller]
    pub fn query_rows(&mut self, sql: &str) -> Vec<Vec<Vec<u8>>> {
        let statement = sqlx::raw_sql(AssertSqlSafe(sql));
        let unwrap_cell = |value: sqlx::Result<Option<Vec<u8>>>| value.unwrap().unwrap_or_default();
        match self {
            Self::Sqlite(connection) => (block_on(statement.fetch_all(connection)).expect(sql).iter())
                .map(|row| (0..row.len()).map(|column| unwrap_cell(row.try_get_unchecked(column))).collect())
                .collect(),
            Self::Postgres(connection) => (block_on(statement.fetch_all(connection)).expect(sql).iter())
                .map(|row| {
                    let read_column = |column: usize| match row.column(column).type_info().name() {
                        "BYTEA" => row.try_get(column),
                        _ => row.try_get_unchecked::<Option<String>, _>(column).map(|text| text.map(Into::into)),
                    };
                    (0..row.len()).map(read_column).map(unwrap_cell).collect()
                })
                .collect(),
        }
    }

    /// Returns the first column of each row.
    #[track_caller]
    pub fn query_strings(&mut self, sql: &str) -> Vec<String> {
        self.query_rows(sql).iter().map(|row| String::from_utf8_lossy(&row[0]).into_owned()).collect()
    }

    /// `from_clause` is a table name, or `table WHERE condition`.
    #[track_caller]
    pub fn count_rows(&mut self, from_clause: &str) -> u64 {
        self.query_strings(&format!("SELECT count(*) FROM {from_clause}"))[0].parse().unwrap()
    }

    pub fn format_id_literal(&self, id: Uuid) -> String {
        match self {
            Self::Sqlite(_) => self.format_blob_literal(id.as_bytes()),
            Self::Postgres(_) => format!("'{id}'"),
        }
    }

    pub fn format_blob_literal(&self, bytes: &[u8]) -> String {
        let hex: String = bytes.iter().map(|byte| format!("{byte:02x}")).collect();
        match self {
            Self::Sqlite(_) => format!("X'{hex}'"),
            Self::Postgres(_) => format!("'\\x{hex}'::bytea"),
        }
    }

    /// Returns every column as `table.column`, sorted.
    pub fn list_columns(&mut self) -> Vec<String> {
        crate::sorted(self.query_strings(match self {
            Self::Sqlite(_) => {
                "SELECT t.name || '.' || c.name FROM sqlite_schema t, pragma_table_info(t.name) c \
                 WHERE t.type = 'table' AND t.name NOT LIKE 'sqlite_%'"
            }
            Self::Postgres(_) => {
                "SELECT table_name || '.' || column_name FROM information_schema.columns \
                 WHERE table_schema = current_schema()"
            }
        }))
    }

    pub fn list_tables(&mut self) -> Vec<String> {
        let mut tables: Vec<_> =
            self.list_columns().iter().map(|name| name.split('.').next().unwrap().to_owned()).collect();
        tables.dedup();
        tables
    }

    /// Returns every value of every table, separated by newlines.
    pub fn dump(&mut self) -> Vec<u8> {
        let tables = self.list_tables();
        let rows =
            tables.iter().flat_map(|table| crate::sorted(self.query_rows(&format!("SELECT * FROM \"{table}\""))));
        rows.flatten().collect::<Vec<_>>().join(&b'\n')
    }

    pub fn read_store_id(&mut self) -> Option<Uuid> {
        if !self.list_columns().iter().any(|column| column == "store.id") {
            return None;
        }
        let id = self.query_rows("SELECT id FROM store").pop()?.pop()?;
        Uuid::from_slice(&id).or_else(|_| Uuid::try_parse_ascii(&id)).ok()
    }
}

/// An empty PostgreSQL database, deleted on drop.
pub(crate) struct TempDatabase {
    name: String,
    pub url: String,
}

impl TempDatabase {
    pub fn create() -> Self {
        let name = format!("cordon_test_{}", Uuid::new_v4().simple());
        let mut url: Url = get_service_url("CORDON_TEST_DATABASE_URL").parse().unwrap();
        Database::connect_postgres(url.as_str()).execute(&format!("CREATE DATABASE {name}"));
        url.set_path(&name);
        Self { name, url: url.into() }
    }

    pub fn read_store_id(&self) -> Option<Uuid> {
        Database::connect_postgres(&self.url).read_store_id()
    }
}

impl Drop for TempDatabase {
    fn drop(&mut self) {
        let statement = format!("DROP DATABASE {} WITH (FORCE)", self.name);
        Database::connect_postgres(&get_service_url("CORDON_TEST_DATABASE_URL")).execute(&statement);
    }
}
