//! The dismissed findings of one version of a record, to apply to identical text in its next version.

use std::collections::{HashMap, HashSet};

use cordon_core::{Category, Finding, FindingOrigin, FindingState, Text};

use crate::parts::{get_part_index, get_span};
use crate::text::str_ext::StrExt;

/// A finding's origin, its category if it is a value, and its text.
type FindingKey = (FindingOrigin, Option<Category>, String);

/// Holds unmasked text, so it implements neither `Debug` nor `Serialize`.
#[derive(Default)]
pub struct Dismissals {
    by_key: HashMap<FindingKey, DismissedOccurrences>,
}

#[derive(Default)]
struct DismissedOccurrences {
    /// As (part index, start).
    positions: HashSet<(usize, u32)>,
    /// Whether the same text also has a finding that is not dismissed. Its position then tells them apart.
    has_undismissed: bool,
}

impl Dismissals {
    pub fn from_findings(original: &Text, findings: &[Finding]) -> Self {
        let parts: Vec<&str> = original.parts().collect();
        let (dismissed, others): (Vec<_>, Vec<_>) =
            findings.iter().partition(|finding| finding.state == FindingState::Dismissed);
        let mut by_key: HashMap<FindingKey, DismissedOccurrences> = HashMap::new();
        for finding in dismissed {
            by_key.entry(build_key(&parts, finding)).or_default().positions.insert(get_position(finding));
        }
        for finding in others {
            if let Some(occurrences) = by_key.get_mut(&build_key(&parts, finding)) {
                occurrences.has_undismissed = true;
            }
        }
        Self { by_key }
    }

    /// Whether `finding`, in the record that has `parts`, repeats a dismissed one.
    pub(crate) fn contains(&self, parts: &[&str], finding: &Finding) -> bool {
        self.by_key.get(&build_key(parts, finding)).is_some_and(|occurrences| {
            !occurrences.has_undismissed || occurrences.positions.contains(&get_position(finding))
        })
    }
}

fn build_key(parts: &[&str], finding: &Finding) -> FindingKey {
    let text = parts.get(get_part_index(finding)).map_or("", |part| part.slice(get_span(finding)));
    (finding.origin, finding.category.is_value().then_some(finding.category), text.to_owned())
}

fn get_position(finding: &Finding) -> (usize, u32) {
    (get_part_index(finding), finding.start)
}
