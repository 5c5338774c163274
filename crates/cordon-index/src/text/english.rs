//! English stop words, irregular forms and stemming.

use std::borrow::Cow;

use frostem::{Algorithm, Stemmer};

/// Sorted for binary search. "May" and "will" are omitted, because they are also a month and a name.
#[rustfmt::skip]
const STOP_WORDS: &[&str] = &[
    "a", "about", "above", "after", "again", "all", "also", "am", "an", "and", "any", "are", "as", "at", "be",
    "because", "been", "before", "being", "below", "between", "both", "but", "by", "can", "could", "did", "do",
    "does", "doing", "down", "during", "each", "few", "for", "from", "further", "had", "has", "have", "having",
    "he", "her", "here", "hers", "herself", "him", "himself", "his", "how", "i", "if", "in", "into", "is", "it",
    "its", "itself", "just", "me", "might", "more", "most", "my", "myself", "no", "nor", "not", "of", "off", "on",
    "once", "only", "or", "other", "our", "ours", "ourselves", "out", "over", "own", "same", "shall", "she",
    "should", "so", "some", "such", "than", "that", "the", "their", "theirs", "them", "themselves", "then", "there",
    "these", "they", "this", "those", "through", "to", "too", "under", "until", "up", "us", "very", "was", "we",
    "were", "what", "when", "where", "which", "while", "who", "whom", "whose", "why", "with", "would", "you",
    "your", "yours", "yourself", "yourselves",
];

/// A longer token is an identifier or a hash, not a word.
const MAX_STEMMED_BYTES: usize = 32;

pub(super) fn is_stop_word(word: &str) -> bool {
    STOP_WORDS.binary_search(&word).is_ok()
}

pub(super) fn stem_word(word: &str) -> Cow<'_, str> {
    if word.len() > MAX_STEMMED_BYTES || !word.is_ascii() {
        return Cow::Borrowed(word);
    }
    Stemmer::new(Algorithm::English).stem(lemmatize_irregular(word))
}

/// Maps an irregular form to its lemma, so that "buy" matches "bought". The stemmer does not handle these.
fn lemmatize_irregular(word: &str) -> &str {
    match word {
        "became" => "become",
        "began" | "begun" => "begin",
        "broke" | "broken" => "break",
        "brought" => "bring",
        "built" => "build",
        "bought" => "buy",
        "caught" => "catch",
        "children" => "child",
        "chose" | "chosen" => "choose",
        "came" => "come",
        "dealt" => "deal",
        "drawn" | "drew" => "draw",
        "driven" | "drove" => "drive",
        "ate" | "eaten" => "eat",
        "fell" => "fall",
        "fed" => "feed",
        "felt" => "feel",
        "fought" => "fight",
        "found" => "find",
        "flew" | "flown" => "fly",
        "feet" => "foot",
        "forgot" | "forgotten" => "forget",
        "froze" | "frozen" => "freeze",
        "got" | "gotten" => "get",
        "gave" | "given" => "give",
        "gone" | "went" => "go",
        "grew" | "grown" => "grow",
        "heard" => "hear",
        "hid" | "hidden" => "hide",
        "held" => "hold",
        "kept" => "keep",
        "knew" | "known" => "know",
        "led" => "lead",
        "learnt" => "learn",
        "lent" => "lend",
        "lost" => "lose",
        "made" => "make",
        "men" => "man",
        "meant" => "mean",
        "met" => "meet",
        "mice" => "mouse",
        "paid" => "pay",
        "people" => "person",
        "ridden" | "rode" => "ride",
        "ran" => "run",
        "said" => "say",
        "saw" | "seen" => "see",
        "sold" => "sell",
        "sent" => "send",
        "shown" => "show",
        "sang" | "sung" => "sing",
        "sat" => "sit",
        "slept" => "sleep",
        "spoke" | "spoken" => "speak",
        "spent" => "spend",
        "stood" => "stand",
        "stole" | "stolen" => "steal",
        "swam" => "swim",
        "taken" | "took" => "take",
        "taught" => "teach",
        "told" => "tell",
        "thought" => "think",
        "threw" | "thrown" => "throw",
        "teeth" => "tooth",
        "understood" => "understand",
        "woke" => "wake",
        "wore" | "worn" => "wear",
        "wives" => "wife",
        "won" => "win",
        "women" => "woman",
        "written" | "wrote" => "write",
        regular => regular,
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn stop_words_are_sorted() {
        assert!(super::STOP_WORDS.is_sorted());
    }
}
