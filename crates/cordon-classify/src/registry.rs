//! Assigns each finding its number, and applies the dismissals and pins of the previous classification.

use std::collections::{BTreeMap, BTreeSet};

use cordon_core::{Category, Finding, FindingOrigin, FindingState, Text};
use strum::VariantArray;

use crate::options::Options;
use crate::parts::{Detection, get_field_and_tag, get_part_index};

/// Findings keyed by (category, whether the origin is `Writer`, part index, start, end).
#[derive(Default)]
struct FindingIndex(BTreeMap<(Category, bool, usize, u32, u32), Finding>);

impl FindingIndex {
    fn insert(&mut self, finding: &Finding) {
        let Finding { category, origin, start, end, .. } = *finding;
        self.0
            .insert((category, origin == FindingOrigin::Writer, get_part_index(finding), start, end), finding.clone());
    }

    /// Returns the finding of `category` with the same span as `finding`, or else the last one that overlaps it.
    fn find_overlapping(&self, finding: &Finding, category: Category) -> Option<&Finding> {
        let make_key =
            |start, end| (category, finding.origin == FindingOrigin::Writer, get_part_index(finding), start, end);
        let find_preceding =
            || self.0.range(make_key(0, 0)..make_key(finding.end, 0)).next_back().map(|(_, preceding)| preceding);
        self.0
            .get(&make_key(finding.start, finding.end))
            .or_else(find_preceding)
            .filter(|other| other.end > finding.start)
    }

    /// Returns the findings that contain `finding` and whose category is in the same group: values, topics or `Custom`.
    fn find_containing(&self, finding: &Finding) -> impl Iterator<Item = &Finding> {
        let get_group = |category: Category| (category.is_value(), category == Category::Custom);
        let related_categories =
            Category::VARIANTS.iter().filter(move |&&category| get_group(category) == get_group(finding.category));
        let overlapping = related_categories.filter_map(|&category| self.find_overlapping(finding, category));
        overlapping.filter(|outer| outer.start <= finding.start && finding.end <= outer.end)
    }
}

/// A finding is registered as masked or dismissed. `apply_policy` unmasks findings afterwards.
pub(crate) struct FindingRegistry<'a> {
    options: &'a Options<'a>,
    original_parts: Vec<&'a str>,
    previous: FindingIndex,
    current: FindingIndex,
    findings: Vec<Finding>,
    used_numbers: BTreeSet<u32>,
    last_number: u32,
}

impl<'a> FindingRegistry<'a> {
    pub fn new(original: &'a Text, options: &'a Options<'a>) -> Self {
        let mut previous = FindingIndex::default();
        for finding in options.previous.iter().filter(|finding| !is_tombstone(finding)) {
            previous.insert(finding);
        }
        Self {
            options,
            original_parts: original.parts().collect(),
            previous,
            current: FindingIndex::default(),
            findings: Vec::new(),
            used_numbers: BTreeSet::new(),
            last_number: options.previous.iter().map(|finding| finding.number).fold(options.max_used_number, u32::max),
        }
    }

    pub fn findings(&self) -> &[Finding] {
        &self.findings
    }

    pub fn findings_mut(&mut self) -> &mut [Finding] {
        &mut self.findings
    }

    /// Adds the `detections` that are not yet registered, and returns whether any of them is masked. Their spans refer
    /// to the original text. Consecutive topics of one sentence become one finding.
    pub fn register(&mut self, detections: impl IntoIterator<Item = Detection>, origin: FindingOrigin) -> bool {
        let mut has_new_mask = false;
        let mut detections = detections.into_iter().peekable();
        while let Some(Detection { part_index, span, category }) = detections.next() {
            let (field, tag) = get_field_and_tag(part_index);
            let [start, end] = [span.start, span.end].map(|offset| u32::try_from(offset).unwrap_or(u32::MAX));
            let mut candidate = Finding {
                number: 0,
                category,
                other_topics: Vec::new(),
                field,
                tag,
                start,
                end,
                origin,
                state: FindingState::Masked,
                is_pinned: false,
            };
            let is_same_sentence = |next: &Detection| {
                !category.is_value() && !next.category.is_value() && next.part_index == part_index && next.span == span
            };
            add_topics(&mut candidate, std::iter::from_fn(|| Some(detections.next_if(is_same_sentence)?.category)));
            if span.is_empty() || self.current.find_containing(&candidate).next().is_some() {
                continue;
            }
            let finding = self.assign_number_and_state(candidate);
            has_new_mask |= finding.is_masked();
            self.push(finding);
        }
        has_new_mask
    }

    fn assign_number_and_state(&mut self, mut candidate: Finding) -> Finding {
        if let Some(dismissed) =
            self.previous.find_containing(&candidate).find(|previous| previous.state == FindingState::Dismissed)
        {
            return dismissed.clone();
        }
        if self.options.dismissals.is_some_and(|dismissals| dismissals.contains(&self.original_parts, &candidate)) {
            candidate.state = FindingState::Dismissed;
        }
        let Some(previous) = self.find_predecessor(&candidate) else {
            self.last_number = self.last_number.saturating_add(1);
            return Finding { number: self.last_number, ..candidate };
        };
        let mut finding = Finding {
            number: previous.number,
            category: previous.category,
            other_topics: Vec::new(),
            is_pinned: previous.is_pinned,
            ..candidate
        };
        add_topics(&mut finding, candidate.categories());
        if previous.is_pinned || (self.options.keep_previous && previous.origin != FindingOrigin::Tenant) {
            finding.start = finding.start.min(previous.start);
            finding.end = finding.end.max(previous.end);
            add_topics(&mut finding, previous.categories());
        }
        finding
    }

    /// Returns the previous finding whose number `candidate` takes. A masked one is preferred, because its number is in
    /// a placeholder.
    fn find_predecessor(&self, candidate: &Finding) -> Option<&Finding> {
        candidate
            .categories()
            .filter_map(|category| self.previous.find_overlapping(candidate, category))
            .filter(|previous| {
                previous.state != FindingState::Dismissed && !self.used_numbers.contains(&previous.number)
            })
            .min_by_key(|previous| !previous.is_masked())
    }

    /// Returns whether the finding's number was unused.
    fn push(&mut self, finding: Finding) -> bool {
        let is_new = self.used_numbers.insert(finding.number);
        if is_new {
            self.current.insert(&finding);
            self.findings.push(finding);
        }
        is_new
    }

    /// Adds the previous findings that satisfy `is_selected` and are not registered, as masked unless they are
    /// dismissed. Returns whether any added finding is masked.
    pub fn carry_over_previous(&mut self, is_selected: impl Fn(&Finding) -> bool) -> bool {
        let mut has_new_mask = false;
        for previous in self.options.previous.iter().filter(|previous| !is_tombstone(previous) && is_selected(previous))
        {
            let is_dismissed = previous.state == FindingState::Dismissed;
            let state = if is_dismissed { FindingState::Dismissed } else { FindingState::Masked };
            has_new_mask |= self.push(Finding { state, ..previous.clone() }) && !is_dismissed;
        }
        has_new_mask
    }

    /// Returns the findings sorted by number. If no finding uses the highest number assigned so far, adds a tombstone
    /// (an empty, unmasked finding) with that number, so that a later classification does not reuse it.
    pub fn into_findings(mut self) -> Vec<Finding> {
        let last_numbered = self.options.previous.iter().find(|previous| previous.number == self.last_number);
        if let Some(previous) = last_numbered.filter(|previous| !self.used_numbers.contains(&previous.number)) {
            self.findings.push(Finding {
                end: previous.start,
                state: FindingState::Shown,
                is_pinned: false,
                ..previous.clone()
            });
        }
        self.findings.sort_by_key(|finding| finding.number);
        self.findings
    }
}

fn add_topics(finding: &mut Finding, topics: impl Iterator<Item = Category>) {
    let main_topic = finding.category;
    finding.other_topics.extend(topics.filter(|&topic| topic != main_topic));
    finding.other_topics.sort_unstable();
    finding.other_topics.dedup();
}

fn is_tombstone(finding: &Finding) -> bool {
    finding.start == finding.end
}
