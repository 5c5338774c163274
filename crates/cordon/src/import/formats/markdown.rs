//! Reads Markdown. Each section is a memory, titled by its heading path, with the front matter's tags and date.

use std::io::BufRead;

use anyhow::Result;
use cordon_core::limits::{MAX_CONTENT_BYTES, MAX_TITLE_BYTES};
use pulldown_cmark::{Event, HeadingLevel, Parser, Tag, TagEnd};
use serde_json::Value;
use yaml_rust2::{Yaml, YamlLoader};

use super::input::{NOT_UTF8_MESSAGE, count_line_breaks};
use crate::import::row::{EmitRow, Row, RowValues};

/// The front matter keys that are imported. Other keys, including `audience`, have unrelated meanings in notes.
const FRONT_MATTER_KEYS: [&str; 11] =
    ["title", "summary", "description", "tags", "tag", "categories", "date", "created", "project", "thread", "protect"];

struct Section {
    /// `None` for the text above the first heading.
    level: Option<HeadingLevel>,
    heading: String,
    start: usize,
    body_start: usize,
}

pub fn read_rows(mut text: impl BufRead, stem: &str, emit: EmitRow) -> Result<()> {
    let mut bytes = Vec::new();
    text.read_to_end(&mut bytes)?;
    let document = match str::from_utf8(&bytes) {
        Ok(document) => document,
        Err(error) => {
            let line = 1 + count_line_breaks(bytes.get(..error.valid_up_to()).unwrap_or_default());
            return emit(line, Row::Invalid(NOT_UTF8_MESSAGE.to_owned()));
        }
    };
    let (front_matter, body) = split_front_matter(document);
    let mut shared_values = match parse_front_matter(front_matter) {
        Ok(properties) => properties,
        Err(line) => return emit(line, Row::Invalid("the front matter is not valid YAML".to_owned())),
    };
    let title = shared_values
        .extract_if(.., |(key, _)| key == "title")
        .find_map(|(_, title)| title.as_str().map(str::to_owned));
    // A daily note's file name starts with its date.
    if let Some(date) = stem.get(.."2027-01-31".len()).filter(|date| date.parse::<cordon_client::Time>().is_ok())
        && !shared_values.iter().any(|(key, _)| key == "date" || key == "created")
    {
        shared_values.push(("date".to_owned(), date.into()));
    }
    let first_line = 1 + count_line_breaks(document.as_bytes()) - count_line_breaks(body.as_bytes());
    emit_sections(body, first_line, title.as_deref().unwrap_or(stem), shared_values, emit)
}

fn emit_sections(
    body: &str,
    mut line: u64,
    note_title: &str,
    mut shared_values: RowValues,
    emit: EmitRow,
) -> Result<()> {
    let sections = parse_sections(body);
    let mut heading_path: Vec<&Section> = Vec::new();
    for (index, section) in sections.iter().enumerate() {
        let next_section = sections.get(index + 1);
        let end = next_section.map_or(body.len(), |next_section| next_section.start);
        heading_path.retain(|ancestor| ancestor.level < section.level);
        heading_path.push(section);
        let lines: Vec<_> = body.get(section.body_start..end).unwrap_or_default().lines().map(str::trim_end).collect();
        let content = lines.join("\n");
        let mut content = content.trim_matches('\n');

        // A heading without content appears in its subsections' titles. With no subsections, it is emitted by itself.
        let is_leaf = next_section.is_none_or(|next_section| next_section.level <= section.level);
        let mut has_more_rows =
            !content.is_empty() || (is_leaf && (section.level.is_some() || !shared_values.is_empty()));
        while has_more_rows {
            let (part, rest) = split_at_content_limit(content);
            let mut values = shared_values.clone();
            values.extend([
                ("title".to_owned(), build_title(note_title, &heading_path).into()),
                ("content".to_owned(), part.into()),
            ]);
            emit(line, Row::Values(values))?;
            // The summary describes the whole note, so only the first row has it.
            shared_values.retain(|(key, _)| key != "summary" && key != "description");
            (content, has_more_rows) = (rest, !rest.is_empty());
        }
        line += count_line_breaks(body.get(section.start..end).unwrap_or_default().as_bytes());
    }
    Ok(())
}

fn build_title(note_title: &str, heading_path: &[&Section]) -> String {
    let mut parts: Vec<_> =
        [note_title].into_iter().chain(heading_path.iter().map(|section| section.heading.trim())).collect();
    parts.retain(|part| !part.is_empty());
    parts.dedup_by_key(|part| part.to_lowercase());
    parts.join(" > ")
}

/// Splits at a line break within `CONTENT_BYTES` if there is one, so that the classifier sees no value cut in two.
fn split_at_content_limit(content: &str) -> (&str, &str) {
    if content.len() <= MAX_CONTENT_BYTES {
        return (content, "");
    }
    let prefix = content.get(..content.floor_char_boundary(MAX_CONTENT_BYTES)).unwrap_or_default();
    let split_index = prefix.rfind("\n\n").or_else(|| prefix.rfind('\n')).unwrap_or(content.len());
    let (part, rest) = content.split_at(split_index);
    (part, rest.trim_start_matches('\n'))
}

/// A `#` in a code block, a list or a block quote does not start a section.
fn parse_sections(body: &str) -> Vec<Section> {
    let mut sections = vec![Section { level: None, heading: String::new(), start: 0, body_start: 0 }];
    let mut open_section = None;
    let mut depth = 0_usize;
    for (event, span) in Parser::new(body).into_offset_iter() {
        match &event {
            // Markdown parses a paragraph followed by `---` as a heading, which is unintended if the paragraph is long.
            Event::Start(Tag::Heading { level, .. }) if depth == 0 && span.len() <= MAX_TITLE_BYTES / 8 => {
                let (start, body_start) = (span.start, span.end);
                open_section = Some(Section { level: Some(*level), heading: String::new(), start, body_start });
            }
            Event::End(TagEnd::Heading(_)) => sections.extend(open_section.take()),
            _ => {}
        }
        match (event, &mut open_section) {
            (Event::Start(_), _) => depth += 1,
            (Event::End(_), _) => depth -= 1,
            (Event::Text(text) | Event::Code(text) | Event::InlineHtml(text), Some(open_section)) => {
                open_section.heading += &text
            }
            (Event::SoftBreak | Event::HardBreak, Some(open_section)) => open_section.heading.push(' '),
            _ => {}
        }
    }
    sections
}

fn split_front_matter(document: &str) -> (&str, &str) {
    let mut lines = document.split_inclusive('\n');
    let Some(opening) = lines.next().filter(|line| line.trim_end() == "---") else { return ("", document) };
    let mut end = opening.len();
    for line in lines {
        if line.trim_end() == "---" {
            let front_matter = document.get(opening.len()..end).unwrap_or_default();
            // Prose between two horizontal rules is not front matter.
            let starts_with_key = front_matter.lines().next().is_none_or(|first| first.contains(':'));
            return if starts_with_key {
                (front_matter, document.get(end + line.len()..).unwrap_or_default())
            } else {
                ("", document)
            };
        }
        end += line.len();
    }
    ("", document)
}

/// On invalid YAML, returns the line number of the error.
fn parse_front_matter(front_matter: &str) -> Result<RowValues, u64> {
    let documents = YamlLoader::load_from_str(front_matter).map_err(|error| error.marker().line() as u64 + 1)?;
    let entries = documents.into_iter().filter_map(Yaml::into_hash).flatten();
    let named_values =
        entries.filter_map(|(key, value)| Some((key.into_string()?.to_lowercase(), convert_yaml_to_json(value))));
    // An unknown key gets a prefix that matches no field, so that it is reported as ignored.
    let prefix_unknown_key =
        |key: String| if FRONT_MATTER_KEYS.contains(&key.as_str()) { key } else { format!("front matter {key}") };
    Ok(named_values.map(|(key, value)| (prefix_unknown_key(key), value)).collect())
}

fn convert_yaml_to_json(value: Yaml) -> Value {
    match value {
        Yaml::String(text) | Yaml::Real(text) => text.into(),
        Yaml::Integer(number) => number.to_string().into(),
        Yaml::Boolean(flag) => flag.into(),
        Yaml::Array(items) => items.into_iter().map(convert_yaml_to_json).collect(),
        Yaml::Hash(_) => Value::Object(serde_json::Map::new()),
        _ => Value::Null,
    }
}
