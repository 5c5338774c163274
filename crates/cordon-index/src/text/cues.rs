//! Lexical features that predict whether a conversation turn states a fact, and whether a query asks for a time.

use serde::{Deserialize, Serialize};

use super::dates::{parse_month, parse_year};
use super::english::is_stop_word;
use super::split_words;

const MAX_SPEAKER_BYTES: usize = 40;
const MAX_SPEAKER_WORDS: usize = 3;

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub(crate) struct Cues {
    pub has_question: bool,
    pub ends_with_question: bool,
    pub mentions_time: bool,
    pub is_first_person: bool,
    /// The text has a capitalised word inside a sentence.
    pub has_proper_noun: bool,
}

impl Cues {
    pub fn from_text(text: &str) -> Self {
        let words = split_words(text);
        let starts_proper_noun =
            |window: &[u8]| matches!(window, [b'a'..=b'z', b' ', b'A'..=b'Z' | b'"', b'a'..=b'z' | b'A'..=b'Z']);
        Self {
            has_question: text.contains(['?', '？']),
            ends_with_question: text.trim_end().ends_with(['?', '？']),
            mentions_time: words.iter().any(|word| is_time_word(word)),
            is_first_person: words.iter().any(|word| matches!(word.as_str(), "i" | "me" | "my" | "we" | "our")),
            has_proper_noun: text.as_bytes().windows(4).any(starts_proper_noun),
        }
    }
}

fn is_time_word(word: &str) -> bool {
    let singular = word.strip_suffix('s').unwrap_or(word);
    let is_day =
        singular.len() > "day".len() && singular.ends_with("day") && !matches!(singular, "holiday" | "birthday");
    is_day
        || matches!(singular, "tonight" | "tomorrow" | "ago" | "last" | "next" | "recently")
        || matches!(singular, "week" | "weekend" | "month" | "year")
        || parse_month(word).is_some()
        || parse_year(word).is_some()
}

/// Returns the first word of a leading `Name: ` label.
pub(crate) fn extract_speaker(content: &str) -> Option<String> {
    let (prefix, _) = content.split_at(content.floor_char_boundary(MAX_SPEAKER_BYTES));
    let name = split_words(prefix.split_once(": ")?.0);
    if name.len() > MAX_SPEAKER_WORDS {
        return None;
    }
    name.into_iter().next().filter(|word| !is_stop_word(word))
}

pub(crate) fn is_temporal_question(words: &[String]) -> bool {
    let is_temporal_phrase = |[first, second]: &[String; 2]| {
        matches!(
            (first.as_str(), second.as_str()),
            ("how", "long")
                | ("what" | "which", "year" | "month" | "week" | "day" | "date" | "time")
                | ("when", "did" | "was" | "is" | "will" | "does")
        )
    };
    words.first().is_some_and(|first| first == "when") || words.array_windows().any(is_temporal_phrase)
}
