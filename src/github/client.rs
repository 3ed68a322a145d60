//! REST calls through octocrab, with time-outs and bounded retries.
//!
//! octocrab's own retries are off: they are immediate, ignore `Retry-After`, and repeat POSTs.

use std::time::{Duration, Instant};

use http::{HeaderMap, Method};
use http_body_util::{BodyExt, Limited};
use octocrab::Octocrab;
use octocrab::service::middleware::retry::RetryConfig;
use serde::de::DeserializeOwned;
use serde_json::Value;
use url::Url;

use super::site::Site;
use crate::error::{Error, Result};
use crate::sys::{self, console, interrupt};
use crate::text;

const REPLY_LIMIT: usize = 32 << 20;
const MOST_PAGES: usize = 200;
const FIRST_BACKOFF: Duration = Duration::from_millis(500);
const SECONDARY_LIMIT_WAIT: Duration = Duration::from_secs(60);

/// How hard to try.
#[derive(Debug, Clone, Copy)]
pub struct Retries {
    tries: u32,
    reply_seconds: u64,
    longest_wait: Duration,
}

impl Retries {
    pub const FULL: Self = Self {
        tries: 4,
        reply_seconds: 15,
        longest_wait: Duration::from_secs(90),
    };
    /// For a hook, where somebody is waiting and there is a fallback.
    pub const BRIEF: Self = Self {
        tries: 2,
        reply_seconds: 5,
        longest_wait: Duration::from_secs(2),
    };
}

pub struct Client {
    pub site: Site,
    octocrab: Octocrab,
    runtime: tokio::runtime::Runtime,
    patience: Retries,
    token: Option<String>,
}

struct Reply {
    body: Value,
    next_page: Option<String>,
}

/// A call that did not succeed.
struct Setback {
    cause: String,
    status: Option<u16>,
    kind: SetbackKind,
}

#[derive(PartialEq)]
enum SetbackKind {
    /// Trying again would change nothing.
    Final,
    /// Refused before it had any effect.
    RateLimited(Duration),
    /// It may have taken effect.
    Uncertain(Option<Duration>),
    TimedOut,
}

impl Client {
    pub fn new(site: Site, mut patience: Retries) -> Result<Self> {
        let cannot = |error: String| {
            Error::new(format!("cannot set up the GitHub client: {error}"))
                .hint("check the proxy and certificate settings")
        };
        patience.reply_seconds = sys::variable("PREFLIGHT_HTTP_TIMEOUT")
            .and_then(|seconds| seconds.parse().ok())
            .unwrap_or(patience.reply_seconds);
        let token = site.token()?.map(|(token, _)| token);
        let runtime = tokio::runtime::Builder::new_current_thread()
            .enable_all()
            .build()
            .map_err(|error| cannot(error.to_string()))?;
        #[allow(
            deprecated,
            reason = "the successor needs cmake to build, which `cargo install` cannot count on"
        )]
        let _ = rustls::crypto::ring::default_provider().install_default();
        let entered = runtime.enter();
        // Unlike octocrab's default client, reqwest honours HTTPS_PROXY. octocrab follows redirects itself.
        let transport = reqwest::Client::builder()
            .redirect(reqwest::redirect::Policy::none())
            .build()
            .map_err(|error| cannot(with_sources(&error)))?;
        let builder = Octocrab::builder()
            .add_retry_config(RetryConfig::None)
            .base_uri(site.api.as_str())
            .map_err(|error| cannot(with_sources(&error)))?;
        let builder = token.iter().fold(builder, |builder, token| {
            builder.personal_token(token.clone())
        });
        let octocrab = builder
            .build_with_reqwest(transport)
            .map_err(|error| cannot(with_sources(&error)))?;
        drop(entered);
        Ok(Self {
            site,
            octocrab,
            runtime,
            patience,
            token,
        })
    }

    /// `path` follows `/repos/OWNER/NAME`, unless it starts with `//`, which means the API's root.
    fn url(&self, path: &str) -> String {
        let api = self.site.api.as_str().trim_end_matches('/');
        path.strip_prefix("//").map_or_else(
            || format!("{api}/repos/{}{path}", self.site.repository),
            |path| format!("{api}/{path}"),
        )
    }

    pub fn get<T: DeserializeOwned>(&self, path: &str) -> Result<T> {
        decode(
            self.persist(&Method::GET, &self.url(path), None, || Some(false))?
                .body,
            path,
        )
    }

    /// One try, for a question that can go unanswered.
    pub fn peek<T: DeserializeOwned>(&self, path: &str) -> Option<T> {
        serde_json::from_value(self.send(&Method::GET, &self.url(path), None).ok()?.body).ok()
    }

    pub fn get_all_pages<T: DeserializeOwned>(&self, path: &str) -> Result<Vec<T>> {
        let (mut items, mut url) = (Vec::new(), self.url(path));
        for _ in 0..MOST_PAGES {
            let reply = self.persist(&Method::GET, &url, None, || Some(false))?;
            items.extend(decode::<Vec<T>>(reply.body, path)?);
            match reply.next_page {
                None => return Ok(items),
                Some(next)
                    if Url::parse(&next)
                        .is_ok_and(|next| next.origin() == self.site.api.origin()) =>
                {
                    url = next
                }
                Some(_) => {
                    return Err(Error::new(format!(
                        "GitHub's next page of {path} is on another host, which is not followed"
                    )));
                }
            }
        }
        Err(Error::new(format!(
            "GitHub gave over {MOST_PAGES} pages of {path}"
        )))
    }

    /// After an uncertain failure `has_landed` is asked, and the POST is repeated only on a clear no.
    pub fn post(
        &self,
        path: &str,
        body: &Value,
        has_landed: impl FnMut() -> Option<bool>,
    ) -> Result<()> {
        self.persist(&Method::POST, &self.url(path), Some(body), has_landed)
            .map(drop)
    }

    /// For a body that replaces what was there, and so can be sent twice.
    pub fn patch(&self, path: &str, body: &Value) -> Result<()> {
        self.persist(&Method::PATCH, &self.url(path), Some(body), || Some(false))
            .map(drop)
    }

    fn persist(
        &self,
        method: &Method,
        url: &str,
        body: Option<&Value>,
        mut has_landed: impl FnMut() -> Option<bool>,
    ) -> Result<Reply> {
        let (mut tries, mut waited) = (0, Duration::ZERO);
        loop {
            let setback = match self.send(method, url, body) {
                Ok(reply) => return Ok(reply),
                Err(setback) => setback,
            };
            interrupt::check()?;
            let backoff = FIRST_BACKOFF * 2u32.pow(tries);
            tries += if setback.kind == SetbackKind::TimedOut {
                2
            } else {
                1
            };
            let wait = match setback.kind {
                SetbackKind::Final => None,
                SetbackKind::RateLimited(wait) => Some(wait.max(backoff)),
                SetbackKind::Uncertain(_) | SetbackKind::TimedOut => {
                    match (has_landed(), &setback.kind) {
                        (Some(true), _) => {
                            return Ok(Reply {
                                body: Value::Null,
                                next_page: None,
                            });
                        }
                        (Some(false), SetbackKind::Uncertain(Some(wait))) => {
                            Some(backoff.max(*wait))
                        }
                        (Some(false), _) => Some(backoff),
                        (None, _) => None,
                    }
                }
            };
            match wait.filter(|wait| {
                tries < self.patience.tries
                    && waited.saturating_add(*wait) <= self.patience.longest_wait
            }) {
                Some(wait) => pause(wait, &setback.cause).map(|()| waited += wait)?,
                None => return Err(self.explain(method, url, &setback)),
            }
        }
    }

    fn explain(&self, method: &Method, url: &str, setback: &Setback) -> Error {
        let next_step = match (&setback.kind, setback.status) {
            (SetbackKind::RateLimited(_), _) | (_, Some(401 | 403 | 404))
                if self.token.is_none() =>
            {
                "set GITHUB_TOKEN or run `gh auth login`".to_owned()
            }
            (SetbackKind::RateLimited(wait), _) => format!("try again in {} s", wait.as_secs()),
            (_, Some(401 | 403 | 404)) => "check the token and its permissions".to_owned(),
            _ => "try again later".to_owned(),
        };
        Error::new(format!(
            "{method} {}: {}",
            url.split('?').next().unwrap_or(url),
            setback.cause
        ))
        .hint(next_step)
    }

    fn send(
        &self,
        method: &Method,
        url: &str,
        body: Option<&Value>,
    ) -> std::result::Result<Reply, Setback> {
        let call = async {
            let request = http::Request::builder()
                .method(method)
                .uri(url)
                .header("Accept", "application/vnd.github+json")
                .header("X-GitHub-Api-Version", "2022-11-28");
            let request = self
                .octocrab
                .build_request(request, body)
                .map_err(|error| with_sources(&error))?;
            let (head, stream) = self
                .octocrab
                .execute(request)
                .await
                .map_err(|error| with_sources(&error))?
                .into_parts();
            let bytes = Limited::new(stream, REPLY_LIMIT)
                .collect()
                .await
                .map_err(|error| with_sources(&*error))?
                .to_bytes();
            Ok((head, bytes))
        };
        let seconds = self.patience.reply_seconds;
        let setback = |cause: String, status, kind| Setback {
            cause: self
                .token
                .iter()
                .fold(cause, |cause, token| cause.replace(token, "***")),
            status,
            kind,
        };
        let (head, bytes) = match self
            .runtime
            .block_on(async { tokio::time::timeout(Duration::from_secs(seconds), call).await })
        {
            Err(_) => {
                return Err(setback(
                    format!("no reply within {seconds} s"),
                    None,
                    SetbackKind::TimedOut,
                ));
            }
            Ok(Err(cause)) => return Err(setback(cause, None, SetbackKind::Uncertain(None))),
            Ok(Ok(reply)) => reply,
        };
        let (status, json) = (
            head.status.as_u16(),
            serde_json::from_slice::<Value>(&bytes).ok(),
        );
        match json {
            Some(body) if head.status.is_success() => Ok(Reply {
                body,
                next_page: next_page(&head.headers),
            }),
            None if head.status.is_success() => Err(setback(
                "the reply is not JSON".into(),
                Some(status),
                SetbackKind::Uncertain(None),
            )),
            _ => {
                let said = json
                    .as_ref()
                    .and_then(|body| body["message"].as_str())
                    .or(head.status.canonical_reason())
                    .unwrap_or_default();
                Err(setback(
                    format!("HTTP {status}: {}", text::shorten(said, 200)),
                    Some(status),
                    classify(status, &head.headers, said, sys::now()),
                ))
            }
        }
    }
}

/// Whether the token may not do this, as opposed to GitHub failing to.
pub fn is_denial(error: &Error) -> bool {
    let cause = error.to_string().to_lowercase();
    ["http 401", "http 403", "http 404"]
        .iter()
        .any(|status| cause.contains(status))
        && !cause.contains("rate limit")
}

fn classify(status: u16, headers: &HeaderMap, message: &str, now: i64) -> SetbackKind {
    let header = |name: &str| {
        headers
            .get(name)
            .and_then(|value| value.to_str().ok())
            .map(str::trim)
    };
    let until =
        |time: i64| Duration::from_secs(u64::try_from(time.saturating_sub(now)).unwrap_or(0) + 1);
    let as_date = |value| {
        jiff::fmt::rfc2822::DateTimeParser::new()
            .parse_timestamp(value)
            .ok()
            .map(|time| until(time.as_second()))
    };
    let retry_after = header("retry-after").and_then(|value| {
        value
            .parse()
            .ok()
            .map(Duration::from_secs)
            .or_else(|| as_date(value))
    });
    let reset = header("x-ratelimit-reset")
        .filter(|_| header("x-ratelimit-remaining") == Some("0"))
        .and_then(|time| time.parse().ok())
        .map(until);
    let secondary = message
        .contains("secondary rate")
        .then_some(SECONDARY_LIMIT_WAIT);
    match (status, retry_after.or(reset).or(secondary)) {
        (403 | 429, Some(wait)) => SetbackKind::RateLimited(wait),
        (429, None) => SetbackKind::RateLimited(Duration::ZERO),
        (500.., _) => SetbackKind::Uncertain(retry_after),
        _ => SetbackKind::Final,
    }
}

fn next_page(headers: &HeaderMap) -> Option<String> {
    let mut links = headers
        .get_all("link")
        .iter()
        .filter_map(|value| value.to_str().ok())
        .flat_map(|value| value.split('<'));
    links
        .find_map(|link| {
            link.split_once('>')
                .filter(|(_, relation)| relation.replace('"', "").contains("rel=next"))
        })
        .map(|(url, _)| url.to_owned())
}

fn decode<T: DeserializeOwned>(body: Value, path: &str) -> Result<T> {
    serde_path_to_error::deserialize(body).map_err(|error| {
        Error::new(format!(
            "GitHub's reply to {path} has an unexpected shape: {error}"
        ))
    })
}

fn pause(wait: Duration, cause: &str) -> Result<()> {
    if wait > Duration::from_secs(3) {
        console::say(format!(
            "preflight: waiting {} s for GitHub ({cause})",
            wait.as_secs()
        ));
    }
    let started = Instant::now();
    while started.elapsed() < wait {
        interrupt::check()?;
        std::thread::sleep(Duration::from_millis(50));
    }
    Ok(())
}

/// The innermost cause; octocrab's own message can hold a whole backtrace.
fn with_sources(error: &(dyn std::error::Error + 'static)) -> String {
    let innermost = std::iter::successors(Some(error), |error| error.source())
        .last()
        .unwrap_or(error);
    text::first_line(&innermost.to_string()).to_owned()
}

/// One part of a URL's path or query.
pub fn encode(part: &str) -> String {
    const RESERVED: &percent_encoding::AsciiSet = &percent_encoding::NON_ALPHANUMERIC
        .remove(b'/')
        .remove(b'-')
        .remove(b'_')
        .remove(b'.');
    percent_encoding::utf8_percent_encode(part, RESERVED).to_string()
}
