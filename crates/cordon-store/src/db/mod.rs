//! Connections, statements, rows and the schema: everything that differs between SQLite and PostgreSQL.

#[macro_use]
mod sql;

mod database;
mod digests;
mod executor;
mod location;
mod postgres;
mod row;
pub(crate) mod schema;
mod settings;
mod sqlite;

pub(crate) use database::Database;
pub(crate) use digests::StoredDigests;
pub(crate) use executor::Executor;
pub use location::DatabaseLocation;
pub(crate) use row::{FromColumn, Row};
pub(crate) use sql::{Sql, Value};
