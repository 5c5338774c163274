//! Keys, tokens and recovery codes of no known format that follow a label.

use std::ops::Range;

use super::phrases::match_spelled_password_at;
use super::token::{SYMBOLS, is_after_copula, is_environment_value, is_public_id, is_short_word, read_token_at};
use crate::text::str_ext::StrExt;
use crate::values::numbers::{is_numeric_date, is_quantity_number, match_number_at};
use crate::values::proximity::LabelProximity;
use crate::values::shapes::{
    is_dummy_value, is_hex, is_mostly_words, is_random_looking, is_technical_term, is_token_byte,
};
use crate::values::vocabulary::COMMON_WORDS;
use crate::values::word_set::WordSet;
use crate::values::words::{count_digits, find_word_before, is_digits};

pub(crate) static SECRET_PREFIXES: WordSet =
    WordSet::new("sk ak rk key apikey tok token pat secret sec api live auth priv prod");

pub(crate) fn match_secret_at(text: &str, start: usize, proximity: LabelProximity) -> Option<Range<usize>> {
    if proximity > LabelProximity::Distant
        && text.byte_at(start + 1) == b' '
        && let Some(spelled) = match_spelled_password_at(text, start)
    {
        return Some(spelled);
    }
    if proximity >= LabelProximity::Adjacent
        && let Some(pairs) = match_hex_pairs_at(text, start)
    {
        return Some(pairs);
    }
    if proximity < LabelProximity::Assigned && is_short_word(text, start) && text.byte_at(start + 4) != b' ' {
        return None;
    }
    let is_setup_key = |groups: &Range<usize>| {
        groups.len() >= 29
            && count_digits(text.slice(groups.clone())) > 0
            && !is_hex(&text.slice(groups.clone()).replace(' ', ""))
    };
    if let Some(groups) = match_spaced_groups_at(text, start).filter(is_setup_key) {
        return Some(groups);
    }
    let token = read_token_at(text, start)?;
    let is_secret = match proximity {
        _ if token.text.len() < 8 => false,
        LabelProximity::Assigned if token.has_mixed_character_classes() && !token.text.contains(' ') => {
            !is_technical_term(token.text)
                && (token.is_likely_password() || !is_mostly_words(token.text) || text.byte_before(start, 1) == b'=')
        }
        LabelProximity::Assigned if is_digits(token.text) => token.text.len() >= 12,
        LabelProximity::Assigned if is_environment_value(text, start) => {
            !COMMON_WORDS.contains(token.text) && !token.text.contains(' ')
        }
        LabelProximity::Stated | LabelProximity::Adjacent
            if token.is_unambiguous_password() && (token.text.contains(SYMBOLS) || is_after_copula(text, start)) =>
        {
            true
        }
        _ => {
            return match_random_key_at(text, start, proximity.max(LabelProximity::SameSentence)).filter(|_| {
                proximity > LabelProximity::Distant || token.text.len() >= 20 && !is_commit_hash(text, &token.span)
            });
        }
    };
    (is_secret && token.is_literal() && !is_public_id(token.text))
        .then_some(token.span)
        .or_else(|| match_random_key_at(text, start, proximity))
}

pub(crate) fn is_commit_hash(text: &str, token: &Range<usize>) -> bool {
    token.len() == 40
        && is_hex(text.slice(token.clone()))
        && matches!(text.slice(find_word_before(text, token.start)), "at" | "in" | "from" | "to" | "as" | "of")
}

pub(crate) fn match_random_key_at(text: &str, start: usize, proximity: LabelProximity) -> Option<Range<usize>> {
    let groups = (proximity >= LabelProximity::Adjacent).then(|| match_spaced_groups_at(text, start)).flatten();
    if groups.as_ref().is_some_and(|groups| count_digits(text.slice(groups.clone())) > 0) {
        return groups;
    }
    if proximity >= LabelProximity::Adjacent
        && let Some(pairs) = match_hex_pairs_at(text, start)
    {
        return Some(pairs);
    }
    let token = (!is_short_word(text, start)).then(|| read_token_at(text, start))??;
    let min_length = if proximity == LabelProximity::Assigned { 12 } else { 16 };
    let is_key = token.text.len() >= min_length
        && token.text.bytes().all(|byte| is_token_byte(byte) || b"%:!$@#^&*".contains(&byte))
        && (count_digits(token.text) > 0 || token.text.len() >= 20)
        && is_random_looking(token.text, min_length)
        && !token.is_assignment()
        && !is_slug_and_hash(token.text)
        && !is_public_id(token.text)
        && !token.text.starts_with("AAAA")
        && !(token.text.starts_with("0x") && token.text.len() < 34)
        && token.is_literal();
    let is_in_path = text.byte_before(start, 1) == b'/' && proximity < LabelProximity::Adjacent;
    (is_key && !is_in_path).then_some(token.span)
}

/// `abcd efgh ijkl mnop`, `JBSW Y3DP EHPK 3PXP`: four or more groups of four that are not words.
fn match_spaced_groups_at(text: &str, start: usize) -> Option<Range<usize>> {
    let find_group_end = |offset: usize| {
        Some(text.find_run_end(offset, 6, |byte| byte.is_ascii_alphanumeric())).filter(|end| end - offset == 4)
    };
    let mut end = find_group_end(start)?;
    while let Some(next) = find_group_end(end + 1).filter(|_| text.byte_at(end) == b' ' && end - start < 80) {
        if end - start >= 19 && COMMON_WORDS.contains(text.slice(end + 1..next)) {
            break;
        }
        end = next;
    }
    let groups = text.slice(start..end);
    (groups.len() >= 19 && !groups.split(' ').any(|group| COMMON_WORDS.contains(group))).then_some(start..end)
}

pub(crate) fn match_recovery_code_at(text: &str, start: usize, proximity: LabelProximity) -> Option<Range<usize>> {
    if let Some(groups) = match_spaced_groups_at(text, start) {
        return Some(groups);
    }
    if let Some(number) = match_number_at(text, start)
        .filter(|number| count_digits(text.slice(number.clone())) >= 6 && text.byte_at(start).is_ascii_digit())
    {
        let digits = text.slice(number.clone());
        let is_whole = !text.byte_at(number.end).is_ascii_alphanumeric() && text.byte_at(number.end) != b'-';
        if is_whole && !is_numeric_date(digits) && !digits.contains('.') && !is_quantity_number(text, &number) {
            return Some(number);
        }
    }
    let token = read_token_at(text, start).filter(|token| token.text.len() >= 8)?;
    let groups: Vec<_> = token.text.split('-').collect();
    let has_equal_groups = groups.len() >= 2
        && groups.iter().all(|group| group.len() >= 4 && Some(group.len()) == groups.first().map(|first| first.len()));
    let has_digit = count_digits(token.text) > 0;
    let is_code = token.text.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-')
        && ((has_equal_groups
            && (has_digit || groups.len() >= 3 || !is_mostly_words(token.text))
            && !groups.iter().any(|group| COMMON_WORDS.contains(group)))
            || (is_random_looking(token.text, 8) && (has_digit || proximity >= LabelProximity::Stated)));
    (is_code && !is_dummy_value(token.text)).then_some(token.span)
}

/// Whether `token` is a cache key such as `cargo-linux-<hash>`.
pub(crate) fn is_slug_and_hash(token: &str) -> bool {
    token.rsplit_once('-').is_some_and(|(slug, hash)| {
        slug.contains('-') && is_mostly_words(slug) && is_hex(hash) && !SECRET_PREFIXES.matches_any_word_in(slug)
    })
}

/// Matches `2B 7E 15 16 ...`. Requires ten bytes, since fewer may be a network address.
fn match_hex_pairs_at(text: &str, start: usize) -> Option<Range<usize>> {
    let is_pair = |offset: &usize| {
        let is_joined = *offset == start || b" :".contains(&text.byte_before(*offset, 1));
        is_joined
            && text.find_run_end(*offset, 2, |byte| byte.is_ascii_hexdigit()) == offset + 2
            && !text.byte_at(offset + 2).is_ascii_alphanumeric()
    };
    let pair_count = (start..).step_by(3).take(64).take_while(is_pair).count();
    (pair_count >= 10).then(|| start..start + 3 * pair_count - 1)
}
