//! Where a store's database is.

use std::{fmt, path::PathBuf, time::Duration};

use secrecy::SecretString;

use super::sqlite::DATABASE_FILE_NAME;

#[derive(Clone)]
pub enum DatabaseLocation {
    /// The directory that holds the database file.
    Sqlite(PathBuf),
    Postgres {
        url: SecretString,
        /// A statement that takes longer fails with [`StoreError::Timeout`](crate::StoreError::Timeout).
        statement_timeout: Duration,
    },
}

impl DatabaseLocation {
    pub(crate) fn is_missing_sqlite_file(&self) -> bool {
        matches!(self, Self::Sqlite(directory) if !directory.join(DATABASE_FILE_NAME).exists())
    }
}

/// Omits the URL, which can contain a password.
impl fmt::Display for DatabaseLocation {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Sqlite(directory) => write!(formatter, "SQLite in {}", directory.display()),
            Self::Postgres { .. } => formatter.write_str("PostgreSQL"),
        }
    }
}
