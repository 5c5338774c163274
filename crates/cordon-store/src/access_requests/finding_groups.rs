//! The stored form of a request's findings. A memory can have over 100,000, which differ in little but their numbers.

use std::collections::BTreeSet;

use cordon_core::{Finding, FindingOrigin, limits::MAX_LISTED_FINDINGS};
use serde::{Deserialize, Serialize};

/// Findings that are equal apart from their numbers and positions. Sealed as JSON, so its keys are a stored format.
#[derive(Serialize, Deserialize)]
pub(super) struct FindingGroup {
    template: Finding,
    /// Whether the request's terms hold them.
    is_granted: bool,
    /// Inclusive ranges of numbers.
    ranges: Vec<(u32, u32)>,
}

impl FindingGroup {
    fn iter_numbers(&self) -> impl Iterator<Item = u32> {
        self.ranges.iter().flat_map(|&(first, last)| first..=last)
    }
}

/// Which of a request's findings to load.
#[derive(Clone, Copy)]
pub(super) enum FindingSelection {
    None,
    /// Of the granted findings, the first `MAX_LISTED_FINDINGS` of each origin, which decides who may see a finding,
    /// and the first of each group, so that the required approvals can be counted.
    Listed,
    All,
}

/// Granted findings that a list did not load.
#[derive(Clone)]
pub struct OmittedFindings {
    /// Equal to each of them, apart from its number and position.
    pub template: Finding,
    pub count: u64,
}

pub(super) struct ExpandedFindings {
    /// In order of number.
    pub requested: Vec<Finding>,
    pub granted_numbers: BTreeSet<u32>,
    pub omitted: Vec<OmittedFindings>,
}

pub(super) fn group_findings(findings: &[Finding], granted_numbers: &BTreeSet<u32>) -> Vec<FindingGroup> {
    let mut sorted: Vec<&Finding> = findings.iter().collect();
    sorted.sort_by_key(|finding| finding.number);
    let mut groups: Vec<FindingGroup> = Vec::new();
    for finding in sorted {
        let number = finding.number;
        // The rules depend only on whether a span is empty.
        let end = u32::from(finding.start < finding.end);
        let template = Finding { number: 0, tag: 0, start: 0, end, ..finding.clone() };
        let is_granted = granted_numbers.contains(&number);
        match groups.iter_mut().find(|group| group.is_granted == is_granted && group.template == template) {
            None => groups.push(FindingGroup { template, is_granted, ranges: vec![(number, number)] }),
            Some(group) => match group.ranges.last_mut() {
                Some((_, last)) if last.checked_add(1) == Some(number) => *last = number,
                _ => group.ranges.push((number, number)),
            },
        }
    }
    groups
}

pub(super) fn expand_findings(groups: &[FindingGroup], selection: FindingSelection) -> ExpandedFindings {
    let listed_numbers = match selection {
        FindingSelection::Listed => list_lowest_granted_numbers(groups),
        FindingSelection::None | FindingSelection::All => Vec::new(),
    };
    let mut requested = Vec::new();
    let mut granted_numbers = Vec::new();
    let mut omitted = Vec::new();
    for group in groups {
        let expanded_count = match selection {
            FindingSelection::All => usize::MAX,
            FindingSelection::Listed if group.is_granted => {
                let same_origin = listed_numbers.iter().filter(|(_, origin)| *origin == group.template.origin);
                let last_listed = same_origin.take(MAX_LISTED_FINDINGS).last().map_or(0, |(number, _)| *number);
                group.iter_numbers().take_while(|number| *number <= last_listed).count().max(1)
            }
            FindingSelection::Listed | FindingSelection::None => continue,
        };
        let numbers = || group.iter_numbers().take(expanded_count);
        requested.extend(numbers().map(|number| Finding { number, ..group.template.clone() }));
        if group.is_granted {
            granted_numbers.extend(numbers());
            let total_count: u64 = group.ranges.iter().map(|(first, last)| u64::from(last - first) + 1).sum();
            if let count @ 1.. = total_count.saturating_sub(expanded_count as u64) {
                omitted.push(OmittedFindings { template: group.template.clone(), count });
            }
        }
    }
    requested.sort_by_key(|finding| finding.number);
    ExpandedFindings { requested, granted_numbers: BTreeSet::from_iter(granted_numbers), omitted }
}

/// The `MAX_LISTED_FINDINGS` lowest numbers of each granted group, sorted.
fn list_lowest_granted_numbers(groups: &[FindingGroup]) -> Vec<(u32, FindingOrigin)> {
    let mut numbers = Vec::new();
    for group in groups.iter().filter(|group| group.is_granted) {
        numbers.extend(group.iter_numbers().take(MAX_LISTED_FINDINGS).map(|number| (number, group.template.origin)));
    }
    numbers.sort_by_key(|(number, _)| *number);
    numbers
}
