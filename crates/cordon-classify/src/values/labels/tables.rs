//! Columns whose header is a label, in CSV, Markdown, tab-separated and space-aligned tables.

use std::ops::Range;

use super::definitions::Label;
use super::matchers::match_value_at;
use crate::text::placeholder;
use crate::text::str_ext::StrExt;
use crate::values::hit::Hit;
use crate::values::kind::ValueKind;
use crate::values::proximity::LabelProximity;
use crate::values::words::count_digits;

const MAX_HEADER_LINE_BYTES: usize = 600;
const MAX_HEADING_BYTES: usize = 40;
const DELIMITERS: [&str; 5] = ["|", "\t", ";", ",", "  "];
const MAX_SCANNED_COLUMNS: usize = 24;

/// Remembers the last table, so that none of its rows is treated as another header.
#[derive(Default)]
pub(crate) struct TableScanner {
    header: Range<usize>,
    end: usize,
    /// For each scanned column: its index, the kind of value, and whether it contained any.
    scanned_columns: Vec<(usize, ValueKind, bool)>,
}

impl TableScanner {
    /// Adds hits for the column whose heading is `label`. Returns whether there is such a column and it contains
    /// values.
    pub fn scan_column(&mut self, text: &str, label: &Label, span: &Range<usize>, hits: &mut Vec<Hit>) -> bool {
        if (self.header.end..self.end).contains(&span.start) {
            return false;
        }
        let Some((header, delimiter)) = find_header_line(text, span) else { return false };
        let headings = split_cells(text, header.clone(), delimiter);
        let is_heading = |cell: &Range<usize>| {
            let heading = text.slice(cell.clone());
            heading.len() <= MAX_HEADING_BYTES && count_digits(heading) <= 2 && heading.split(' ').count() <= 4
        };
        let column = headings.iter().position(|cell| cell.contains(&span.start));
        let Some(column) = column.filter(|_| headings.len() > 1 && headings.iter().all(is_heading)) else {
            return false;
        };
        if header != self.header {
            *self = Self { end: header.end, header, scanned_columns: Vec::new() };
        }
        let scanned = self.scanned_columns.iter().find(|&&(index, kind, _)| index == column && kind == label.kind);
        if scanned.is_some() || self.scanned_columns.len() == MAX_SCANNED_COLUMNS {
            return scanned.is_some_and(|&(_, _, has_values)| has_values);
        }
        let mut has_values = false;
        self.end = visit_rows(text, self.header.end, delimiter, headings.len(), |row| {
            let Some(cell) = row.get(column) else { return };
            let value = match_cell_value(text, cell, label.kind);
            has_values |= value.is_some() || placeholder::parse_at(text, cell.start).is_some();
            hits.extend(value);
        });
        self.scanned_columns.push((column, label.kind, has_values));
        has_values
    }
}

/// Returns the label's line and its delimiter, if `label` is near the end of a cell and another line follows.
fn find_header_line(text: &str, label: &Range<usize>) -> Option<(Range<usize>, &'static str)> {
    let cell_end = text.find_run_end(label.end, 24, |byte| !b"|\t;,\n.=".contains(&byte));
    if !b"|\t;,\n".contains(&text.byte_at(cell_end)) && !text.window_after(label.end, 24).contains("  ") {
        return None;
    }
    let start = text.find_run_start(label.start, MAX_HEADER_LINE_BYTES, |byte| byte != b'\n');
    let end = text.find_run_end(label.end, MAX_HEADER_LINE_BYTES, |byte| byte != b'\n');
    if text.byte_at(end) != b'\n' || end - start >= MAX_HEADER_LINE_BYTES {
        return None;
    }
    // A header may follow an introduction on its line: "Export: name,dob".
    let start = text.slice(start..label.start).rfind(": ").map_or(start, |colon| start + colon + 2);
    let line = text.slice(start..end).trim();
    let delimiter = DELIMITERS.into_iter().find(|delimiter| line.contains(delimiter))?;
    (!line.contains(['=', '{', '<']) && !line.ends_with([',', ';'])).then_some((start..end, delimiter))
}

/// Calls `visit` for each row that has about `column_count` cells. Returns the end offset of the last such row.
fn visit_rows(
    text: &str,
    header_end: usize,
    delimiter: &str,
    column_count: usize,
    mut visit: impl FnMut(&[Range<usize>]),
) -> usize {
    let mut table_end = header_end;
    let mut line_end = header_end;
    while line_end < text.len() {
        let line = line_end + 1..text.find_run_end(line_end + 1, usize::MAX, |byte| byte != b'\n');
        line_end = line.end;
        if text.slice(line.clone()).bytes().all(|byte| b"-=+|:,; \t\r".contains(&byte)) {
            continue;
        }
        let row = split_cells(text, line, delimiter);
        if row.len() < 2 || row.len().abs_diff(column_count) > column_count / 3 {
            break;
        }
        visit(&row);
        table_end = line_end;
    }
    table_end
}

/// Returns the trimmed cell spans of `line`. A delimiter inside double quotes is ignored.
fn split_cells(text: &str, line: Range<usize>, delimiter: &str) -> Vec<Range<usize>> {
    let is_padding = |byte| b" \r\"`*".contains(&byte);
    let mut cells = Vec::new();
    let (mut start, mut offset, mut is_quoted) = (line.start, line.start, false);
    while offset <= line.end {
        is_quoted ^= text.byte_at(offset) == b'"';
        if offset == line.end || (!is_quoted && text.matches_at(offset, delimiter)) {
            let content_start = text.find_run_end(start, offset.saturating_sub(start), is_padding);
            let cell = content_start..text.find_run_start(offset, offset.saturating_sub(content_start), is_padding);
            if !cell.is_empty() || delimiter != "  " {
                cells.push(cell);
            }
            start = offset + 1;
        }
        offset += 1;
    }
    cells
}

fn match_cell_value(text: &str, cell: &Range<usize>, kind: ValueKind) -> Option<Hit> {
    let content = text.slice(cell.clone());
    let proximity = if content.contains(' ') { LabelProximity::Adjacent } else { LabelProximity::Stated };
    let value = match_value_at(content, 0, kind, proximity)?;
    Some(Hit { span: cell.start + value.start..cell.start + value.end, category: kind.category() })
}
