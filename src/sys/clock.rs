//! The current time.

/// The length of a day in seconds.
pub const DAY: i64 = 86_400;

/// Seconds since the Unix epoch.
pub fn now() -> i64 {
    jiff::Timestamp::now().as_second()
}
