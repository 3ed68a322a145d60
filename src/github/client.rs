//! Calls to the REST API of one repository, with retries and paging.

use std::time::{Duration, Instant};

use http::{Method, Uri};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC};
use serde::de::DeserializeOwned;
use serde_json::Value;
use url::Url;

use super::error::{ApiError, ApiResult, Failure};
use super::retry::{Backoff, Retries};
use super::site::Site;
use super::transport::{Reply, Request, Transport};
use crate::error::Result;
use crate::sys::{console, env, interrupt};

const MOST_PAGES: usize = 200;

/// A longer pause is announced, so that the command does not seem to hang.
const LONGEST_SILENT_PAUSE: Duration = Duration::from_secs(3);

/// What became of a POST whose reply was lost.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Effect {
    Applied,
    NotApplied,
    Unknown,
}

/// Every `path` here is the part of a URL that follows `/repos/OWNER/NAME`.
pub struct Client {
    site: Site,
    transport: Transport,
    retries: Retries,
}

impl Client {
    pub fn new(site: Site, retries: Retries) -> Result<Self> {
        let timeout = configured_timeout().unwrap_or(retries.timeout);
        let token = site.token()?.map(|token| token.secret);
        let transport = Transport::new(&site.api, token, timeout)?;

        Ok(Self {
            site,
            transport,
            retries,
        })
    }

    pub fn has_token(&self) -> bool {
        self.transport.has_token()
    }

    pub fn get<T: DeserializeOwned>(&self, path: &str) -> ApiResult<T> {
        let reply = self.send_with_retries(&get_request(self.repository_url(path)))?;
        decode(&reply, path)
    }

    /// Makes a single try, for a caller that can do without the answer.
    pub fn get_once<T: DeserializeOwned>(&self, path: &str) -> ApiResult<T> {
        let reply = self.send_once(&get_request(self.repository_url(path)))?;
        decode(&reply, path)
    }

    /// The account that the token belongs to, in a single try. A workflow's token may not ask.
    pub fn current_user<T: DeserializeOwned>(&self) -> ApiResult<T> {
        let reply = self.send_once(&get_request(self.api_url("/user")))?;
        decode(&reply, "/user")
    }

    pub fn get_all_pages<T: DeserializeOwned>(&self, path: &str) -> ApiResult<Vec<T>> {
        let mut items = Vec::new();
        let mut url = self.repository_url(path);

        for _ in 0..MOST_PAGES {
            let reply = self.send_with_retries(&get_request(url))?;
            let page = self
                .transport
                .page::<T>(reply)
                .map_err(|cause| unexpected_shape(path, &cause))?;
            items.extend(page.items);

            let Some(next) = page.next else {
                return Ok(items);
            };
            if !self.is_on_api_host(&next) {
                return Err(ApiError::BadReply(format!(
                    "GitHub's next page of {path} is on another host, which is not followed"
                )));
            }
            url = next.to_string();
        }

        Err(ApiError::BadReply(format!(
            "GitHub gave over {MOST_PAGES} pages of {path}"
        )))
    }

    /// A POST that failed may still have taken effect, and a second one would then make a
    /// duplicate. So it is repeated only if `look_for_effect` finds that it did not.
    pub fn post(
        &self,
        path: &str,
        body: &Value,
        mut look_for_effect: impl FnMut() -> Effect,
    ) -> ApiResult<()> {
        let request = Request {
            method: Method::POST,
            url: self.repository_url(path),
            body: Some(body),
        };
        let mut backoff = Backoff::new(self.retries);

        while let Err(failure) = self.transport.send(&request) {
            check_interrupt()?;

            if failure.may_have_taken_effect() {
                match look_for_effect() {
                    Effect::Applied => break,
                    Effect::Unknown => return Err(self.error(&request, failure)),
                    Effect::NotApplied => {}
                }
            }
            self.wait_or_give_up(&request, failure, &mut backoff)?;
        }

        Ok(())
    }

    /// For a body that replaces what was there, and so can safely be sent twice.
    pub fn patch(&self, path: &str, body: &Value) -> ApiResult<()> {
        let request = Request {
            method: Method::PATCH,
            url: self.repository_url(path),
            body: Some(body),
        };

        self.send_with_retries(&request)?;
        Ok(())
    }

    fn send_once(&self, request: &Request<'_>) -> ApiResult<Reply> {
        self.transport
            .send(request)
            .map_err(|failure| self.error(request, failure))
    }

    fn send_with_retries(&self, request: &Request<'_>) -> ApiResult<Reply> {
        let mut backoff = Backoff::new(self.retries);

        loop {
            match self.transport.send(request) {
                Ok(reply) => return Ok(reply),
                Err(failure) => self.wait_or_give_up(request, failure, &mut backoff)?,
            }
        }
    }

    fn wait_or_give_up(
        &self,
        request: &Request<'_>,
        failure: Failure,
        backoff: &mut Backoff,
    ) -> ApiResult<()> {
        check_interrupt()?;

        let Some(wait) = backoff.next_wait(&failure) else {
            return Err(self.error(request, failure));
        };
        if wait > LONGEST_SILENT_PAUSE {
            let seconds = wait.as_secs();
            console::say(format!(
                "preflight: waiting {seconds} s for GitHub ({failure})"
            ));
        }

        sleep_unless_interrupted(wait)
    }

    fn error(&self, request: &Request<'_>, failure: Failure) -> ApiError {
        ApiError::Request {
            request: request.to_string(),
            failure,
            had_token: self.transport.has_token(),
        }
    }

    fn api_url(&self, path: &str) -> String {
        let root = self.site.api.as_str().trim_end_matches('/');
        format!("{root}{path}")
    }

    fn repository_url(&self, path: &str) -> String {
        self.api_url(&format!("/repos/{}{path}", self.site.repository))
    }

    /// The token must not follow a link to another host.
    fn is_on_api_host(&self, link: &Uri) -> bool {
        Url::parse(&link.to_string()).is_ok_and(|url| url.origin() == self.site.api.origin())
    }
}

/// Escapes a name for use in the path or the query of a URL.
pub fn encode(name: &str) -> String {
    const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC
        .remove(b'/')
        .remove(b'-')
        .remove(b'_')
        .remove(b'.');

    percent_encoding::utf8_percent_encode(name, ESCAPED).to_string()
}

fn configured_timeout() -> Option<Duration> {
    let value = env::variable(env::PREFLIGHT_HTTP_TIMEOUT)?;
    let Ok(seconds) = value.parse() else {
        log::debug!("ignoring PREFLIGHT_HTTP_TIMEOUT, since `{value}` is not a number of seconds");
        return None;
    };

    Some(Duration::from_secs(seconds))
}

fn get_request(url: String) -> Request<'static> {
    Request {
        method: Method::GET,
        url,
        body: None,
    }
}

fn decode<T: DeserializeOwned>(reply: &Reply, path: &str) -> ApiResult<T> {
    let mut json = serde_json::Deserializer::from_slice(reply.body());
    serde_path_to_error::deserialize(&mut json)
        .map_err(|error| unexpected_shape(path, &error.to_string()))
}

fn unexpected_shape(path: &str, cause: &str) -> ApiError {
    ApiError::BadReply(format!(
        "GitHub's reply to {path} has an unexpected shape: {cause}"
    ))
}

fn check_interrupt() -> ApiResult<()> {
    interrupt::check().map_err(ApiError::Interrupted)
}

fn sleep_unless_interrupted(wait: Duration) -> ApiResult<()> {
    let started = Instant::now();

    while started.elapsed() < wait {
        check_interrupt()?;
        std::thread::sleep(Duration::from_millis(50));
    }

    Ok(())
}
