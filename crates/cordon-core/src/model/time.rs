//! A timestamp, as stored and as sent.

use std::{fmt, str::FromStr, time::SystemTime};

use jiff::Timestamp;
use serde::{Deserialize, Deserializer, Serialize, Serializer, de::Error};
use utoipa::ToSchema;

/// An RFC 3339 time, kept to the millisecond.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, ToSchema)]
#[schema(value_type = String, format = DateTime)]
pub struct Time(i64);

impl Time {
    pub const fn from_millis(millis: i64) -> Self {
        Self(millis)
    }

    pub const fn millis(self) -> i64 {
        self.0
    }

    #[must_use]
    pub fn plus_seconds(self, seconds: u32) -> Self {
        self.plus_millis(i64::from(seconds) * 1000)
    }

    #[must_use]
    pub fn plus_millis(self, millis: i64) -> Self {
        Self(self.0.saturating_add(millis))
    }

    /// The day in UTC, as `2027-01-31`.
    pub fn format_date(self) -> String {
        self.to_timestamp().strftime("%F").to_string()
    }

    fn to_timestamp(self) -> Timestamp {
        Timestamp::from_millisecond(self.0).unwrap_or(Timestamp::MAX)
    }
}

impl From<SystemTime> for Time {
    fn from(time: SystemTime) -> Self {
        Self(Timestamp::try_from(time).map_or(0, Timestamp::as_millisecond))
    }
}

impl FromStr for Time {
    type Err = &'static str;

    /// A bare date means midnight UTC.
    fn from_str(text: &str) -> Result<Self, Self::Err> {
        const YEAR_ZERO_MILLIS: i64 = -62_167_219_200_000;
        // The last days of year 9999, which often stand for "never", are past the library's range.
        let text = if text.starts_with("9999-12-3") { "9999-12-30" } else { text };
        let parsed: Result<Timestamp, _> =
            if text.len() == "2027-01-31".len() { format!("{text}T00:00:00Z").parse() } else { text.parse() };
        parsed
            .ok()
            .map(|timestamp| Self(timestamp.as_millisecond()))
            .filter(|time| time.0 >= YEAR_ZERO_MILLIS)
            .ok_or("not a time, expected RFC 3339, such as 2027-01-31T09:30:00Z")
    }
}

impl fmt::Display for Time {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}", self.to_timestamp())
    }
}

impl Serialize for Time {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for Time {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        String::deserialize(deserializer)?.parse().map_err(D::Error::custom)
    }
}
