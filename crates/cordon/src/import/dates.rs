//! Parses common date formats. A date without an offset is in UTC, so that results do not depend on the time zone.

use clap::ValueEnum;
use cordon_client::Time;
use jiff::{
    Timestamp,
    civil::{self, Date, DateTime},
    fmt::{rfc2822, strtime},
    tz::Offset,
};

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum DateOrder {
    DayFirst,
    MonthFirst,
}

const UNAMBIGUOUS_DATE_FORMATS: &[&str] = &[
    "%Y-%m-%d",
    "%Y/%m/%d",
    "%Y.%m.%d",
    "%d %b %Y",
    "%d %B %Y",
    "%d-%b-%Y",
    "%b %d, %Y",
    "%B %d, %Y",
    "%b %d %Y",
    "%B %d %Y",
];
const DAY_FIRST_FORMATS: &[&str] = &["%d/%m/%Y", "%d-%m-%Y", "%d.%m.%Y"];
/// Excludes dots, which are used only in day-first dates.
const MONTH_FIRST_FORMATS: &[&str] = &["%m/%d/%Y", "%m-%d-%Y"];
const TIME_FORMATS: &[&str] = &["%H:%M:%S%.f", "%H:%M", "%I:%M:%S %p", "%I:%M %p"];

/// The error message is a predicate, to which the caller prepends the field's name.
pub fn parse_date(text: &str, order: Option<DateOrder>) -> Result<Time, &'static str> {
    let text = text.trim();
    if text.parse::<f64>().is_ok() {
        return parse_numeric_date(text)
            .ok_or("is a number that is not Unix time: format the column as a date, like 2027-01-31");
    }
    let with_offset =
        text.parse::<Timestamp>().ok().or_else(|| rfc2822::DateTimeParser::new().parse_timestamp(text).ok());
    if let Some(time) = with_offset.or_else(|| parse_with_formats(text, UNAMBIGUOUS_DATE_FORMATS)) {
        return Ok(Time::from_millis(time.as_millisecond()));
    }
    let time = match (parse_with_formats(text, DAY_FIRST_FORMATS), parse_with_formats(text, MONTH_FIRST_FORMATS), order)
    {
        (time, _, Some(DateOrder::DayFirst)) | (_, time, Some(DateOrder::MonthFirst)) => time,
        (Some(day_first), Some(month_first), None) if day_first != month_first => {
            return Err("could be day first or month first: add --dates day-first or --dates month-first");
        }
        (day_first, month_first, None) => day_first.or(month_first),
    };
    time.map(|time| Time::from_millis(time.as_millisecond()))
        .ok_or("is not a date with a four-digit year, such as 2027-01-31 or 2027-01-31T09:30:00Z")
}

/// Parses Unix time in seconds or milliseconds, or `20270131`. Rejects a spreadsheet's serial day number.
fn parse_numeric_date(text: &str) -> Option<Time> {
    let integer_part = text.split('.').next()?;
    let millis = match integer_part.len() {
        8 => to_utc_timestamp(Date::strptime("%Y%m%d", text).ok()?.into())?.as_millisecond(),
        9 | 10 => (text.parse::<f64>().ok()? * 1000.0).round() as i64,
        12 | 13 => integer_part.parse().ok()?,
        _ => return None,
    };
    Some(Time::from_millis(millis))
}

/// Parses a date in one of `date_formats`, followed by an optional time of day.
fn parse_with_formats(text: &str, date_formats: &[&str]) -> Option<Timestamp> {
    date_formats.iter().find_map(|format| {
        let (fields, length) = strtime::BrokenDownTime::parse_prefix(format, text).ok()?;
        let date = fields.to_date().ok().filter(|date| date.year() >= 1000)?;
        let time_text = text.get(length..)?.trim_start_matches([',', ' ', 'T']).trim_end_matches("UTC").trim();
        if time_text.is_empty() {
            return to_utc_timestamp(date.into());
        }
        to_utc_timestamp(
            date.to_datetime(TIME_FORMATS.iter().find_map(|format| civil::Time::strptime(format, time_text).ok())?),
        )
    })
}

fn to_utc_timestamp(time: DateTime) -> Option<Timestamp> {
    Offset::UTC.to_timestamp(time).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse_to_string(text: &str, order: Option<DateOrder>) -> Result<String, &'static str> {
        parse_date(text, order).map(|time| time.to_string())
    }

    #[test]
    fn equivalent_formats_parse_to_the_same_time() {
        let dates = ["2026-01-31", "2026/1/31", "31/01/2026", "1/31/2026", "31.01.2026", "31 Jan 2026", "31-Jan-2026"];
        for date in dates.into_iter().chain(["January 31, 2026", "31 january 2026", "20260131", "1769817600"]) {
            assert_eq!(parse_to_string(date, None).as_deref(), Ok("2026-01-31T00:00:00Z"), "{date}");
        }
        let times = ["2026-01-31 14:30", "2026-01-31T14:30:00.000", "2026-01-31 20:00:00+0530", "1/31/2026 2:30 PM"];
        for time in times.into_iter().chain(["Sat, 31 Jan 2026 09:30:00 -0500", "1769869800000"]) {
            assert_eq!(parse_to_string(time, None).as_deref(), Ok("2026-01-31T14:30:00Z"), "{time}");
        }
    }

    #[test]
    fn ambiguous_and_invalid_dates_are_rejected() {
        assert!(parse_to_string("01/02/2026", None).unwrap_err().contains("--dates"));
        assert_eq!(parse_to_string("01/02/2026", Some(DateOrder::DayFirst)).as_deref(), Ok("2026-02-01T00:00:00Z"));
        assert_eq!(parse_to_string("01/02/2026", Some(DateOrder::MonthFirst)).as_deref(), Ok("2026-01-02T00:00:00Z"));
        for invalid in ["31/01/26", "46053", "2026-02-30", "2026-01-31 14:30 EST", "soon", "NaN"] {
            assert!(parse_to_string(invalid, None).is_err(), "{invalid}");
        }
    }
}
