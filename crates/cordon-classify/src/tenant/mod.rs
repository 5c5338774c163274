//! A tenant's own terms and patterns to withhold, and strings to allow.
//!
//! Each entry matches independently of the others in its list, so removing a term or a pattern, or adding an allowed
//! string, never withholds more.

mod alphabet;
mod cost;
mod error;
mod patterns;

use std::ops::Range;

use aho_corasick::{AhoCorasick, AhoCorasickKind};
use regex_automata::PatternID;

pub use self::cost::{check_pattern_cost, check_term_cost};
pub use self::error::RuleError;
use self::patterns::CompiledPatterns;
use crate::statements::split_part_into_sentences;
use crate::text::chars::is_letter_or_digit;
use crate::text::fold::{fold_for_terms, fold_for_values};
use crate::text::placeholder;
use crate::text::spans::{find_overlapping_spans, is_within_any_span};
use crate::text::str_ext::StrExt;

const MAX_ENTRY_BYTES: usize = 1024;
/// A DFA takes up to 1 KiB for each byte of its strings, so a longer list is compiled to an NFA.
const MAX_DFA_STRING_BYTES: usize = 2048;

/// A tenant's terms, patterns and allowed strings, compiled.
pub struct TenantRules {
    terms: Option<AhoCorasick>,
    patterns: Option<CompiledPatterns>,
    allowed: Option<AhoCorasick>,
}

impl TenantRules {
    /// `terms` match whole words, ignoring case, accents and character width. `patterns` are regular expressions,
    /// matched against each sentence, each tag and each pair of consecutive sentences. `allow` lists exact strings.
    ///
    /// For untrusted lists, first limit their sizes, and call [`check_term_cost`] and [`check_pattern_cost`].
    pub fn new(terms: &[String], patterns: &[String], allow: &[String]) -> Result<Self, RuleError> {
        let terms: Vec<String> = terms.iter().map(|term| fold_for_terms(term).text.trim().to_owned()).collect();
        check_lengths("patterns", patterns)?;
        Ok(Self {
            terms: compile_strings("terms", &terms)?,
            patterns: (!patterns.is_empty()).then(|| CompiledPatterns::compile(patterns)).transpose()?,
            allowed: compile_strings("allow", allow)?,
        })
    }

    pub fn estimate_size_bytes(&self) -> usize {
        let string_bytes: usize = self.terms.iter().chain(&self.allowed).map(AhoCorasick::memory_usage).sum();
        string_bytes + self.patterns.as_ref().map_or(0, CompiledPatterns::estimate_size_bytes)
    }

    pub(crate) fn has_terms_or_patterns(&self) -> bool {
        self.terms.is_some() || self.patterns.is_some()
    }

    /// Returns the spans of allowed strings in `text`, in order. They may overlap, but none contains another.
    pub(crate) fn find_allowed_spans(&self, text: &str) -> Vec<Range<usize>> {
        let mut spans: Vec<Range<usize>> = Vec::new();
        // Matches arrive in the order of their ends.
        for found in self.allowed.iter().flat_map(|allowed| allowed.find_overlapping_iter(text)) {
            if spans.last().is_some_and(|last| last.start <= found.start() && found.end() <= last.end) {
                continue;
            }
            spans.truncate(spans.partition_point(|span| span.start < found.start()));
            spans.push(found.range());
        }
        spans
    }

    /// Returns, for each match of a term or a pattern in one masked part, the sentences that it overlaps.
    pub(crate) fn find_matching_sentences(&self, part_index: usize, text: &str) -> Vec<Vec<Range<usize>>> {
        let segments: Vec<_> = placeholder::find_gaps(text, |_| true).collect();
        let mut matches: Vec<_> = segments.iter().flat_map(|segment| self.find_terms(text, segment)).collect();
        if matches.is_empty() && self.patterns.is_none() {
            return Vec::new();
        }
        let sentences = split_part_into_sentences(part_index, text);
        matches.extend(segments.iter().flat_map(|segment| self.find_patterns(text, segment, &sentences)));
        let mut groups: Vec<_> = matches.iter().map(|span| find_overlapping_spans(&sentences, span)).collect();
        groups.sort_by_key(|group| (group.first().map(|sentence| sentence.start), group.len()));
        groups.dedup();
        groups.into_iter().map(<[_]>::to_vec).collect()
    }

    /// Whether a term or a pattern matches `fragment`, which is not split into sentences.
    pub(crate) fn matches_fragment(&self, fragment: &str) -> bool {
        placeholder::find_gaps(fragment, |_| true).any(|segment| {
            !self.find_terms(fragment, &segment).is_empty() || !self.match_patterns(fragment.slice(segment)).is_empty()
        })
    }

    fn find_terms(&self, text: &str, segment: &Range<usize>) -> Vec<Range<usize>> {
        let Some(terms) = &self.terms else { return Vec::new() };
        let segment_text = text.slice(segment.clone());
        let allowed = self.find_allowed_spans(segment_text);
        let folded = fold_for_terms(segment_text);
        let is_inside_word = |offset| {
            is_letter_or_digit(folded.text.char_before(offset)) && is_letter_or_digit(folded.text.char_at(offset))
        };
        terms
            .find_overlapping_iter(folded.text.as_ref())
            .filter(|term| !is_inside_word(term.start()) && !is_inside_word(term.end()))
            .map(|term| folded.map_to_source(&term.range()))
            .filter(|span| !is_within_any_span(&allowed, span))
            .map(|span| segment.start + span.start..segment.start + span.end)
            .collect()
    }

    /// Only tests whether a bounded fragment matches, which takes linear time for any pattern; finding every match
    /// would not. Two sentences match as a pair if a pattern matches them together, and neither alone.
    fn find_patterns(&self, text: &str, segment: &Range<usize>, sentences: &[Range<usize>]) -> Vec<Range<usize>> {
        let mut matches = Vec::new();
        let mut previous: Option<(usize, Vec<PatternID>)> = None;
        for sentence in find_overlapping_spans(sentences, segment) {
            let fragment = sentence.start.max(segment.start)..sentence.end.min(segment.end);
            let ids = self.match_patterns(text.slice(fragment.clone()));
            if !ids.is_empty() {
                matches.push(fragment.clone());
            }
            if let Some((start, previous_ids)) = previous {
                let is_new = |id| ids.binary_search(id).is_err() && previous_ids.binary_search(id).is_err();
                if self.match_patterns(text.slice(start..fragment.end)).iter().any(is_new) {
                    matches.push(start..fragment.end);
                }
            }
            previous = Some((fragment.start, ids));
        }
        matches
    }

    /// Returns the sorted ids of the patterns that match `fragment` outside its allowed strings.
    fn match_patterns(&self, fragment: &str) -> Vec<PatternID> {
        let Some(patterns) = &self.patterns else { return Vec::new() };
        let find_matching = |text: &str| {
            let mut ids = patterns.find_matching(text);
            let folded = fold_for_values(text).text;
            if folded != text {
                ids.extend(patterns.find_matching(&folded));
                ids.sort_unstable();
                ids.dedup();
            }
            ids
        };
        let mut ids = find_matching(fragment);
        let allowed_spans = if ids.is_empty() { Vec::new() } else { self.find_allowed_spans(fragment) };
        if allowed_spans.is_empty() {
            return ids;
        }
        let mut unallowed_ids = Vec::new();
        let mut start = 0;
        for allowed in allowed_spans.into_iter().chain(std::iter::once(fragment.len()..fragment.len())) {
            unallowed_ids.extend(find_matching(fragment.slice(start..allowed.start)));
            start = allowed.end;
        }
        unallowed_ids.sort_unstable();
        ids.retain(|id| unallowed_ids.binary_search(id).is_ok());
        ids
    }
}

fn check_lengths(list_name: &'static str, entries: &[String]) -> Result<(), RuleError> {
    for (index, entry) in entries.iter().enumerate() {
        if entry.trim().is_empty() {
            return Err(RuleError::new(list_name, index, "is empty"));
        }
        if entry.len() > MAX_ENTRY_BYTES {
            return Err(RuleError::new(list_name, index, format!("is longer than 1,024 bytes (got {})", entry.len())));
        }
    }
    Ok(())
}

fn compile_strings(list_name: &'static str, entries: &[String]) -> Result<Option<AhoCorasick>, RuleError> {
    check_lengths(list_name, entries)?;
    let Some(last_index) = entries.len().checked_sub(1) else { return Ok(None) };
    let is_long = entries.iter().map(String::len).sum::<usize>() > MAX_DFA_STRING_BYTES;
    let compiled = AhoCorasick::builder().kind(is_long.then_some(AhoCorasickKind::ContiguousNFA)).build(entries);
    compiled.map(Some).map_err(|_| RuleError::new(list_name, last_index, "makes the list too large to compile"))
}
