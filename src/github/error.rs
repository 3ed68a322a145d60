//! The ways in which a call to GitHub's API can fail.

use std::time::Duration;

use http::{HeaderMap, StatusCode};

use crate::error::Error;

/// GitHub asks for a minute's pause after a secondary rate limit that names no time.
const SECONDARY_LIMIT_WAIT: Duration = Duration::from_secs(60);

pub type ApiResult<T> = Result<T, ApiError>;

/// Why a call gave no usable answer, after any retries.
#[derive(Debug, thiserror::Error)]
pub enum ApiError {
    #[error("{request}: {failure}")]
    Request {
        /// The method and the URL.
        request: String,
        failure: Failure,
        had_token: bool,
    },
    /// GitHub answered, but not with what its API promises.
    #[error("{0}")]
    BadReply(String),
    /// A signal arrived between two tries.
    #[error(transparent)]
    Interrupted(Error),
}

/// Why one try of a request failed.
#[derive(Debug, PartialEq, thiserror::Error)]
pub enum Failure {
    /// The token may not do this. GitHub also answers 404 for what a token may not see.
    #[error("{0}")]
    Denied(ErrorReply),
    #[error("{reply}")]
    RateLimited { reply: ErrorReply, wait: Duration },
    /// The request was not sent, because an earlier reply asked for a pause.
    #[error("the rate limit is spent")]
    Withheld { wait: Duration },
    /// Refused for another reason, which a second try would not change.
    #[error("{0}")]
    Rejected(ErrorReply),
    #[error("{reply}")]
    ServerError {
        reply: ErrorReply,
        retry_after: Option<Duration>,
    },
    #[error("{0}")]
    Connection(String),
    #[error("no reply within {} s", .0.as_secs())]
    TimedOut(Duration),
    #[error("the reply is not JSON")]
    NotJson,
}

/// A reply whose status is not a success.
#[derive(Debug, PartialEq, thiserror::Error)]
#[error("HTTP {}: {message}", status.as_u16())]
pub struct ErrorReply {
    pub status: StatusCode,
    pub message: String,
}

impl ApiError {
    /// Whether the token lacks a permission, as opposed to GitHub being out of order.
    pub fn is_denial(&self) -> bool {
        matches!(
            self,
            Self::Request {
                failure: Failure::Denied(_),
                ..
            }
        )
    }
}

impl From<ApiError> for Error {
    fn from(error: ApiError) -> Self {
        let cause = error.to_string();

        match error {
            ApiError::Request {
                failure, had_token, ..
            } => Self::new(cause).hint(failure.next_step(had_token)),
            ApiError::BadReply(_) => Self::new(cause),
            ApiError::Interrupted(interrupted) => interrupted,
        }
    }
}

impl Failure {
    /// Tells the kinds of error reply apart. `now` is in seconds since the Unix epoch.
    pub(super) fn from_reply(reply: ErrorReply, headers: &HeaderMap, now: i64) -> Self {
        if reply.status.as_u16() >= 500 {
            let retry_after = retry_after(headers, now);
            return Self::ServerError { reply, retry_after };
        }

        // GitHub uses 403 both for a rate limit and for a missing permission.
        let wait = rate_limit_wait(&reply, headers, now);
        let mentions_rate_limit = reply.message.to_lowercase().contains("rate limit");

        match (reply.status.as_u16(), wait) {
            (403 | 429, Some(wait)) => Self::RateLimited { reply, wait },
            (429, None) => Self::RateLimited {
                reply,
                wait: Duration::ZERO,
            },
            (401 | 403 | 404, _) if !mentions_rate_limit => Self::Denied(reply),
            _ => Self::Rejected(reply),
        }
    }

    /// Whether GitHub may have carried out the request all the same.
    pub(super) fn may_have_taken_effect(&self) -> bool {
        match self {
            Self::Denied(_)
            | Self::RateLimited { .. }
            | Self::Withheld { .. }
            | Self::Rejected(_) => false,
            Self::ServerError { .. } | Self::Connection(_) | Self::TimedOut(_) | Self::NotJson => {
                true
            }
        }
    }

    fn next_step(&self, had_token: bool) -> String {
        // A 403 that gets this far is a rate limit that named no time to wait.
        let token_would_help = match self {
            Self::Denied(_) | Self::RateLimited { .. } | Self::Withheld { .. } => true,
            Self::Rejected(reply) => reply.status == StatusCode::FORBIDDEN,
            _ => false,
        };
        if token_would_help && !had_token {
            return "set GITHUB_TOKEN or run `gh auth login`".to_owned();
        }

        match self {
            Self::RateLimited { wait, .. } | Self::Withheld { wait } => {
                format!("try again in {} s", wait.as_secs())
            }
            Self::Denied(_) => "check the token and its permissions".to_owned(),
            _ => "try again later".to_owned(),
        }
    }
}

/// How long GitHub wants us to wait, if the reply shows any sign of a rate limit.
fn rate_limit_wait(reply: &ErrorReply, headers: &HeaderMap, now: i64) -> Option<Duration> {
    if let Some(wait) = retry_after(headers, now) {
        return Some(wait);
    }

    if let Some(wait) = wait_for_new_allowance(headers, now) {
        return Some(wait);
    }

    if reply.message.contains("secondary rate") {
        return Some(SECONDARY_LIMIT_WAIT);
    }

    None
}

/// The time until more requests are allowed, if the headers say that none is left.
pub(super) fn wait_for_new_allowance(headers: &HeaderMap, now: i64) -> Option<Duration> {
    if header(headers, "x-ratelimit-remaining") != Some("0") {
        return None;
    }

    let reset = header(headers, "x-ratelimit-reset")?.parse().ok()?;
    Some(time_until(reset, now))
}

/// The header holds either a number of seconds or a date.
fn retry_after(headers: &HeaderMap, now: i64) -> Option<Duration> {
    let value = header(headers, "retry-after")?;
    if let Ok(seconds) = value.parse() {
        return Some(Duration::from_secs(seconds));
    }

    let parser = jiff::fmt::rfc2822::DateTimeParser::new();
    let date = parser.parse_timestamp(value).ok()?;
    Some(time_until(date.as_second(), now))
}

/// Adds a second, because both times are rounded down.
fn time_until(time: i64, now: i64) -> Duration {
    let seconds = u64::try_from(time.saturating_sub(now)).unwrap_or(0);
    Duration::from_secs(seconds + 1)
}

fn header<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    let value = headers.get(name)?.to_str().ok()?;
    Some(value.trim())
}

#[cfg(test)]
mod tests {
    use super::*;

    const NOW: i64 = 1000;

    fn failure(status: u16, message: &str, headers: &[(&'static str, &str)]) -> Failure {
        let mut map = HeaderMap::new();
        for (name, value) in headers {
            map.insert(*name, value.parse().unwrap());
        }

        let reply = ErrorReply {
            status: StatusCode::from_u16(status).unwrap(),
            message: message.to_owned(),
        };
        Failure::from_reply(reply, &map, NOW)
    }

    fn is_denial(failure: Failure) -> bool {
        let error = ApiError::Request {
            request: "GET /".to_owned(),
            failure,
            had_token: true,
        };
        error.is_denial()
    }

    #[test]
    fn only_a_missing_permission_is_a_denial() {
        assert!(is_denial(failure(403, "Resource not accessible", &[])));
        assert!(is_denial(failure(404, "Not Found", &[])));

        assert!(!is_denial(failure(403, "API rate limit exceeded", &[])));
        assert!(!is_denial(failure(403, "Slow", &[("retry-after", "5")])));
        assert!(!is_denial(failure(502, "upstream said HTTP 403", &[])));
    }

    #[test]
    fn a_rate_limit_says_how_long_to_wait() {
        let exhausted = [
            ("x-ratelimit-remaining", "0"),
            ("x-ratelimit-reset", "1010"),
        ];
        let date = [("retry-after", "Thu, 01 Jan 1970 00:17:00 GMT")];

        for (failure, seconds) in [
            (failure(429, "", &[("retry-after", "7")]), 7),
            (failure(429, "", &date), 21),
            (failure(403, "", &exhausted), 11),
            (failure(403, "a secondary rate limit", &[]), 60),
        ] {
            let Failure::RateLimited { wait, .. } = failure else {
                panic!("not a rate limit: {failure:?}");
            };
            assert_eq!(wait.as_secs(), seconds);
        }
    }
}
