//! Reads a grouped number, and recognises quantities, dates and fragments of longer tokens.

use std::ops::Range;

use super::vocabulary::MEASUREMENT_UNITS;
use super::words::{count_digits, get_word_after, is_digits};
use crate::text::chars::is_letter;
use crate::text::str_ext::StrExt;

const MAX_NUMBER_BYTES: usize = 64;

/// Matches groups of digits and upper-case letters joined by common separators: `AB 12 34 56 C`, `+1 (415) 555-0100`,
/// `12.345.678-5`.
pub(crate) fn match_number_at(text: &str, start: usize) -> Option<Range<usize>> {
    let mut offset = text.find_run_end(start, 2, |byte| byte == b'+' || byte == b'(');
    let mut end = start;
    let mut digit_count = 0;
    let mut is_after_space = false;
    let mut has_space = false;
    while offset - start < MAX_NUMBER_BYTES {
        let group_end = text.find_run_end(offset, 40, |byte| byte.is_ascii_alphanumeric());
        let group = text.slice(offset..group_end);
        let group_digit_count = count_digits(group);
        let has_lowercase = group.bytes().any(|byte| byte.is_ascii_lowercase());
        let is_time = text.byte_at(group_end) == b':' && text.byte_at(group_end + 1).is_ascii_digit();
        if group.is_empty()
            || is_time
            || (has_lowercase && (group_digit_count == 0 || is_after_space))
            || (group_digit_count == 0 && group.len() > 5)
        {
            break;
        }
        let is_check_letter = digit_count > 0
            && group.len() <= 2
            && !(is_after_space && (group.len() == 2 || group == "I") && !get_word_after(text, group_end).is_empty());
        if group_digit_count > 0 || is_check_letter {
            end = group_end;
        } else if end == start && offset > start && is_after_space {
            return None;
        }
        digit_count += group_digit_count;
        let gap_end = text.find_run_end(group_end, 3, |byte| b" -./()".contains(&byte));
        is_after_space = match text.slice(group_end..gap_end) {
            "-" | "." | "/" | ")" | ")-" | "(" => false,
            ") " if text.slice(start..group_end).contains('(') => true,
            " " | " (" | "  " | " - " | " / " if has_space || digit_count < 8 => true,
            _ => break,
        };
        has_space |= is_after_space;
        offset = gap_end;
    }
    if text.byte_at(end) == b')' && text.slice(start + 1..end).rfind('(') > text.slice(start + 1..end).rfind(')') {
        // A closing bracket group is a check digit if it is attached to the number, and a remark otherwise.
        let bracket = text.find_run_start(end, MAX_NUMBER_BYTES, |byte| byte != b'(') - 1;
        end = if text.byte_before(bracket, 1) == b' ' { bracket - 1 } else { end + 1 };
    }
    (end > start).then_some(start..end)
}

/// Whether `number` is a price, a measurement or a count.
pub(crate) fn is_quantity_number(text: &str, number: &Range<usize>) -> bool {
    let after = text.char_at(number.end);
    let is_amount = after == ','
        && text.find_run_end(number.end + 1, 5, |byte| byte.is_ascii_digit()) == number.end + 4
        && number.len() <= 3;
    "$€£¥₹₩".contains(text.char_before(number.start))
        || "%€円원元件個개명人年".contains(after)
        || is_amount
        || MEASUREMENT_UNITS.contains(get_word_after(text, number.end))
}

/// Whether `number` is only part of a longer token, such as a UUID, a path or a decimal.
pub(crate) fn is_token_fragment(text: &str, number: &Range<usize>) -> bool {
    let is_joined = |separator: u8, next_byte: u8| {
        separator == b'_' || (b"-./".contains(&separator) && next_byte.is_ascii_alphanumeric())
    };
    let (before, after) = (text.byte_before(number.start, 1), text.byte_at(number.end));
    is_joined(before, text.byte_before(number.start, 2))
        || is_letter(text.char_at(number.end)) && after != b'x'
        || after.is_ascii_digit()
        || (after == b'-' && text.find_run_end(number.end + 1, 4, |byte| byte.is_ascii_hexdigit()) == number.end + 5)
        || (after == b'_' || b"-.".contains(&after) && text.byte_at(number.end + 1).is_ascii_digit())
}

/// Whether `number` starts with a date such as `2024-03-09`, `9.3.24` or `2024-2025`.
pub(crate) fn is_numeric_date(number: &str) -> bool {
    let first = number.split([' ', 'T']).next().unwrap_or(number);
    let is_within =
        |group: &str, max: u8| group.len() <= 2 && group.parse().is_ok_and(|value: u8| (1..=max).contains(&value));
    match *first.split(['-', '/', '.']).take(6).collect::<Vec<_>>() {
        [year, month, day, ..] if is_year(year) => is_within(month, 12) && is_within(day, 31),
        [first_group, second_group, year] => {
            (is_year(year) || year.len() == 2 && is_digits(year))
                && is_within(first_group, 31)
                && is_within(second_group, 31)
                && (is_within(first_group, 12) || is_within(second_group, 12))
        }
        [from, to] => is_year(from) && (is_year(to) || to.len() == 2),
        _ => false,
    }
}

pub(crate) fn is_year(digits: &str) -> bool {
    digits.len() == 4 && (digits.starts_with("19") || digits.starts_with("20"))
}
