//! Parses a request body. An error names the invalid field and never its value.

use serde::{Deserialize, Deserializer, de::DeserializeOwned, de::IgnoredAny};
use serde_json::Value;
use serde_path_to_error::{Path, Segment};

use crate::{
    ApiError, ErrorCode,
    limits::{MAX_REQUEST_CONTAINERS, MAX_REQUEST_VALUES},
};

pub fn parse_json<T: DeserializeOwned>(bytes: &[u8]) -> Result<T, ApiError> {
    let bytes = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes);
    let text = std::str::from_utf8(bytes).map_err(|_| ErrorCode::Malformed.with_detail("The body is not UTF-8."))?;
    if let Err(error) = serde_json::from_str::<IgnoredAny>(text) {
        let position = format!("line {}, column {}", error.line(), error.column());
        return Err(ErrorCode::Malformed.with_detail(format!("The body is not valid JSON, at {position}.")));
    }
    if !text.trim_start().starts_with('{') {
        return Err(ErrorCode::Invalid.with_detail("The body must be a JSON object."));
    }
    check_json_size(bytes)?;
    deserialize_request(&mut serde_json::Deserializer::from_str(text)).or_else(|error| {
        let mut value = serde_json::from_str(text).unwrap_or_default();
        if convert_whole_floats(&mut value) { deserialize_request(value) } else { Err(error) }
    })
}

/// JSON has one kind of number, and some clients write every one as `10.0`. Converts those to integers, and
/// returns whether there was any.
pub fn convert_whole_floats(value: &mut Value) -> bool {
    let convert_child = |found, part: &mut Value| convert_whole_floats(part) || found;
    match value {
        Value::Array(items) => items.iter_mut().fold(false, convert_child),
        Value::Object(fields) => fields.values_mut().fold(false, convert_child),
        Value::Number(number) if number.is_f64() => {
            let whole_number =
                number.as_f64().filter(|float| float.fract() == 0.0 && (0.0..=f64::from(u32::MAX)).contains(float));
            whole_number.map(|float| *number = (float as u32).into()).is_some()
        }
        _ => false,
    }
}

/// Rejects JSON with too many values or containers, in one pass that allocates nothing.
pub fn check_json_size(json: &[u8]) -> Result<(), ApiError> {
    let (mut comma_count, mut container_count, mut is_in_string) = (0, 0, false);
    let mut bytes = json.iter();
    while let Some(byte) = bytes.next() {
        match (byte, is_in_string) {
            (b'"', _) => is_in_string = !is_in_string,
            (b'\\', true) => _ = bytes.next(),
            (b',', false) => comma_count += 1,
            (b'{' | b'[', false) => container_count += 1,
            _ => continue,
        }
        if comma_count >= MAX_REQUEST_VALUES || container_count > MAX_REQUEST_CONTAINERS {
            let limits = format!("{MAX_REQUEST_VALUES} values, or {MAX_REQUEST_CONTAINERS} objects and lists");
            return Err(ErrorCode::TooLarge.with_detail(format!("The request is over its limit of {limits}.")));
        }
    }
    Ok(())
}

pub fn deserialize_request<'de, T: Deserialize<'de>>(source: impl Deserializer<'de>) -> Result<T, ApiError> {
    serde_path_to_error::deserialize(source).map_err(|error| {
        let field = format_field_path(error.path());
        let message = error.inner().to_string();
        let message = strip_position(&message);
        if let Some(missing) = message.strip_prefix("missing field `") {
            let missing = missing.trim_end_matches('`');
            return ApiError::invalid(
                &if field.is_empty() { missing.into() } else { format!("{field}.{missing}") },
                "is required",
            );
        }
        if message.starts_with("unknown field") {
            return ApiError::invalid(&field, "is not a known field");
        }
        // serde quotes the value first and says what it expected last: only that last part is free of the caller's text.
        match message.rsplit_once(", expected ") {
            Some((_, expected)) => ApiError::invalid(&field, format_args!("has a bad value: expected {expected}")),
            None => ApiError::invalid(&field, "has a bad value"),
        }
    })
}

/// Removes the " at line 1 column 2" that serde_json ends with. The same words earlier on are the caller's.
fn strip_position(message: &str) -> &str {
    let is_position = |position: &str| position.split(" column ").all(|number| number.parse::<u64>().is_ok());
    message
        .rsplit_once(" at line ")
        .filter(|(_, position)| is_position(position))
        .map_or(message, |(message, _)| message)
}

/// A key is echoed only if it looks like a field's name: any other is the caller's text.
fn format_field_path(path: &Path) -> String {
    let mut name = String::new();
    for segment in path {
        match segment {
            Segment::Seq { index } => name += &format!("[{index}]"),
            Segment::Map { key } => {
                let is_field_name = key.len() <= 24
                    && key.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-".contains(&byte))
                    && key.bytes().filter(u8::is_ascii_digit).count() <= 3;
                name += if name.is_empty() { "" } else { "." };
                name += if is_field_name { key } else { "(unnamed)" };
                if matches!(key.as_str(), "provenance" | "query" | "body") {
                    break;
                }
            }
            Segment::Enum { .. } | Segment::Unknown => {}
        }
    }
    name
}
