//! Backups: a snapshot of every table, as a stream that restores into either database.
//!
//! The tables are those that the migrations create, and their columns are read from the database, so a new table or
//! column needs no change here.

mod cells;
mod frames;
mod restore;
mod summary;
mod write;

pub(crate) use cells::Cell;
pub use summary::BackupSummary;
