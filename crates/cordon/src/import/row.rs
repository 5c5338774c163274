//! The format-independent row that every parser produces.

use anyhow::Result;
use serde_json::Value;

/// Pairs of a column name or key, and its value.
pub type RowValues = Vec<(String, Value)>;

pub enum Row {
    Values(RowValues),
    /// A parse error. The message never quotes the input.
    Invalid(String),
    /// Reports content that is not imported but is not an error.
    Warning(String),
}

/// A callback that receives each row with the number of its first line.
pub type EmitRow<'a> = &'a mut dyn FnMut(u64, Row) -> Result<()>;
