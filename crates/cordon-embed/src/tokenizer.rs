//! BERT's uncased WordPiece tokenizer. It also applies NFKD, so that full-width letters tokenize as ASCII letters.

use std::fs;
use std::path::Path;

use rustc_hash::FxHashMap;
use unicode_normalization::UnicodeNormalization;
use unicode_properties::{GeneralCategory, GeneralCategoryGroup, UnicodeGeneralCategory};

use crate::error::EmbedError;

pub(crate) type TokenId = u16;

const UNKNOWN_TOKEN: TokenId = 100;
pub(crate) const CLS_TOKEN: TokenId = 101;
pub(crate) const SEP_TOKEN: TokenId = 102;

/// BERT maps a longer word to `UNKNOWN_TOKEN`.
const MAX_WORD_CHARS: usize = 100;
/// No entry of the vocabulary is longer.
const MAX_PIECE_BYTES: usize = 18;

#[derive(Default)]
pub(crate) struct Tokenizer {
    initial_pieces: FxHashMap<Box<str>, TokenId>,
    continuation_pieces: FxHashMap<Box<str>, TokenId>,
}

enum CharacterClass {
    Letter,
    Whitespace,
    /// Punctuation or a CJK ideograph, which is tokenized as a separate word.
    Standalone,
    Ignored,
}

impl Tokenizer {
    pub fn from_file(path: &Path) -> Result<Self, EmbedError> {
        let vocabulary = fs::read_to_string(path).map_err(EmbedError::map_io_error(path))?;
        let mut tokenizer = Self::default();
        for (piece, token) in vocabulary.lines().zip(0..=TokenId::MAX) {
            match piece.strip_prefix("##") {
                Some(continuation) => tokenizer.continuation_pieces.insert(continuation.into(), token),
                None => tokenizer.initial_pieces.insert(piece.into(), token),
            };
        }
        Ok(tokenizer)
    }

    /// Returns the tokens of `text`, without `[CLS]` and `[SEP]`.
    pub fn encode(&self, text: &str) -> Vec<TokenId> {
        let mut tokens = Vec::new();
        let mut word = String::new();
        for character in text.nfkd().flat_map(char::to_lowercase) {
            match classify_character(character) {
                CharacterClass::Letter => word.push(character),
                CharacterClass::Whitespace => self.flush_word(&mut word, &mut tokens),
                CharacterClass::Standalone => {
                    self.flush_word(&mut word, &mut tokens);
                    word.push(character);
                    self.flush_word(&mut word, &mut tokens);
                }
                CharacterClass::Ignored => {}
            }
        }
        self.flush_word(&mut word, &mut tokens);
        tokens
    }

    fn flush_word(&self, word: &mut String, tokens: &mut Vec<TokenId>) {
        let start = tokens.len();
        if word.chars().count() > MAX_WORD_CHARS || self.push_pieces(word, tokens).is_none() {
            tokens.truncate(start);
            tokens.push(UNKNOWN_TOKEN);
        }
        word.clear();
    }

    /// Greedy longest-match-first segmentation. `None` if some part of `word` is not in the vocabulary.
    fn push_pieces(&self, word: &str, tokens: &mut Vec<TokenId>) -> Option<()> {
        let (mut rest, mut pieces) = (word, &self.initial_pieces);
        while !rest.is_empty() {
            let (token, remainder) = (1..=rest.len().min(MAX_PIECE_BYTES))
                .rev()
                .filter_map(|length| rest.split_at_checked(length))
                .find_map(|(piece, remainder)| Some((*pieces.get(piece)?, remainder)))?;
            tokens.push(token);
            (rest, pieces) = (remainder, &self.continuation_pieces);
        }
        Some(())
    }
}

fn classify_character(character: char) -> CharacterClass {
    match character {
        _ if character.is_ascii_alphanumeric() => CharacterClass::Letter,
        _ if character.is_whitespace() => CharacterClass::Whitespace,
        _ if character.is_ascii_punctuation() => CharacterClass::Standalone,
        '\u{3400}'..='\u{4DBF}' | '\u{4E00}'..='\u{9FFF}' | '\u{F900}'..='\u{FAFF}' | '\u{20000}'..='\u{2FA1F}' => {
            CharacterClass::Standalone
        }
        char::REPLACEMENT_CHARACTER => CharacterClass::Ignored,
        _ if character.general_category() == GeneralCategory::NonspacingMark => CharacterClass::Ignored,
        _ => match character.general_category_group() {
            GeneralCategoryGroup::Punctuation => CharacterClass::Standalone,
            GeneralCategoryGroup::Other => CharacterClass::Ignored,
            _ => CharacterClass::Letter,
        },
    }
}
