//! Dates that follow a birth-date label.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use crate::text::chars::is_letter;
use crate::text::str_ext::StrExt;
use crate::values::patterns::compile_regex;
use crate::values::proximity::LabelProximity;
use crate::values::word_set::WordSet;
use crate::values::words::is_word_start;

/// The first three letters of month names, in the languages of the labels.
static MONTH_PREFIXES: WordSet = WordSet::new(
    "jan feb mar apr may jun jul aug sep oct nov dec mär mai okt dez ene abr ago dic fév fev avr jui aoû aou déc gen
    mag giu lug set ott out maa mei maj des sty lut kwi cze lip sie wrz paź lis gru oca şub nis haz tem ağu eyl eki
    kas ara янв фев мар апр мая июн июл авг сен окт ноя дек agu jän",
);

const HOLIDAY_PATTERN: &str = "christmas|boxing|new year'?s|valentine'?s|halloween";
static HOLIDAYS_AND_ROMAN_MONTHS: WordSet =
    WordSet::new("christmas boxing new valentine valentines halloween iii vii viii xii");

static NON_PERSON_SUBJECTS: WordSet =
    WordSet::new("project idea company product library repo repository service brand startup language tool");

static DATE_REGEX: LazyLock<Regex> = LazyLock::new(|| {
    let month = r"[A-Za-zÀ-ſА-я]{3,12}\.?";
    let spoken_day = r"(?:(?:twenty|thirty)[ -])?[a-z]{3,9}(?:st|nd|rd|th)";
    let day = format!(r"(?:[0-9]{{1,2}}(?:st|nd|rd|th|er|º|°|\.)?|{spoken_day})");
    let year =
        r"(?:(?:19|20)[0-9]{2}|'?[0-9]{2}|nineteen [a-z]+(?:[ -](?:one|two|three|four|five|six|seven|eight|nine))?)";
    compile_regex(&format!(
        "^(?:[0-9]{{4}} ?[-/.年년] ?[0-9]{{1,2}} ?[-/.月월] ?[0-9]{{1,2}}(?: ?[日일])?\
         |[0-9]{{1,2}}年[0-9]{{1,2}}月[0-9]{{1,2}}日\
         |[0-9]{{1,2}} ?[-/. ] ?[0-9]{{1,2}} ?[-/. ] ?{year}\
         |{day}[ /-]?(?:of |de )?{month},?[ /-]?(?:del? |of )?{year}\
         |[0-9]{{1,2}}[. /-]+(?i:[ivx]{{1,4}})[. /-]+{year}\
         |(?i:{HOLIDAY_PATTERN})(?i: eve| day)?,? (?:of |in )?{year}\
         |{month} (?:the )?{day},? {year}\
         |(?:19|20)[0-9]{{2}}[ .-]+{month}[ -][0-9]{{1,2}})"
    ))
});

pub(crate) fn match_birth_date_at(text: &str, start: usize, proximity: LabelProximity) -> Option<Range<usize>> {
    let word = text.slice(start..text.find_char_run_end(start, 16, is_letter));
    let may_start_date =
        word.is_empty() || is_month(word) || ["st", "nd", "rd", "th", "ty"].iter().any(|suffix| word.ends_with(suffix));
    if !may_start_date || !is_word_start(text, start) {
        return None;
    }
    let digits_end = text.find_run_end(start, 9, |byte| byte.is_ascii_digit());
    if proximity >= LabelProximity::Adjacent && matches!(digits_end - start, 6 | 8) {
        return Some(start..digits_end);
    }
    let date = DATE_REGEX.find(text.window_after(start, 64))?.as_str();
    let end = start + date.len();
    let mut words = date.split(|character| !is_letter(character)).filter(|word| word.chars().count() >= 3).peekable();
    let has_valid_month = words.peek().is_none() || words.any(is_month);
    // A recent date that is not adjacent to its label is more likely an appointment.
    let is_recent =
        date.split(|character: char| !character.is_ascii_digit()).any(|year| year.len() == 4 && year >= "2020");
    (has_valid_month
        && !has_non_person_subject(text, start)
        && !text.byte_at(end).is_ascii_digit()
        && text.byte_at(end) != b':'
        && (proximity >= LabelProximity::Adjacent || !is_recent))
        .then_some(start..end)
}

/// Whether `word` is a month's name or Roman numeral, or a holiday with a fixed date.
fn is_month(word: &str) -> bool {
    HOLIDAYS_AND_ROMAN_MONTHS.contains(word)
        || MONTH_PREFIXES.contains(word.slice(0..word.char_indices().nth(3).map_or(word.len(), |(offset, _)| offset)))
}

/// "The project was born on ..."
fn has_non_person_subject(text: &str, start: usize) -> bool {
    let subject = text.window_before(start, 32).split_once(" was born").map(|(subject, _)| subject);
    subject.is_some_and(|subject| NON_PERSON_SUBJECTS.contains(subject.rsplit(' ').next().unwrap_or(subject)))
}
