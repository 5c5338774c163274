//! Classifies a token by its shape: random, made of words, a dummy value, or source code.

use super::vocabulary::{MEASUREMENT_UNITS, TECHNICAL_STEMS};
use super::word_set::WordSet;
use super::words::{count_digits, is_digits};
use crate::text::str_ext::StrExt;

/// The maximum length of a token that a check reads. A credential that reaches this limit is later extended to the
/// token's end.
pub(crate) const MAX_TOKEN_BYTES: usize = 256;

static DUMMY_VALUE_WORDS: WordSet = WordSet::new(
    "your yours example placeholder redacted changeme replaceme replace insert dummy sample todo tbd here fixme
    masked removed omitted hidden foo foobar",
);
static FILE_EXTENSIONS: WordSet = WordSet::new(
    "txt md json yaml yml toml env ini conf cfg xml csv log pem key crt cer der pub p8 p12 pfx jks kdbx gpg asc enc
    rs py js ts tsx jsx go java rb php sh c h cc cpp cs sql html css pdf png jpg svg zip gz tar xlsx docx com org
    net io dev internal local exe dll so lock",
);

/// Splits at punctuation, between letters and digits, and at `camelCase` boundaries.
fn split_into_subwords(token: &str) -> impl Iterator<Item = &str> {
    let mut end = 0;
    std::iter::from_fn(move || {
        let start = token.find_run_end(end, usize::MAX, |byte| !byte.is_ascii_alphanumeric());
        let uppercase_end = token.find_run_end(start, usize::MAX, |byte| byte.is_ascii_uppercase());
        end = match token.byte_at(uppercase_end) {
            b'a'..=b'z' if uppercase_end > start + 1 => uppercase_end - 1,
            b'a'..=b'z' => token.find_run_end(uppercase_end, usize::MAX, |byte| byte.is_ascii_lowercase()),
            _ if uppercase_end > start => uppercase_end,
            _ => token.find_run_end(start, usize::MAX, |byte| byte.is_ascii_digit()),
        };
        (end > start).then(|| token.slice(start..end))
    })
}

fn is_pronounceable(subword: &str) -> bool {
    let mut vowel_count = 0;
    let mut rare_letter_count = 0;
    let mut consonant_run = 0;
    let mut max_consonant_run = 0;
    for letter in subword.bytes().map(|byte| byte.to_ascii_lowercase()) {
        let is_vowel = matches!(letter, b'a' | b'e' | b'i' | b'o' | b'u' | b'y');
        vowel_count += usize::from(is_vowel);
        rare_letter_count += usize::from(matches!(letter, b'j' | b'q' | b'x' | b'z'));
        consonant_run = if is_vowel { 0 } else { consonant_run + 1 };
        max_consonant_run = max_consonant_run.max(consonant_run);
    }
    (3..=20).contains(&subword.len())
        && vowel_count * 6 >= subword.len()
        && max_consonant_run <= 4
        && rare_letter_count <= 1
}

/// Whether a token is mostly words, as identifiers, slugs and paths are.
pub(crate) fn is_mostly_words(token: &str) -> bool {
    let mut subword_count = 0;
    let mut total_length = 0;
    let mut pronounceable_length = 0;
    for subword in split_into_subwords(token) {
        subword_count += 1;
        total_length += subword.len();
        pronounceable_length += if is_pronounceable(subword) { subword.len() } else { 0 };
    }
    let has_many_separators = token.bytes().filter(|byte| b"_-./".contains(byte)).count() * 8 >= token.len();
    let (min_percent, min_mean_length_tenths) = if has_many_separators { (45, 26) } else { (66, 33) };
    pronounceable_length * 100 >= total_length * min_percent
        && total_length * 10 >= subword_count * min_mean_length_tenths
        && !is_hex(token)
}

pub(crate) fn is_hex(token: &str) -> bool {
    token.bytes().all(|byte| byte.is_ascii_hexdigit() || byte == b'-')
}

pub(crate) fn is_token_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-' | b'+' | b'/' | b'=' | b'.' | b'~')
}

pub(crate) fn has_mixed_case(token: &str) -> bool {
    token.contains(char::is_uppercase) && token.contains(char::is_lowercase)
}

/// Whether `token` has at least `min_length` bytes and looks random, as a whole or in its longest alphanumeric segment.
pub(crate) fn is_random_looking(token: &str, min_length: usize) -> bool {
    let is_random_segment = |token: &str| {
        let letter_count = token.bytes().filter(u8::is_ascii_alphabetic).count();
        let is_mixed =
            count_digits(token) > 0 || has_mixed_case(token) || token.bytes().all(|byte| byte.is_ascii_alphabetic());
        token.len() >= min_length
            && letter_count > 0
            && is_mixed
            && !is_mostly_words(token)
            && !is_technical_term(token)
    };
    let longest = token.split(|character: char| !character.is_ascii_alphanumeric()).max_by_key(|subword| subword.len());
    let longest = longest.unwrap_or_default();
    (longest.len() >= 4 && is_random_segment(token)) || (longest.len() >= 16 && is_random_segment(longest))
}

/// Whether `value` is a variable, a template or a redaction: `$TOKEN`, `<your key>`, `{{ secret }}`, `xxxxxxxx`,
/// `sk-...`.
pub(crate) fn is_dummy_value(value: &str) -> bool {
    let name = value.slice_from(1);
    let is_variable = !name.is_empty()
        && (name.bytes().all(|byte| byte.is_ascii_uppercase() || byte.is_ascii_digit() || b"_%".contains(&byte))
            || name.bytes().all(|byte| byte.is_ascii_alphabetic() || b"_:.".contains(&byte)));
    let is_template = match value.byte_at(0) {
        b'$' | b'%' => is_variable || b"{(".contains(&value.byte_at(1)),
        b'<' | b'{' | b'[' | b'(' => {
            count_digits(value) == 0
                || is_mostly_words(value)
                || value.ends_with(['>', '}'])
                || value.contains([':', '"'])
        }
        _ => false,
    };
    is_template
        || is_redacted(value)
        || contains_byte_pair(value, &[b"${", b"{{", b"#{", b"$("])
        || value.matches_at(0, "change-me")
        || value.matches_at(0, "change_me")
        || (is_mostly_words(value) && split_into_subwords(value).any(|subword| DUMMY_VALUE_WORDS.contains(subword)))
}

pub(crate) fn is_redacted(value: &str) -> bool {
    let is_mask_run = |run: &[u8]| matches!(run, [b'x' | b'X', _, _, _, _, ..] | [b'*' | b'.', _, _, ..]);
    let prefix = value.window_after(0, 64);
    prefix.as_bytes().chunk_by(|left, right| left == right).any(is_mask_run)
        || (!prefix.is_ascii() && prefix.contains(['…', '•', '●']))
        || value.bytes().all(|byte| b"xX*-_#?. ".contains(&byte))
}

fn is_identifier_name(name: &str) -> bool {
    name.starts_with(|first: char| first.is_ascii_alphabetic() || first == '_')
        && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_' || byte == b'-')
}

/// Whether `token` is a file name, a path, a URL or an environment variable's name.
pub(crate) fn is_location(token: &str) -> bool {
    let is_file = token.rsplit_once('.').is_some_and(|(_, extension)| FILE_EXTENSIONS.contains(extension));
    let has_path_prefix =
        token.starts_with(['/', '\\']) || ["./", "../", "~/"].iter().any(|root| token.starts_with(root));
    let is_path = (has_path_prefix || token.matches(['/', '\\']).count() >= 2) && is_mostly_words(token);
    let is_variable = token.contains('_') && token.bytes().all(|byte| byte.is_ascii_uppercase() || byte == b'_');
    is_file
        || is_path
        || is_variable
        || token.contains("://")
        || token.starts_with("arn:")
        || token.starts_with("vault:")
}

/// Whether `token` is a call, a field access, an identifier, a flag or a location.
pub(crate) fn is_source_code(token: &str) -> bool {
    let has_no_digit = |name: &str| is_identifier_name(name) && count_digits(name) == 0;
    let callee = token.split(['(', '[', '<', '{']).next().unwrap_or(token);
    let is_callee = || {
        callee.trim_end_matches('!').split('.').all(is_identifier_name)
            && (is_mostly_words(callee) || callee.len() < 8 && has_no_digit(callee))
    };
    let is_call = callee.len() < token.len() && !token.contains(['@', '#', '%', '^']) && is_callee();
    let is_field = token.contains('.') && token.split('.').all(has_no_digit) && is_mostly_words(token);
    let is_numbered = count_digits(token) > 1 || token.ends_with(|last: char| last.is_ascii_digit());
    let is_identifier = token.contains('_') && is_identifier_name(token) && !is_numbered && is_mostly_words(token);
    let is_reference = token.starts_with(['&', '*', '@', ':', '.']) && has_no_digit(token.slice_from(1));
    let has_syntax = token.starts_with("--")
        || contains_byte_pair(token, &[b"::", b"->", b"](", b"][", b"=>"])
        || token.contains('`');
    is_call || is_field || is_identifier || is_reference || has_syntax || is_location(token)
}

fn contains_byte_pair(token: &str, pairs: &[&[u8; 2]]) -> bool {
    token.as_bytes().array_windows().any(|pair| pairs.contains(&pair))
}

/// An algorithm, a standard, a version, a date, a quantity or a ticket: `Argon2id`, `v2.1`, `12-character`, `PAY-1182`.
pub(crate) fn is_technical_term(token: &str) -> bool {
    let mut subwords = split_into_subwords(token);
    let (first, second) = (subwords.next().unwrap_or_default(), subwords.next().unwrap_or_default());
    let is_plain = token.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_./:+#".contains(&byte));
    let has_only_letters =
        |allowed: &[u8]| token.bytes().all(|byte| !byte.is_ascii_alphabetic() || allowed.contains(&byte));
    let is_date_or_version = token.contains(['.', ':', '-', '/']) && has_only_letters(b"vxTZ");
    let is_quantity = is_digits(first) && first.len() <= 5 && {
        let unit = token.slice_from(first.len());
        MEASUREMENT_UNITS.contains(unit)
            || matches!(unit, "st" | "nd" | "rd" | "th" | "am" | "pm" | "FA" | "fa" | "Password" | "password")
            || (unit.starts_with('-') && unit.bytes().all(|byte| byte.is_ascii_lowercase() || byte == b'-'))
    };
    let is_ticket = token.split_once(['-', '#']).is_some_and(|(project, number)| {
        project.len() <= 8 && project.bytes().all(|byte| byte.is_ascii_uppercase()) && number.split('-').all(is_digits)
    });
    is_plain
        && (is_date_or_version || is_quantity || is_ticket || (!second.is_empty() && has_only_technical_digits(token)))
}

/// Whether `token` contains a number, and each of its numbers follows a stem such as `sha`.
fn has_only_technical_digits(token: &str) -> bool {
    let mut stem = "";
    let mut stem_count = 0;
    for subword in split_into_subwords(token) {
        if !is_digits(subword) {
            stem = subword;
        } else if subword.len() <= 5
            && TECHNICAL_STEMS.contains(stem)
            && (stem.len() > 1
                || matches!(subword, "8" | "16" | "32" | "64" | "128" | "256")
                || token.len() <= 8
                || token.contains(['-', '_']))
        {
            stem_count += 1;
        } else {
            return false;
        }
    }
    stem_count > 0 && (token.len() < 16 || split_into_subwords(token).count() * 5 <= token.len() * 2)
}

pub(crate) fn is_base64_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'+' | b'/' | b'=')
}

/// Returns the end of the token that continues at `offset`, excluding trailing full stops.
pub(crate) fn find_token_end(text: &str, offset: usize) -> usize {
    let end = text.find_run_end(offset, usize::MAX, |byte| is_token_byte(byte) || byte == b'%');
    offset + text.slice(offset..end).trim_end_matches('.').len()
}

/// Whether `token` alternates between upper case, lower case and digits as often as a random string.
pub(crate) fn has_random_case_changes(token: &str) -> bool {
    let get_class = |byte: &u8| (byte.is_ascii_uppercase(), byte.is_ascii_lowercase());
    let class_run_count = token.as_bytes().chunk_by(|left, right| get_class(left) == get_class(right)).count();
    let uppercase_count = token.bytes().filter(u8::is_ascii_uppercase).count();
    let symbol_count = token.bytes().filter(|byte| !byte.is_ascii_alphanumeric()).count();
    has_mixed_case(token)
        && class_run_count * 10 >= token.len() * if count_digits(token) > 0 { 4 } else { 5 }
        && uppercase_count * 6 >= token.len()
        && symbol_count * 6 <= token.len()
        && !is_mostly_words(token)
        && !is_hex(token)
}
