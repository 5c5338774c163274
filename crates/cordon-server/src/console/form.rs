//! The fields of a form or a query string.

use std::str::FromStr;

use cordon_core::ApiError;

#[derive(Clone, Default)]
pub(super) struct FormFields(Vec<(String, String)>);

impl FormFields {
    /// Parses URL-encoded fields. Converts CRLF to LF, because browsers submit every line break as CRLF.
    pub fn parse(encoded: &[u8]) -> Self {
        form_urlencoded::parse(encoded).map(|(name, value)| (name, value.replace("\r\n", "\n"))).collect()
    }

    /// Returns the first value of the field `name`, or an empty string if it is absent.
    pub fn get_text(&self, name: &str) -> &str {
        self.0.iter().find(|(key, _)| key == name).map_or("", |(_, value)| value)
    }

    pub fn has_value(&self, name: &str, value: &str) -> bool {
        self.0.iter().any(|(key, field_value)| key == name && field_value == value)
    }

    /// Returns the non-blank lines of the field `name`.
    pub fn get_lines(&self, name: &str) -> Vec<String> {
        self.get_text(name).lines().filter(|line| !line.trim().is_empty()).map(str::to_owned).collect()
    }

    /// Returns `None` if the field `name` is absent or blank.
    pub fn parse_optional<T: FromStr>(&self, name: &str) -> Result<Option<T>, ApiError> {
        Some(self.get_text(name).trim())
            .filter(|value| !value.is_empty())
            .map(|value| parse_value(name, value))
            .transpose()
    }

    pub fn parse_required<T: FromStr>(&self, name: &str) -> Result<T, ApiError> {
        self.parse_optional(name)?.ok_or_else(|| ApiError::invalid(name, "is required"))
    }

    /// Parses every value of the repeated field `name`, such as a group of checkboxes.
    pub fn parse_all<T: FromStr>(&self, name: &str) -> Result<Vec<T>, ApiError> {
        self.0.iter().filter(|(key, _)| key == name).map(|(_, value)| parse_value(name, value)).collect()
    }

    /// Encodes the fields as a query string, with `name` set to `value`. Omits empty values, and any existing `cursor`
    /// or `done` field.
    pub fn encode_with(&self, name: &str, value: &str) -> String {
        let existing = self.0.iter().map(|(key, value)| (key.as_str(), value.as_str()));
        let pairs = existing.filter(|(key, _)| ![name, "cursor", "done"].contains(key)).chain([(name, value)]);
        form_urlencoded::Serializer::new(String::new())
            .extend_pairs(pairs.filter(|(_, value)| !value.is_empty()))
            .finish()
    }
}

impl<K: Into<String>, V: Into<String>> FromIterator<(K, V)> for FormFields {
    fn from_iter<I: IntoIterator<Item = (K, V)>>(pairs: I) -> Self {
        Self(pairs.into_iter().map(|(name, value)| (name.into(), value.into())).collect())
    }
}

fn parse_value<T: FromStr>(name: &str, value: &str) -> Result<T, ApiError> {
    value.parse().map_err(|_| ApiError::invalid(name, "has an invalid format"))
}
