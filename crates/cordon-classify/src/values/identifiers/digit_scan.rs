//! The pass over digits: cards, IBANs, identity numbers, telephone numbers and house numbers that need no label.

use std::ops::Range;
use std::sync::LazyLock;

use cordon_core::Category;

use super::checksums;
use super::formats::{FORMATS, IBAN_LENGTHS, IdentifierFormat};
use super::labelled_numbers::is_test_card;
use crate::text::bytes;
use crate::text::chars::is_letter;
use crate::text::str_ext::StrExt;
use crate::values::contact::{addresses, phones};
use crate::values::harmless::has_harmless_label;
use crate::values::hit::Hit;
use crate::values::numbers::{is_quantity_number, is_token_fragment, match_number_at};
use crate::values::patterns::matches_layout;
use crate::values::proximity::LabelProximity;
use crate::values::words::{count_digits, is_after_escape, is_digits};

const MAX_LAYOUT_BYTES: usize = 24;

struct Layout {
    pattern: &'static str,
    format: &'static IdentifierFormat,
    needs_identity_label: bool,
}

static LAYOUTS: LazyLock<Vec<Layout>> = LazyLock::new(|| {
    let mut layouts = Vec::new();
    for format in FORMATS {
        for (patterns, needs_identity_label) in [(format.standalone_layouts, false), (format.contextual_layouts, true)]
        {
            layouts.extend(patterns.split_terminator('|').map(|pattern| Layout {
                pattern,
                format,
                needs_identity_label,
            }));
        }
    }
    layouts.sort_by_key(|layout| layout.pattern.len());
    layouts
});

/// Adds a hit for each number in a known format. Returns the start offsets of the other words with digits that the
/// context heuristics should examine.
pub(crate) fn scan_digits(text: &str, has_identity_label: bool, hits: &mut Vec<Hit>) -> Vec<usize> {
    let mut unmatched_starts = Vec::new();
    let mut scanned_end = 0;
    for digit_offset in bytes::find_positions(text, |byte| byte.is_ascii_digit()) {
        if digit_offset < scanned_end {
            continue;
        }
        let start = text.find_run_start(digit_offset, MAX_LAYOUT_BYTES, |byte| byte.is_ascii_alphanumeric());
        scanned_end = text.find_run_end(digit_offset, usize::MAX, |byte| byte.is_ascii_alphanumeric());
        let word = start + usize::from(is_after_escape(text, start + 1))..scanned_end;
        let hit = match_formatted_number(text, &word, has_identity_label)
            .or_else(|| addresses::match_address_around_number(text, &word).map(Hit::contact));
        scanned_end = hit.as_ref().map_or(scanned_end, |hit| hit.span.end.max(scanned_end));
        if hit.is_none() && may_be_code(text, word.start) {
            unmatched_starts.push(word.start);
        }
        hits.extend(hit);
    }
    if scanned_end > 0 {
        addresses::scan_east_asian_addresses(text, hits);
    }
    unmatched_starts
}

/// Whether the word at `start` is delimited, starts without lower-case letters, and has at least four digits in the
/// next 20 bytes.
fn may_be_code(text: &str, start: usize) -> bool {
    let end = text.find_run_end(start, 2, |byte| !byte.is_ascii_lowercase());
    b" \n\t:\"'*(|\0".contains(&text.byte_before(start, 1))
        && end == start + 2
        && count_digits(text.window_after(start, 20)) >= 4
}

fn match_formatted_number(text: &str, word: &Range<usize>, has_identity_label: bool) -> Option<Hit> {
    let start = word.start;
    if let Some(span) = match_iban_at(text, start) {
        return Some(Hit { span, category: Category::FinancialAccount });
    }
    let segment_end = text.find_run_end(start, 40, |byte| {
        byte.is_ascii_digit() || byte.is_ascii_uppercase() || b" -./()".contains(&byte)
    });
    let segment = text.slice(start..segment_end);
    if word.len() > 20
        || segment_end - start < 6
        || count_digits(segment) < if segment.contains(char::is_uppercase) { 4 } else { 6 }
        || is_iso_date(text, start)
        || is_letter(text.char_before(start)) && !is_after_escape(text, start)
    {
        return None;
    }
    let card = match_card_at(text, start).map(|span| Hit { span, category: Category::FinancialAccount });
    let hit = card
        .or_else(|| match_identifier_near(text, start, has_identity_label))
        .or_else(|| match_phone_near(text, start).map(Hit::contact))?;
    let is_unambiguous = text.byte_at(hit.span.start) == b'+'
        || matches_layout(text.window_after(hit.span.start, 10), "@@@@######")
            && text.window_before(hit.span.start, 4) == "RFC "
        || hit.category == Category::Contact && text.window_before(hit.span.start, 10).contains("line")
        || hit.category == Category::FinancialAccount
            && hit.span.len() == 19
            && !is_digits(text.slice(hit.span.clone()));
    (is_unambiguous
        || !(has_harmless_label(text, hit.span.start, 0, LabelProximity::SameSentence)
            || is_quantity_number(text, &hit.span)))
    .then_some(hit)
}

fn is_iso_date(text: &str, start: usize) -> bool {
    matches_layout(text.window_after(start, 10), "20##-##-##") && !text.byte_at(start + 10).is_ascii_digit()
}

fn normalize_number(number: &str) -> Vec<u8> {
    number.bytes().filter(u8::is_ascii_alphanumeric).map(|byte| byte.to_ascii_uppercase()).collect()
}

fn match_iban_at(text: &str, start: usize) -> Option<Range<usize>> {
    let letters_end = text.find_run_end(start, 6, |byte| byte.is_ascii_alphabetic());
    let is_labelled = letters_end - start == 6 && text.matches_at(start, "iban");
    let start = if is_labelled { start + 4 } else { start };
    if letters_end - start != 2 || text.find_run_end(letters_end, 2, |byte| byte.is_ascii_digit()) != start + 4 {
        return None;
    }
    let entry = IBAN_LENGTHS.split(' ').find(|entry| text.matches_at(start, entry.slice(0..2)))?;
    let mut end = start;
    for _ in 0..entry.slice_from(2).parse().ok()? {
        end = text.find_run_end(end, 2, |byte| b" -.\n".contains(&byte));
        end += text.byte_at(end).is_ascii_alphanumeric().then_some(1)?;
    }
    let iban = text.slice(start..end);
    // An IBAN with a wrong checksum reveals nearly as much, and no other value has this format.
    let is_unambiguous = !iban.contains(char::is_lowercase) && count_digits(iban) * 3 >= iban.len() * 2 - 8;
    (!text.byte_at(end).is_ascii_alphanumeric()
        && (is_unambiguous || checksums::is_valid_iban(&normalize_number(iban))))
    .then_some(start..end)
}

fn match_card_at(text: &str, start: usize) -> Option<Range<usize>> {
    let mut groups = Vec::new();
    let mut offset = start;
    while groups.len() < 19 && text.byte_at(offset).is_ascii_digit() {
        let end = text.find_run_end(offset, 20, |byte| byte.is_ascii_digit());
        groups.push(offset..end);
        offset = text.find_run_end(end, 3, |byte| b" -._\n\t".contains(&byte));
    }
    let group_lengths: Vec<usize> = groups.iter().map(Range::len).collect();
    let is_in_number_sequence = text.byte_before(start, 1) == b' '
        && start - text.find_run_start(start - 1, 6, |byte| byte.is_ascii_digit()) == 5;
    let group_counts: &[usize] = match group_lengths.as_slice() {
        [13..=19, ..] => &[1],
        [4, 4, 4, 4, 4, 4, ..] => &[],
        [4, 4, 4, 4, 3, ..] if !is_in_number_sequence => &[4, 5],
        [4, 4, 4, 1..=4, ..] if !is_in_number_sequence => &[4],
        [4, 6, 4 | 5, ..] => &[3],
        [8, 8, ..] | [6, 13, ..] if text.slice(start..offset).contains(' ') => &[2],
        _ if group_lengths.len() == 16 && group_lengths.iter().all(|length| *length == 1) => &[16],
        _ => &[],
    };
    let mut spans = group_counts.iter().filter_map(|count| Some(start..groups.get(count - 1)?.end));
    spans.find(|span| {
        let digits = normalize_number(text.slice(span.clone()));
        has_card_prefix(&digits)
            && checksums::is_valid_luhn(&digits)
            && !is_token_fragment(text, span)
            && !is_test_card(text, span)
    })
}

fn has_card_prefix(digits: &[u8]) -> bool {
    match digits {
        [b'4', ..] => matches!(digits.len(), 13 | 16 | 19),
        [b'3', b'4' | b'7', ..] => digits.len() == 15,
        [b'3', b'0' | b'6' | b'8' | b'9', ..] => matches!(digits.len(), 14 | 16),
        [b'2', b'2'..=b'7', ..]
        | [b'5', ..]
        | [b'3', b'5', ..]
        | [b'8', b'1' | b'2' | b'6', ..]
        | [b'9', b'7', b'9', b'2', ..] => digits.len() == 16,
        [b'6', ..] => digits.len() >= 16,
        _ => false,
    }
}

/// Matches the longest known format that starts at `word_start`, or at the upper-case letters just before it.
fn match_identifier_near(text: &str, word_start: usize, has_identity_label: bool) -> Option<Hit> {
    let prefix_start =
        text.find_run_start(word_start, 8, |byte| byte.is_ascii_uppercase() || byte == b' ' || byte == b'-');
    let starts = (prefix_start..=word_start).filter(|&start| {
        start == word_start
            || text.byte_at(start).is_ascii_uppercase() && !text.byte_before(start, 1).is_ascii_alphanumeric()
    });
    let list_spans_from = |start: usize| {
        let is_end = |end: &usize| {
            !text.byte_at(*end).is_ascii_alphanumeric()
                && (text.byte_at(end - 1).is_ascii_alphanumeric() || text.byte_at(end - 1) == b')')
        };
        (start + 8..=start + MAX_LAYOUT_BYTES).rev().filter(is_end).map(move |end| start..end)
    };
    starts.flat_map(list_spans_from).find_map(|span| {
        let number = text.slice(span.clone());
        let first = LAYOUTS.partition_point(|layout| layout.pattern.len() < span.len());
        let mut layouts = LAYOUTS.iter().skip(first).take_while(|layout| layout.pattern.len() == span.len());
        let layout = layouts.find(|layout| {
            (has_identity_label || !layout.needs_identity_label)
                && matches_layout(number, layout.pattern)
                && (layout.format.is_valid)(&normalize_number(number))
        })?;
        let is_in_number_sequence = number.contains(' ')
            && (text.byte_at(span.end) == b' ' && text.byte_at(span.end + 1).is_ascii_digit()
                || text.byte_before(span.start, 1) == b' ' && text.byte_before(span.start, 2).is_ascii_digit());
        let is_all_zeros = number.bytes().filter(u8::is_ascii_digit).all(|digit| digit == b'0');
        (!is_in_number_sequence
            && !is_all_zeros
            && !is_token_fragment(text, &span)
            && text.byte_before(span.start, 1) != b'+')
            .then_some(Hit { span, category: layout.format.category })
    })
}

/// Matches the telephone number whose first digit is at `digit_offset`.
fn match_phone_near(text: &str, digit_offset: usize) -> Option<Range<usize>> {
    if !text.byte_at(digit_offset).is_ascii_digit()
        || text.byte_before(digit_offset, 1) == b' '
            && text.byte_before(digit_offset, 2).is_ascii_digit()
            && digit_offset - text.find_run_start(digit_offset - 1, 8, |byte| byte.is_ascii_digit()) <= 4
            && !text.window_before(digit_offset, 6).contains(':')
    {
        return None;
    }
    let mut starts = text.find_run_start(digit_offset, 2, |byte| byte == b'+' || byte == b'(')..=digit_offset;
    starts.find_map(|start| {
        let full_span = match_number_at(text, start)?;
        let is_addition = text.byte_at(start) == b'+'
            && text.byte_before(start, 1).is_ascii_alphanumeric()
            && !is_after_escape(text, start);
        let is_unclosed = text.byte_at(start) == b'(' && !text.slice(full_span.clone()).contains(')');
        // Excludes an extension, or an unrelated number that follows.
        let trimmed_span =
            text.slice(full_span.clone()).rfind([' ', 'x']).map(|gap| start..start + gap).filter(|span| {
                full_span.end - span.end > 3
                    || text.byte_at(span.end) == b'x'
                    || text.byte_at(span.end + 1).is_ascii_uppercase()
            });
        let mut spans = [full_span].into_iter().chain(trimmed_span).filter(|_| !is_addition && !is_unclosed);
        spans.find(|span| {
            phones::is_phone_number(text.slice(span.clone()))
                && (text.byte_at(start) == b'+' || !is_token_fragment(text, span))
        })
    })
}
