//! Unicode folding: normalises the character variants that keyboards, PDFs and chat programs introduce.

use std::borrow::Cow;

use unicode_normalization::char::decompose_compatible;

use super::bytes;
use super::chars::{is_accent, is_cjk, is_invisible};
use super::rewriter::{Rewriter, RewrittenText};
use super::str_ext::StrExt;

/// The digit zero of each script whose digits have no Unicode compatibility mapping to ASCII.
const DIGIT_ZERO_CODE_POINTS: [u32; 13] =
    [0x660, 0x6F0, 0x966, 0x9E6, 0xA66, 0xAE6, 0xBE6, 0xC66, 0xCE6, 0xD66, 0xE50, 0xED0, 0x1040];

/// Removes invisible characters, and maps full-width letters, non-ASCII digits, dashes, spaces and quotes to ASCII.
pub(crate) fn fold_for_values(text: &str) -> RewrittenText<'_> {
    if text.is_ascii() {
        return RewrittenText::from_unchanged(text);
    }
    let mut rewriter = Rewriter::new(text);
    for offset in bytes::find_positions(text, |byte| byte >= 0xC0) {
        let character = text.char_at(offset);
        let span = offset..offset + character.len_utf8();
        let is_between_digits = || text.char_before(span.start).is_numeric() && text.char_at(span.end).is_numeric();
        if is_invisible(character) {
            rewriter.replace(span, "");
        } else if matches!(character, 'ー' | 'ｰ' | '—' | '―' | '·' | '・') && is_between_digits() {
            rewriter.replace(span, "-");
        } else if let Some(normalized) = to_ascii_equivalent(character) {
            rewriter.replace(span, normalized.encode_utf8(&mut [0; 4]));
        }
    }
    rewriter.finish()
}

/// Like `fold_for_values`, but also folds case, accents, homoglyphs and word separators.
pub(crate) fn fold_for_terms(text: &str) -> RewrittenText<'_> {
    let mut rewriter = Rewriter::new(text);
    let mut folded = String::new();
    let mut is_after_space = false;
    for (offset, character) in text.char_indices() {
        folded.clear();
        let normalized = to_ascii_equivalent(character).unwrap_or(character);
        if normalized.is_whitespace() || matches!(normalized, '-' | '_') {
            folded.push_str(if is_after_space { "" } else { " " });
            is_after_space = true;
        } else if !is_invisible(normalized) {
            push_base_letter(normalized, &mut folded);
            is_after_space = false;
        }
        let span = offset..offset + character.len_utf8();
        if folded != text.slice(span.clone()) {
            rewriter.replace(span, &folded);
        }
    }
    rewriter.finish()
}

fn push_base_letter(character: char, folded: &mut String) {
    // A decomposed Hangul syllable would match the prefix of another syllable.
    if character.is_ascii() || ('가'..='힣').contains(&character) {
        folded.push(character.to_ascii_lowercase());
        return;
    }
    decompose_compatible(character, |component| {
        let letters = component.to_uppercase().flat_map(char::to_lowercase);
        folded.extend(letters.filter(|&letter| !is_accent(letter)).map(map_homoglyph_to_latin));
    });
}

fn map_homoglyph_to_latin(letter: char) -> char {
    let mut pairs = "авекмнорстухіјѕαβεικορτχ".chars().zip("abekmhopctyxijsabeikoptx".chars());
    pairs.find(|&(homoglyph, _)| homoglyph == letter).map_or(letter, |(_, latin)| latin)
}

fn to_ascii_equivalent(character: char) -> Option<char> {
    match character {
        '\u{2010}'..='\u{2013}' | '\u{2212}' | '\u{FE63}' => Some('-'),
        '‘' | '’' => Some('\''),
        '“' | '”' | '„' | '«' | '»' | '「' | '」' | '『' | '』' => Some('"'),
        '\u{85}' | '\u{2028}' | '\u{2029}' => Some('\n'),
        '\u{A0}' | '\u{2000}'..='\u{200A}' | '\u{202F}' | '\u{205F}' | '\u{3000}' => Some(' '),
        '\u{FE50}'..='\u{FE6B}' | '\u{FF01}'..='\u{FF5E}' | '\u{1D400}'..='\u{1D7FF}' | '\u{24B6}'..='\u{24EA}' => {
            let mut normalized = character;
            decompose_compatible(character, |component| normalized = component);
            normalized.is_ascii().then_some(normalized)
        }
        '\u{660}'..='\u{1049}' => {
            let digit = DIGIT_ZERO_CODE_POINTS
                .iter()
                .map(|zero| u32::from(character).wrapping_sub(*zero))
                .find(|digit| *digit < 10)?;
            char::from_digit(digit, 10)
        }
        _ => None,
    }
}

/// Removes accents and invisible characters, and decomposes full-width and styled letters. Preserves case.
pub(crate) fn fold_for_topics(text: &str) -> Cow<'_, str> {
    if text.is_ascii() {
        return Cow::Borrowed(text);
    }
    let mut folded = String::with_capacity(text.len());
    let mut copied_end = 0;
    for run in bytes::find_runs(text, |byte| !byte.is_ascii()) {
        folded.push_str(text.get(copied_end..run.start).unwrap_or_default());
        copied_end = run.end;
        for character in text.get(run).unwrap_or_default().chars() {
            decompose_compatible(character, |component| push_folded_char(component, &mut folded));
        }
    }
    folded.push_str(text.get(copied_end..).unwrap_or_default());
    Cow::Owned(folded)
}

fn push_folded_char(character: char, folded: &mut String) {
    match character {
        _ if is_invisible(character) || is_accent(character) => {}
        'ß' => folded.push_str("ss"),
        'œ' => folded.push_str("oe"),
        '€' | '£' | '¥' | '₹' | '₩' => folded.push('$'),
        _ if character.is_ascii() || is_cjk(character) || character.is_alphanumeric() => folded.push(character),
        _ => folded.push(' '),
    }
}
