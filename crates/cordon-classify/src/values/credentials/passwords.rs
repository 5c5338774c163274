//! Passwords that follow a label.

use std::ops::Range;

use super::phrases::{
    match_alphabetic_password, match_clause_final_word_at, match_passphrase_at, match_spelled_password_at,
    match_typed_word_at,
};
use super::token::{
    SYMBOLS, Token, is_after_copula, is_after_username, is_short_word, is_uncommon_word, read_token_at,
};
use crate::text::chars::is_unspaced_script;
use crate::text::str_ext::StrExt;
use crate::values::context::SECRET_WORDS;
use crate::values::numbers::{is_quantity_number, is_year};
use crate::values::proximity::LabelProximity;
use crate::values::shapes::{
    MAX_TOKEN_BYTES, has_mixed_case, is_dummy_value, is_hex, is_mostly_words, is_random_looking, is_technical_term,
    is_token_byte,
};
use crate::values::vocabulary::COMMON_WORDS;
use crate::values::words::{find_word_before, is_digits};

/// Substrings that mark a quoted string as a prompt or an error message.
const PASSWORD_MESSAGE_FRAGMENTS: [&str; 11] = [
    "passw",
    "passphrase",
    "de passe",
    "contrase",
    "senha",
    "kennwort",
    "wachtwoord",
    "invalid",
    "required",
    "must ",
    "enter ",
];
pub(crate) fn match_password_at(text: &str, start: usize, proximity: LabelProximity) -> Option<Range<usize>> {
    let phrase = (proximity >= LabelProximity::Adjacent)
        .then(|| match_spelled_password_at(text, start).or_else(|| match_passphrase_at(text, start)))
        .flatten();
    if phrase.is_some() || (proximity < LabelProximity::Adjacent && is_short_word(text, start)) {
        return phrase.or_else(|| match_typed_word_at(text, start));
    }
    let token = read_token_at(text, start).filter(Token::is_literal)?;

    let is_password = match proximity {
        _ if is_in_path(text, start) || token.is_quoted && text.byte_at(token.span.end + 1) == b':' => false,
        LabelProximity::Distant => token.is_unambiguous_password() || token.is_standalone_password(text),
        LabelProximity::SameSentence => {
            token.is_likely_password()
                || is_random_looking(token.text, 16) && !is_hex(token.text) && !token.is_assignment()
        }
        _ if is_digits(token.text.trim_matches(['*', '#'])) => {
            token.text.len() >= 4
                && !is_quantity_number(text, &token.span)
                && (proximity == LabelProximity::Assigned || !is_year(token.text))
        }
        _ if token.is_assignment() && !token.is_quoted && proximity != LabelProximity::Assigned => false,
        _ if token.is_quoted && token.text.contains(' ') => {
            proximity >= LabelProximity::Stated
                && is_password_phrase(token.text, if text.window_before(start, 3) == "is " { 1 } else { 2 })
                || text.byte_before(start, 1) == b'=' && token.has_mixed_character_classes()
        }
        LabelProximity::Assigned if token.has_mixed_character_classes() => {
            token.text.len() >= 4 && !(is_technical_term(token.text) && token.text.len() < 8)
        }
        _ if token.has_mixed_character_classes() => {
            let may_be_name = token.text.contains(['-', '@', '#', '/']) && token.text.matches('-').count() < 2;
            let is_explicit = token.is_quoted || (proximity == LabelProximity::Stated && is_after_copula(text, start));
            token.text.len() >= 6
                && !is_technical_term(token.text)
                && (!may_be_name || is_explicit || token.is_likely_password())
        }
        _ if is_random_looking(token.text, 9) && has_mixed_case(token.text) => true,
        LabelProximity::Stated
            if token.is_quoted && token.text.len() >= 12 && token.text.chars().all(is_unspaced_script) =>
        {
            true
        }
        LabelProximity::Adjacent
            if text.window_before(start, 4).ends_with("pw ") || text.window_before(start, 4) == "pwd " =>
        {
            return match_clause_final_word_at(text, start).or(token.is_quoted.then_some(token.span));
        }
        LabelProximity::Adjacent if is_after_username(text, start) => {
            return match_alphabetic_password(text, &token, LabelProximity::Stated);
        }
        LabelProximity::Adjacent => {
            token.is_quoted
                && text.byte_at(start) != b'`'
                && is_uncommon_word(token.text)
                && text.byte_before(start, 1) == b' '
        }
        _ => return match_alphabetic_password(text, &token, proximity),
    };
    is_password.then_some(token.span)
}

/// Whether `words` has at least `min_uncommon_words` uncommon words and is not a message about passwords.
fn is_password_phrase(words: &str, min_uncommon_words: usize) -> bool {
    let lower = words.to_lowercase();
    !PASSWORD_MESSAGE_FRAGMENTS.iter().any(|fragment| lower.contains(fragment))
        && words.split(' ').filter(|word| is_uncommon_word(word)).count() >= min_uncommon_words
        && !words.starts_with([',', ')'])
        && words.starts_with(' ') == words.ends_with(' ')
}

/// After "login" or a user name, matches only a token that looks like a password, or the second half of
/// `user / password`.
pub(crate) fn match_login_password_at(text: &str, start: usize, proximity: LabelProximity) -> Option<Range<usize>> {
    let is_after_user = proximity > LabelProximity::Distant && text.window_before(start, 3) == " / " && {
        let user = text.slice(find_word_before(text, start - 3));
        !COMMON_WORDS.contains(user)
            && !SECRET_WORDS.contains(user)
            && SECRET_WORDS.matches_any_word_in(text.window_before(start - 3 - user.len(), 12))
    };
    if is_after_user && let Some(word) = match_clause_final_word_at(text, start) {
        return Some(word);
    }
    if is_short_word(text, start) {
        return match_typed_word_at(text, start);
    }
    let token = read_token_at(text, start)?;
    let is_after_user_separator = proximity > LabelProximity::Distant
        && (text.window_before(start, 3) == " / "
            || (b"/:".contains(&text.byte_before(start, 1)) && is_username_before(text, start - 1)));
    let is_introduced = proximity > LabelProximity::Distant
        && matches!(text.slice(find_word_before(text, start)), "with" | "then" | "using");
    let is_password = match token.text.split_once([':', '/']) {
        Some((user, _)) if user.len() >= 2 && is_mostly_words(user) => false,
        _ if is_after_user_separator || is_introduced => token.is_likely_password(),
        _ if token.is_standalone_password(text) && text.window_before(start, 80).contains("pass") => true,
        _ => {
            token.is_unambiguous_password()
                && (token.text.contains(SYMBOLS)
                    || proximity > LabelProximity::Distant && !token.text.contains(['-', '_']))
        }
    };
    (is_password && token.is_literal() && !token.text.contains(['/', ',']) && !is_in_path(text, start))
        .then_some(token.span)
}

fn is_username_before(text: &str, separator: usize) -> bool {
    let start = text.find_run_start(separator, 40, |byte| byte.is_ascii_alphanumeric() || b"._-@".contains(&byte));
    separator - start >= 2 && !b"/:".contains(&text.byte_before(start, 1))
}

fn is_in_path(text: &str, start: usize) -> bool {
    text.byte_before(start, 1) == b'/'
        && text.slice(text.find_run_start(start, 80, |byte| byte > b' ')..start).matches('/').count() > 1
}

/// Matches a password hash in the modular `crypt` format. It can be cracked offline, so it counts as a credential.
pub(crate) fn match_password_hash(text: &str, marker: Range<usize>) -> Option<Range<usize>> {
    let end =
        text.find_run_end(marker.end, MAX_TOKEN_BYTES, |byte| is_token_byte(byte) || byte == b'$' || byte == b',');
    let body = text.slice(marker.end..end).trim_end_matches([',', '.']);
    (body.rsplit('$').next()?.len() >= 20 && !is_dummy_value(body)).then_some(marker.start..marker.end + body.len())
}
