//! Parses a file into rows of named values, each with the number of its first line.

mod csv;
mod input;
mod json;
mod markdown;

use std::{io::BufRead, path::Path};

use anyhow::Result;
use clap::ValueEnum;

use super::row::EmitRow;

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Format {
    /// JSON Lines or JSON: memory bodies, or the file of Cordon, mem0 or the MCP memory server
    #[value(aliases = ["jsonl", "mem0", "mcp-memory"])]
    Json,
    /// Separated by commas, semicolons, tabs or bars, with a header
    #[value(alias = "tsv")]
    Csv,
    /// One memory for each section
    #[value(alias = "md")]
    Markdown,
}

impl Format {
    pub fn from_path(path: &Path) -> Option<Self> {
        match path.extension()?.to_str()?.to_lowercase().as_str() {
            "json" | "jsonl" | "ndjson" => Some(Self::Json),
            "csv" | "tsv" => Some(Self::Csv),
            "md" | "markdown" | "mdc" => Some(Self::Markdown),
            _ => None,
        }
    }

    pub fn read_rows(self, text: impl BufRead, stem: &str, emit: EmitRow) -> Result<()> {
        match self {
            Self::Json => json::read_rows(text, emit),
            Self::Csv => csv::read_rows(text, emit),
            Self::Markdown => markdown::read_rows(text, stem, emit),
        }
    }
}
