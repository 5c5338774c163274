//! Street addresses, matched outwards from their house number.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use super::street_words::{
    ADDRESS_LEAD_WORDS, ADDRESS_UNITS, AMBIGUOUS_TYPES_AFTER_NAME, AMBIGUOUS_TYPES_BEFORE_NAME,
    BUSINESS_PREMISES_WORDS, DWELLING_UNITS, HOME_WORDS, MONTH_NAMES, NAME_PARTICLES, STATE_CODES, STREET_SUFFIXES,
    TYPES_AFTER_NAME, TYPES_BEFORE_NAME, TYPES_BEFORE_NUMBER, UNAMBIGUOUS_TYPES,
};
use crate::text::chars::{has_non_ascii, is_letter, is_letter_or_digit, is_unspaced_script};
use crate::text::str_ext::StrExt;
use crate::values::hit::Hit;
use crate::values::numbers::is_numeric_date;
use crate::values::patterns::{compile_regex, matches_layout};
use crate::values::proximity::LabelProximity;
use crate::values::vocabulary::{COMMON_WORDS, HARMLESS_LABELS, MEASUREMENT_UNITS, TECHNICAL_STEMS};
use crate::values::words::{
    count_digits, find_word_before, get_clause_before, get_word_after, is_capitalised, is_digits, is_word_start,
};

const MAX_NAME_WORDS: usize = 5;
const MAX_TAIL_WORDS: usize = 16;

static POSTCODE_REGEX: LazyLock<Regex> = LazyLock::new(|| {
    compile_regex(concat!(
        r"(?-u:\b)(?:[A-Z]{1,2}[0-9][A-Z0-9]? [0-9][A-Z]{2}|[A-Z][0-9][A-Z] ?[0-9][A-Z][0-9]|[A-Z][0-9]{2} [A-Z][A-Z0-9]{3})(?-u:\b)",
        r"|[,\n] *(?:[A-Z]{1,2}-)?(?:[0-9]{5}|[13-9][0-8][0-9]{2}|[0-9]{3} [0-9]{2}|[0-9]{2,5}-[0-9]{3}|[0-9]{4} ?[A-Z]{2}) [A-ZÀ-ÞĀ-ž][a-zß-ž]",
        r"|, [A-Z][a-z]+ (?:- )?[0-9]{5,6}(?-u:\b)",
    ))
});

static EAST_ASIAN_ADDRESS_REGEX: LazyLock<Regex> = LazyLock::new(|| {
    let (han, kana, hangul) = ("一-龥々ヶケ", "ぁ-んァ-ヶー", "가-힣");
    compile_regex(&format!(
        "(?:〒 ?[0-9]{{3}}-?[0-9]{{4}} *)?[{han}]{{1,12}}[市区町村郡][{han}{kana}]{{0,12}}?[一二三四五六七八九十0-9]+(?:丁目|番地?|条|-)[{han}]{{0,2}}[0-9]+(?:(?:番地?|号|-|の|丁目)[0-9]*)*(?: ?[{han}ァ-ヶーA-Za-z]{{2,16}} ?[0-9]{{2,4}}(?:号室?)?)?\
         |[{han}]{{1,12}}[市区區县縣镇鎮][{han}0-9]{{1,16}}[路街道巷弄里村][{han}0-9]{{0,8}}?[0-9]+[号號](?:[{han}A-Z]{{0,8}}[0-9]+(?:号楼|单元|[号號楼樓室栋幢层座])?)*\
         |(?:[{hangul}]{{2,7}}도 |[서경부인대광울강충전제][{hangul}] )?(?:[{hangul}]{{1,8}}[시군구읍면] ){{1,3}}[{hangul}0-9]{{1,12}}(?:로|길|동|리|가) ?(?:[0-9]+번?길 ?)?[0-9]+(?:-[0-9]+)?(?:번지)?(?:,? (?:[{hangul}]{{2,12}} )?[0-9]+[동호층])*"
    ))
});

pub(crate) fn scan_east_asian_addresses(text: &str, hits: &mut Vec<Hit>) {
    if has_non_ascii(text, is_unspaced_script) {
        hits.extend(EAST_ASIAN_ADDRESS_REGEX.find_iter(text).map(|address| Hit::contact(address.range())));
    }
}

fn is_word_char(character: char) -> bool {
    is_letter_or_digit(character) || matches!(character, '-' | '\'' | '/' | '°')
}

/// Returns the gap and the span of the word that follows `offset`, skipping spaces, commas and dots.
fn find_next_word(text: &str, offset: usize) -> Option<(&str, Range<usize>)> {
    let start = text.find_run_end(offset, 12, |byte| b" ,.#\r\n-".contains(&byte));
    let word = text.slice(start..text.find_char_run_end(start, 40, is_word_char)).trim_end_matches(['-', '\'']);
    (start > offset && !word.is_empty()).then(|| (text.slice(offset..start), start..start + word.len()))
}

/// Returns the gap and the span of the word that ends before `offset` on the same line.
fn find_previous_word(text: &str, offset: usize) -> Option<(&str, Range<usize>)> {
    let end = text.find_run_start(offset, 3, |byte| b" ,.#:".contains(&byte));
    let start = text.find_char_run_start(end, 40, is_word_char);
    (end < offset && start < end).then(|| (text.slice(end..offset), start..end))
}

fn is_ordinal(word: &str) -> bool {
    let suffix = word.trim_start_matches(|first: char| first.is_ascii_digit());
    suffix.len() < word.len() && matches!(suffix, "st" | "nd" | "rd" | "th")
}

fn is_proper_name(word: &str) -> bool {
    is_capitalised(word) || word.split_once('\'').is_some_and(|(_, name)| is_capitalised(name))
}

/// The confidence that a span is a street, judged by its form alone.
#[derive(PartialEq, PartialOrd)]
enum StreetConfidence {
    /// Only proper names and a number. Needs a postcode.
    Low,
    /// Needs a postcode, a unit or an introducing word.
    Medium,
    High,
}

/// Matches the address whose house number is `word`.
pub(crate) fn match_address_around_number(text: &str, word: &Range<usize>) -> Option<Range<usize>> {
    if text.byte_at(word.start).is_ascii_uppercase() {
        return match_named_house(text, word);
    }
    let digits_end = text.find_run_end(word.start, 6, |byte| byte.is_ascii_digit());
    let before = text.byte_before(word.start, 1);
    if !(1..=5).contains(&(digits_end - word.start))
        || word.end - digits_end > 1
        || !b" \n\t,(\"':#|\0".contains(&before) && before.is_ascii()
    {
        return None;
    }
    let number_end = match text.byte_at(word.end) {
        b'-' | b'/' => {
            text.find_run_end(word.end, 8, |byte| byte.is_ascii_alphanumeric() || byte == b'-' || byte == b'/')
        }
        b'.' | b':' | b',' if text.byte_at(word.end + 1).is_ascii_digit() && text.byte_at(word.end) != b',' => {
            return None;
        }
        _ => word.end,
    };
    let number = word.start..number_end;
    // Fast rejection: most numbers have no adjacent word, or none with an upper-case letter.
    let has_capital = |window: &str| window.bytes().any(|byte| byte.is_ascii_uppercase() || !byte.is_ascii());
    let is_before_word =
        text.char_at(text.find_run_end(number.end, 2, |byte| byte == b' ' || byte == b',')).is_alphanumeric();
    if !is_before_word && !has_capital(text.window_before(number.start, 24)) {
        return None;
    }
    let streets = [match_street_after_number(text, &number), match_street_before_number(text, &number)];
    streets.into_iter().flatten().find_map(|(street, confidence)| {
        let address = extend_over_leading_unit(text, street.start)..extend_over_locality(text, street.end);
        let has_unit = address.start < street.start
            || ADDRESS_UNITS.contains(get_word_after(text, street.end + 1)) && address.end > street.end;
        let has_lead_word = ADDRESS_LEAD_WORDS.contains(text.slice(find_word_before(text, address.start)));
        let is_address = confidence == StreetConfidence::High
            || has_postcode(text.slice(street.end..address.end))
            || DWELLING_UNITS.matches_any_word_in(text.slice(street.start..address.end))
            || confidence == StreetConfidence::Medium && (has_unit || has_lead_word);
        (is_address && !is_business_address(text, address.start)).then_some(address)
    })
}

/// A British house with a name and no number: `The Old Rectory, Church Lane, Holt NR25 6AA`.
fn match_named_house(text: &str, outward_code: &Range<usize>) -> Option<Range<usize>> {
    if outward_code.len() > 4
        || !matches_layout(text.window_after(outward_code.end, 4), " #@@")
        || text.byte_at(outward_code.end + 4).is_ascii_alphanumeric()
    {
        return None;
    }
    let words = std::iter::successors(find_previous_word(text, outward_code.start), |(_, word)| {
        find_previous_word(text, word.start)
    });
    let names = words
        .take(MAX_TAIL_WORDS)
        .take_while(|(gap, word)| !gap.contains(['.', ':']) && is_proper_name(text.slice(word.clone())));
    let (last_index, (_, first)) = names.enumerate().last()?;
    (last_index >= 2 && !is_business_address(text, first.start)).then_some(first.start..outward_code.end + 4)
}

fn is_business_address(text: &str, start: usize) -> bool {
    let clause = get_clause_before(text, start, 44);
    BUSINESS_PREMISES_WORDS.matches_any_word_in(clause) && !HOME_WORDS.matches_any_word_in(clause)
}

fn has_postcode(tail: &str) -> bool {
    let words = || tail.split([' ', ',', '\n', '-']).filter(|word| !word.is_empty());
    let is_state_and_code = |(state, code): (&str, &str)| {
        !state.contains(char::is_lowercase) && STATE_CODES.contains(state) && is_digits(code) && code.len() >= 4
    };
    count_digits(tail) >= 2 && (words().zip(words().skip(1)).any(is_state_and_code) || POSTCODE_REGEX.is_match(tail))
}

/// `12 Elm Street`, `12 bis, rue de la Paix`
fn match_street_after_number(text: &str, number: &Range<usize>) -> Option<(Range<usize>, StreetConfidence)> {
    let mut best = None;
    let mut offset = number.end;
    let mut name_count = 0;
    let mut has_lowercase_name = false;
    let mut leading_type = None;
    for word_index in 0..=MAX_NAME_WORDS {
        let Some((gap, span)) = find_next_word(text, offset) else { break };
        let word = text.slice(span.clone());
        let follows_abbreviation =
            gap == ". " && word_index > 0 && offset - text.find_char_run_start(offset, 8, is_letter) <= 2;
        if gap != " " && !(word_index <= 1 && name_count == 0 && gap == ", ") && !follows_abbreviation {
            break;
        }
        offset = span.end;
        let street = number.start..span.end;
        if name_count == 0 && leading_type.is_none() && TYPES_BEFORE_NAME.contains(word) {
            leading_type = Some(if AMBIGUOUS_TYPES_BEFORE_NAME.contains(word) {
                StreetConfidence::Low
            } else {
                StreetConfidence::High
            });
        } else if name_count > 0
            && TYPES_AFTER_NAME.contains(word)
            && (is_capitalised(word) && !has_lowercase_name || UNAMBIGUOUS_TYPES.contains(word))
        {
            let is_certain =
                !has_lowercase_name && (UNAMBIGUOUS_TYPES.contains(word) || !is_year_or_version(text, number));
            best = Some((street, if is_certain { StreetConfidence::High } else { StreetConfidence::Medium }));
        } else if best.as_ref().is_some_and(|(_, confidence)| *confidence == StreetConfidence::High)
            && leading_type.is_none()
        {
            break;
        } else if is_proper_name(word) || is_ordinal(word) {
            if name_count == 0
                && (MONTH_NAMES.contains(word) && !TYPES_AFTER_NAME.contains(get_word_after(text, offset))
                    || word.len() > 1 && MEASUREMENT_UNITS.contains(word))
            {
                break;
            }
            let is_ambiguous_type = name_count > 0 && AMBIGUOUS_TYPES_AFTER_NAME.contains(word) || word == "Broadway";
            let confidence = match leading_type {
                Some(StreetConfidence::High) => StreetConfidence::High,
                _ if is_ambiguous_type => StreetConfidence::Medium,
                _ => StreetConfidence::Low,
            };
            name_count += 1;
            if !has_lowercase_name && best.as_ref().is_none_or(|(_, best)| confidence >= *best) {
                best = Some((street, confidence));
            }
        } else if !(NAME_PARTICLES.contains(word) && (name_count > 0 || leading_type.is_some())
            || matches!(word, "bis" | "ter"))
        {
            if name_count >= 2 || best.is_some() || !word.chars().all(is_letter) || COMMON_WORDS.contains(word) {
                break;
            }
            if leading_type == Some(StreetConfidence::High) {
                return Some((street, StreetConfidence::Medium));
            }
            name_count += 1;
            has_lowercase_name = true;
        }
    }
    best
}

/// Whether a number is a year or belongs to the word before it: `Windows 11 Shared Drive`.
fn is_year_or_version(text: &str, number: &Range<usize>) -> bool {
    let previous = text.slice(find_word_before(text, number.start));
    let is_year = number.len() == 4 && text.matches_at(number.start, "20");
    is_year
        || HARMLESS_LABELS.contains(previous)
        || (TECHNICAL_STEMS.contains(previous) && previous.len() > 1)
        || matches!(
            get_word_after(text, number.end),
            "Google" | "Shared" | "Hard" | "USB" | "Supreme" | "High" | "Times"
        )
}

/// `Calle del Almendro 14`, `Hauptstraße 5`, `Atatürk Cad. No: 5`
fn match_street_before_number(text: &str, number: &Range<usize>) -> Option<(Range<usize>, StreetConfidence)> {
    let mut offset = number.start;
    let mut name_count = 0;
    let mut best = None;
    let mut has_trailing_type = false;
    for word_index in 0..=MAX_NAME_WORDS + 1 {
        let Some((gap, span)) = find_previous_word(text, offset) else { break };
        let word = text.slice(span.clone());
        let is_abbreviated = word.chars().count() <= 4 || word.ends_with("str");
        if gap.contains(',') && name_count > 0
            || gap.contains('.') && !is_abbreviated
            || gap.contains(':') && !ADDRESS_UNITS.contains(word)
        {
            break;
        }
        offset = span.start;
        let street = span.start..number.end;
        let is_numbered_street = word_index == 0 && matches!(word, "Calle" | "Carrera" | "Cra" | "Avenida");
        if (name_count > 0 || is_numbered_street) && TYPES_BEFORE_NAME.contains(word) {
            let is_ambiguous =
                AMBIGUOUS_TYPES_BEFORE_NAME.contains(word) && !(gap.contains('.') && word != "r" && word != "al");
            let is_mid_sentence = is_capitalised(word) && text.byte_before(offset, 2).is_ascii_lowercase();
            return Some((
                street,
                if !is_ambiguous || word == "Via" && is_mid_sentence {
                    StreetConfidence::High
                } else {
                    StreetConfidence::Low
                },
            ));
        } else if name_count == 0
            && !has_trailing_type
            && TYPES_BEFORE_NUMBER.contains(word)
            && (word.len() > 3 || !word.is_ascii() || gap.contains('.') || word == "Weg")
        {
            has_trailing_type = true;
        } else if word_index == 0 && ADDRESS_UNITS.contains(word) && word.chars().count() <= 3
            || name_count > 0 && NAME_PARTICLES.contains(word) && !is_capitalised(word)
        {
            continue;
        } else if has_trailing_type {
            return is_proper_name(word).then_some((street, StreetConfidence::High));
        } else if is_proper_name(word) && name_count == 0 && has_street_suffix(word) {
            return Some((street, StreetConfidence::High));
        } else if is_proper_name(word) && !MONTH_NAMES.contains(word) && !HARMLESS_LABELS.contains(word)
            || name_count > 0 && is_digits(word) && word.len() <= 2
        {
            name_count += 1;
            best = if name_count <= 3 && is_proper_name(word) { Some((street, StreetConfidence::Low)) } else { best };
        } else {
            break;
        }
    }
    best
}

fn has_street_suffix(word: &str) -> bool {
    STREET_SUFFIXES
        .iter()
        .any(|suffix| word.len() >= suffix.len() + 3 && word.matches_at(word.len() - suffix.len(), suffix))
}

/// Returns the start of the address, including a unit such as `Flat 3, ` or `Block 12 Lot ` before `street_start`.
fn extend_over_leading_unit(text: &str, street_start: usize) -> usize {
    let find_designator_before = |offset: usize| {
        let (_, unit) = find_previous_word(text, offset).filter(|(gap, _)| !gap.contains([',', ':']))?;
        (unit.len() > 2 && ADDRESS_UNITS.contains(text.slice(unit.clone()))).then_some(unit.start)
    };
    let find_unit_before = |offset: &usize| {
        let (_, number) = find_previous_word(text, *offset)?;
        let is_number = number.len() <= 5 && (number.len() == 1 || count_digits(text.slice(number.clone())) > 0);
        find_designator_before(number.start).filter(|_| is_number)
    };
    let is_unit =
        |unit: &usize| text.byte_at(*unit).is_ascii_uppercase() && text.byte_at(street_start).is_ascii_digit();
    let start = find_designator_before(street_start).filter(is_unit).unwrap_or(street_start);
    std::iter::successors(Some(start), find_unit_before).take(4).last().unwrap_or(start)
}

/// Returns the end of the address, including the unit, town, postcode and country after `street_end`. A new line is
/// included only up to a number on it.
fn extend_over_locality(text: &str, street_end: usize) -> usize {
    let mut offset = street_end;
    let mut end = street_end;
    let mut is_on_new_line = false;
    for _ in 0..MAX_TAIL_WORDS {
        let Some((gap, span)) = find_next_word(text, offset) else { break };
        let word = text.slice(span.clone());
        let previous = text.slice(text.find_char_run_start(offset, 24, is_letter_or_digit)..offset);
        let is_after_abbreviation = ADDRESS_UNITS.contains(previous)
            || previous.len() <= 2 && is_digits(previous) && word.len() <= 3 && !COMMON_WORDS.contains(word)
            || ADDRESS_UNITS.contains(word) && previous.len() <= 4 && is_followed_by_number(text, span.end);
        let ends_sentence = gap.contains('.') && !gap.contains(',') && !is_after_abbreviation;
        if ends_sentence
            || gap.matches('\n').count() > 1
            || b":@=".contains(&text.byte_at(span.end)) && !ADDRESS_UNITS.contains(word)
        {
            break;
        }
        is_on_new_line |= gap.contains('\n');
        offset = span.end;
        let digit_count = count_digits(word);
        if digit_count > 0 {
            let is_quantity = MEASUREMENT_UNITS.contains(get_word_after(text, offset))
                || word.ends_with("am")
                || word.ends_with("pm")
                || is_numeric_date(word);
            if digit_count > 9 || word.len() > 10 || is_quantity || digit_count < 3 && gap.contains('\n') {
                break;
            }
            end = offset;
            is_on_new_line = false;
        } else if ADDRESS_UNITS.contains(word)
            || NAME_PARTICLES.contains(word)
            || word == "in" && is_capitalised(get_word_after(text, offset))
        {
            end = if is_capitalised(word) && !is_on_new_line && word.len() <= 2 { offset } else { end };
        } else if is_proper_name(word)
            && !MONTH_NAMES.contains(word)
            && (!COMMON_WORDS.contains(word)
                || word.len() == 2 && STATE_CODES.contains(word)
                || matches!(word, "New" | "Long" | "A"))
            || word == "º"
        {
            end = if is_on_new_line { end } else { offset };
        } else {
            break;
        }
    }
    end
}

fn is_followed_by_number(text: &str, unit_end: usize) -> bool {
    find_next_word(text, unit_end).is_some_and(|(_, number)| count_digits(text.slice(number)) > 0)
}

/// After a label such as "lives at" or "address:", matches proper names and a number in any order.
pub(crate) fn match_labelled_address_at(text: &str, start: usize, proximity: LabelProximity) -> Option<Range<usize>> {
    let first_end = text.find_char_run_end(start, 40, is_word_char);
    let first = text.slice(start..first_end);
    let is_house_number = first.len() <= 7
        && first.byte_at(0).is_ascii_digit()
        && !first.starts_with('0')
        && count_digits(first) + 2 >= first.len();
    let is_introduced = proximity >= LabelProximity::Adjacent
        || matches!(text.slice(find_word_before(text, start)), "at" | "in" | "der" | "en" | "au" | "na" | "op" | "på");
    if !is_introduced
        || !is_word_start(text, start)
        || !(is_house_number || is_proper_name(first) && !COMMON_WORDS.contains(first))
        || text.byte_at(first_end) == b'.' && is_house_number
    {
        return None;
    }
    let end = extend_over_locality(text, first_end);
    let address = text.slice(start..end);
    let words = || address.split(|character| !is_word_char(character)).filter(|word| !word.is_empty());
    let names = words().filter(|word| {
        is_proper_name(word)
            && word.len() >= 3
            && (word.contains(char::is_lowercase) || address.len() > 16)
            && count_digits(word) == 0
    });
    let is_technical = words().take(2).any(|word| {
        word.len() > 2
            && (TECHNICAL_STEMS.contains(word) || HARMLESS_LABELS.contains(word) || MONTH_NAMES.contains(word))
    });
    let is_named_house = address.contains(',') && words().skip(1).any(|word| TYPES_AFTER_NAME.contains(word));
    let has_number = is_named_house || words().any(|word| word.byte_at(0).is_ascii_digit());
    let name_count = names.count();
    let is_version = text.byte_at(end) == b'.' && text.byte_at(end + 1).is_ascii_digit();
    // "Moved to Postgres 17" names no street.
    let is_after_move_verb =
        get_clause_before(text, start, 16).contains("mov") || get_clause_before(text, start, 16).contains("Mov");
    let min_name_count = if is_after_move_verb && !is_house_number {
        3
    } else if is_after_move_verb {
        2
    } else {
        1
    };
    (has_number && name_count >= min_name_count && !is_technical && !is_version && !is_business_address(text, start))
        .then_some(start..end)
}

pub(crate) fn match_post_box(text: &str, marker: Range<usize>) -> Option<Range<usize>> {
    let number_start = text.find_run_end(marker.end, 2, |byte| byte == b' ' || byte == b'#');
    let end = text.find_run_end(number_start, 8, |byte| byte.is_ascii_digit());
    (end > number_start && is_word_start(text, marker.start) && !is_business_address(text, marker.start))
        .then(|| marker.start..extend_over_locality(text, end))
}
