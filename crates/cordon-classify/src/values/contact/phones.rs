//! Telephone numbers that need no label.

use crate::text::str_ext::StrExt;
use crate::values::numbers::is_numeric_date;
use crate::values::patterns::matches_layout;
use crate::values::words::{count_digits, is_digits};

/// National layouts with no trunk prefix. `#` is any digit, `N` one from 2 to 9, and `M` one from 6 to 9.
pub(crate) const PHONE_LAYOUTS: &[&str] = &[
    "(N##) ###-####",
    "(N##)###-####",
    "(N##) ### ####",
    "(N##)-###-####",
    "N##-###-####",
    "N##.###.####",
    "N## N## ####",
    "1-N##-###-####",
    "1 (N##) ###-####",
    "001-N##-###-####",
    "(##) 9####-####",
    "(##) ####-####",
    "(##) #### ####",
    "## 9####-####",
    "M## ## ## ##",
    "M#### #####",
    "1N# #### ####",
    "1N#-####-####",
    "3## ### ####",
    "8 (###) ###-##-##",
    "8-9##-###-##-##",
    "8 9## ###-##-##",
];

pub(crate) fn is_phone_number(number: &str) -> bool {
    let digit_count = count_digits(number);
    if !(8..=15).contains(&digit_count) || number.bytes().any(|byte| byte.is_ascii_alphabetic()) || is_toll_free(number)
    {
        return false;
    }
    let unbracketed = number.trim_start_matches('(');
    if let Some(international) = unbracketed.strip_prefix('+') {
        let is_decimal = international
            .split_once('.')
            .is_some_and(|(whole, fraction)| is_digits(whole) && is_digits(fraction) && fraction.len() < 9);
        return !international.starts_with('0')
            && !is_decimal
            && !is_numeric_date(international)
            && (digit_count >= 10 || !is_digits(international));
    }
    PHONE_LAYOUTS.iter().any(|layout| matches_layout(number, layout))
        || (unbracketed.starts_with('0') && has_trunk_prefix(unbracketed, digit_count))
}

/// `020 7946 0958`, `06 12 34 56 78`, `0049 171 3920047`, or an unbroken mobile number.
fn has_trunk_prefix(number: &str, digit_count: usize) -> bool {
    let groups: Vec<_> = number.split([' ', '-', '.', '/', '(', ')']).filter(|group| !group.is_empty()).collect();
    let Some((first, other_groups)) = groups.split_first() else { return false };
    if other_groups.is_empty() {
        let mobile_prefixes: &[&str] = if digit_count == 11 { &["07", "08", "09", "01"] } else { &["04", "06", "07"] };
        return matches!(digit_count, 10 | 11)
            && mobile_prefixes.iter().any(|prefix| number.starts_with(prefix))
            && !number.contains("0000")
            && !number.starts_with("0123456")
            && !number.bytes().all(|byte| byte <= b'1');
    }
    let is_international = first.starts_with("00");
    let is_pairs = groups.iter().all(|group| group.len() == 2);
    let valid_digit_counts = if is_international {
        11..=15
    } else if is_pairs {
        10..=10
    } else {
        9..=12
    };
    valid_digit_counts.contains(&digit_count)
        && ((2..=5).contains(&first.len())
            || number.contains('(')
            || other_groups.first().is_some_and(|area| area.len() == 3) && digit_count == 11)
        && !first.starts_with("000")
        && (first.len() == 1 || first.bytes().any(|byte| byte != b'0'))
        && other_groups.iter().all(|group| group.len() >= 2)
        && !(first.len() == 4 && digit_count == 12 && groups.iter().all(|group| group.len() == 4))
        && !(first.len() == 5 && groups.len() == 2 && digit_count == 9)
        && !number.bytes().all(|byte| byte <= b'1')
        && (is_pairs || !is_numeric_date(number))
}

/// A toll-free number belongs to a business, so it is not personal data.
pub(crate) fn is_toll_free(number: &str) -> bool {
    let digits: String = number.chars().filter(char::is_ascii_digit).collect();
    let national = digits.strip_prefix('1').unwrap_or(&digits);
    (national.len() == 10
        && ["800", "888", "877", "866", "855", "844", "833"].iter().any(|code| national.starts_with(code))
        && number.contains(['-', ')']))
        || ["0800", "0808", "0120"].iter().any(|code| number.starts_with(code) && !number.byte_at(4).is_ascii_digit())
}
