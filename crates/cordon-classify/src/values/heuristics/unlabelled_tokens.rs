//! Keys and passwords without a label. The more random a token looks, the less context evidence it needs.

use std::ops::Range;

use super::long_tokens::is_encoded_block_line;
use crate::text::bytes;
use crate::text::chars::is_letter;
use crate::text::str_ext::StrExt;
use crate::values::context::{ACCESS_WORDS, CandidateContext, PUBLIC_IDENTIFIER_WORDS, RESOURCE_WORDS, SECRET_WORDS};
use crate::values::credentials::secrets::{is_commit_hash, is_slug_and_hash};
use crate::values::credentials::token::is_public_id;
use crate::values::harmless::has_harmless_label;
use crate::values::proximity::LabelProximity;
use crate::values::shapes::{
    has_mixed_case, has_random_case_changes, is_base64_byte, is_dummy_value, is_hex, is_location, is_mostly_words,
    is_random_looking, is_source_code, is_technical_term,
};
use crate::values::word_set::WordSet;
use crate::values::words::{count_digits, find_word_before, is_after_escape};

const MIN_CANDIDATE_BYTES: usize = 8;
const MAX_CANDIDATE_BYTES: usize = 200;
const MAX_PASSWORD_BYTES: usize = 40;
const MIN_KEY_BYTES: usize = 16;
const STRONG_SYMBOLS: [char; 8] = ['!', '@', '#', '$', '%', '^', '&', '*'];

/// Words that introduce something that a person types.
static PASSWORD_LEAD_WORDS: WordSet = WordSet::new(
    "is was s t it its now still to with has uses takes says reads use using try type enter then and or ist lautet mit es con est avec è é com",
);

/// Words that introduce the name of an account or a network, not its password.
static ACCOUNT_NAME_LEAD_WORDS: WordSet =
    WordSet::new("account user username network ssid called named by database db");

fn is_candidate_byte(byte: u8) -> bool {
    let is_symbol =
        b"!*+-.^_~".iter().fold((b'#'..=b'&').contains(&byte), |is_symbol, symbol| is_symbol | (byte == *symbol));
    is_symbol | byte.is_ascii_alphanumeric() | (byte == b'@')
}

/// Returns the tokens that contain a digit or a symbol, and the very long words.
pub(crate) fn find_candidate_tokens(text: &str) -> impl Iterator<Item = Range<usize>> {
    let is_symbol = |byte: u8| {
        b"!*@^".iter().fold(byte.is_ascii_digit() | (b'#'..=b'&').contains(&byte), |is_symbol, symbol| {
            is_symbol | (byte == *symbol)
        })
    };
    let find_run_around = |offset: usize| {
        text.find_run_start(offset, MAX_CANDIDATE_BYTES, is_candidate_byte)
            ..text.find_run_end(offset, usize::MAX, is_candidate_byte)
    };
    let take_next_run = move |scanned_end: &mut usize, offset: usize| {
        let run = (offset >= *scanned_end).then(|| find_run_around(offset));
        *scanned_end = run.as_ref().map_or(*scanned_end, |run| run.end);
        Some(run.filter(|run| run.len() >= MIN_CANDIDATE_BYTES))
    };
    let long_words = bytes::find_long_runs(text, MIN_KEY_BYTES + 4, |block| {
        bytes::compute_bitmask(block, |byte| byte.is_ascii_alphabetic())
    });
    let runs_with_symbols = bytes::find_positions(text, is_symbol).scan(0, take_next_run);
    runs_with_symbols
        .chain(long_words.map(|word| word.start).scan(0, take_next_run))
        .filter_map(|run| trim_candidate(text, run?))
}

/// Trims sentence punctuation and Markdown emphasis from `run`. Returns `None` if the result cannot be a secret.
fn trim_candidate(text: &str, run: Range<usize>) -> Option<Range<usize>> {
    let start = run.start + usize::from(is_after_escape(text, run.start + 1));
    let start = text.find_run_end(start, 3, |byte| b"*_.-~".contains(&byte));
    let mut token = text.slice(start..run.end).trim_end_matches(['.', '-', '_']);
    if text.byte_at(run.start) == b'*' {
        token = token.trim_end_matches(['*', '.']);
    }
    let is_whole = !is_letter(text.char_at(run.end)) && (start > run.start || !is_letter(text.char_before(start)));
    (is_whole && (MIN_CANDIDATE_BYTES..=MAX_CANDIDATE_BYTES).contains(&token.len()))
        .then_some(start..start + token.len())
}

/// Whether the candidate is a segment of a URL, a path or a base64 block, or a name in source code.
fn is_embedded(text: &str, span: &Range<usize>) -> bool {
    let is_base64_digit = |byte: u8| is_base64_byte(byte) && byte != b'=';
    let prefix = text.slice(text.find_run_start(span.start, 120, |byte| byte > b' ')..span.start);
    prefix.as_bytes().windows(2).any(|pair| pair == b"//")
        || prefix.ends_with("::")
        || prefix.ends_with(['<', '\\'])
        || prefix.ends_with('/') && (prefix.matches('/').count() > 1 || prefix.contains('.'))
        || b"/(<[\\".contains(&text.byte_at(span.end))
            && text.byte_at(span.end + 1) != b'/'
            && text.byte_at(span.end + 1) != b'n'
        || text.matches_at(span.end, "::")
        || span.len() < 60
            && text.find_run_end(span.end, 60, is_base64_digit) - text.find_run_start(span.start, 60, is_base64_digit)
                >= 60
}

pub(crate) fn is_unlabelled_password(context: CandidateContext<'_>, span: &Range<usize>) -> bool {
    let (text, token) = (context.text, context.text.slice(span.clone()));
    if token.len() > MAX_PASSWORD_BYTES || b"(/<[".contains(&text.byte_at(span.end)) {
        return false;
    }
    let digit_count = count_digits(token);
    let body = token.trim_start_matches(['@', '#', '$', '&', '%']);
    let has_symbol = body.contains(STRONG_SYMBOLS);
    let is_mention_or_link =
        token.starts_with('@') || text.byte_before(span.start, 1) == b'[' || text.matches_at(span.end, "](");
    let has_capital_or_digit = digit_count > 0 || token.contains(char::is_uppercase);
    if digit_count == 0 && !has_symbol
        || is_mention_or_link
        || !has_capital_or_digit && !body.trim_matches(STRONG_SYMBOLS).contains(STRONG_SYMBOLS)
    {
        return false;
    }
    let has_lowercase_pair = token.as_bytes().windows(2).any(|pair| pair.iter().all(u8::is_ascii_lowercase));
    if !has_lowercase_pair
        || is_embedded(text, span)
        || is_technical_term(token.trim_end_matches(['!', '*']))
        || is_address_or_reference(token)
    {
        return false;
    }
    if is_source_code(token) || is_dummy_value(token) || is_public_id(token) || is_assignment_key(text, span) {
        return false;
    }
    let is_introduced = PASSWORD_LEAD_WORDS.contains(text.slice(find_word_before(text, span.start)))
        || text.window_before(span.start, 3).contains([':', '=', '/', '\n', '|', '"', '\''])
        || span.start == 0;
    let is_in_code = text.byte_before(span.start, 1) == b'`';
    let has_context_hint = || {
        is_after_email_address(text, span.start)
            || context.has_word_nearby(span, &SECRET_WORDS)
            || context.has_word_in_sentence(span, &ACCESS_WORDS)
    };
    if has_symbol {
        let has_inner_symbol = body.trim_end_matches(STRONG_SYMBOLS).contains(STRONG_SYMBOLS);
        return match (digit_count > 0, has_mixed_case(token)) {
            (true, true) => {
                has_inner_symbol && !is_in_code
                    || has_context_hint()
                    || is_introduced && !is_in_code && text.window_before(span.start, 3) != "to "
            }
            (true, false) => has_context_hint(),
            (false, true) => has_inner_symbol && has_context_hint(),
            (false, false) => has_inner_symbol && is_introduced && context.has_word_before(span, &SECRET_WORDS),
        };
    }
    let has_other_label = || {
        has_harmless_label(text, span.start, 0, LabelProximity::SameSentence)
            || context.has_word_before(span, &PUBLIC_IDENTIFIER_WORDS)
            || ACCOUNT_NAME_LEAD_WORDS.contains(text.slice(find_word_before(text, span.start)))
    };

    let is_short_random =
        || token.bytes().all(|byte| byte.is_ascii_alphanumeric()) && !is_hex(token) && !is_mostly_words(token);
    if has_leet_substitution(token)
        || is_short_random()
            && (is_introduced || has_mixed_case(token))
            && count_digit_and_letter_runs(token) >= 3
            && context.has_word_in_sentence(span, &ACCESS_WORDS)
    {
        return has_context_hint()
            && !has_other_label()
            && (!is_in_code || context.has_word_in_sentence(span, &SECRET_WORDS));
    }
    let is_presented_as_password = || {
        let is_in_password_position = is_introduced || is_after_account_name(text, span.start);
        // Resource names seldom end in a multi-digit number attached to a word.
        let has_numeric_suffix = has_long_numeric_suffix(token);
        is_after_email_address(text, span.start)
            || has_numeric_suffix && context.has_word_before(span, &SECRET_WORDS)
            || is_in_password_position
                && (context.has_word_in_sentence(span, &SECRET_WORDS) || context.has_word_before(span, &ACCESS_WORDS))
            || is_in_password_position && has_numeric_suffix && has_context_hint()
    };
    is_words_and_number(token) && !is_in_code && is_presented_as_password() && !has_other_label()
}

fn is_assignment_key(text: &str, span: &Range<usize>) -> bool {
    text.byte_at(span.end) == b'=' || text.matches_at(span.end, " = ") || text.byte_at(span.end) == b':'
}

/// `dana@fernhill.org`, `react@18`, `acme#1182`, `a=1&b2`, `report%20v2`
fn is_address_or_reference(token: &str) -> bool {
    let is_host_or_version = token.rsplit_once('@').is_some_and(|(name, suffix)| {
        suffix.contains('.') || !name.contains(char::is_uppercase) && count_digits(name) == 0 && suffix.len() <= 3
    });
    let is_issue = token.rsplit_once('#').is_some_and(|(name, number)| {
        let is_reference = !name.contains(char::is_uppercase) || matches!(name, "Issue" | "Bug" | "Ticket" | "Order");
        is_reference && count_digits(name) == 0 && count_digits(number) == number.len()
    });
    is_host_or_version || is_issue || token.contains("&#") || token.contains("%2") || token.contains("%3")
}

/// Whether a digit replaces a letter inside a word: `Manif3st`, `c0rrect`.
fn has_leet_substitution(token: &str) -> bool {
    let is_substitution = |[previous, digit, next]: &[u8; 3]| {
        previous.is_ascii_alphabetic() && b"013457".contains(digit) && next.is_ascii_lowercase()
    };
    let is_mixed_case_alphanumeric = || token.bytes().all(|byte| byte.is_ascii_alphanumeric()) && has_mixed_case(token);
    let has_hex_part = token.split(['-', '_', '.']).any(|part| part.len() >= 5 && is_hex(part));
    token.as_bytes().array_windows().any(is_substitution)
        && !has_hex_part
        && (is_mixed_case_alphanumeric() || token.matches(['-', '.']).count() < 3)
}

/// Matches `Blueprint1`, `Torque-Wrench7`, `harvest2024` and `blue-otter-42`, but not a host name such as
/// `web-prod-02`.
fn is_words_and_number(token: &str) -> bool {
    let stem = token.trim_matches(|character: char| character.is_ascii_digit() || character == '-' || character == '_');
    let is_host = token.contains("-0") || count_digits(token) < 2 && token.contains(['-', '_']);
    let is_slug = token.matches(['-', '_']).count() > 3 || token.contains('.');
    stem.len() >= 6 && is_mostly_words(token) && !is_slug && (token.contains(char::is_uppercase) || !is_host)
}

fn has_long_numeric_suffix(token: &str) -> bool {
    let stem = token.trim_end_matches(|last: char| last.is_ascii_digit());
    (2..=4).contains(&(token.len() - stem.len()))
        && stem.len() >= 8
        && stem.ends_with(|last: char| last.is_ascii_lowercase())
}

/// `/user:dana Torque-Wrench7`, `-u dana Torque-Wrench7`
fn is_after_account_name(text: &str, start: usize) -> bool {
    let name_start = text.find_run_start(start.saturating_sub(1), 40, |byte| byte > b' ' && byte != b':');
    matches!(text.slice(find_word_before(text, name_start)), "user" | "username" | "u" | "as" | "account")
}

/// A random-looking token is a key, unless its shape or its context marks it as an id or a hash.
pub(crate) fn is_unlabelled_key(context: CandidateContext<'_>, span: &Range<usize>) -> bool {
    let (text, token) = (context.text, context.text.slice(span.clone()));
    if token.len() < MIN_KEY_BYTES
        || token.contains(['@', '%', '&', '#'])
        || is_embedded(text, span)
        || !has_random_segment(token)
    {
        return false;
    }
    let is_public_shape = ["AAAA", "MII", "Qm", "bafy", "0x", "age1"].iter().any(|start| token.starts_with(start));
    if is_public_shape || is_public_id(token) || is_dummy_value(token) || is_location(token) {
        return false;
    }
    let is_base64_fragment = b"/+".contains(&text.byte_before(span.start, 1)) || text.byte_at(span.end) == b'=';
    if is_base64_fragment
        || is_commit_hash(text, span)
        || is_slug_and_hash(token)
        || is_encoded_block_line(text, span)
        || context.has_word_before(span, &PUBLIC_IDENTIFIER_WORDS)
    {
        return false;
    }
    let has_public_hint = || context.has_word_nearby(span, &PUBLIC_IDENTIFIER_WORDS);
    let has_other_label = || has_harmless_label(text, span.start, 0, LabelProximity::SameSentence);
    let has_id_shape = has_id_shape(token);
    if context.has_word_in_sentence(span, &SECRET_WORDS) {
        return !has_id_shape || !has_other_label() && !context.has_word_in_sentence(span, &PUBLIC_IDENTIFIER_WORDS);
    }
    if has_other_label() {
        return false;
    }
    if context.has_word_nearby(span, &SECRET_WORDS) || context.has_word_in_sentence(span, &ACCESS_WORDS) {
        return !has_id_shape || (!has_public_hint() && !context.has_word_before(span, &RESOURCE_WORDS));
    }
    let is_common_id = has_id_shape && !(is_hex(token) && !token.contains('-') && matches!(token.len(), 32 | 48));
    let has_resource_hint = || {
        context.has_word_in_sentence(span, &RESOURCE_WORDS)
            || is_hex(token) && context.has_word_nearby(span, &RESOURCE_WORDS)
    };
    token.len() >= 20 && !is_common_id && !has_public_hint() && !has_resource_hint()
}

/// Whether `token` is hex digits, a UUID, a ULID, or a type prefix followed by a short body.
fn has_id_shape(token: &str) -> bool {
    let is_ulid = token.len() == 26 && token.starts_with("01");
    let has_type_prefix = token.split_once(['_', '-']).is_some_and(|(kind, body)| {
        kind.bytes().all(|byte| byte.is_ascii_lowercase()) && (body.len() < 28 || body.len() == 36)
    });
    is_hex(token) || is_ulid || has_type_prefix
}

/// Whether a segment of `token` alternates between letters and digits as often as a random string, or is
/// unpronounceable.
fn has_random_segment(token: &str) -> bool {
    let is_random_segment = |segment: &str| {
        let count_letters =
            |letters: &[u8]| segment.bytes().filter(|byte| letters.contains(&byte.to_ascii_lowercase())).count();
        let is_unpronounceable = || {
            let is_varied = || (b'a'..=b'z').filter(|letter| count_letters(&[*letter]) > 0).count() >= 10;
            segment.len() >= 20
                && is_varied()
                && count_letters(b"aeiou") * 10 < segment.len() * 4
                && (count_letters(b"jqx") >= 2 || count_letters(b"aeiou") * 5 < segment.len())
        };
        segment.len() >= 12
            && (count_digit_and_letter_runs(segment) >= 4 || has_random_case_changes(segment) || is_unpronounceable())
            && is_random_looking(segment, 12)
    };
    let has_random_groups = || {
        let groups = token.split('-');
        let is_mixed = |group: &&str| (1..group.len()).contains(&count_digits(group)) && group.len() >= 4;
        let first = groups.clone().next().unwrap_or(token);
        let is_serial = !token.contains(char::is_lowercase)
            && first.len() >= 4
            && groups.clone().all(|group| group.len() == first.len());
        let min_mixed_groups = if is_serial { 1 } else { 3 };
        groups.clone().count() >= 4
            && groups.filter(is_mixed).count() >= min_mixed_groups
            && (is_serial || !is_mostly_words(token))
            && !token.contains('.')
    };
    let is_alphabet_listing = token.contains("bcdef") && token.contains("ghij") || token.contains("23456");
    (token.split(|symbol: char| !symbol.is_ascii_alphanumeric()).any(is_random_segment) || has_random_groups())
        && !is_alphabet_listing
}

fn count_digit_and_letter_runs(token: &str) -> usize {
    token.as_bytes().chunk_by(|previous, next| previous.is_ascii_digit() == next.is_ascii_digit()).count()
}

/// `dana@fernhill.org:Otter9lamp`
fn is_after_email_address(text: &str, start: usize) -> bool {
    let prefix = text.slice(text.find_run_start(start, 80, |byte| byte > b' ')..start);
    prefix.ends_with(':')
        && prefix.contains('@')
        && text.byte_at(text.find_run_end(start, MAX_CANDIDATE_BYTES, is_candidate_byte)) != b'/'
}
