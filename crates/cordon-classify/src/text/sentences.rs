//! Splits text into sentences, the unit that a topic finding withholds.

use std::ops::Range;

use super::chars::is_cjk;
use super::word_class::{WordClass, is_in_class};
use super::{bytes, placeholder};

/// Longer sentences are split, because a long span would dilute a statement in its embedding.
const MAX_SENTENCE_BYTES: usize = 480;
/// A shorter line is assumed to end in an intentional line break, not a soft wrap.
const MIN_WRAPPED_LINE_BYTES: usize = 50;
const TRAILING_PUNCTUATION: [char; 18] =
    ['.', '!', '?', '。', '！', '？', '"', '\'', '”', '’', '»', ')', '」', '』', '）', '*', '_', '…'];

/// Returns the trimmed span of each sentence, in order. Every non-whitespace character is in exactly one span.
pub(crate) fn split_sentences(text: &str) -> Vec<Range<usize>> {
    let mut spans = Vec::new();
    let mut start = 0;
    let mut cursor = 0;
    let mut line_start = 0;
    for offset in bytes::find_positions(text, may_end_sentence) {
        if offset < cursor {
            continue;
        }
        cursor = offset + 1;
        let (Some(before), Some(rest)) = (text.get(start..offset), text.get(offset..)) else { continue };
        let Some(terminator) = rest.chars().next() else { continue };
        let is_sentence_end = match terminator {
            '\n' => {
                let line = text.get(line_start..offset).unwrap_or_default();
                line_start = cursor;
                !is_soft_wrap(line, rest.get(1..).unwrap_or_default())
            }
            '\r' => !rest.starts_with("\r\n"),
            '.' | '!' | '?' => {
                let after = rest.trim_start_matches(TRAILING_PUNCTUATION);
                cursor = text.len() - after.len();
                is_sentence_boundary(before, terminator, after)
            }
            '。' | '！' | '？' | '｡' | '।' | '\u{2028}' | '\u{2029}' => {
                cursor = text.len()
                    - rest.strip_prefix(terminator).unwrap_or(rest).trim_start_matches(TRAILING_PUNCTUATION).len();
                true
            }
            _ => false,
        };
        if is_sentence_end {
            push_bounded_spans(text, start..cursor, &mut spans);
            start = cursor;
        }
    }
    push_bounded_spans(text, start..text.len(), &mut spans);
    spans
}

/// `\xE0`, `\xE2`, `\xE3` and `\xEF` are the UTF-8 lead bytes of the non-ASCII terminators.
fn may_end_sentence(byte: u8) -> bool {
    b"\n\r.!?\xE0\xE2\xE3\xEF".iter().fold(false, |is_match, &terminator| is_match | (byte == terminator))
}

/// Whether a line break only wraps a paragraph, as in e-mail and commit messages.
fn is_soft_wrap(line: &str, next: &str) -> bool {
    let line = line.trim_end();
    let next = next.trim_start_matches([' ', '\t', '>']);
    let next_word = next.split(char::is_whitespace).next().unwrap_or_default();
    if line.len() < MIN_WRAPPED_LINE_BYTES
        || !next_word.starts_with(char::is_alphanumeric)
        || next_word.contains([':', '='])
        || !line.ends_with(|last: char| last.is_alphanumeric() || last == ',')
    {
        return false;
    }
    let is_prose = || line.contains(char::is_uppercase) && next_word.starts_with(char::is_lowercase);
    line.ends_with(',') || is_in_class(get_last_word(line), WordClass::Unfinished) || is_prose()
}

fn is_sentence_boundary(before: &str, terminator: char, after: &str) -> bool {
    if !after.starts_with(char::is_whitespace) {
        return after.starts_with(is_cjk);
    }
    if terminator != '.' {
        return true;
    }
    let word = get_last_word(before);
    let next_word = || after.trim_start().split(|next: char| !next.is_alphabetic()).next().unwrap_or_default();
    match word.as_bytes() {
        [b'0'..=b'9'] | [b'0'..=b'9', b'0'..=b'9'] => {
            let is_list_number = before.strip_suffix(word).is_some_and(|start| start.trim_end().is_empty());
            !is_list_number && !is_in_class(next_word(), WordClass::AfterOrdinal)
        }
        // An initial or the end of "e.g.", unless a capitalised English function word follows.
        [letter] if letter.is_ascii_alphabetic() => {
            next_word().starts_with(char::is_uppercase) && is_in_class(next_word(), WordClass::English)
        }
        _ => !is_in_class(word, WordClass::Abbreviation),
    }
}

fn get_last_word(text: &str) -> &str {
    text.rsplit(|character: char| !character.is_alphanumeric() && character != '\'').next().unwrap_or_default()
}

fn push_bounded_spans(text: &str, span: Range<usize>, spans: &mut Vec<Range<usize>>) {
    let mut rest = text.get(span.clone()).unwrap_or_default().trim_end();
    let end = span.start + rest.len();
    loop {
        rest = rest.trim_start();
        if rest.is_empty() {
            return;
        }
        let start = end - rest.len();
        let (chunk, after) = rest.split_at(find_split_offset(rest));
        spans.push(start..start + chunk.trim_end().len());
        rest = after;
    }
}

/// Prefers a clause boundary, then a word boundary, then any offset outside a placeholder.
fn find_split_offset(text: &str) -> usize {
    if text.len() <= MAX_SENTENCE_BYTES {
        return text.len();
    }
    let (window, _) = text.split_at(text.floor_char_boundary(MAX_SENTENCE_BYTES));
    let find_last_separator_end = |separator: &str| Some(window.rfind(separator)? + separator.len());
    let mut split_offsets = ["; ", ", ", "、", "，", "\n", " "].into_iter().filter_map(find_last_separator_end);
    let open_placeholder = window
        .rfind('[')
        .filter(|&open| placeholder::parse_at(text, open).is_some_and(|parsed| parsed.span.end > window.len()));
    split_offsets
        .find(|&split_offset| split_offset > MAX_SENTENCE_BYTES / 2)
        .or(open_placeholder)
        .unwrap_or(window.len())
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn split_into_strings(text: &str) -> Vec<&str> {
        split_sentences(text).into_iter().map(|span| text.get(span).unwrap()).collect()
    }

    #[test]
    fn splits_at_sentence_boundaries() {
        for expected in [
            &["Dr. Rao met J. K. Smith at 3.30, e.g. about v1.2.", "It went well!", "did it?", "yes"][..],
            &["We booked room B.", "She said \"no more.\"", "Fine."],
            &["Die Inventur beginnt am 2. Januar.", "Danach ist Ruhe."],
            &["会議は木曜日です。", "「了解です！」", "次は？"],
            &["Write to [contact:2] today.", "The rest stays."],
        ] {
            assert_eq!(split_into_strings(&expected.join(" ")), expected);
        }
    }

    #[test]
    fn lines_are_sentences_unless_they_wrap() {
        assert_eq!(
            split_into_strings("Agenda\r\n1. Budget\r\n- rota\r\n\r\njo: hi"),
            ["Agenda", "1. Budget", "- rota", "jo: hi"]
        );
        let wrapped = "After the long meeting on Tuesday we heard that Ana was\r\noffered the corner desk.";
        assert_eq!(split_into_strings(wrapped), [wrapped]);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn spans_are_bounded_and_cover_all_text(
            text in prop_oneof!["(?s).{0,300}", "(\\[contact:12\\]|[a-z語]{1,40}){0,90}", "[aB1 .!。\n\r,\"]{0,900}"],
        ) {
            let chunks = split_into_strings(&text);
            for chunk in &chunks {
                prop_assert!(!chunk.is_empty() && chunk.len() <= MAX_SENTENCE_BYTES && chunk.trim() == *chunk);
            }
            let remove_whitespace = |text: &str| text.replace(char::is_whitespace, "");
            prop_assert_eq!(remove_whitespace(&chunks.concat()), remove_whitespace(&text));
            let placeholder_count: usize = chunks.iter().map(|chunk| chunk.matches("[contact:12]").count()).sum();
            prop_assert_eq!(placeholder_count, text.matches("[contact:12]").count());
        }
    }
}
