//! Text analysis: word splitting, index terms, and the cues and dates that ranking uses.

pub(crate) mod cues;
pub(crate) mod dates;
mod english;
pub(crate) mod terms;

use std::borrow::Cow;
use std::ops::Range;

use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

/// Returns the words of `text` in order, lowercased and without accents. In a script that is written without spaces,
/// each character counts as a word.
pub fn split_words(text: &str) -> Vec<String> {
    let mut words = Vec::new();
    let folded = fold_text(text);
    let mut rest: &str = &folded;
    while let Some(range) = find_word(rest) {
        let (through_word, after) = rest.split_at(range.end);
        words.push(through_word.split_at(range.start).1.to_lowercase());
        rest = after;
    }
    words
}

/// Returns the byte range of the first word of a folded text.
pub(crate) fn find_word(folded: &str) -> Option<Range<usize>> {
    let mut characters = folded.char_indices();
    let (start, first) = characters.find(|&(_, character)| is_word_character(character))?;
    let is_unspaced = is_unspaced_script(first);
    let end = characters.find(|&(_, next)| is_unspaced || !is_word_character(next) || is_unspaced_script(next));
    Some(start..end.map_or(folded.len(), |(end, _)| end))
}

/// Whether at least half of `words` are ASCII. The model is English-only: it gives any two texts in another script
/// similar embeddings.
pub(crate) fn is_mostly_latin(words: &[String]) -> bool {
    2 * words.iter().filter(|word| word.is_ascii()).count() >= words.len().max(1)
}

/// Removes accents and invisible characters, and normalizes widths and ligatures. Preserves letter case.
pub(crate) fn fold_text(text: &str) -> Cow<'_, str> {
    if text.is_ascii() {
        return Cow::Borrowed(text);
    }
    let mut folded = String::with_capacity(text.len());
    // NFKD would append "™" to the preceding word as "TM". NFC then recomposes Hangul and voiced kana.
    let spaced = text.chars().map(|character| if matches!(character, '™' | '℠') { ' ' } else { character });
    for character in spaced.nfkd().filter(|&character| !is_ignorable(character)).nfc() {
        match character {
            'ß' | 'ẞ' => folded.push_str("ss"),
            'æ' => folded.push_str("ae"),
            'Æ' => folded.push_str("Ae"),
            'œ' => folded.push_str("oe"),
            'Œ' => folded.push_str("Oe"),
            'ø' => folded.push('o'),
            'Ø' => folded.push('O'),
            'ł' => folded.push('l'),
            'Ł' => folded.push('L'),
            'đ' | 'ð' => folded.push('d'),
            'Đ' | 'Ð' => folded.push('D'),
            'ı' => folded.push('i'),
            '’' | 'ʼ' => folded.push('\''),
            '‐' => folded.push('-'),
            other => folded.push(other),
        }
    }
    Cow::Owned(folded)
}

/// Accents, Hebrew and Arabic vowel points, and zero-width characters.
fn is_ignorable(character: char) -> bool {
    matches!(character,
        '\u{300}'..='\u{36f}' | '\u{5b0}'..='\u{5bd}' | '\u{64b}'..='\u{652}' | '\u{ad}' | '\u{200b}'..='\u{200f}'
        | '\u{2060}' | '\u{fe00}'..='\u{fe0f}' | '\u{feff}')
}

fn is_word_character(character: char) -> bool {
    character.is_alphanumeric() || (!character.is_ascii() && is_combining_mark(character))
}

fn is_han(character: char) -> bool {
    matches!(character, '々' | '\u{3400}'..='\u{9fff}' | '\u{f900}'..='\u{faff}' | '\u{20000}'..='\u{323af}')
}

/// Han, kana, Thai, Lao, Burmese and Khmer, and Hangul, whose particles are joined to their words.
pub(crate) fn is_unspaced_script(character: char) -> bool {
    let is_in_script = matches!(character,
        '\u{e00}'..='\u{eff}' | '\u{1000}'..='\u{109f}' | '\u{1780}'..='\u{17ff}' | '\u{3040}'..='\u{30ff}'
        | '\u{ac00}'..='\u{d7af}');
    (is_in_script || is_han(character)) && is_word_character(character)
}

#[cfg(test)]
mod tests {
    use super::split_words;

    #[test]
    fn words_are_folded_and_keep_their_order() {
        assert_eq!(
            split_words("The Café, the STRAẞE; ｆｕｌｌ wi\u{200b}dth"),
            ["the", "cafe", "the", "strasse", "full", "width"]
        );
        assert_eq!(split_words("用Rust写 がぎ"), ["用", "rust", "写", "が", "ぎ"]);
        assert!(split_words(" ?! ").is_empty());
    }
}
