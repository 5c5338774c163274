//! `cordon import`.
//!
//! An import reads its files twice: once to validate and count every row, so that an invalid file stores nothing, and
//! once to upload them. [`formats`] parses a file into rows of named values, and [`fields`] maps a row to a memory.

mod command;
mod dates;
mod field_names;
mod fields;
mod formats;
mod options;
mod preview;
mod reader;
mod row;
mod source;
mod upload;

pub use command::{ImportArgs, run};
