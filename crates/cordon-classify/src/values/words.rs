//! Finds and tests the words next to a byte offset.

use std::ops::Range;

use super::word_set::MAX_WORD_BYTES;
use crate::text::chars::{is_letter, is_letter_or_digit};
use crate::text::str_ext::StrExt;

/// Returns the span of the word before `offset` on the same line, skipping up to five punctuation bytes. For
/// `camelCase`, returns the last component.
pub(crate) fn find_word_before(text: &str, offset: usize) -> Range<usize> {
    let end = text.find_run_start(offset, 5, |byte| b" \t_-:=#\"'`*(/".contains(&byte));
    let start = text.find_char_run_start(end, MAX_WORD_BYTES, is_letter_or_digit);
    let is_camel_case_boundary =
        |offset: &usize| text.byte_at(*offset).is_ascii_uppercase() && text.byte_at(offset - 1).is_ascii_lowercase();
    (start + 1..end).rev().find(is_camel_case_boundary).unwrap_or(start)..end
}

/// Returns the letters that follow `offset` after at most one space.
pub(crate) fn get_word_after(text: &str, offset: usize) -> &str {
    let start = text.find_run_end(offset, 1, |byte| byte == b' ');
    text.slice(start..text.find_char_run_end(start, MAX_WORD_BYTES, is_letter))
}

/// Whether a word can start at `offset`. An escaped line break, as in a logged string, counts as a word boundary.
pub(crate) fn is_word_start(text: &str, offset: usize) -> bool {
    !is_letter_or_digit(text.char_before(offset)) || is_after_escape(text, offset)
}

pub(crate) fn is_after_escape(text: &str, offset: usize) -> bool {
    text.byte_before(offset, 2) == b'\\' && b"nrt".contains(&text.byte_before(offset, 1))
}

/// Returns the part of the current sentence or line within the `max_bytes` bytes before `offset`.
pub(crate) fn get_clause_before(text: &str, offset: usize, max_bytes: usize) -> &str {
    let before = text.window_before(offset, max_bytes);
    let ends_clause = |&(offset, character): &(usize, char)| {
        matches!(character, '\n' | '。') || (character == '.' && before.byte_at(offset + 1) == b' ')
    };
    before
        .char_indices()
        .rfind(ends_clause)
        .map_or(before, |(offset, character)| before.slice_from(offset + character.len_utf8()))
}

pub(crate) fn is_capitalised(word: &str) -> bool {
    word.starts_with(char::is_uppercase)
}

pub(crate) fn count_digits(text: &str) -> usize {
    text.bytes().filter(u8::is_ascii_digit).count()
}

pub(crate) fn is_digits(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}
