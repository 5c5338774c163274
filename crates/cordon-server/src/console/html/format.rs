//! Formats labels, counts, durations and ids as plain text.

use std::{fmt::Display, time::SystemTime};

use cordon_core::Time;

pub fn get_current_time() -> Time {
    SystemTime::now().into()
}

/// Formats `personal_finance` as "Personal finance".
pub fn format_label(name: impl Display) -> String {
    let label = name.to_string().replace('_', " ").replace("government id", "government ID");
    let mut characters = label.chars();
    characters.next().map(|first| first.to_uppercase().chain(characters).collect()).unwrap_or_default()
}

/// Formats 12345 as "12,345".
pub fn format_number(count: impl Display) -> String {
    let digits: Vec<char> = count.to_string().chars().collect();
    digits.rchunks(3).rev().map(String::from_iter).collect::<Vec<_>>().join(",")
}

/// Formats `count` with `noun`, pluralised as needed: "1 read", "2 memories".
pub fn format_count(count: impl Display, noun: &str) -> String {
    match (format_number(count), noun.strip_suffix("ry")) {
        (number, _) if number == "1" => format!("1 {noun}"),
        (number, Some(stem)) => format!("{number} {stem}ries"),
        (number, None) => format!("{number} {noun}s"),
    }
}

/// Formats `seconds` in the largest whole unit, rounded down.
pub fn format_duration(seconds: i64) -> String {
    let units = [(86_400, "day"), (3600, "hour"), (60, "minute")];
    let (unit_seconds, unit) =
        units.into_iter().find(|(unit_seconds, _)| seconds >= *unit_seconds).unwrap_or((1, "second"));
    format_count(seconds / unit_seconds, unit)
}

/// Returns the upper-case initial of `name`, for an avatar.
pub fn format_initial(name: &str) -> String {
    name.chars().find(char::is_ascii_alphanumeric).unwrap_or('?').to_ascii_uppercase().to_string()
}

/// Returns the last 8 characters of a UUID, which are random.
pub fn format_short_id(id: impl Display) -> String {
    id.to_string().chars().skip(28).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn formats_counts_durations_and_labels() {
        assert_eq!(
            [format_count(1, "memory"), format_count(1234, "memory"), format_count(0, "day")],
            ["1 memory", "1,234 memories", "0 days"]
        );
        assert_eq!(
            [format_duration(59), format_duration(60), format_duration(7199), format_duration(172_800)],
            ["59 seconds", "1 minute", "1 hour", "2 days"]
        );
        assert_eq!(format_label("government_id"), "Government ID");
    }
}
