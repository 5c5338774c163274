//! Streams rows from JSON Lines, and from JSON documents that contain a list of memories.

use std::{
    cell::Cell,
    fmt,
    io::{self, BufRead, BufReader, Read},
};

use anyhow::Result;
use serde::de::{self, DeserializeSeed, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde_json::{Deserializer, Map, Value, error::Category};

use super::input::{NOT_UTF8_MESSAGE, count_line_breaks, is_code_fence, read_head};
use crate::import::{
    field_names::is_text_field,
    row::{EmitRow, Row},
};

/// The keys of the memory list in mem0 responses and in Cordon batches.
const LIST_KEYS: [&str; 2] = ["results", "memories"];

pub fn read_rows(mut text: impl BufRead, emit: EmitRow) -> Result<()> {
    let head = read_head(&mut text)?;
    let mut lines = head.split(|byte| *byte == b'\n').map(<[u8]>::trim_ascii).filter(|line| !line.is_empty());
    let first_line = lines.next().unwrap_or_default();
    // JSON Lines are parsed line by line, so that one invalid row does not hide the following rows.
    let is_json_lines =
        !first_line.starts_with(b"[") && (!first_line.starts_with(b"{") || is_complete_object(first_line));
    let text = head.as_slice().chain(text);
    if is_json_lines { read_lines(text, emit) } else { read_document(text, emit) }
}

fn is_complete_object(line: &[u8]) -> bool {
    line.starts_with(b"{") && serde_json::from_slice::<IgnoredAny>(line).is_ok()
}

fn read_lines(text: impl BufRead, emit: EmitRow) -> Result<()> {
    for (line, bytes) in (1..).zip(text.split(b'\n')) {
        let bytes = bytes?;
        if bytes.trim_ascii().is_empty() || is_code_fence(&bytes) {
            continue;
        }
        // Buffer the line's rows, so that a parse error discards all of them.
        let mut rows = Vec::new();
        let mut buffer_row = |_, row| {
            rows.push(row);
            Ok(())
        };
        let mut parser = Deserializer::from_slice(&bytes);
        let mut visitor = RowVisitor { emit: &mut buffer_row, line: &Cell::new(line), emit_error: None };
        if let Err(error) = visitor.deserialize(&mut parser).and_then(|()| parser.end()) {
            rows = vec![Row::Invalid(format_parse_error(&error))];
        }
        rows.into_iter().try_for_each(|row| emit(line, row))?;
    }
    Ok(())
}

fn read_document(text: impl Read, emit: EmitRow) -> Result<()> {
    let line = Cell::new(1);
    let mut parser = Deserializer::from_reader(LineCounter { inner: BufReader::new(text), line: &line });
    let mut visitor = RowVisitor { emit, line: &line, emit_error: None };
    while parser.end().is_err() {
        let Err(error) = visitor.deserialize(&mut parser) else { continue };
        if let Some(cause) = visitor.emit_error {
            return Err(cause);
        }
        return (visitor.emit)(line.get(), Row::Invalid(format_parse_error(&error) + ". Nothing after it can be read"));
    }
    Ok(())
}

/// serde's syntax errors quote no input and are passed on. Its data errors may quote input, and are replaced.
fn format_parse_error(error: &serde_json::Error) -> String {
    let message = error.to_string();
    let cause = message.split(" at line ").next().unwrap_or_default();
    match error.classify() {
        Category::Data => "this is not a JSON object".to_owned(),
        _ if cause == "invalid unicode code point" => NOT_UTF8_MESSAGE.to_owned(),
        _ => format!("this is not valid JSON ({cause}, at column {})", error.column()),
    }
}

/// Emits a row for an object, for each element of a list, and for each element of a list under one of [`LIST_KEYS`].
struct RowVisitor<'a> {
    emit: EmitRow<'a>,
    line: &'a Cell<u64>,
    /// The error from `emit`, which serde's error type cannot carry.
    emit_error: Option<anyhow::Error>,
}

impl<'de> DeserializeSeed<'de> for &mut RowVisitor<'_> {
    type Value = ();

    fn deserialize<D: de::Deserializer<'de>>(self, parser: D) -> Result<(), D::Error> {
        parser.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for &mut RowVisitor<'_> {
    type Value = ();

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("an object or a list")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Result<(), A::Error> {
        while list.next_element_seed(&mut *self)?.is_some() {}
        Ok(())
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<(), A::Error> {
        let line = self.line.get();
        let mut object = Map::new();
        let mut is_wrapper = false;
        while let Some(key) = entries.next_key::<String>()? {
            if LIST_KEYS.contains(&key.as_str()) {
                is_wrapper = true;
                entries.next_value_seed(&mut *self)?;
            } else {
                object.insert(key, entries.next_value()?);
            }
        }
        let rows = if is_wrapper { check_wrapper_fields(&object) } else { convert_object_to_rows(object) };
        rows.into_iter().try_for_each(|row| (self.emit)(line, row)).map_err(|cause| {
            self.emit_error = Some(cause);
            de::Error::custom("stopped")
        })
    }
}

/// Checks the keys beside a memory list. Counts and cursors are ignored; text is an error, and another list a warning.
fn check_wrapper_fields(wrapper: &Map<String, Value>) -> Vec<Row> {
    if wrapper.keys().any(|key| is_text_field(key)) {
        return vec![Row::Invalid("this object has both text of its own and a list of memories".to_owned())];
    }
    let has_lists = wrapper.values().any(|value| value.as_array().is_some_and(|list| !list.is_empty()));
    has_lists
        .then(|| Row::Warning("only the list of memories is imported, not those beside it".to_owned()))
        .into_iter()
        .collect()
}

/// Returns one row, except for the MCP memory server's graph: there each observation and each relation is a row, so
/// that a later import adds only the new ones.
fn convert_object_to_rows(object: Map<String, Value>) -> Vec<Row> {
    let get_text = |key: &str| object.get(key).and_then(Value::as_str);
    if let (Some(from), Some(relation), Some(to)) = (get_text("from"), get_text("relationType"), get_text("to")) {
        return vec![build_graph_row(from, format!("{from} {} {to}", relation.replace('_', " ")).into(), "relation")];
    }
    let Some(observations) = object.get("observations") else { return vec![Row::Values(object.into_iter().collect())] };
    let name = get_text("name").unwrap_or_default();
    let entity_type = get_text("entityType").unwrap_or_default();
    match observations {
        Value::Array(list) if !list.is_empty() => {
            list.iter().map(|observation| build_graph_row(name, observation.clone(), entity_type)).collect()
        }
        Value::Array(_) => vec![build_graph_row(name, Value::Null, entity_type)],
        other => vec![build_graph_row(name, other.clone(), entity_type)],
    }
}

fn build_graph_row(title: &str, content: Value, tag: &str) -> Row {
    let tags = if tag.is_empty() { Vec::new() } else { vec![tag] };
    Row::Values(vec![("title".into(), title.into()), ("content".into(), content), ("tags".into(), tags.into())])
}

/// Tracks the current line number. serde reads one byte at a time, so the count is exact.
struct LineCounter<'a, R> {
    inner: R,
    line: &'a Cell<u64>,
}

impl<R: Read> Read for LineCounter<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = self.inner.read(buffer)?;
        self.line.set(self.line.get() + count_line_breaks(buffer.get(..length).unwrap_or_default()));
        Ok(length)
    }
}
