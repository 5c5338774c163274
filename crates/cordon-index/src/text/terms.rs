//! Tokenizes documents and queries into terms. There is no query syntax: no character is an operator.

use std::str::FromStr;

use cordon_core::Category;

use super::english::{is_stop_word, stem_word};
use super::{fold_text, is_han, is_unspaced_script, is_word_character};

/// Chinese pronouns and particles, which delimit the adjacent words as spaces would.
const HAN_PARTICLES: &str = "的了是在我你他她它们們吗嗎呢吧和与與有这這那个個什么麼谁誰哪很也都把被";

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum TermKind {
    Word,
    /// One part of an identifier. The whole identifier is also emitted.
    IdentifierPart,
    /// A character inside a longer run of an unspaced script. It is indexed, but not searched for.
    InnerCharacter,
}

/// Calls `emit` with each term of `text`, including duplicates.
pub(crate) fn for_each_term(text: &str, emit: &mut impl FnMut(&str, TermKind)) {
    let folded = fold_text(text);
    let mut rest: &str = &folded;
    while let Some(first_character) = rest.chars().next() {
        let length = if let Some((name, length)) = parse_placeholder(rest) {
            emit_category(name, emit);
            length
        } else if is_unspaced_script(first_character) {
            emit_unspaced(rest, emit)
        } else if is_word_character(first_character) {
            emit_compound(rest, emit)
        } else {
            first_character.len_utf8()
        };
        rest = rest.split_at(length).1;
    }
}

/// Returns the name and the byte length of the placeholder, such as `[contact:2]`, that `text` starts with.
pub(crate) fn parse_placeholder(text: &str) -> Option<(&str, usize)> {
    let inside = text.strip_prefix('[')?;
    let (name, rest) = split_while(inside, |character| character.is_ascii_lowercase() || character == '_');
    let (number, rest) = split_while(rest.strip_prefix(':')?, |character| character.is_ascii_digit());
    let rest = rest.strip_prefix(']')?;
    let is_known = name == "withheld" || Category::from_str(name).is_ok();
    (is_known && !number.is_empty()).then_some((name, text.len() - rest.len()))
}

/// Only topic categories are indexed: a value category does not describe the memory's subject.
fn emit_category(name: &str, emit: &mut impl FnMut(&str, TermKind)) {
    if Category::from_str(name).is_ok_and(|category| !category.is_value()) {
        emit_compound(name, emit);
    }
}

fn split_while(text: &str, predicate: impl Fn(char) -> bool) -> (&str, &str) {
    text.split_at(text.find(|character| !predicate(character)).unwrap_or(text.len()))
}

/// There is no dictionary for word segmentation, so every character bigram is a term. Returns the run's byte length.
fn emit_unspaced(text: &str, emit: &mut impl FnMut(&str, TermKind)) -> usize {
    let (run, _) = split_while(text, is_unspaced_script);
    let is_content = |character: char| is_han(character) && !HAN_PARTICLES.contains(character);
    let mut previous = None;
    let mut characters = run.chars().peekable();
    while let Some(character) = characters.next() {
        let next = characters.peek().copied();
        let is_isolated = is_content(character) && !previous.is_some_and(is_content) && !next.is_some_and(is_content);
        let is_word = is_isolated || (previous.is_none() && next.is_none());
        emit(character.encode_utf8(&mut [0; 4]), if is_word { TermKind::Word } else { TermKind::InnerCharacter });
        if let Some(next) = next {
            emit(&String::from_iter([character, next]), TermKind::Word);
        }
        previous = Some(character);
    }
    run.len()
}

/// Emits the word or identifier that `text` starts with, whole and by part, and returns its byte length. The whole
/// omits separators, so `parse_config`, `parse-config` and `parseConfig` are one term.
fn emit_compound(text: &str, emit: &mut impl FnMut(&str, TermKind)) -> usize {
    let (compound, rest) = text.split_at(measure_compound(text));
    if let Some(after) = rest.strip_prefix('\'') {
        let (suffix, _) = split_while(after, is_spaced_letter);
        let has_suffix = |known: &str| suffix.eq_ignore_ascii_case(known);
        if ["s", "d", "m", "ll", "re", "ve", "t"].into_iter().any(has_suffix) {
            // The word before "'t" is an auxiliary verb: "won't" must not match "won".
            if !has_suffix("t") {
                emit_compound(compound, emit);
            }
            return compound.len() + 1 + suffix.len();
        }
    }
    let parts = split_identifier(compound);
    let language_suffix = get_language_suffix(compound, rest);
    if parts.len() == 1 && language_suffix.is_empty() {
        emit_word(compound, TermKind::Word, emit);
        return compound.len();
    }
    let separator = if compound.contains('.') { "." } else { "" };
    emit(&stem_word(&(parts.join(separator).to_lowercase() + language_suffix)), TermKind::Word);
    // "C++" must not match "C".
    if compound.len() > 1 {
        parts.iter().for_each(|part| emit_word(part, TermKind::IdentifierPart, emit));
    }
    compound.len() + language_suffix.len()
}

fn emit_word(word: &str, kind: TermKind, emit: &mut impl FnMut(&str, TermKind)) {
    let lowercase = word.to_lowercase();
    let is_acronym = word.len() > 1 && word.bytes().all(|byte| byte.is_ascii_uppercase());
    if is_acronym || !is_stop_word(&lowercase) {
        emit(&stem_word(&lowercase), kind);
    }
}

fn is_spaced_letter(character: char) -> bool {
    character.is_ascii_alphanumeric()
        || (!character.is_ascii() && is_word_character(character) && !is_unspaced_script(character))
}

/// Returns the byte length of the leading letters and digits, joined by `_` or `-`, or by `.` between digits.
fn measure_compound(text: &str) -> usize {
    let mut rest = text;
    loop {
        let (part, after) = split_while(rest, is_spaced_letter);
        let is_digit = |character: char| character.is_ascii_digit();
        let joined = after.strip_prefix(['_', '-']).filter(|next| next.starts_with(is_spaced_letter));
        let dotted = after.strip_prefix('.').filter(|next| part.ends_with(is_digit) && next.starts_with(is_digit));
        match joined.or(dotted) {
            Some(next) => rest = next,
            None => return text.len() - after.len(),
        }
    }
}

/// Splits at separators and at case boundaries: `HTTPServer_v2` gives `HTTP`, `Server` and `v2`.
fn split_identifier(compound: &str) -> Vec<&str> {
    let mut parts = Vec::new();
    for mut piece in compound.split(['_', '-', '.']) {
        while let Some(boundary) = find_case_boundary(piece.as_bytes()) {
            let (part, rest) = piece.split_at(boundary);
            parts.push(part);
            piece = rest;
        }
        parts.push(piece);
    }
    parts
}

fn find_case_boundary(piece: &[u8]) -> Option<usize> {
    (1..piece.len()).find(|&position| match piece.split_at(position) {
        ([.., b'a'..=b'z'], [b'A'..=b'Z', ..]) => true,
        // Requires two lowercase letters, so that "URLs" is not split.
        ([.., b'A'..=b'Z'], [b'A'..=b'Z', b'a'..=b'z', b'a'..=b'z', ..]) => true,
        _ => false,
    })
}

/// The `++` of `C++` or the `#` of `F#`.
fn get_language_suffix(compound: &str, rest: &str) -> &'static str {
    if !compound.ends_with(|character: char| character.is_ascii_alphabetic()) {
        return "";
    }
    if rest.starts_with("++") {
        return "++";
    }
    if compound.len() == 1 && rest.starts_with('#') { "#" } else { "" }
}

#[cfg(test)]
mod tests {
    use super::{TermKind, for_each_term};

    fn extract_query_terms(text: &str) -> String {
        let mut terms = Vec::new();
        for_each_term(text, &mut |term, kind| {
            terms.extend((kind != TermKind::InnerCharacter).then(|| term.to_owned()))
        });
        terms.join(" ")
    }

    #[test]
    fn identifiers_emit_the_whole_and_each_part() {
        assert_eq!(extract_query_terms("parse_config"), "parseconfig pars config");
        assert_eq!(extract_query_terms("parseConfig()"), "parseconfig pars config");
        assert_eq!(extract_query_terms("ENG-1432, v1.20."), "eng1432 eng 1432 v1.20 v1 20");
        assert_eq!(extract_query_terms("C++, C# and C"), "c++ c# c");
        assert_eq!(extract_query_terms("HTTPServer URLs"), "httpserver http server url");
    }

    #[test]
    fn english_words_are_stemmed() {
        assert_eq!(extract_query_terms("She won’t say what Zoë's children bought in the US"), "say zoe child buy us");
    }

    #[test]
    fn placeholder_emits_only_a_topic_name() {
        assert_eq!(extract_query_terms("[contact:2] [withheld:3] [health:4] [row:5]"), "health row 5");
    }

    #[test]
    fn unspaced_scripts_emit_bigrams_and_isolated_characters() {
        assert_eq!(extract_query_terms("数据库Redis集群"), "数据 据库 redi 集群");
        assert_eq!(extract_query_terms("我的猫"), "我的 的猫 猫");
    }
}
