//! Character classes.

use super::bytes;
use super::str_ext::StrExt;

pub(crate) fn is_accent(character: char) -> bool {
    ('\u{300}'..='\u{36F}').contains(&character)
}

pub(crate) fn is_invisible(character: char) -> bool {
    matches!(character, '\u{AD}' | '\u{34F}' | '\u{61C}' | '\u{180E}' | '\u{200B}'..='\u{200F}' | '\u{202A}'..='\u{202E}'
        | '\u{2060}'..='\u{206F}' | '\u{20E3}' | '\u{FE00}'..='\u{FE0F}' | '\u{FEFF}' | '\u{E0000}'..='\u{E01EF}')
}

/// Chinese, Japanese, Korean, Thai and their punctuation: scripts in which a word need not be delimited by spaces.
pub(crate) fn is_unspaced_script(character: char) -> bool {
    matches!(character, '\u{0E00}'..='\u{0EFF}' | '\u{1100}'..='\u{11FF}' | '\u{2E80}'..='\u{D7AF}'
        | '\u{F900}'..='\u{FAFF}' | '\u{FF61}'..='\u{FFDC}' | '\u{20000}'..='\u{3FFFF}')
}

/// Whether `character` is a letter of a script that delimits words with spaces.
#[inline]
pub(crate) fn is_letter(character: char) -> bool {
    character.is_ascii_alphabetic()
        || (!character.is_ascii() && !is_unspaced_script(character) && character.is_alphabetic())
}

#[inline]
pub(crate) fn is_letter_or_digit(character: char) -> bool {
    character.is_ascii_digit() || is_letter(character)
}

pub(crate) fn has_non_ascii(text: &str, predicate: impl Fn(char) -> bool) -> bool {
    !text.is_ascii() && bytes::find_positions(text, |byte| byte >= 0xC0).any(|offset| predicate(text.char_at(offset)))
}

/// Chinese, Japanese and Korean characters, whose words are not delimited by spaces.
pub(crate) fn is_cjk(character: char) -> bool {
    matches!(character, '\u{1100}'..='\u{11FF}' | '\u{3040}'..='\u{9FFF}' | '\u{AC00}'..='\u{D7AF}')
}
