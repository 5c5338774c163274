//! Codes and personal numbers without a listed label, classified by their context words.

use std::ops::Range;

use cordon_core::Category;

use crate::text::str_ext::StrExt;
use crate::values::context::{CHANGE_VERBS, CODE_WORDS, CandidateContext, LOCK_WORDS};
use crate::values::harmless::has_harmless_label;
use crate::values::hit::Hit;
use crate::values::identifiers::labelled_numbers::KEYPAD_VERBS;
use crate::values::kind::ValueKind;
use crate::values::labels::definitions::{HARMLESS_CODE_QUALIFIERS, PAYMENT_WORDS};
use crate::values::labels::matchers::match_value_at;
use crate::values::numbers::{is_token_fragment, is_year};
use crate::values::proximity::{LabelProximity, is_copula};
use crate::values::vocabulary::{COMMON_WORDS, NUMBER_DESIGNATORS, TECHNICAL_STEMS};
use crate::values::word_set::WordSet;
use crate::values::words::{
    count_digits, find_word_before, get_clause_before, get_word_after, is_capitalised, is_digits,
};

/// Words that introduce a short number that a person enters.
static CODE_LEAD_WORDS: WordSet = WordSet::new(
    "is was s now still its use try type enter punch press key dial with code pin combo combination es ist lautet est
    è é",
);

static LOGIN_WORDS: WordSet = WordSet::new("asks asked prompts prompted login log sign backup recovery spare locked");
static BANK_WORDS: WordSet = WordSet::new("bank banco banque banca wages salary payee beneficiary savings checking");
static PIN_WORDS: WordSet = WordSet::new("pin pins");
static KEYPAD_WORDS: WordSet =
    WordSet::new("keypad padlock lockbox keysafe keybox passcode combination disarm candado cadenas");
static MEASUREMENT_WORDS: WordSet = WordSet::new(
    "default timeout point buffer port size limit threshold interval count total width height weight capacity rate
    number model extension ext version budget cost price quote",
);
static DIAL_DIRECTIONS: WordSet = WordSet::new("left right l r clockwise anticlockwise counterclockwise links rechts");
static OWNER_WORDS: WordSet =
    WordSet::new("her his my hers mine she he mum mom dad wife husband son daughter mr mrs ms dob born");
static IDENTITY_DOCUMENT_WORDS: WordSet = WordSet::new(
    "identity identification id citizen citizenship national nationality immigration visa permit residence residency
    pension tax taxpayer insurance insurer insured social welfare benefits government voter military veteran licence
    license passport ppt clinic hospital patient medical refugee asylum seaman identidad identité identidade identità",
);
static GOVERNMENT_WORDS: WordSet = WordSet::new(
    "citizen citizenship nationality immigration residency pension taxpayer welfare voter refugee asylum kyc dob ppt
    identidad identité identidade identità",
);

/// Matches the code or personal number that starts at `start`.
pub(crate) fn match_unlabelled_number_at(
    context: CandidateContext<'_>,
    start: usize,
    has_identity_label: bool,
) -> Option<Hit> {
    let text = context.text;
    let previous_word = text.slice(find_word_before(text, start));
    // A number that follows another number is in a table, where no word refers to it.
    if is_digits(previous_word) || text.matches_at(start, "0x") {
        return None;
    }
    if let Some(span) =
        match_access_code_at(context, start, previous_word).or_else(|| match_dial_combination_at(context, start))
    {
        return Some(Hit::credential(span));
    }
    if let Some(span) = match_birth_date_after_name(text, start) {
        return Some(Hit::contact(span));
    }
    if count_digits(text.window_after(start, 20)) < 6 {
        return None;
    }
    let span = match_value_at(text, start, ValueKind::Identity, LabelProximity::Distant)?;
    let previous_word = if is_copula(previous_word) {
        text.slice(find_word_before(text, find_word_before(text, start).start))
    } else {
        previous_word
    };
    if has_harmless_label(text, start, 0, LabelProximity::SameSentence) || is_token_fragment(text, &span) {
        return None;
    }
    let has_possessive_name =
        || get_clause_before(text, start, 40).split(' ').any(|word| is_capitalised(word) && word.ends_with("'s"));
    let has_owner = || {
        context.has_word_before(&span, &OWNER_WORDS)
            || has_possessive_name() && context.has_word_before(&span, &IDENTITY_DOCUMENT_WORDS)
    };
    let is_acronym = (2..=6).contains(&previous_word.len())
        && !previous_word.contains(char::is_lowercase)
        && !TECHNICAL_STEMS.contains(previous_word);
    let has_designator = is_acronym && count_digits(previous_word) == 0 || NUMBER_DESIGNATORS.contains(previous_word);
    let category = if context.has_word_before(&span, &BANK_WORDS)
        || context.has_word_before(&span, &PAYMENT_WORDS) && has_owner()
    {
        Category::FinancialAccount
    } else if context.has_word_in_sentence(&span, &GOVERNMENT_WORDS)
        || has_identity_label && is_acronym
        || has_owner() && (has_designator || context.has_word_in_sentence(&span, &IDENTITY_DOCUMENT_WORDS))
    {
        Category::GovernmentId
    } else {
        return None;
    };
    Some(Hit { span, category })
}

fn match_access_code_at(context: CandidateContext<'_>, start: usize, previous_word: &str) -> Option<Range<usize>> {
    let text = context.text;
    let empty_span = start..start;
    let has_code_lead_word = CODE_LEAD_WORDS.contains(previous_word)
        || text.window_before(start, 2) == ": "
        || LOCK_WORDS.contains(previous_word)
            && !matches!(previous_word.to_ascii_lowercase().as_str(), "building" | "locker" | "entry" | "till")
        || matches!(previous_word, "to" | "in") && context.has_word_before(&empty_span, &CHANGE_VERBS)
        || previous_word == "in" && KEYPAD_VERBS.contains(text.slice(find_word_before(text, start.saturating_sub(3))));
    let digits_end = text.find_run_end(start, 8, |byte| byte.is_ascii_digit());
    let ends_with_hash = text.byte_at(digits_end) == b'#' && !text.byte_at(digits_end + 1).is_ascii_alphanumeric();
    if !has_code_lead_word && !ends_with_hash {
        return None;
    }
    let span = match_value_at(text, start, ValueKind::Pin, LabelProximity::Adjacent)?;
    let code = text.slice(span.clone());
    let is_time = code.len() == 4 && (code.ends_with("00") || code.ends_with("30")) || is_year(code);
    let is_other_code =
        HARMLESS_CODE_QUALIFIERS.contains(text.slice(find_word_before(text, find_word_before(text, start).start)));
    let is_subject = is_copula(get_word_after(text, span.end)) && LOCK_WORDS.contains(previous_word);
    if code.len() > 10 || is_subject || is_time || is_other_code || is_token_fragment(text, &span) {
        return None;
    }
    let is_instruction =
        ends_with_hash || matches!(previous_word.to_ascii_lowercase().as_str(), "type" | "enter" | "punch" | "in");
    let is_code = context.has_word_nearby(&span, &LOCK_WORDS)
        && (is_instruction
            || context.has_word_in_sentence(&span, &LOCK_WORDS)
            || context.has_word_nearby(&span, &CODE_WORDS))
        || context.has_word_before(&span, &PIN_WORDS)
        || context.has_word_nearby(&span, &KEYPAD_WORDS)
        || context.has_word_before(&span, &CODE_WORDS)
            && context.has_word_before(&span, &LOGIN_WORDS)
            && !context.has_word_before(&span, &HARMLESS_CODE_QUALIFIERS);
    let is_measurement =
        || context.has_word_in_sentence(&span, &MEASUREMENT_WORDS) && !context.has_word_before(&span, &CODE_WORDS);
    (is_code && !is_measurement() && !has_harmless_label(text, start, 0, LabelProximity::SameSentence)).then_some(span)
}

/// `24 left, 61 right, 9 left`, or `24-61-9` after the word "safe".
fn match_dial_combination_at(context: CandidateContext<'_>, start: usize) -> Option<Range<usize>> {
    let text = context.text;
    let mut offset = start;
    let mut end = start;
    let mut number_count = 0;
    let mut turn_count = 0;
    while number_count < 6 {
        let number_end = text.find_run_end(offset, 3, |byte| byte.is_ascii_digit());
        if number_end - offset > 2 || !is_digits(text.slice(offset..number_end)) {
            break;
        }
        end = number_end;
        number_count += 1;
        let word_start = text.find_run_end(end, 2, |byte| b" ,-".contains(&byte));
        let word = get_word_after(text, word_start);
        if DIAL_DIRECTIONS.contains(word) {
            end = word_start + word.len();
            turn_count += 1;
        }
        offset = text.find_run_end(end, 2, |byte| b" ,-".contains(&byte));
    }
    let span = start..end;
    let is_combination = number_count >= 3
        && (turn_count >= 2 && context.has_word_nearby(&span, &LOCK_WORDS)
            || context.has_word_before(&span, &KEYPAD_WORDS));
    is_combination.then_some(span)
}

/// Matches a full date from 1925 to 1999 in brackets or commas after a full name: `Dana Whitlock (03/05/1984)`.
fn match_birth_date_after_name(text: &str, start: usize) -> Option<Range<usize>> {
    let before = text.window_before(start, 48);
    let names = before.strip_suffix(" (").or_else(|| before.strip_suffix(", "))?;
    let is_name = |word: &&str| {
        is_capitalised(word)
            && word.chars().skip(1).all(char::is_lowercase)
            && word.len() > 2
            && !COMMON_WORDS.contains(word)
    };
    if names.rsplit([' ', '\n']).take(2).filter(is_name).count() < 2 {
        return None;
    }
    let date = match_value_at(text, start, ValueKind::BirthDate, LabelProximity::SameSentence)?;
    let mut numbers = text.slice(date.clone()).split(|character: char| !character.is_ascii_digit());
    (numbers.any(|year| is_year(year) && ("1925".."2000").contains(&year)) && b"),".contains(&text.byte_at(date.end)))
        .then_some(date)
}
