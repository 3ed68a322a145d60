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

/// How long before `now` a time is, as in `5m`, `3h` or `12d`.
pub fn age(time: i64, now: i64) -> String {
    const MINUTE: i64 = 60;
    const HOUR: i64 = 60 * MINUTE;
    const DAY: i64 = 24 * HOUR;

    let seconds = now.saturating_sub(time).max(0);

    if seconds < HOUR {
        format!("{}m", seconds / MINUTE)
    } else if seconds < DAY {
        format!("{}h", seconds / HOUR)
    } else {
        format!("{}d", seconds / DAY)
    }
}
