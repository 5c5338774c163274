//! One pass over all sources. Each row becomes a memory with an idempotency key, or an error with its line number.

use std::collections::{BTreeSet, HashMap};

use anyhow::{Context, Result, ensure};
use cordon_client::api::NewMemory;

use super::{
    fields::map_row,
    options::ImportOptions,
    row::Row,
    source::{Source, Sources},
};
use crate::output::{format_cell, format_count};

const MAX_REPORTED_IGNORED_NAMES: usize = 20;

pub struct ImportEntry {
    /// The file name and line number.
    pub location: String,
    pub memory: NewMemory,
    /// The size of `memory` as JSON.
    pub size_bytes: usize,
}

pub enum ReadEvent {
    Valid(Box<ImportEntry>),
    Invalid(String),
    /// Reports content that is not imported but is not an error.
    Warning(String),
}

pub fn read_sources(
    sources: &Sources,
    options: &ImportOptions,
    on_event: &mut dyn FnMut(ReadEvent) -> Result<()>,
) -> Result<()> {
    let mut reader = RowReader {
        options,
        on_event,
        occurrence_counts: HashMap::new(),
        first_user_id: None,
        ignored_names: BTreeSet::new(),
        other_user_row_count: 0,
    };
    for source in &sources.items {
        let text = source.open(options.encoding).with_context(|| format!("cannot read {}", source.label))?;
        source.format.read_rows(text, &source.stem, &mut |line, row| reader.process_row(source, line, row))?;
    }
    if !reader.ignored_names.is_empty() {
        let names = format_cell(&reader.ignored_names);
        (reader.on_event)(ReadEvent::Warning(format!("These columns or keys are not imported: {names}")))?;
    }
    if reader.other_user_row_count > 0 {
        let rows = format_count(reader.other_user_row_count, "row", "rows");
        (reader.on_event)(ReadEvent::Warning(format!("Left out {rows} with another user_id.")))?;
    }
    Ok(())
}

struct RowReader<'a> {
    options: &'a ImportOptions,
    on_event: &'a mut dyn FnMut(ReadEvent) -> Result<()>,
    /// How many times each memory has occurred so far, keyed by its digest.
    occurrence_counts: HashMap<blake3::Hash, u32>,
    first_user_id: Option<String>,
    ignored_names: BTreeSet<String>,
    other_user_row_count: u64,
}

impl RowReader<'_> {
    fn process_row(&mut self, source: &Source, line: u64, row: Row) -> Result<()> {
        let location = format!("{}, line {line}", source.label);
        let mapped = match row {
            Row::Values(values) => map_row(values, self.options),
            Row::Invalid(message) => Err(message),
            Row::Warning(warning) => return (self.on_event)(ReadEvent::Warning(format!("{location}: {warning}"))),
        };
        let mapped = match mapped {
            Ok(mapped) => mapped,
            Err(message) => return (self.on_event)(ReadEvent::Invalid(format!("{location}: {message}"))),
        };
        if !self.is_selected_user(mapped.user_id, &location)? {
            self.other_user_row_count += 1;
            return Ok(());
        }
        let remaining_capacity = MAX_REPORTED_IGNORED_NAMES.saturating_sub(self.ignored_names.len());
        self.ignored_names.extend(mapped.ignored_names.into_iter().take(remaining_capacity));
        let entry = self.build_entry(location, mapped.memory)?;
        (self.on_event)(ReadEvent::Valid(Box::new(entry)))
    }

    /// The importer owns every imported memory, so rows of several users are an error unless `--user-id` selects one.
    fn is_selected_user(&mut self, user_id: Option<String>, location: &str) -> Result<bool> {
        if self.options.user_id.is_some() {
            return Ok(user_id == self.options.user_id);
        }
        if let Some(user_id) = user_id {
            ensure!(
                *self.first_user_id.get_or_insert_with(|| user_id.clone()) == user_id,
                "{location}: `user_id` differs from an earlier row's, and all that is imported becomes yours. \
                 Choose one user with --user-id"
            );
        }
        Ok(true)
    }

    /// The default idempotency key is the memory's digest and its occurrence count. So a rerun adds nothing, even after
    /// rows were added or reordered, while a row that occurs twice is stored twice.
    fn build_entry(&mut self, location: String, mut memory: NewMemory) -> Result<ImportEntry> {
        let body = serde_json::to_vec(&memory)?;
        if memory.idempotency_key.is_none() {
            // Null fields are excluded from the digest, so that adding a field to `NewMemory` changes no key.
            let mut present_fields = serde_json::to_value(&memory)?;
            if let Some(fields) = present_fields.as_object_mut() {
                fields.retain(|_, value| !value.is_null());
                fields.sort_keys();
            }
            let digest = blake3::hash(&serde_json::to_vec(&present_fields)?);
            let count = self.occurrence_counts.entry(digest).and_modify(|count| *count += 1).or_insert(1);
            memory.idempotency_key = Some(format!("import:{digest}:{count}"));
        }
        Ok(ImportEntry { location, memory, size_bytes: body.len() })
    }
}
