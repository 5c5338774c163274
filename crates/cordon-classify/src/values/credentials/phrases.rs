//! Secrets made of words: alphabetic passwords, passphrases, spelled-out passwords and recovery phrases.

use std::ops::Range;

use super::token::{Token, is_after_copula, is_uncommon_word};
use crate::text::bytes;
use crate::text::chars::{is_letter, is_letter_or_digit, is_unspaced_script};
use crate::text::str_ext::StrExt;
use crate::values::context::{CHANGE_VERBS, SECRET_WORDS};
use crate::values::proximity::LabelProximity;
use crate::values::vocabulary::{
    COMMON_WORDS, COMPLEMENT_PREPOSITIONS, FILLER_WORDS, FUNCTION_WORDS, METADATA_SUFFIXES,
};
use crate::values::word_set::WordSet;
use crate::values::words::{find_word_before, get_clause_before, get_word_after, is_capitalised};

const MIN_RECOVERY_PHRASE_BYTES: usize = 56;
const ADJECTIVE_SUFFIXES: [&str; 14] =
    ["ed", "ing", "ble", "ly", "ive", "ous", "ful", "less", "ory", "ent", "ant", "tion", "al", "ic"];
static CLAUSE_OPENERS: WordSet = WordSet::new(
    "and but all with for if so until now btw no lowercase which when then because though same please unless
    like und y et e en",
);
static PASSWORD_PROMPT_WORDS: WordSet =
    WordSet::new("unlock unlocks password passphrase locked prompt prompted screensaver");
static NUMBER_NAMES: WordSet = WordSet::new("zero one two three four five six seven eight nine ten");
static CHARACTER_NAMES: WordSet = WordSet::new(
    "capital uppercase lowercase upper lower case big small double hash pound bang exclamation question mark point
    dollar sign underscore dash hyphen dot star asterisk percent ampersand plus alpha bravo charlie delta echo
    foxtrot golf hotel india juliet kilo lima mike november oscar papa quebec romeo sierra tango uniform victor
    whiskey xray yankee zulu",
);

/// A password of only letters is identified by its position: directly after a copula, and at the end of its clause.
pub(crate) fn match_alphabetic_password(
    text: &str,
    token: &Token<'_>,
    proximity: LabelProximity,
) -> Option<Range<usize>> {
    let Token { span, text: word, is_quoted, .. } = token;
    let contains_label = word.split(['-', '_', ' ']).count() < 3
        && ["assw", "ASSW", "ecret", "ECRET", "oken", "redential"].iter().any(|name| word.contains(name));
    let is_joined_phrase =
        word.split(['-', '.', '+']).filter(|part| part.len() >= 3 && !FUNCTION_WORDS.contains(part)).count() >= 3
            || word.len() >= 10
                && word.contains('-')
                && word.slice_from(1).contains(char::is_uppercase)
                && is_after_copula(text, span.start);
    let is_assigned_value = proximity == LabelProximity::Assigned && text.byte_before(span.start, 1) == b'=';
    if *is_quoted || is_assigned_value {
        let is_code_span = text.byte_before(span.start, 1) == b'`' && !is_after_copula(text, span.start - 1);
        let is_argument = !is_quoted && b",)".contains(&text.byte_at(span.end));
        return (is_uncommon_word(word) && !contains_label && !is_code_span && !is_argument).then(|| span.clone());
    }
    if is_joined_phrase && !contains_label && word.split('-').filter(|part| COMMON_WORDS.contains(part)).count() < 2 {
        return Some(span.clone());
    }
    if !(is_after_copula(text, span.start) || is_after_change_verb(text, span.start))
        || !word.trim_end_matches('!').chars().all(is_letter)
        || contains_label
    {
        return None;
    }
    let mut end = span.end;
    let mut words = vec![word.trim_end_matches('!')];
    let is_before_preposition = proximity == LabelProximity::Stated
        && word.len() >= 7
        && matches!(get_word_after(text, end), "on" | "in" | "at")
        && !word.ends_with(['s', 'n']);
    while !is_before_preposition && !is_clause_end(text, end, proximity) {
        let next = get_word_after(text, end);
        let number_end = text.find_run_end(end + 1, 5, |byte| byte.is_ascii_digit());
        // `Sunflower Field 22`
        if number_end > end + 1
            && proximity == LabelProximity::Stated
            && words.iter().all(|word| is_capitalised(word) && is_uncommon_word(word))
            && is_clause_end(text, number_end, proximity)
        {
            return Some(span.start..number_end);
        }
        if next.is_empty() || words.len() == 10 || text.byte_at(end) != b' ' {
            return None;
        }
        words.push(next);
        end += 1 + next.len();
    }
    let is_password = match words.as_slice() {
        [word] => {
            is_uncommon_word(word)
                && word.len() >= 5
                && !is_adjective_like(word)
                && is_predicate_of_label(text, span.start, word, proximity)
        }
        [first, second] => {
            [first, second]
                .iter()
                .all(|word| is_uncommon_word(word) && !is_adjective_like(word) && !METADATA_SUFFIXES.contains(word))
                && proximity == LabelProximity::Stated
                && is_predicate_of_label(text, span.start, first, proximity)
        }
        [first, ..] => {
            !is_adjective_like(first)
                && words.iter().filter(|word| COMMON_WORDS.contains(word)).count() * 4 <= words.len()
                && !words.iter().any(|word| FUNCTION_WORDS.contains(word))
        }
        [] => false,
    };
    is_password.then_some(span.start..end)
}

/// "I changed the password to sunflower."
fn is_after_change_verb(text: &str, start: usize) -> bool {
    let clause = get_clause_before(text, start, 64);
    clause.ends_with(" to ") && CHANGE_VERBS.matches_any_word_in(clause)
}

fn is_adjective_like(word: &str) -> bool {
    !is_capitalised(word) && word.len() < 14 && ADJECTIVE_SUFFIXES.iter().any(|suffix| word.ends_with(suffix))
}

/// Excludes a field's type (`password: Masked,`), and a predicate that belongs to a later subject.
fn is_predicate_of_label(text: &str, start: usize, word: &str, proximity: LabelProximity) -> bool {
    if proximity == LabelProximity::Assigned {
        let end = start + word.len();
        let is_declaration =
            b",;)".contains(&text.byte_at(end)) && (is_capitalised(word) || b"\r\n".contains(&text.byte_at(end + 1)));
        return !is_declaration && !text.window_before(start, 3).contains(" = ");
    }
    let clause = text.window_before(start, 48).to_lowercase();
    let split_at_label = ["password", "passphrase", "pw"].iter().filter_map(|label| clause.rsplit_once(label)).next();
    split_at_label.is_none_or(|(_, between)| {
        let mut words = between.split_whitespace();
        !between.contains([',', ';'])
            && (words.clone().filter(|word| !FILLER_WORDS.contains(word)).count() <= 1
                || words.next().is_some_and(|word| word == "is" || COMPLEMENT_PREPOSITIONS.contains(word)))
    })
}

fn is_clause_end(text: &str, offset: usize, proximity: LabelProximity) -> bool {
    let next = text.char_at(offset);
    let after_space = text.find_run_end(offset, 4, |byte| byte == b' ');
    matches!(next, '.' | ',' | ';' | ')' | '!' | '<' | '"' | '&')
        || is_unspaced_script(next)
        || b"\0\r\n(|#-".contains(&text.byte_at(after_space)) && (after_space > offset || next != '(')
        || proximity != LabelProximity::Assigned && CLAUSE_OPENERS.contains(get_word_after(text, offset))
}

/// Matches the clause after the word "passphrase": `the passphrase purple otters juggle at dawn`.
pub(crate) fn match_passphrase_at(text: &str, start: usize) -> Option<Range<usize>> {
    let preceding = text.window_before(start, 40);
    let is_introduced = preceding.ends_with("the passphrase ")
        || preceding.contains("phrase") && (is_after_copula(text, start) || is_after_change_verb(text, start));
    let first = get_word_after(text, start);
    if !is_introduced
        || is_adjective_like(first)
        || METADATA_SUFFIXES.contains(first)
        || (COMMON_WORDS.contains(first)
            && !NUMBER_NAMES.contains(first)
            && !(preceding.ends_with(": ") && matches!(first, "the" | "my")))
    {
        return None;
    }
    let mut end = start + first.len();
    let mut word_count = 1;
    let mut common_count = 0;
    while !is_clause_end(text, end, LabelProximity::Stated) {
        let next = get_word_after(text, end);
        if next.is_empty() || word_count >= 10 || text.byte_at(end) != b' ' {
            return None;
        }
        end += 1 + next.len();
        word_count += 1;
        common_count += usize::from(COMMON_WORDS.contains(next));
    }
    (word_count >= 4 && common_count * 3 <= word_count).then_some(start..end)
}

/// `capital K, e, s, t, four, two, hash`
pub(crate) fn match_spelled_password_at(text: &str, start: usize) -> Option<Range<usize>> {
    let mut offset = start;
    let mut end = start;
    let mut word_count = 0;
    while word_count < 64 {
        let name = text.slice(offset..text.find_run_end(offset, 12, |byte| byte.is_ascii_alphanumeric()));
        if name.len() != 1 && !NUMBER_NAMES.contains(name) && !CHARACTER_NAMES.contains(name) {
            break;
        }
        end = offset + name.len();
        word_count += 1;
        offset = text.find_run_end(end, 3, |byte| b" ,-".contains(&byte));
    }
    (word_count >= 6).then_some(start..end)
}

/// Matches twelve or more short words with no function words between them, optionally numbered.
pub(crate) fn match_recovery_phrase_at(text: &str, start: usize) -> Option<Range<usize>> {
    let mut offset = start;
    let mut end = start;
    let mut word_count = 0;
    let mut common_count = 0;
    while word_count < 25 {
        let word_end = text.find_run_end(
            offset + usize::from(text.byte_at(offset).is_ascii_uppercase() && is_capitalised(text.slice_from(start))),
            10,
            |byte| byte.is_ascii_lowercase(),
        );
        let word = text.slice(offset..word_end);
        if !(3..=8).contains(&word.len()) || is_letter_or_digit(text.char_at(word_end)) || FUNCTION_WORDS.contains(word)
        {
            break;
        }
        end = word_end;
        word_count += 1;
        common_count += usize::from(COMMON_WORDS.contains(word));
        offset = text.find_run_end(end, 12, |byte| b" ,\t\r\n-".contains(&byte));
        let number_end = text.find_run_end(offset, 2, |byte| byte.is_ascii_digit());
        if number_end > offset {
            offset = text.find_run_end(number_end, 3, |byte| b".): ".contains(&byte));
        }
    }
    (word_count >= 12 && common_count * 3 <= word_count).then_some(start..end)
}

/// Without a label, the words must be separated only by spaces, and at most a quarter may be common or inflected.
pub(crate) fn find_unlabelled_recovery_phrases(text: &str) -> impl Iterator<Item = Range<usize>> {
    let segments = bytes::find_long_runs(text, MIN_RECOVERY_PHRASE_BYTES, |block| {
        let spaces = bytes::compute_bitmask(block, |byte| byte == b' ');
        let before_short_word = spaces & (spaces >> 1 | spaces >> 2 | spaces >> 3);
        (spaces | bytes::compute_bitmask(block, |byte| byte.is_ascii_lowercase())) & !before_short_word
    });
    segments.filter_map(|segment| {
        let (mut start, mut offset, mut word_count) = (segment.start, segment.start, 0);
        for word in text.slice(segment).as_bytes().split(|&byte| byte == b' ') {
            offset += word.len() + 1;
            let is_wordlist_shaped =
                (3..=8).contains(&word.len()) && !matches!(word, b"the" | b"and" | b"for" | b"with" | b"that");
            if is_wordlist_shaped {
                word_count += 1;
            } else {
                start = offset;
                word_count = 0;
            }
            if word_count == 12 {
                let phrase = match_unlabelled_recovery_phrase_at(text, start);
                if phrase.is_some() {
                    return phrase;
                }
                start += get_word_after(text, start).len() + 1;
                word_count -= 1;
            }
        }
        None
    })
}

pub(crate) fn match_unlabelled_recovery_phrase_at(text: &str, start: usize) -> Option<Range<usize>> {
    let phrase = match_recovery_phrase_at(text, start)?;
    let words = || text.slice(phrase.clone()).split(|character| !is_letter(character)).filter(|word| !word.is_empty());
    let is_common_or_inflected = |word: &&str| {
        COMMON_WORDS.contains(word)
            || word.ends_with("ed")
            || word.ends_with("ing")
            || word.ends_with('s') && !word.ends_with("ss")
    };
    (!is_capitalised(text.slice_from(start)) && words().filter(is_common_or_inflected).count() * 4 <= words().count())
        .then_some(phrase)
}

/// Whether all of `text` is a few uncommon lower-case words. Applies under a title that contains a password label.
pub(crate) fn is_bare_passphrase(text: &str) -> bool {
    let mut words = text.trim_end().split([' ', '-']);
    (6..80).contains(&text.len())
        && words.all(|word| word.chars().all(char::is_lowercase) && is_uncommon_word(word) && !word.ends_with("ed"))
}

/// "To unlock it, type followspot and press enter".
pub(crate) fn match_typed_word_at(text: &str, start: usize) -> Option<Range<usize>> {
    if !matches!(text.as_bytes().get(start.wrapping_sub(3)..start), Some(b"pe " | b"er ")) {
        return None;
    }
    let word = get_word_after(text, start);
    let end = start + word.len();
    let is_typed = matches!(text.slice(find_word_before(text, start)), "type" | "enter")
        && matches!(get_word_after(text, end), "" | "and" | "then" | "at" | "when")
        && is_secret_like_word(word)
        && PASSWORD_PROMPT_WORDS.matches_any_word_in(get_clause_before(text, start, 80));
    is_typed.then_some(start..end)
}

/// "We use letmein as the password."
pub(crate) fn match_word_used_as_password(text: &str, label_start: usize) -> Option<Range<usize>> {
    let clause = get_clause_before(text, label_start, 48);
    let mut words = clause.rsplit(' ').take(6).skip_while(|word| *word != "as").skip(1);
    let (word, verb) = (words.next()?, words.next()?);
    let start = label_start - clause.len() + clause.rfind(word)?;
    (matches!(verb, "use" | "uses" | "used" | "Use") && is_secret_like_word(word)).then_some(start..start + word.len())
}

/// Matches a lower-case word that ends its clause, in a position where only a password would: after `pw` or `dana /`.
pub(crate) fn match_clause_final_word_at(text: &str, start: usize) -> Option<Range<usize>> {
    let word = get_word_after(text, start);
    let end = start + word.len();
    let is_secret = word.len() >= 8
        && !is_capitalised(word)
        && is_secret_like_word(word)
        && !word.ends_with('s')
        && !METADATA_SUFFIXES.contains(word);
    (is_secret && is_clause_end(text, end, LabelProximity::Assigned) && !text.byte_at(end + 1).is_ascii_alphanumeric())
        .then_some(start..end)
}

fn is_secret_like_word(word: &str) -> bool {
    word.len() >= 6
        && word.chars().all(is_letter)
        && is_uncommon_word(word)
        && !is_adjective_like(word)
        && !SECRET_WORDS.contains(word)
}
