//! Resolves a label to its value: after it, before it, in the list that follows, or in another part of the record.

use std::ops::Range;

use cordon_core::Category;

use super::definitions::{Label, LabelScope};
use super::lists::collect_value_list;
use super::matchers::match_value_at;
use super::tables::TableScanner;
use crate::text::chars::{is_letter, is_unspaced_script};
use crate::text::placeholder;
use crate::text::str_ext::StrExt;
use crate::values::credentials::phrases;
use crate::values::harmless::has_harmless_label;
use crate::values::hit::Hit;
use crate::values::identifiers::labelled_numbers::may_contain_spoken_number;
use crate::values::kind::ValueKind;
use crate::values::proximity::{CandidateCursor, LabelProximity};
use crate::values::shapes::is_random_looking;
use crate::values::vocabulary::METADATA_SUFFIXES;
use crate::values::words::{find_word_before, get_clause_before, get_word_after, is_digits};

const ADJACENT_WINDOW_BYTES: usize = 32;
const SENTENCE_WINDOW_BYTES: usize = 100;
const RECORD_WINDOW_BYTES: usize = 280;
const HEADING_WINDOW_BYTES: usize = 1000;
/// The maximum number of candidates inside unbroken tokens that one search tries. Each costs a scan of the whole token.
const MAX_INNER_CANDIDATES: usize = 6;

/// Resolves the labels of one part.
#[derive(Default)]
pub(crate) struct LabelResolver {
    /// Whether any label names an identity number.
    pub has_identity_label: bool,
    /// The `Record`-scoped labels whose value was not in this part, at most one for each kind.
    pub unresolved_labels: Vec<&'static Label>,
    /// For each kind, the span of the last list that was scanned, so that no list is scanned twice.
    last_list_spans: [Range<usize>; ValueKind::COUNT],
    tables: TableScanner,
}

impl LabelResolver {
    pub fn resolve_label(&mut self, text: &str, label: &'static Label, span: Range<usize>, hits: &mut Vec<Hit>) {
        let is_excluded =
            label.excluded_after.is_some_and(|words| words.contains(text.slice(find_word_before(text, span.start))));
        let name_start = text.find_run_start(span.start, 24, |byte| byte.is_ascii_lowercase() || byte == b'_');
        if is_excluded
            || is_inside_random_token(text, &span)
            || placeholder::parse_at(text, name_start.wrapping_sub(1)).is_some()
        {
            return;
        }
        let Some((search_start, proximity)) = find_search_start(text, label, span.end) else { return };
        self.has_identity_label |= label.kind == ValueKind::Identity && label.scope == LabelScope::Record;
        if proximity != LabelProximity::Assigned
            && label.required_context.is_none()
            && self.tables.scan_column(text, label, &span, hits)
        {
            return;
        }
        // A plural label ("passwords", "keys") is usually in a statement of policy, so its scope is narrowed.
        let is_plural = matches!(label.kind, ValueKind::Password | ValueKind::Secret)
            && text.byte_before(span.end, 1) == b's'
            && text.byte_before(span.end, 2) != b's';
        let scope = if is_plural && proximity != LabelProximity::Assigned {
            label.scope.min(LabelScope::Sentence)
        } else {
            label.scope
        };
        let window_bytes = match scope {
            LabelScope::Assignment if proximity != LabelProximity::Assigned => return,
            LabelScope::Assignment | LabelScope::Adjacent => ADJACENT_WINDOW_BYTES,
            LabelScope::Sentence => SENTENCE_WINDOW_BYTES,
            LabelScope::Record => RECORD_WINDOW_BYTES,
        };
        let forward_result =
            search_value(text, search_start..search_start + window_bytes, label.kind, scope, proximity);
        let preceding_value =
            (label.scope >= LabelScope::Sentence).then(|| match_value_before_label(text, label.kind, &span)).flatten();
        let get_context_windows = || [text.window_before(span.start, 60), text.window_after(span.end, 80)];
        let has_required_context = || {
            label
                .required_context
                .is_none_or(|words| get_context_windows().iter().any(|window| words.matches_any_word_in(window)))
        };
        if (preceding_value.is_some() || matches!(forward_result, SearchResult::Value(_))) && !has_required_context() {
            return;
        }
        let category = label.kind.category();
        match forward_result {
            SearchResult::Value(value) => match self.last_list_spans.get_mut(label.kind as usize) {
                Some(list) if !list.contains(&value.start) => {
                    *list = value.start..collect_value_list(text, value, label.kind, hits)
                }
                _ => hits.push(Hit { span: value, category }),
            },
            SearchResult::NotFound if scope == LabelScope::Record && preceding_value.is_none() => {
                if self.unresolved_labels.iter().all(|other| other.kind != label.kind) {
                    self.unresolved_labels.push(label);
                }
            }
            SearchResult::NotFound | SearchResult::Masked => {}
        }
        hits.extend(preceding_value.map(|span| Hit { span, category }));
    }
}

/// Whether a short label is a coincidental substring of a hash or another random token.
fn is_inside_random_token(text: &str, label: &Range<usize>) -> bool {
    let is_random_token_byte = |byte: u8| byte.is_ascii_alphanumeric() || byte == b'+' || byte == b'/';
    let token = || {
        text.slice(
            text.find_run_start(label.start, 32, is_random_token_byte)
                ..text.find_run_end(label.end, 32, is_random_token_byte),
        )
    };
    label.len() <= 4 && token().len() >= 24 && is_random_looking(token(), 24)
}

/// Searches `text`, the summary or the content, for the value of a `label` that is in another part.
pub(crate) fn resolve_heading_label(text: &str, label: &Label, hits: &mut Vec<Hit>) {
    let is_bare_value = text.len() < 64 && !text.trim().contains(|character: char| character.is_whitespace());
    if label.kind == ValueKind::Password && phrases::is_bare_passphrase(text) {
        return hits.push(Hit::credential(0..text.trim_end().len()));
    }
    let proximity = if is_bare_value { LabelProximity::Adjacent } else { LabelProximity::Distant };
    if let SearchResult::Value(value) =
        search_value(text, 0..HEADING_WINDOW_BYTES, label.kind, LabelScope::Record, proximity)
    {
        collect_value_list(text, value, label.kind, hits);
    }
}

/// Returns the offset where the search for a label's value starts, after the rest of an identifier and any `:` or `=`,
/// and the initial proximity.
fn find_search_start(text: &str, label: &Label, label_end: usize) -> Option<(usize, LabelProximity)> {
    let name_end =
        text.find_run_end(label_end, 40, |byte| byte.is_ascii_alphanumeric() || byte == b'_' || byte == b'-');
    let name_suffix = text.slice(label_end..name_end);
    let operator_start = text.find_run_end(name_end, 24, |byte| b"\"'`*]\\ \t".contains(&byte));
    let operator = text.slice(operator_start..text.find_run_end(operator_start, 3, |byte| b":=>-".contains(&byte)));
    let is_xml_element = operator == ">" && operator_start == name_end && text.byte_at(operator_start + 1) > b' ';
    let is_assigned = is_xml_element || matches!(operator, ":" | "=" | ":=" | "=>" | "->" | ":-");
    if label.kind.category() == Category::Credential && !name_suffix.is_empty() {
        let last_word = text.slice(find_word_before(text, name_end));
        if METADATA_SUFFIXES.contains(last_word) || (!is_assigned && !is_digits(name_suffix)) {
            return None;
        }
    }
    let is_id_label = matches!(label.kind, ValueKind::PossibleSecret | ValueKind::Secret)
        && get_word_after(text, label_end).eq_ignore_ascii_case("id");
    match operator {
        "::" => None,
        _ if is_id_label => None,
        _ if is_assigned && name_suffix.bytes().filter(u8::is_ascii_digit).count() < 3 => {
            Some((operator_start + operator.len(), LabelProximity::Assigned))
        }
        _ => Some(
            find_paired_value_start(text, name_end)
                .map_or((label_end, LabelProximity::Adjacent), |search_start| (search_start, LabelProximity::Assigned)),
        ),
    }
}

/// Returns the start of the value in `name: DB_PASSWORD, value: ...`, `key="Password" value="..."` or
/// `define('DB_PASSWORD', '...')`.
fn find_paired_value_start(text: &str, name_end: usize) -> Option<usize> {
    if matches!(text.window_after(name_end, 4), "', '" | "\", \"")
        && text.byte_at(text.find_run_start(name_end, 48, is_name_byte).wrapping_sub(2)) == b'('
    {
        return Some(name_end + 2);
    }
    let word_start = text.find_run_end(name_end, 32, |byte| b"\"', \t\r\n".contains(&byte));
    let operator_start = text.find_run_end(word_start + "value".len(), 2, |byte| byte == b'"' || byte == b' ');
    (text.matches_at(word_start, "value") && b":=".contains(&text.byte_at(operator_start)))
        .then_some(operator_start + 1)
}

fn is_name_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || b"_.-".contains(&byte)
}

enum SearchResult {
    Value(Range<usize>),
    /// A placeholder is at the value's offset.
    Masked,
    NotFound,
}

fn search_value(
    text: &str,
    window: Range<usize>,
    kind: ValueKind,
    scope: LabelScope,
    initial_proximity: LabelProximity,
) -> SearchResult {
    if !may_contain_value(text.window_after(window.start, window.len() + 8), kind, initial_proximity) {
        return SearchResult::NotFound;
    }
    let mut cursor = CandidateCursor::new(text, window.start, initial_proximity);
    let mut inner_candidate_count = 0;
    while let Some(start) = cursor.next_candidate(window.end) {
        let is_out_of_scope = match scope {
            LabelScope::Assignment => cursor.proximity != LabelProximity::Assigned,
            LabelScope::Adjacent => cursor.proximity < LabelProximity::Adjacent,
            LabelScope::Sentence => cursor.proximity == LabelProximity::Distant,
            LabelScope::Record => false,
        };
        inner_candidate_count +=
            usize::from(kind.category() == Category::Credential && b":=\"".contains(&text.byte_before(start, 1)));
        if is_out_of_scope || inner_candidate_count > MAX_INNER_CANDIDATES {
            break;
        }
        if let Some(masked) = placeholder::parse_at(text, start) {
            if masked.category == kind.category() || !masked.category.is_value() {
                return SearchResult::Masked;
            }
            cursor.offset = masked.span.end;
            cursor.proximity = cursor.proximity.min(LabelProximity::SameSentence);
            continue;
        }
        if let Some(value) = match_value_at(text, start, kind, cursor.proximity)
            && !has_harmless_label(text, value.start, window.start, cursor.proximity)
        {
            return SearchResult::Value(value);
        }
        cursor.skip_word(start);
    }
    SearchResult::NotFound
}

/// A fast prefilter: most labels occur in prose, and most prose contains no digit.
fn may_contain_value(window: &str, kind: ValueKind, proximity: LabelProximity) -> bool {
    let may_be_alphabetic =
        matches!(kind, ValueKind::Password | ValueKind::Login | ValueKind::RecoveryCode | ValueKind::RecoveryPhrase);
    let has_digit_or_placeholder = || window.bytes().any(|byte| byte.is_ascii_digit() || byte == b'[');
    let may_be_spoken = || {
        matches!(
            kind,
            ValueKind::Pin
                | ValueKind::Identity
                | ValueKind::Account
                | ValueKind::Card
                | ValueKind::Phone
                | ValueKind::PossiblePhone
                | ValueKind::BirthDate
        )
    };
    may_be_alphabetic
        || proximity == LabelProximity::Assigned
        || has_digit_or_placeholder()
        || (may_be_spoken() && may_contain_spoken_number(window))
}

/// Matches the value in "hunter2 is the password", "555 0100 (mobile)" or "1984年6月9日生まれ".
fn match_value_before_label(text: &str, kind: ValueKind, label: &Range<usize>) -> Option<Range<usize>> {
    if kind == ValueKind::Password
        && let Some(word) = phrases::match_word_used_as_password(text, label.start)
    {
        return Some(word);
    }
    let before = text.window_before(label.start, 96);
    if matches!(kind, ValueKind::Address | ValueKind::Login | ValueKind::RecoveryPhrase)
        || !before.bytes().any(|byte| byte.is_ascii_digit())
    {
        return None;
    }
    let clause_start = label.start - get_clause_before(text, label.start, 96).len();
    let mut cursor = CandidateCursor::new(text, clause_start, LabelProximity::Distant);
    while let Some(start) = cursor.next_candidate(label.start) {
        if let Some(value) =
            match_value_at(text, start, kind, LabelProximity::SameSentence).filter(|value| value.end <= label.start)
        {
            let connector = text.slice(value.end..label.start).trim_start_matches(['"', '\'', '`', ',', ' ']);
            let is_bracketed = connector.starts_with('(') && text.window_after(label.end, 12).contains(')');
            let is_stated = matches!(
                get_word_after(connector, 0),
                "is" | "as" | "was" | "into" | "that" | "ist" | "als" | "es" | "como" | "est" | "comme"
            );
            let is_unspaced_connector = connector.len() <= 9
                && !connector.contains(is_letter)
                && is_unspaced_script(text.char_at(label.start))
                && !connector.contains('、');
            let is_short = connector.split_whitespace().count() <= 5;
            if (is_bracketed || is_stated || is_unspaced_connector)
                && is_short
                && !has_harmless_label(text, start, clause_start, LabelProximity::SameSentence)
            {
                return Some(value);
            }
        }
        cursor.skip_word(start);
    }
    None
}
