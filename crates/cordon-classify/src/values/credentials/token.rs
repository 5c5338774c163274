//! Reads a candidate credential token, and tests its shape and the words before it.

use std::ops::Range;

use crate::text::chars::{is_letter, is_letter_or_digit, is_unspaced_script};
use crate::text::placeholder;
use crate::text::str_ext::StrExt;
use crate::values::shapes::{
    MAX_TOKEN_BYTES, has_mixed_case, is_dummy_value, is_hex, is_location, is_mostly_words, is_random_looking,
    is_source_code, is_technical_term,
};
use crate::values::vocabulary::COMMON_WORDS;
use crate::values::word_set::WordSet;
use crate::values::words::{count_digits, find_word_before, get_clause_before};

pub(crate) const SYMBOLS: [char; 11] = ['!', '@', '#', '$', '%', '^', '&', '*', '?', '+', '~'];
static STATING_WORDS: WordSet = WordSet::new("is was it's s now still just word ist lautet es est è é");
static ACCOUNT_LABELS: WordSet = WordSet::new("user username login wifi wi-fi ssid network account as");
static PUBLIC_PREFIXES: WordSet = WordSet::new("pk pub pi ch cus acct req evt ssh sha256 sha512 sha1 price prod");

/// A candidate, without the quotes or punctuation around it.
pub(crate) struct Token<'a> {
    pub span: Range<usize>,
    pub text: &'a str,
    pub is_quoted: bool,
    /// Whether the token is in straight quotes or is the value of an environment variable.
    is_string: bool,
}

/// Reads the quoted string or the unbroken token at `start`. Returns `None` if `start` is inside a token or after a
/// variable sigil, or if the token is shorter than 3 bytes.
pub(crate) fn read_token_at(text: &str, start: usize) -> Option<Token<'_>> {
    let before = text.char_before(start);
    let is_inside_token = is_letter_or_digit(before)
        || (matches!(before, '-' | '_' | '.' | '$' | '@' | '<' | '{' | '%' | '+') && text.byte_before(start, 2) > b' ')
        || matches!(before, '$' | '<' | '{' | '%');
    if is_inside_token {
        return None;
    }
    let quoted = read_quoted_span(text, start);
    let is_quoted = quoted.is_some();
    let span = quoted.unwrap_or_else(|| read_unquoted_span(text, start));
    let token = text.slice(span.clone());
    let is_string = (is_quoted && text.byte_at(start) != b'`') || is_environment_value(text, start);
    (token.len() >= 3).then_some(Token { span, text: token, is_quoted, is_string })
}

/// `JWT_SECRET=anything`
pub(crate) fn is_environment_value(text: &str, start: usize) -> bool {
    text.byte_before(start, 1) == b'=' && text.byte_before(start, 2).is_ascii_uppercase()
}

fn read_quoted_span(text: &str, start: usize) -> Option<Range<usize>> {
    let quote = text.byte_at(start);
    if !b"\"'`".contains(&quote) {
        return None;
    }
    let is_escaped = text.byte_before(start, 1) == b'\\';
    let mut end = start;
    loop {
        end = text.find_run_end(end + 1, (start + MAX_TOKEN_BYTES).saturating_sub(end), |byte| {
            byte != quote && byte != b'\n'
        });
        if text.byte_at(end) != quote {
            return None;
        }
        if is_escaped || text.byte_before(end, 1) != b'\\' {
            return Some(start + 1..end - usize::from(is_escaped && end > start + 1));
        }
    }
}

fn read_unquoted_span(text: &str, start: usize) -> Range<usize> {
    let start = text.find_run_end(start, 1, |byte| b"\"'`".contains(&byte));
    let is_in_cell = text.window_before(start, 2).contains('|');
    let is_delimiter = |character: char| matches!(character, '"' | '`' | '—') || (character == '|' && is_in_cell);
    let is_token_char =
        |character: char| !character.is_whitespace() && !is_unspaced_script(character) && !is_delimiter(character);
    let raw_token = text.slice(start..text.find_char_run_end(start, MAX_TOKEN_BYTES, is_token_char));
    let is_terminator = |(offset, byte): &(usize, u8)| match byte {
        b'&' | b';' | b',' => {
            let name_end = raw_token.find_run_end(offset + 1, 32, |byte| byte.is_ascii_alphabetic() || byte == b'_');
            name_end > offset + 1 && (raw_token.byte_at(name_end) == b'=' || text.matches_at(start + name_end, " Id="))
        }
        b'<' => raw_token.byte_at(offset + 1) == b'/',
        b'\\' => b"nr".contains(&raw_token.byte_at(offset + 1)),
        b'[' => *offset > 0 && placeholder::parse_at(raw_token, *offset).is_some(),
        _ => false,
    };
    let token_end = raw_token.bytes().enumerate().find(is_terminator).map_or(raw_token.len(), |(offset, _)| offset);
    let token = raw_token.slice(0..token_end).trim_end_matches(['.', ',', ';', ':', ')', ']', '}', '\'', '\\', '?']);
    start..start + token.strip_suffix("**").unwrap_or(token).len()
}

impl Token<'_> {
    /// Whether the token is a literal value, as opposed to source code, a location or a dummy value.
    pub fn is_literal(&self) -> bool {
        // A string literal contains no code, but it may be the location of the secret.
        let is_indirect = if self.is_string { is_location(self.text) } else { is_source_code(self.text) };
        let is_empty_assignment = self.text.ends_with('=') && !is_random_looking(self.text, 12);
        !is_indirect && !is_empty_assignment && !is_dummy_value(self.text)
    }

    /// Whether the token has letters and also digits or symbols, unlike ordinary words and names.
    pub fn has_mixed_character_classes(&self) -> bool {
        let body = self.text.trim_end_matches('!');
        self.text.contains(char::is_alphabetic) && (count_digits(body) > 0 || body.contains(SYMBOLS))
    }

    pub fn is_assignment(&self) -> bool {
        self.text.split_once('=').is_some_and(|(name, value)| {
            !value.trim_matches('=').is_empty()
                && name.bytes().all(|byte| byte.is_ascii_alphabetic() || b"_-.".contains(&byte))
        })
    }

    /// Whether the token looks like a password regardless of its context.
    pub fn is_unambiguous_password(&self) -> bool {
        let token = self.text;
        if token.len() < 8 || token.contains([' ', '\\']) {
            return false;
        }
        let ends_with_exclamation =
            token.ends_with('!') && token.slice_from(1).contains(char::is_uppercase) && has_mixed_case(token);
        if !self.has_mixed_character_classes() && !ends_with_exclamation {
            return false;
        }
        let digit_count = count_digits(token);
        let trimmed = token.trim_start_matches(['@', '#', '*', '&', '+', '~']).trim_end_matches(['*', '+']);
        let has_significant_symbol = trimmed.contains(SYMBOLS) && (digit_count > 0 || has_mixed_case(token));
        let has_significant_digits =
            || digit_count >= 2 || has_digit_inside_word(token) || (digit_count == 1 && !is_mostly_words(token));
        let is_email = token.split_once('@').is_some_and(|(_, host)| host.contains('.'));
        let is_other_kind = || is_email || self.is_assignment() || is_technical_term(token) || is_public_id(token);
        (has_significant_symbol || (has_mixed_case(token) && has_significant_digits())) && !is_other_kind()
    }

    /// Whether the token is a likely password that makes up a whole chat reply or a whole line.
    pub fn is_standalone_password(&self, text: &str) -> bool {
        let starts_line = self.span.start == 0
            || text.window_before(self.span.start, 2) == ": "
            || text.byte_before(self.span.start, 1) == b'\n';
        starts_line && b"\0\r\n".contains(&text.byte_at(self.span.end)) && self.is_likely_password()
    }

    /// Whether the token looks enough like a password for its label's own sentence: `hunter22`, `blue-otter-42`.
    pub fn is_likely_password(&self) -> bool {
        let (token, digit_count) = (self.text, count_digits(self.text));
        if self.is_unambiguous_password() {
            return true;
        }
        if token.len() < 7 || digit_count == 0 || is_hex(token) || is_technical_term(token) || self.is_assignment() {
            return false;
        }
        let stem = token.trim_end_matches(|last: char| last.is_ascii_digit());
        let is_word_and_number = stem.len() >= 4 && digit_count >= 2 && stem.chars().all(is_letter);
        let words =
            token.split(['-', '_', '.']).map(|word| word.trim_matches(|character: char| character.is_ascii_digit()));
        let word_count = words.filter(|word| word.len() >= 3 && word.chars().all(is_letter)).count();
        // A host name's number is short or zero-padded.
        let is_hyphenated = word_count >= 2 && (digit_count >= 2 || token.len() >= 15) && !token.contains("-0");
        let is_random_alphanumeric =
            token.chars().all(is_letter_or_digit) && (has_digit_inside_word(token) || is_random_looking(token, 10));
        is_word_and_number || is_hyphenated || is_random_alphanumeric
    }
}

fn has_digit_inside_word(token: &str) -> bool {
    token.as_bytes().array_windows().any(|[previous, digit, next]| {
        previous.is_ascii_alphabetic() && digit.is_ascii_digit() && next.is_ascii_lowercase()
    })
}

pub(crate) fn is_public_id(token: &str) -> bool {
    token.split_once(['_', '-', ':']).is_some_and(|(prefix, _)| PUBLIC_PREFIXES.contains(prefix))
}

/// Nearly every candidate after a label is a short word, so callers test this first.
pub(crate) fn is_short_word(text: &str, start: usize) -> bool {
    let end = text.find_run_end(start, 12, |byte| byte.is_ascii_alphabetic());
    let after_punctuation = text.find_run_end(end, 1, |byte| b".,:;)".contains(&byte));
    end > start && text.byte_at(after_punctuation) <= b' '
}

/// "user maria, password banana"
pub(crate) fn is_after_username(text: &str, start: usize) -> bool {
    let mut words = get_clause_before(text, start, 64).split_whitespace().rev().filter(|word| *word != "and");
    let is_after_name = words.next().is_some_and(|label| label.matches_at(0, "pass") || label == "pw")
        && words.next().is_some_and(|name| !COMMON_WORDS.contains(name.trim_end_matches(',')));
    is_after_name && words.take(3).any(|word| ACCOUNT_LABELS.contains(word.trim_end_matches(':')))
}

pub(crate) fn is_uncommon_word(word: &str) -> bool {
    word.len() >= 4 && word.contains(is_letter) && !COMMON_WORDS.contains(word)
}

/// Whether a copula such as "is" or a colon directly precedes `start`. A weaker word such as "to" does not count.
pub(crate) fn is_after_copula(text: &str, start: usize) -> bool {
    let before = text.window_before(start, 6).trim_end_matches([' ', '*']);
    before.ends_with([':', '=', '→', '>'])
        || before.ends_with(is_unspaced_script)
        || is_after_username(text, start)
        || STATING_WORDS.contains(text.slice(find_word_before(text, start)))
}
