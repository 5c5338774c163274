//! A column's value in a backup, independent of the source database.

use serde::{Deserialize, Serialize};
use sqlx::{Decode, Postgres, Row as _, Sqlite, Type};
use uuid::Uuid;

use crate::{
    Result, StoreError,
    db::{Row, Value},
};

/// Part of the file format: add variants only at the end.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) enum Cell {
    Bool(Option<bool>),
    Integer(Option<i64>),
    Text(Option<String>),
    Bytes(Option<Vec<u8>>),
    Id(Option<Uuid>),
}

impl Cell {
    /// `column_types` holds the declared type of each column of `row`.
    pub fn decode_row(row: &Row, column_types: &[String]) -> Result<Vec<Self>> {
        column_types
            .iter()
            .enumerate()
            .map(|(index, column_type)| Self::decode_column(row, index, column_type))
            .collect()
    }

    fn decode_column(row: &Row, index: usize, column_type: &str) -> Result<Self> {
        match column_type {
            "boolean" => read_nullable(row, index).map(Self::Bool),
            "bigint" => read_nullable(row, index).map(Self::Integer),
            "text" => read_nullable(row, index).map(Self::Text),
            "bytea" => read_nullable(row, index).map(Self::Bytes),
            "uuid" => read_nullable(row, index).map(Self::Id),
            _ => Err(StoreError::Corrupt("a column has a type that a backup cannot hold")),
        }
    }

    pub fn estimate_memory_bytes(&self) -> usize {
        size_of::<Self>()
            + match self {
                Self::Text(Some(text)) => text.len(),
                Self::Bytes(Some(bytes)) => bytes.len(),
                _ => 0,
            }
    }
}

fn read_nullable<T>(row: &Row, index: usize) -> Result<Option<T>>
where
    T: Type<Sqlite> + Type<Postgres> + for<'row> Decode<'row, Sqlite> + for<'row> Decode<'row, Postgres>,
{
    Ok(match row {
        Row::Sqlite(row) => row.try_get(index)?,
        Row::Postgres(row) => row.try_get(index)?,
    })
}

impl From<Cell> for Value {
    fn from(cell: Cell) -> Self {
        match cell {
            Cell::Bool(value) => Self::Bool(value),
            Cell::Integer(value) => Self::Integer(value),
            Cell::Text(value) => Self::Text(value),
            Cell::Bytes(value) => Self::Bytes(value),
            Cell::Id(value) => Self::Id(value),
        }
    }
}
