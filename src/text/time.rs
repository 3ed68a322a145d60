//! Times as files hold them.

use jiff::Timestamp;
use jiff::civil::DateTime;
use jiff::tz::TimeZone;

/// ISO 8601, to the second, in UTC.
pub fn iso(seconds: i64) -> String {
    Timestamp::from_second(seconds)
        .map(|time| time.to_string())
        .unwrap_or_default()
}

/// An ISO 8601 time or date, in seconds since the epoch. One without an offset is taken as UTC.
pub fn parse(text: &str) -> Option<i64> {
    let text = text.trim().to_uppercase();
    let without_offset = || {
        Some(
            text.parse::<DateTime>()
                .ok()?
                .to_zoned(TimeZone::UTC)
                .ok()?
                .timestamp(),
        )
    };
    text.parse::<Timestamp>()
        .ok()
        .or_else(without_offset)
        .map(Timestamp::as_second)
}
