//! Decodes the columns of a row from either database.

use std::str::FromStr;

use cordon_core::{Name, Roles, Time};
use sqlx::{Row as _, postgres::PgRow, sqlite::SqliteRow};
use uuid::Uuid;

use crate::{Digest, Result, StoreError};

pub(crate) enum Row {
    Sqlite(SqliteRow),
    Postgres(PgRow),
}

pub(crate) trait FromColumn: Sized {
    fn from_column(row: &Row, column: &'static str) -> Result<Option<Self>>;
}

impl Row {
    pub fn get_optional<T: FromColumn>(&self, column: &'static str) -> Result<Option<T>> {
        T::from_column(self, column)
    }

    /// Fails on NULL, which SQLite's driver would read as 0.
    pub fn get<T: FromColumn>(&self, column: &'static str) -> Result<T> {
        self.get_optional(column)?.ok_or(StoreError::Corrupt(column))
    }

    pub fn parse<T: FromStr>(&self, column: &'static str) -> Result<T> {
        self.get::<String>(column)?.parse().map_err(|_| StoreError::Corrupt(column))
    }
}

macro_rules! impl_from_column {
    ($($target:ty: $stored:ty => $convert:expr;)*) => {$(
        impl FromColumn for $target {
            fn from_column(row: &Row, column: &'static str) -> Result<Option<Self>> {
                let stored: Option<$stored> = match row {
                    Row::Sqlite(row) => row.try_get(column)?,
                    Row::Postgres(row) => row.try_get(column)?,
                };
                stored.map(|stored| $convert(stored).ok_or(StoreError::Corrupt(column))).transpose()
            }
        }
    )*};
}

impl_from_column! {
    bool: bool => Some;
    i64: i64 => Some;
    u32: i64 => |number| u32::try_from(number).ok();
    u64: i64 => |number| u64::try_from(number).ok();
    Time: i64 => |millis| Some(Time::from_millis(millis));
    Roles: i64 => |bits| Some(Roles(bits));
    String: String => Some;
    Name: String => |text| Name::try_from(text).ok();
    Vec<u8>: Vec<u8> => Some;
    Digest: Vec<u8> => |bytes| Digest::try_from(bytes).ok();
    Uuid: Uuid => Some;
}
