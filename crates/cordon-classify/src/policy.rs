//! Applies a policy to the findings of a record in which everything that the classifier detected is masked.
//!
//! Loosening a policy hides no more, because detection does not depend on policy, and because a term that matches only
//! with an unmasked finding withholds that finding and not the text around it. The exception is a match that spans two
//! texts which different settings mask: once both settings are loosened, one of the texts has to be withheld.

use std::ops::Range;

use cordon_core::{Category, Finding, FindingOrigin, FindingState, Text};

use crate::classifier::{ClassifyError, MAX_PASSES};
use crate::options::Options;
use crate::parts::{Detection, get_part_index, get_span};
use crate::registry::FindingRegistry;
use crate::render::mask_parts;
use crate::tenant::TenantRules;
use crate::text::spans::is_within_any_span;
use crate::text::str_ext::StrExt;

/// The sentences that one match of a term or a pattern overlaps.
struct RuleMatch<'a> {
    rules: &'a TenantRules,
    part_index: usize,
    /// The original of the whole part, to which the spans refer.
    text: &'a str,
    sentences: Vec<Range<usize>>,
}

/// The findings that are not dismissed, sorted by position, with each before those that it contains.
struct SortedFindings<'a> {
    findings: Vec<&'a Finding>,
    /// For each finding, the highest (part index, end) of it and its predecessors.
    max_ends: Vec<(usize, usize)>,
}

/// Sets the state of each finding, and adds those of the tenant's terms and patterns.
pub(crate) fn apply_policy(
    original: &Text,
    options: &Options<'_>,
    registry: &mut FindingRegistry<'_>,
) -> Result<(), ClassifyError> {
    registry.carry_over_previous(|previous| previous.is_pinned);
    let mut has_text_changed = unmask_findings(original, options, registry.findings_mut());
    let rule_sets: Vec<_> = options.list_rules().filter(|rules| rules.has_terms_or_patterns()).collect();
    for rules in &rule_sets {
        let detections = detect_in_strict_text(original, rules, registry.findings());
        has_text_changed |= registry.register(detections, FindingOrigin::Tenant);
    }
    for _ in 0..MAX_PASSES {
        if !std::mem::take(&mut has_text_changed) {
            show_tenant_findings(options, registry.findings_mut());
            return Ok(());
        }
        for rules in &rule_sets {
            let detections = detect_in_projection(original, rules, registry.findings());
            has_text_changed |= registry.register(detections, FindingOrigin::Tenant);
        }
    }
    Err(ClassifyError::NotConverged)
}

/// Returns the sentences that `rules` match in the text that shows under any policy.
fn detect_in_strict_text(original: &Text, rules: &TenantRules, findings: &[Finding]) -> Vec<Detection> {
    let sorted = SortedFindings::new(findings);
    let all_masked: Vec<Finding> =
        sorted.findings.iter().map(|&finding| Finding { state: FindingState::Masked, ..finding.clone() }).collect();
    find_rule_matches(original, rules, &all_masked)
        .iter()
        .filter(|found| !found.is_exempt(&sorted.find_overlapping(found)))
        .flat_map(|found| found.to_detections(found.sentences.clone()))
        .collect()
}

/// Returns the spans to withhold, so that `rules` match nothing that `findings` leave unmasked.
fn detect_in_projection(original: &Text, rules: &TenantRules, findings: &[Finding]) -> Vec<Detection> {
    let sorted = SortedFindings::new(findings);
    find_rule_matches(original, rules, findings)
        .iter()
        .flat_map(|found| found.to_detections(found.select_spans_to_withhold(&sorted.find_overlapping(found))))
        .collect()
}

/// Unmasks the classifier's findings that the policy shows or allows, and returns whether there was any.
fn unmask_findings(original: &Text, options: &Options<'_>, findings: &mut [Finding]) -> bool {
    let find_allowed_spans =
        |rules: &TenantRules| original.parts().map(|text| rules.find_allowed_spans(text)).collect();
    let allowed_by_rules: Vec<Vec<_>> = options.list_rules().map(find_allowed_spans).collect();
    let mut has_unmasked = false;
    for finding in findings.iter_mut().filter(|finding| can_unmask(finding, FindingOrigin::Classifier)) {
        let is_allowed = |spans_by_part: &Vec<Vec<Range<usize>>>| {
            spans_by_part
                .get(get_part_index(finding))
                .is_some_and(|spans| is_within_any_span(spans, &get_span(finding)))
        };
        if options.tenant.is_some() && allowed_by_rules.iter().all(is_allowed) {
            finding.state = FindingState::Allowed;
        } else if finding.categories().all(|category| options.shown.contains(&category)) {
            finding.state = FindingState::Shown;
        }
        has_unmasked |= !finding.is_masked();
    }
    has_unmasked
}

fn show_tenant_findings(options: &Options<'_>, findings: &mut [Finding]) {
    if options.shown.contains(&Category::Custom) {
        for finding in findings.iter_mut().filter(|finding| can_unmask(finding, FindingOrigin::Tenant)) {
            finding.state = FindingState::Shown;
        }
    }
}

fn can_unmask(finding: &Finding, origin: FindingOrigin) -> bool {
    finding.origin == origin && finding.is_masked() && !finding.is_pinned && finding.category != Category::Credential
}

/// Matches the terms and patterns against the text that `findings` leave unmasked.
fn find_rule_matches<'a>(original: &'a Text, rules: &'a TenantRules, findings: &[Finding]) -> Vec<RuleMatch<'a>> {
    let mut matches = Vec::new();
    let masked_parts = mask_parts(original, findings, &[], false);
    for (part_index, (masked, text)) in masked_parts.iter().zip(original.parts()).enumerate() {
        for sentences in rules.find_matching_sentences(part_index, &masked.text) {
            let sentences = sentences.iter().map(|sentence| masked.map_to_source(sentence)).collect();
            matches.push(RuleMatch { rules, part_index, text, sentences });
        }
    }
    matches
}

impl RuleMatch<'_> {
    fn span(&self) -> Range<usize> {
        self.sentences.first().zip(self.sentences.last()).map_or(0..0, |(first, last)| first.start..last.end)
    }

    fn to_detections(&self, spans: Vec<Range<usize>>) -> impl Iterator<Item = Detection> {
        spans.into_iter().map(|span| Detection { part_index: self.part_index, span, category: Category::Custom })
    }

    /// Whether the match is inside an allowed string that it did not see whole, because that contains a finding.
    fn is_exempt(&self, overlapping: &[&Finding]) -> bool {
        let unallowed = overlapping.iter().copied().filter(|finding| finding.state != FindingState::Allowed);
        unallowed.clone().count() < overlapping.len() && !self.matches_outside(unallowed)
    }

    /// Returns the spans of the unmasked findings that cause the match or, if none does, its sentences.
    fn select_spans_to_withhold(&self, overlapping: &[&Finding]) -> Vec<Range<usize>> {
        if overlapping.iter().all(|finding| finding.is_masked()) || self.matches_outside(overlapping.iter().copied()) {
            return self.sentences.clone();
        }
        let mut hidden = overlapping.to_vec();
        let mut spans = Vec::new();
        for unmasked in overlapping.iter().filter(|finding| !finding.is_masked()) {
            let is_other = |finding: &&Finding| finding.number != unmasked.number;
            if self.matches_outside(hidden.iter().copied().filter(is_other)) {
                spans.push(get_span(unmasked));
            } else {
                hidden.retain(is_other);
            }
        }
        if spans.is_empty() { self.sentences.clone() } else { spans }
    }

    /// Whether a term or a pattern matches these sentences without the text of `hidden`, which is sorted by start.
    fn matches_outside<'a>(&self, hidden: impl Iterator<Item = &'a Finding>) -> bool {
        let Range { mut start, end } = self.span();
        for span in hidden.map(get_span).chain(std::iter::once(end..end)) {
            if start < span.start && self.rules.matches_fragment(self.text.slice(start..span.start)) {
                return true;
            }
            start = start.max(span.end);
        }
        false
    }
}

impl<'a> SortedFindings<'a> {
    fn new(findings: &'a [Finding]) -> Self {
        let mut findings: Vec<_> = findings.iter().filter(|finding| finding.state != FindingState::Dismissed).collect();
        findings.sort_by_key(|finding| {
            (get_part_index(finding), finding.start, std::cmp::Reverse(finding.end), finding.category.is_value())
        });
        let mut max_end = (0, 0);
        let update_max_end = |finding: &&Finding| {
            max_end = max_end.max((get_part_index(finding), get_span(finding).end));
            max_end
        };
        Self { max_ends: findings.iter().map(update_max_end).collect(), findings }
    }

    fn find_overlapping(&self, found: &RuleMatch<'_>) -> Vec<&'a Finding> {
        let span = found.span();
        let first_index = self.max_ends.partition_point(|&end| end <= (found.part_index, span.start));
        let candidates = self.findings.get(first_index..).unwrap_or_default().iter().copied();
        candidates
            .take_while(|finding| get_part_index(finding) == found.part_index && get_span(finding).start < span.end)
            .filter(|finding| get_span(finding).end > span.start)
            .collect()
    }
}
