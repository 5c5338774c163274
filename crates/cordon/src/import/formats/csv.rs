//! Reads CSV. The header line and the separator are detected together, as the pair that yields the most known columns.

use std::{
    cmp::Reverse,
    io::{BufRead, Read},
};

use anyhow::Result;
use csv::{ByteRecord, Reader, ReaderBuilder};

use super::input::{NOT_UTF8_MESSAGE, count_line_breaks, is_code_fence, read_head};
use crate::import::{
    field_names::{is_known_field, is_text_field},
    row::{EmitRow, Row, RowValues},
};

const SEPARATORS: [u8; 4] = *b",;\t|";
const MAX_LINES_BEFORE_HEADER: usize = 20;
/// Appended to the input. An unclosed quote consumes it, which reveals an error that the parser does not report.
const EOF_SENTINEL: &str = "\n\u{4}end\n";

struct Header {
    /// The zero-based index of the header line.
    line_index: usize,
    separator: u8,
    names: Vec<String>,
    has_space_after_separator: bool,
}

pub fn read_rows(mut text: impl BufRead, emit: EmitRow) -> Result<()> {
    let head = read_head(&mut text)?;
    if head.trim_ascii().is_empty() {
        return Ok(());
    }
    let Some(header) = find_header(&head) else {
        let message = "found no header: a line must name a column `content`, `text`, `title` or `summary`";
        return emit(1, Row::Invalid(if head.contains(&0) { NOT_UTF8_MESSAGE } else { message }.to_owned()));
    };
    let mut text = head.as_slice().chain(text).chain(EOF_SENTINEL.as_bytes());
    for _ in 0..=header.line_index {
        text.skip_until(b'\n')?;
    }
    let header_line = header.line_index as u64 + 1;
    if header.line_index > 0 {
        emit(header_line, Row::Warning("this is the header, and what is above it is not imported".to_owned()))?;
    }

    let mut reader = build_csv_reader(header.separator, text);
    let mut record = ByteRecord::new();
    while reader.read_byte_record(&mut record)? {
        let is_unclosed = record.as_slice().ends_with(EOF_SENTINEL.trim_start().as_bytes());
        let line_break_count = count_line_breaks(record.as_slice()) + u64::from(!is_unclosed);
        let line = header_line + reader.position().line().saturating_sub(line_break_count);
        if is_unclosed {
            return emit(line, Row::Invalid("a quote is opened and never closed".to_owned()));
        }
        let cells = record.as_slice().trim_ascii();
        if !(cells.is_empty() || cells == EOF_SENTINEL.trim().as_bytes() || is_code_fence(cells)) {
            emit(line, header.parse_row(&record).map_or_else(Row::Invalid, Row::Values))?;
        }
    }
    Ok(())
}

fn build_csv_reader<R: Read>(separator: u8, text: R) -> Reader<R> {
    ReaderBuilder::new().delimiter(separator).has_headers(false).flexible(true).from_reader(text)
}

fn find_header(head: &[u8]) -> Option<Header> {
    let lines = head.split(|byte| *byte == b'\n').take(MAX_LINES_BEFORE_HEADER + 1).enumerate();
    let candidates =
        lines.flat_map(|(line_index, line)| SEPARATORS.map(|separator| Header::from_line(line, line_index, separator)));
    // Ties go to the earliest line, unless that line is a document title that matches a column name, such as "Notes".
    candidates.flatten().min_by_key(|header| {
        let known_column_count = header.names.iter().filter(|name| is_known_field(name)).count();
        (
            Reverse(known_column_count),
            header.names.len() == 1 && header.is_followed_by_empty_row(head),
            header.line_index,
        )
    })
}

impl Header {
    fn from_line(line: &[u8], line_index: usize, separator: u8) -> Option<Self> {
        let record = build_csv_reader(separator, line).into_byte_records().next()?.ok()?;
        let has_space_after_separator = record.len() > 1 && record.iter().skip(1).all(|cell| cell.starts_with(b" "));
        let mut names: Vec<_> =
            record.iter().map(|cell| String::from_utf8_lossy(cell).trim().trim_matches('"').to_owned()).collect();
        while names.pop_if(|name| name.is_empty()).is_some() {}
        names.iter().any(|name| is_text_field(name)).then_some(Self {
            line_index,
            separator,
            names,
            has_space_after_separator,
        })
    }

    fn is_followed_by_empty_row(&self, head: &[u8]) -> bool {
        let next_line = head.split(|byte| *byte == b'\n').nth(self.line_index + 1);
        next_line.is_some_and(|line| line.iter().all(|byte| SEPARATORS.contains(byte) || *byte == b' '))
    }

    fn parse_row(&self, record: &ByteRecord) -> Result<RowValues, String> {
        let mut cells = record.iter().map(|cell| str::from_utf8(cell).map_err(|_| NOT_UTF8_MESSAGE));
        let mut values = Vec::new();
        while let Some(cell) = cells.next() {
            let mut cell = cell?.to_owned();
            if self.has_space_after_separator && cell.starts_with(" \"") {
                // The parser treats a quote after a space as literal text and splits the quoted cell, so rejoin it.
                while cell.matches('"').count() % 2 == 1 {
                    cell.push(self.separator.into());
                    cell += cells.next().ok_or("a quote that follows a space is not closed on its line")??;
                }
                let unquoted = cell.trim().strip_prefix('"').and_then(|rest| rest.strip_suffix('"'));
                cell = unquoted.map_or(cell.clone(), |unquoted| unquoted.replace("\"\"", "\""));
            }
            values.push(cell.trim().to_owned());
        }
        let cell_count = values.len();
        let column_count = self.names.len();
        if cell_count < column_count || values.iter().skip(column_count).any(|cell| !cell.is_empty()) {
            return Err(format!(
                "the header has {column_count} columns and this row has {cell_count}: check its quotes"
            ));
        }
        Ok(self.names.iter().cloned().zip(values.into_iter().map(Into::into)).collect())
    }
}
