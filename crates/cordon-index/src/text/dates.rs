//! Parses the day, month or year that a query mentions. All dates are in UTC.

use jiff::civil::Date;
use jiff::tz::TimeZone;
use jiff::{Span, Timestamp, ToSpan};

const MILLISECONDS_PER_DAY: f64 = 86_400_000.0;
const DAYS_PER_YEAR: f64 = 365.2425;
/// The time constants of the exponential decay. Events are usually mentioned in the days after them, rarely before.
const DECAY_DAYS_AFTER: f64 = 7.0;
const DECAY_DAYS_BEFORE: f64 = 1.0;
/// Beyond this exponent the proximity is negligible, and is rounded to 0.
const MAX_DECAY_EXPONENT: f64 = 6.0;

#[rustfmt::skip]
const MONTHS: [&str; 12] = [
    "january", "february", "march", "april", "may", "june", "july", "august", "september", "october", "november",
    "december",
];

/// `start` and `end` are in days since the Unix epoch.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct DateRange {
    start: f64,
    end: f64,
    /// The query has no year, so the range recurs every year.
    is_yearly: bool,
}

impl DateRange {
    pub fn parse_query(words: &[String], now: i64) -> Option<Self> {
        let today = TimeZone::UTC.to_datetime(Timestamp::from_millisecond(now).ok()?).date();
        let words: Vec<&str> = words.iter().map(String::as_str).collect();
        let suffixes = || (0..words.len()).filter_map(|start| words.get(start..));
        // The most specific format takes precedence, regardless of its position in the query.
        let parsers =
            [parse_full_date, parse_month_with_year, parse_day_without_year, parse_month_or_year, parse_relative_date];
        parsers.into_iter().find_map(|parser| suffixes().find_map(|suffix| parser(suffix, today)))
    }

    /// Returns 1 inside the range, decaying exponentially to 0 outside it.
    pub fn compute_proximity(&self, milliseconds: i64) -> f32 {
        let mut day = milliseconds as f64 / MILLISECONDS_PER_DAY;
        if self.is_yearly {
            day -= ((day - self.start) / DAYS_PER_YEAR).round() * DAYS_PER_YEAR;
        }
        let decay_exponent = ((self.start - day) / DECAY_DAYS_BEFORE).max((day - self.end) / DECAY_DAYS_AFTER).max(0.0);
        if decay_exponent > MAX_DECAY_EXPONENT { 0.0 } else { (-decay_exponent).exp() as f32 }
    }

    fn new(start: Date, length: Span) -> Option<Self> {
        let to_epoch_days = |date: Date| date.duration_since(Date::constant(1970, 1, 1)).as_hours() as f64 / 24.0;
        Some(Self {
            start: to_epoch_days(start),
            end: to_epoch_days(start.checked_add(length).ok()?),
            is_yearly: false,
        })
    }

    fn into_yearly(self) -> Self {
        Self { is_yearly: true, ..self }
    }
}

/// "8 May 2023", "May 8th, 2023" or "2023-05-08".
fn parse_full_date(words: &[&str], _: Date) -> Option<DateRange> {
    let date = match words {
        [year, month, day, ..] if parse_year(year).is_some() => {
            Date::new(parse_year(year)?, month.parse().ok()?, parse_day(day)?)
        }
        _ => {
            let (month, day, rest) = parse_month_and_day(words)?;
            Date::new(parse_year(rest.first()?)?, month, day)
        }
    };
    DateRange::new(date.ok()?, 1.day())
}

fn parse_month_with_year(words: &[&str], _: Date) -> Option<DateRange> {
    let ([month, "of", year, ..] | [month, year, ..]) = words else { return None };
    DateRange::new(Date::new(parse_year(year)?, parse_month(month)?, 1).ok()?, 1.month())
}

fn parse_day_without_year(words: &[&str], today: Date) -> Option<DateRange> {
    let (month, day, _) = parse_month_and_day(words)?;
    DateRange::new(Date::new(today.year(), month, day).ok()?, 1.day()).map(DateRange::into_yearly)
}

/// Requires a preceding temporal word: "may" is also a verb, and "Server 2019" a product.
fn parse_month_or_year(words: &[&str], today: Date) -> Option<DateRange> {
    let [preceding_word, name, ..] = words else { return None };
    let is_season = matches!(*preceding_word, "spring" | "summer" | "autumn" | "fall" | "winter");
    if !is_season && !matches!(*preceding_word, "in" | "of" | "during" | "from" | "last" | "early" | "mid" | "late") {
        return None;
    }
    match parse_year(name) {
        Some(year) => DateRange::new(Date::new(year, 1, 1).ok()?, 1.year()),
        None => {
            DateRange::new(Date::new(today.year(), parse_month(name)?, 1).ok()?, 1.month()).map(DateRange::into_yearly)
        }
    }
}

fn parse_relative_date(words: &[&str], today: Date) -> Option<DateRange> {
    let (count, unit) = match words {
        ["today", ..] => (0, "day"),
        ["yesterday", ..] => (1, "day"),
        // "The last week of the project" is not last week.
        [_, _, "of", ..] => return None,
        ["this", unit, ..] => (0, *unit),
        ["last", unit, ..] => (1, *unit),
        [count, unit, "ago", ..] => (count.parse::<u8>().ok()?.into(), unit.trim_end_matches('s')),
        _ => return None,
    };
    let (current, length) = match unit {
        "day" => (today, 1.day()),
        "week" => (today.checked_sub(today.weekday().to_monday_zero_offset().days()).ok()?, 1.week()),
        "month" => (today.first_of_month(), 1.month()),
        "year" => (today.first_of_year(), 1.year()),
        _ => return None,
    };
    DateRange::new(current.checked_sub(length.checked_mul(count).ok()?).ok()?, length)
}

fn parse_month_and_day<'a>(words: &'a [&'a str]) -> Option<(i8, i8, &'a [&'a str])> {
    let ([first, "of", second, rest @ ..] | [first, second, rest @ ..]) = words else { return None };
    let parse_pair = |month: &str, day: &str| Some((parse_month(month)?, parse_day(day)?, rest));
    parse_pair(first, second).or_else(|| parse_pair(second, first))
}

pub(super) fn parse_month(word: &str) -> Option<i8> {
    let is_abbreviation = word.len() == 3 || word == "sept";
    (1..)
        .zip(MONTHS)
        .find(|(_, name)| *name == word || (is_abbreviation && name.starts_with(word)))
        .map(|(number, _)| number)
}

pub(super) fn parse_year(word: &str) -> Option<i16> {
    word.parse().ok().filter(|year| (1970..2100).contains(year))
}

fn parse_day(word: &str) -> Option<i8> {
    let digits = ["st", "nd", "rd", "th"].into_iter().find_map(|suffix| word.strip_suffix(suffix)).unwrap_or(word);
    digits.parse().ok().filter(|day| (1..=31).contains(day))
}

#[cfg(test)]
mod tests {
    use super::DateRange;
    use crate::text::split_words;

    fn parse_noon_timestamp(date: &str) -> i64 {
        format!("{date}T12:00:00Z").parse::<jiff::Timestamp>().unwrap().as_millisecond()
    }

    fn parse_range(query: &str) -> Option<DateRange> {
        DateRange::parse_query(&split_words(query), parse_noon_timestamp("2024-03-14"))
    }

    #[test]
    fn equivalent_formats_parse_to_the_same_day() {
        let day = parse_range("on 13 March 2024");
        assert!(day.is_some());
        for query in ["March 13th, 2024", "the 13th of mar 2024", "2024-03-13", "yesterday", "1 day ago"] {
            assert_eq!(parse_range(query), day, "{query}");
        }
    }

    #[test]
    fn proximity_is_one_inside_the_range_and_zero_well_before_it() {
        for (query, inside, outside) in [
            ("in May 2023", "2023-05-31", "2023-04-20"),
            ("in June", "2019-06-15", "2019-05-15"),
            ("during 2022", "2022-12-31", "2021-12-01"),
            ("last week", "2024-03-04", "2024-02-20"),
        ] {
            let date_range = parse_range(query).unwrap();
            assert_eq!(date_range.compute_proximity(parse_noon_timestamp(inside)), 1.0, "{query}");
            assert_eq!(date_range.compute_proximity(parse_noon_timestamp(outside)), 0.0, "{query}");
        }
    }

    #[test]
    fn other_numbers_and_verbs_are_not_dates() {
        for query in ["may I upgrade SQL Server 2019", "the last week of the sprint", "2023-13-45"] {
            assert_eq!(parse_range(query), None, "{query}");
        }
    }
}
