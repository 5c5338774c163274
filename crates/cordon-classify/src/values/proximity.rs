//! Iterates over the candidate offsets after a label, and tracks each one's proximity to the label.

use super::vocabulary::{ABBREVIATIONS, COPULAS, FILLER_WORDS};
use super::words::find_word_before;
use crate::text::chars::{is_letter_or_digit, is_unspaced_script};
use crate::text::str_ext::StrExt;

/// How closely a candidate is bound to its label. The lower the proximity, the stricter the check of the value's shape.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum LabelProximity {
    /// In a later sentence, or another part.
    Distant,
    /// In the same sentence.
    SameSentence,
    /// `password hunter2`
    Adjacent,
    /// `the password for the router is hunter2`
    Stated,
    /// `password=hunter2`
    Assigned,
}

/// A cursor over the offsets where a value could start.
pub(crate) struct CandidateCursor<'a> {
    text: &'a str,
    start: usize,
    pub offset: usize,
    pub proximity: LabelProximity,
}

impl<'a> CandidateCursor<'a> {
    pub fn new(text: &'a str, start: usize, proximity: LabelProximity) -> Self {
        Self { text, start, offset: start, proximity }
    }

    pub fn next_candidate(&mut self, end: usize) -> Option<usize> {
        let text = self.text;
        while self.offset < end.min(text.len()) {
            let (offset, character) = (self.offset, text.char_at(self.offset));
            let next_byte = text.byte_at(offset + 1);
            let can_start_value = match character {
                '[' | '+' | '(' => next_byte.is_ascii_alphanumeric() || next_byte == b'+',
                '"' | '\'' | '`' => {
                    (next_byte > b' ' || character == '"' && text.byte_before(offset, 1) == b' ')
                        && !is_letter_or_digit(text.char_before(offset))
                        && !b",:;.)".contains(&next_byte)
                }
                '$' | '!' | '@' | '#' | '%' | '^' | '&' | '<' | '{' | '/' | '~' | '_' => {
                    next_byte > b' ' && text.byte_before(offset, 1) <= b' '
                        || self.proximity == LabelProximity::Assigned
                }
                '-' => text.byte_before(offset, 1) == b'=' && next_byte.is_ascii_alphanumeric(),
                _ => is_letter_or_digit(character),
            };
            if can_start_value {
                return Some(offset);
            }
            self.offset += character.len_utf8();
            self.proximity = self.get_proximity_after(character, offset);
        }
        None
    }

    fn get_proximity_after(&self, character: char, offset: usize) -> LabelProximity {
        let text = self.text;
        let is_before_space = text.byte_at(offset + 1) <= b' ';
        match character {
            _ if self.proximity == LabelProximity::Distant => LabelProximity::Distant,
            '\n' if self.proximity >= LabelProximity::Adjacent => LabelProximity::Adjacent,
            '\n' | '。' => LabelProximity::Distant,
            '.' if is_before_space && !ABBREVIATIONS.contains(text.slice(find_word_before(text, offset))) => {
                LabelProximity::Distant
            }
            '?' | '!' if is_before_space => LabelProximity::Distant,
            ':' | '=' | '→' if is_before_space || !text.char_before(offset).is_ascii() => {
                self.proximity.max(LabelProximity::Stated)
            }
            'は' | '는' | '은' | '是' | '为' | '為' => LabelProximity::Stated,
            ',' | ';' | '&' if self.proximity == LabelProximity::Assigned => LabelProximity::SameSentence,
            _ if is_unspaced_script(character) && offset > self.start + 12 => {
                self.proximity.min(LabelProximity::Adjacent)
            }
            _ => self.proximity,
        }
    }

    pub fn skip_word(&mut self, start: usize) {
        let text = self.text;
        self.offset = text.find_char_run_end(start, 512, is_letter_or_digit);
        if self.offset == start {
            self.offset += 1;
            let starts_dummy_value = b"$<{%/~".contains(&text.byte_at(start));
            if starts_dummy_value || self.proximity > LabelProximity::Adjacent {
                self.proximity = self.proximity.min(if starts_dummy_value {
                    LabelProximity::SameSentence
                } else {
                    LabelProximity::Adjacent
                });
            }
            return;
        }
        let word = text.slice(start..self.offset);
        self.proximity = match self.proximity {
            LabelProximity::Distant => LabelProximity::Distant,
            _ if is_copula(word) => LabelProximity::Stated,
            LabelProximity::SameSentence => LabelProximity::SameSentence,
            _ if FILLER_WORDS.contains(word) => self.proximity.min(LabelProximity::Stated),
            _ => LabelProximity::SameSentence,
        };
    }
}

pub(crate) fn is_copula(word: &str) -> bool {
    word.len() <= 7 && COPULAS.contains(word)
}
