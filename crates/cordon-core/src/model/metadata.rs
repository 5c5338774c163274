//! The sealed fields of a memory other than its text.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::name::Name;

/// Claims about where a memory came from. They never decide identity.
pub type Provenance = BTreeMap<String, String>;

/// The location of a pointer memory's text.
#[derive(Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct SourceLink {
    pub provider: Name,
    /// Relative to the provider's API URL.
    pub path: String,
}

/// Carried unchanged from the write request to the database row, where it is sealed as JSON.
///
/// The JSON keys are a stored format, and a missing key reads as its default: renaming `protect` would unmask every
/// protected memory.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct MemoryMetadata {
    pub project: Option<Name>,
    pub thread: Option<Name>,
    /// `None` if the writer did not set it.
    pub protect: Option<bool>,
    /// The highest placeholder number that a filed copy's text already holds.
    #[serde(rename = "numbers_taken")]
    pub max_used_finding_number: u32,
    pub is_copy: bool,
    pub source: Option<SourceLink>,
    /// Set for a copy whose source's project was masked. The copy keeps the name only for project scope.
    pub is_project_always_masked: bool,
    /// The audience's revision at the write, if no rule then found anything in `project` or `thread`.
    pub names_checked_at_revision: Option<i64>,
}

/// Which of a memory's names a rule or the tenant's policy masks. Stored as JSON.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct MaskedNames {
    pub project: bool,
    pub thread: bool,
}

impl MemoryMetadata {
    pub fn is_protected(&self) -> bool {
        self.protect == Some(true)
    }

    /// The fields that are names, each with its name in the API.
    pub fn names(&self) -> impl Iterator<Item = (&'static str, &Name)> {
        let fields = [("project", &self.project), ("thread", &self.thread)];
        fields.into_iter().filter_map(|(field, name)| Some((field, name.as_ref()?)))
    }

    /// Fills the fields that a correction left unset from the version that it replaces.
    pub fn inherit_from(&mut self, replaced: Self) {
        self.is_project_always_masked |= self.project.is_none() && replaced.is_project_always_masked;
        self.project = self.project.take().or(replaced.project);
        self.thread = self.thread.take().or(replaced.thread);
        self.protect = self.protect.or(replaced.protect);
    }

    /// The metadata of a filed copy, whose text holds placeholders up to `max_used_finding_number`.
    #[must_use]
    pub fn to_copy(&self, max_used_finding_number: u32, masked_names: MaskedNames) -> Self {
        Self {
            project: self.project.clone(),
            is_project_always_masked: masked_names.project,
            thread: self.thread.clone().filter(|_| !masked_names.thread),
            source: self.source.clone(),
            is_copy: true,
            max_used_finding_number,
            ..Self::default()
        }
    }
}

#[cfg(test)]
mod tests {
    use super::MemoryMetadata;

    #[test]
    fn format_1_json_keeps_every_field() {
        let json = r#"{"project":"a","thread":"b","protect":true,"numbers_taken":3,"is_copy":true,"source":{"provider":"c","path":"d"}}"#;
        let metadata: MemoryMetadata = serde_json::from_str(json).unwrap();
        assert!(metadata.is_protected() && metadata.is_copy);
        assert_eq!(metadata.max_used_finding_number, 3);
        assert_eq!([metadata.project.as_deref(), metadata.thread.as_deref()], [Some("a"), Some("b")]);
        assert_eq!(metadata.source.unwrap().path, "d");
    }
}
