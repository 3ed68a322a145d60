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
    if let Ok(timestamp) = text.parse::<Timestamp>() {
        return Some(timestamp.as_second());
    }

    let without_offset: DateTime = text.parse().ok()?;
    let in_utc = without_offset.to_zoned(TimeZone::UTC).ok()?;
    Some(in_utc.timestamp().as_second())
}
