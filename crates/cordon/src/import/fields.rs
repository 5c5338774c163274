//! Maps a row's named values to a memory, for every input format. Error messages never quote a value.

use cordon_client::{AudienceKind, Name, Provenance, Time, api::NewMemory};
use cordon_core::{Text, limits};
use serde_json::Value;

use super::{
    dates::parse_date,
    field_names::{
        CONTENT_NAMES, DATE_NAMES, INTERNAL_NAMES, SUMMARY_NAMES, TAG_NAMES, TITLE_NAMES, is_same_name,
        matches_any_name,
    },
    options::ImportOptions,
    row::RowValues,
};

type ErrorMessage = String;

pub struct MappedRow {
    pub memory: NewMemory,
    pub user_id: Option<String>,
    /// The names of the values that were not used.
    pub ignored_names: Vec<String>,
}

pub fn map_row(values: RowValues, options: &ImportOptions) -> Result<MappedRow, ErrorMessage> {
    let has_only_tags = values.iter().all(|(name, _)| name == "tags");
    let mut row = UnusedValues(values.into_iter().filter(|(_, value)| !is_blank(value)).collect());
    let is_export = ["id", "created_at", "audience"].iter().all(|name| row.0.iter().any(|(key, _)| key == name));

    let mut text = Text {
        title: row.take_text(TITLE_NAMES)?.unwrap_or_default(),
        summary: row.take_text(SUMMARY_NAMES)?.unwrap_or_default(),
        content: row.take_text(CONTENT_NAMES)?.unwrap_or_default(),
        tags: row.take_tags()?,
    };
    // The API accepts tags without text, but in a file that usually means the text is under an unrecognised name.
    if [&text.title, &text.summary, &text.content].iter().all(|part| part.trim().is_empty())
        && !is_export
        && !has_only_tags
    {
        return Err("it has no text under `content`, `text`, `title` or `summary`".to_owned());
    }
    limits::check_text(&text).map_err(|api_error| api_error.detail)?;
    text.tags.extend(options.tags.iter().filter(|tag| !text.tags.contains(tag)).cloned().collect::<Vec<_>>());
    limits::check_tags(&text.tags).map_err(|api_error| api_error.detail)?;

    let mut memory = NewMemory::from(text);
    (memory.audience, memory.channel) = row.take_audience(is_export, options)?;
    memory.project = row.take_name("project")?.or_else(|| options.project.clone());
    memory.thread = row.take_name("thread")?;
    memory.occurred_at = row.take_time(options)?;
    memory.protect = row.take_bool("protect")?.then_some(true);
    memory.provenance = row.take_provenance()?;
    memory.idempotency_key = row.take_text(&["idempotency_key"])?;
    memory.ttl_seconds = row.take_parsed("ttl_seconds", "a number of seconds")?;
    if is_export {
        // An export's ids refer to another store.
        row.take_value(&["replaces"])?;
    } else {
        memory.replaces = row.take_parsed("replaces", "a memory's id")?;
        let source_ids = row.take_value(&["derived_from"])?.map(|(_, ids)| serde_json::from_value(ids));
        memory.derived_from = source_ids.transpose().map_err(|_| "`derived_from` is not a list of ids")?;
    }
    Ok(MappedRow { memory, user_id: row.take_text(&["user_id"])?, ignored_names: row.into_reportable_names() })
}

fn is_blank(value: &Value) -> bool {
    value.is_null() || value.as_str().is_some_and(str::is_empty)
}

fn scalar_to_string(value: Value) -> Option<String> {
    match value {
        Value::String(text) => Some(text),
        Value::Number(_) | Value::Bool(_) => Some(value.to_string()),
        _ => None,
    }
}

/// The values of a row that no field has consumed yet.
struct UnusedValues(RowValues);

impl UnusedValues {
    fn take_value(&mut self, names: &[&'static str]) -> Result<Option<(&'static str, Value)>, ErrorMessage> {
        for name in names {
            let mut matches = self.0.extract_if(.., |(key, _)| is_same_name(key, name));
            match (matches.next(), matches.next()) {
                (Some((_, value)), None) => return Ok(Some((name, value))),
                (Some(_), Some(_)) => return Err(format!("`{name}` is given twice")),
                _ => {}
            }
        }
        Ok(None)
    }

    fn take_text(&mut self, names: &[&'static str]) -> Result<Option<String>, ErrorMessage> {
        self.take_value(names)?
            .map(|(name, value)| scalar_to_string(value).ok_or(format!("`{name}` is not text")))
            .transpose()
    }

    fn take_parsed<T: std::str::FromStr>(
        &mut self,
        name: &'static str,
        expected: &str,
    ) -> Result<Option<T>, ErrorMessage> {
        let parse = |text: String| text.trim().parse().map_err(|_| format!("`{name}` is not {expected}"));
        self.take_text(&[name])?.map(parse).transpose()
    }

    fn take_name(&mut self, field: &'static str) -> Result<Option<Name>, ErrorMessage> {
        self.take_parsed(field, "a name: 1 to 128 of A-Z a-z 0-9 . _ : @ + | / - with no spaces")
    }

    fn take_bool(&mut self, name: &'static str) -> Result<bool, ErrorMessage> {
        match self.take_text(&[name])?.unwrap_or_default().trim().to_lowercase().as_str() {
            "true" | "yes" | "y" | "1" => Ok(true),
            "false" | "no" | "n" | "0" | "" => Ok(false),
            _ => Err(format!("`{name}` is neither true nor false")),
        }
    }

    fn take_time(&mut self, options: &ImportOptions) -> Result<Option<Time>, ErrorMessage> {
        let Some((name, value)) = self.take_value(DATE_NAMES)? else { return Ok(None) };
        let text = scalar_to_string(value).unwrap_or_default();
        parse_date(&text, options.dates).map(Some).map_err(|reason| format!("`{name}` {reason}"))
    }

    /// A list is used as is. A string is parsed as a JSON list, or else split at commas, semicolons and vertical bars.
    fn take_tags(&mut self) -> Result<Vec<String>, ErrorMessage> {
        let Some((name, value)) = self.take_value(TAG_NAMES)? else { return Ok(Vec::new()) };
        let build_error = || format!("`{name}` is not a list of text");
        if let Value::Array(tags) = value {
            return tags
                .into_iter()
                .filter(|tag| !tag.is_null())
                .map(|tag| scalar_to_string(tag).ok_or_else(build_error))
                .collect();
        }
        let text = scalar_to_string(value).ok_or_else(build_error)?;
        let split_tags = text.split([',', ';', '|']).map(str::trim).filter(|tag| !tag.is_empty()).map(str::to_owned);
        Ok(serde_json::from_str(&text).unwrap_or_else(|_| split_tags.collect()))
    }

    /// Reads Cordon's `provenance`, or mem0's `metadata`.
    fn take_provenance(&mut self) -> Result<Option<Provenance>, ErrorMessage> {
        let Some((name, value)) = self.take_value(&["provenance", "metadata"])? else { return Ok(None) };
        let claims = match value {
            Value::Object(claims) => claims,
            Value::String(text) => serde_json::from_str(&text).map_err(|_| format!("`{name}` is not a JSON object"))?,
            _ => return Err(format!("`{name}` is not a JSON object")),
        };
        let claim_to_string = |claim: Value| claim.as_str().map_or_else(|| claim.to_string(), str::to_owned);
        let claims: Provenance = claims
            .into_iter()
            .filter(|(_, claim)| !claim.is_null())
            .map(|(key, claim)| (key, claim_to_string(claim)))
            .collect();
        limits::check_count(name, claims.len(), limits::MAX_PROVENANCE_CLAIMS)
            .and_then(|()| {
                claims.values().try_for_each(|claim| limits::check_bytes(name, claim, limits::MAX_CLAIM_BYTES))
            })
            .map_err(|api_error| api_error.detail)?;
        Ok(Some(claims).filter(|claims| !claims.is_empty()))
    }

    /// Private, unless `options` or the row specifies an audience. An exported row's applies only with `keep_audience`.
    fn take_audience(
        &mut self,
        is_export: bool,
        options: &ImportOptions,
    ) -> Result<(Option<AudienceKind>, Option<Name>), ErrorMessage> {
        const PRIVATE: (Option<AudienceKind>, Option<Name>) = (Some(AudienceKind::Private), None);
        let row_kind = self.take_text(&["audience"])?.map(|name| name.trim().to_lowercase().parse::<AudienceKind>());
        let row_kind =
            row_kind.transpose().map_err(|_| "`audience` is not private, conversation, channel or workspace")?;
        let channel = if row_kind == Some(AudienceKind::Channel) { self.take_name("channel")? } else { None };
        let honors_row_audience = !is_export || (options.keep_audience && row_kind != Some(AudienceKind::Conversation));
        let row_audience = (row_kind, channel);
        let command_audience = (options.destination.audience_kind(), options.destination.channel.clone());
        match (honors_row_audience && row_kind.is_some(), command_audience.0) {
            (false, None) | (_, Some(AudienceKind::Private)) => Ok(PRIVATE),
            (false, Some(_)) => Ok(command_audience),
            (true, None) => Ok(row_audience),
            (true, Some(_)) if row_audience == command_audience => Ok(row_audience),
            (true, Some(_)) => Err("`audience` differs from the one that the command names".to_owned()),
        }
    }

    /// Returns the unused names. One that does not look like an identifier may be private text, and is replaced.
    fn into_reportable_names(self) -> Vec<String> {
        let is_identifier = |name: &str| {
            (1..=32).contains(&name.len())
                && name.chars().all(|character| character.is_alphabetic() || "_- ".contains(character))
        };
        let unused = self.0.into_iter().map(|(name, _)| name).filter(|name| !matches_any_name(name, INTERNAL_NAMES));
        unused.map(|name| if is_identifier(&name) { name } else { "(unnamed)".to_owned() }).collect()
    }
}
