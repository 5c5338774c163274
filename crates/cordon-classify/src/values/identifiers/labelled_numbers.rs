//! Numbers of no known format whose kind is given by a label.

use std::ops::Range;

use crate::text::bytes;
use crate::text::str_ext::StrExt;
use crate::values::contact::phones::is_toll_free;
use crate::values::kind::ValueKind;
use crate::values::numbers::{is_numeric_date, is_quantity_number, is_token_fragment, is_year, match_number_at};
use crate::values::proximity::LabelProximity;
use crate::values::vocabulary::{FILLER_WORDS, HARMLESS_LABELS};
use crate::values::word_set::WordSet;
use crate::values::words::{count_digits, find_word_before, get_clause_before, is_digits};

pub(crate) static KEYPAD_VERBS: WordSet = WordSet::new("punch key type tap put");
static DIGIT_WORDS: WordSet = WordSet::new(
    "zero oh o one two three four five six seven eight nine double triple hundred ten eleven twelve thirteen
    fourteen fifteen sixteen seventeen eighteen nineteen twenty thirty forty fifty sixty seventy eighty ninety dash",
);

fn is_decimal_version_or_ipv4(number: &str) -> bool {
    let groups: Vec<_> = number.split('.').collect();
    match groups.len() {
        2 => groups.iter().all(|group| is_digits(group)),
        3 => groups.iter().all(|group| is_digits(group)) && groups.iter().any(|group| group.len() == 1),
        4 => groups.iter().all(|group| group.parse::<u8>().is_ok()),
        _ => false,
    }
}

pub(crate) fn match_labelled_number_at(
    text: &str,
    start: usize,
    kind: ValueKind,
    proximity: LabelProximity,
) -> Option<Range<usize>> {
    let first = text.slice(start..text.find_run_end(start, 16, |byte| byte.is_ascii_alphanumeric()));
    if first.len() > 1 && count_digits(first) == 0 && first.bytes().any(|byte| byte.is_ascii_lowercase()) {
        return match_spoken_number_at(text, start, kind, proximity);
    }
    if FILLER_WORDS.contains(first) && first.len() > 1 || HARMLESS_LABELS.contains(first) && first.len() > 1 {
        return None;
    }
    let mut span = match_number_at(text, start)?;
    if text.byte_at(start) == b'(' && !text.slice(span.clone()).contains(')') {
        return None;
    }
    if kind == ValueKind::Card {
        let expiry = text.slice(span.clone()).rsplit_once(' ').filter(|(_, last)| last.contains('/'));
        span.end = expiry.map_or(span.end, |(card, _)| start + card.len());
    }
    // A clearing number, a comma, and then the account number.
    if kind == ValueKind::Account && span.len() <= 6 && text.matches_at(span.end, ", ") {
        span.end = match_number_at(text, span.end + 2).filter(|rest| rest.len() >= 7).map_or(span.end, |rest| rest.end);
    }
    let number = text.slice(span.clone());
    let is_adjacent = proximity >= LabelProximity::Adjacent;
    let is_code = matches!(kind, ValueKind::Pin | ValueKind::Account)
        && is_adjacent
        && number.len() == 8
        && number.matches('-').count() == 2;
    if (is_numeric_date(number) && !is_code) || is_decimal_version_or_ipv4(number) || is_quantity_number(text, &span) {
        return None;
    }
    if (!is_adjacent && is_token_fragment(text, &span))
        || number.starts_with("0x")
        || text.byte_at(span.end) == b'_'
        || is_in_uuid(text, &span)
        || !matches_kind(text, &span, kind, proximity)
    {
        return None;
    }
    if kind == ValueKind::Pin {
        span.end =
            text.find_run_end(span.end, 1, |byte| byte == b'#' || byte == b'*' && text.byte_at(span.end + 1) != b'*');
    }
    Some(span)
}

fn matches_kind(text: &str, span: &Range<usize>, kind: ValueKind, proximity: LabelProximity) -> bool {
    let number = text.slice(span.clone());
    let digit_count = count_digits(number);
    let letter_count = number.bytes().filter(u8::is_ascii_alphabetic).count();
    let has_lowercase = number.bytes().any(|byte| byte.is_ascii_lowercase());
    let is_ticket =
        number.split_once(['-', ' ']).is_some_and(|(project, _)| project.len() >= 2 && count_digits(project) == 0);
    let select_by_proximity = |adjacent, same_sentence, distant| match proximity {
        LabelProximity::Distant => distant,
        LabelProximity::SameSentence => same_sentence,
        _ => adjacent,
    };
    let is_timestamp = proximity < LabelProximity::Adjacent
        && is_digits(number)
        && matches!(digit_count, 10 | 13)
        && ["16", "17", "18"].iter().any(|prefix| number.starts_with(prefix));
    let is_distant_reference = proximity < LabelProximity::Adjacent
        && (has_lowercase
            || is_ticket && digit_count < 8
            || number.contains("-20") && is_ticket
            || text.byte_before(span.start, 1) == b'#');
    if is_timestamp || is_distant_reference {
        return false;
    }
    match kind {
        ValueKind::Identity => {
            let is_alphanumeric_id = !has_lowercase
                && digit_count >= 2
                && letter_count >= 2
                && digit_count + letter_count >= select_by_proximity(7, 9, 9)
                && !is_ticket;
            (digit_count >= select_by_proximity(5, 6, 7) || is_alphanumeric_id) && digit_count + letter_count <= 24
        }
        ValueKind::Account => {
            digit_count >= select_by_proximity(5, 7, 8)
                && digit_count + letter_count <= 34
                && letter_count <= if has_lowercase { 6 } else { 12 }
        }
        ValueKind::Card if is_test_card(text, span) => false,
        ValueKind::Card => {
            letter_count == 0
                && (12..=19).contains(&digit_count)
                && (digit_count >= 15 || proximity >= LabelProximity::Adjacent)
        }
        ValueKind::CardCode => is_digits(number) && (3..=4).contains(&digit_count),
        ValueKind::Pin => {
            let is_after_preposition = || {
                matches!(text.slice(find_word_before(text, span.start)), "in" | "since" | "from" | "by" | "at")
                    && !KEYPAD_VERBS.contains(text.slice(find_word_before(text, span.start.saturating_sub(3))))
            };
            let min_digits =
                if proximity == LabelProximity::Stated || (proximity >= LabelProximity::Adjacent && letter_count > 0) {
                    3
                } else {
                    4
                };
            let is_other_kind = is_ticket
                || has_lowercase
                || (is_year(number) && proximity < LabelProximity::Adjacent)
                || is_after_preposition();
            (min_digits..=10).contains(&digit_count) && letter_count <= select_by_proximity(3, 2, 0) && !is_other_kind
        }
        ValueKind::Phone => {
            letter_count == 0 && (select_by_proximity(7, 7, 9)..=15).contains(&digit_count) && !is_toll_free(number)
        }
        ValueKind::PossiblePhone => {
            letter_count == 0
                && (7..=15).contains(&digit_count)
                && is_phone_formatted(text, span)
                && !is_toll_free(number)
        }
        _ => false,
    }
}

/// Whether `card` has at most four distinct digits and its sentence mentions testing.
pub(crate) fn is_test_card(text: &str, card: &Range<usize>) -> bool {
    ('0'..='9').filter(|&digit| text.slice(card.clone()).contains(digit)).count() <= 4
        && get_clause_before(text, card.start, 60).to_lowercase().contains("test")
}

/// Whether the number is grouped (but not in thousands), has a trunk prefix, or follows a word such as "on" or "at".
fn is_phone_formatted(text: &str, span: &Range<usize>) -> bool {
    let number = text.slice(span.clone());
    let groups: Vec<_> = number.split([' ', '-', '.', '/', '(', ')']).filter(|group| !group.is_empty()).collect();
    let is_in_thousands =
        groups.first().is_some_and(|first| first.len() < 3) && groups.iter().skip(1).all(|group| group.len() == 3);
    let is_range = matches!(*groups, [from, to] if from.ends_with("00") && to.ends_with(['0', '9']));
    let is_introduced = matches!(
        text.slice(find_word_before(text, span.start)),
        "on" | "at" | "me" | "him" | "her" | "unter" | "al" | "au"
    );
    let is_grouped =
        groups.len() > 1 && groups.iter().skip(1).all(|group| group.len() > 1) && !is_in_thousands && !is_range;
    is_grouped
        || (number.len() >= 8 && is_introduced)
        || (number.len() >= 9 && number.starts_with(['0', '+']) && !number.starts_with("000"))
}

/// Whether `window` could contain a number that is written as words.
pub(crate) fn may_contain_spoken_number(window: &str) -> bool {
    let words = bytes::find_runs(window, |byte| byte.is_ascii_lowercase()).filter(|word| word.len() <= 8);
    let is_digit = |word: &&str| {
        matches!(
            *word,
            "zero" | "oh" | "one" | "two" | "three" | "four" | "five" | "six" | "seven" | "eight" | "nine" | "nineteen"
        )
    };
    words.map(|word| window.slice(word)).filter(is_digit).nth(1).is_some()
}

/// `six one seven, five five five, zero one two nine`
fn match_spoken_number_at(
    text: &str,
    start: usize,
    kind: ValueKind,
    proximity: LabelProximity,
) -> Option<Range<usize>> {
    let mut offset = start;
    let mut end = start;
    let mut word_count = 0;
    while word_count < 40 {
        let word_end = text.find_run_end(offset, 10, |byte| byte.is_ascii_alphabetic());
        if !DIGIT_WORDS.contains(text.slice(offset..word_end)) {
            break;
        }
        end = word_end;
        word_count += 1;
        offset = text.find_run_end(end, 3, |byte| b" ,-".contains(&byte));
    }
    let min_words = match kind {
        ValueKind::CardCode => 3,
        ValueKind::Pin if proximity > LabelProximity::Distant => 4,
        _ => 7,
    };
    (word_count >= min_words).then_some(start..end)
}

fn is_in_uuid(text: &str, number: &Range<usize>) -> bool {
    let is_uuid_byte = |byte: u8| byte.is_ascii_hexdigit() || byte == b'-';
    let token = text
        .slice(text.find_run_start(number.start, 36, is_uuid_byte)..text.find_run_end(number.end, 36, is_uuid_byte));
    token.split('-').map(str::len).eq([8, 4, 4, 4, 12])
}
