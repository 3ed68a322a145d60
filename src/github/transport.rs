//! Sends one request through octocrab, within a time limit and a size limit.

use std::cell::Cell;
use std::fmt;
use std::time::{Duration, Instant};

use http::header::{LINK, LOCATION};
use http::{HeaderValue, Method, Response, StatusCode};
use http_body_util::{BodyExt, Limited};
use octocrab::service::middleware::retry::RetryConfig;
use octocrab::{FromResponse, GitHubError, OctoBody, Octocrab, Page};
use serde::de::{DeserializeOwned, IgnoredAny};
use serde_json::Value;
use tokio::runtime::Runtime;
use url::Url;

use super::error::{self, ErrorReply, Failure};
use crate::error::{Error, Result};
use crate::{sys, text};

const REPLY_LIMIT: usize = 32 << 20;
const MESSAGE_LIMIT: usize = 200;
const MOST_REDIRECTS: usize = 3;

pub struct Request<'a> {
    pub method: Method,
    pub url: String,
    pub body: Option<&'a Value>,
}

/// Names the request in messages and in the log. The token travels in a header, so it never shows.
impl fmt::Display for Request<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let without_query = self.url.split('?').next().unwrap_or_default();
        write!(out, "{} {without_query}", self.method)
    }
}

/// A reply that has been read to its end.
pub type Reply = Response<Vec<u8>>;

pub struct Transport {
    octocrab: Octocrab,
    runtime: Runtime,
    token: Option<String>,
    timeout: Duration,
    pause: Cell<Option<Pause>>,
}

/// A time in which GitHub wants no request. It may ban a client that keeps asking.
#[derive(Clone, Copy)]
struct Pause {
    start: Instant,
    length: Duration,
}

impl Transport {
    pub fn new(api: &Url, token: Option<String>, timeout: Duration) -> Result<Self> {
        let runtime = tokio::runtime::Builder::new_current_thread()
            .enable_all()
            .build()
            .map_err(setup_error)?;

        // octocrab panics when it is built outside a runtime.
        let octocrab = {
            let _entered = runtime.enter();
            build_octocrab(api, token.as_deref())?
        };

        Ok(Self {
            octocrab,
            runtime,
            token,
            timeout,
            pause: Cell::new(None),
        })
    }

    pub fn has_token(&self) -> bool {
        self.token.is_some()
    }

    /// Makes one try. A reply that comes back has a successful status and holds JSON.
    pub fn send(&self, request: &Request<'_>) -> std::result::Result<Reply, Failure> {
        if let Some(pause) = self.pause.get()
            && let Some(wait) = pause.length.checked_sub(pause.start.elapsed())
        {
            return Err(Failure::Withheld { wait });
        }

        let started = Instant::now();
        let outcome = self.runtime.block_on(async {
            match tokio::time::timeout(self.timeout, self.exchange(request)).await {
                Ok(outcome) => outcome,
                Err(_) => Err(Failure::TimedOut(self.timeout)),
            }
        });

        let result = match &outcome {
            Ok(reply) => format!("HTTP {}", reply.status().as_u16()),
            Err(failure) => failure.to_string(),
        };
        let millis = started.elapsed().as_millis();
        log::debug!("GitHub: {request}: {result} ({millis} ms)");

        self.pause_if_limited(&outcome);
        outcome
    }

    fn pause_if_limited(&self, outcome: &std::result::Result<Reply, Failure>) {
        let length = match outcome {
            Ok(reply) => error::wait_for_new_allowance(reply.headers(), sys::now()),
            Err(Failure::RateLimited { wait, .. }) => Some(*wait),
            Err(_) => None,
        };

        self.pause.set(length.map(|length| Pause {
            start: Instant::now(),
            length,
        }));
    }

    /// Reads a reply as one page of a list.
    pub fn page<T: DeserializeOwned>(
        &self,
        mut reply: Reply,
    ) -> std::result::Result<Page<T>, String> {
        join_link_headers(&mut reply);

        let page = Page::from_response(reply.map(OctoBody::from));
        self.runtime
            .block_on(page)
            .map_err(|error| self.redact(&root_cause(&error)))
    }

    async fn exchange(&self, request: &Request<'_>) -> std::result::Result<Reply, Failure> {
        let mut url = request.url.clone();
        let mut reply = self.download(request, &url).await?;

        for _ in 0..MOST_REDIRECTS {
            let Some(moved) = redirect_on_same_host(&url, &reply) else {
                break;
            };
            url = moved;
            reply = self.download(request, &url).await?;
        }

        if !reply.status().is_success() {
            return Err(self.failure_of(reply).await);
        }
        if serde_json::from_slice::<IgnoredAny>(reply.body()).is_err() {
            return Err(Failure::NotJson);
        }

        Ok(reply)
    }

    async fn download(
        &self,
        request: &Request<'_>,
        url: &str,
    ) -> std::result::Result<Reply, Failure> {
        let builder = http::Request::builder()
            .method(&request.method)
            .uri(url)
            .header("Accept", "application/vnd.github+json")
            .header("X-GitHub-Api-Version", "2022-11-28");
        let built = self
            .octocrab
            .build_request(builder, request.body)
            .map_err(|error| self.connection_failure(&error))?;

        let response = self
            .octocrab
            .execute(built)
            .await
            .map_err(|error| self.connection_failure(&error))?;

        let (head, stream) = response.into_parts();
        let body = Limited::new(stream, REPLY_LIMIT)
            .collect()
            .await
            .map_err(|error| self.connection_failure(&*error))?;

        Ok(Response::from_parts(head, body.to_bytes().into()))
    }

    async fn failure_of(&self, reply: Reply) -> Failure {
        let response = reply.map(|body| OctoBody::from(body).boxed());

        match octocrab::map_github_error(response).await {
            Err(octocrab::Error::GitHub { source, .. }) => self.classify(*source),
            Err(other) => self.connection_failure(&other),
            Ok(_) => Failure::NotJson,
        }
    }

    fn classify(&self, error: GitHubError) -> Failure {
        // Where the body is a web page, as from a proxy, octocrab takes all of it for the message.
        let message = if error.message.starts_with('<') {
            error
                .status_code
                .canonical_reason()
                .unwrap_or_default()
                .to_owned()
        } else {
            message_with_reasons(&error)
        };

        let reply = ErrorReply {
            status: error.status_code,
            message: text::shorten(&self.redact(&message), MESSAGE_LIMIT),
        };
        Failure::from_reply(reply, &error.headers.unwrap_or_default(), sys::now())
    }

    fn connection_failure(&self, error: &(dyn std::error::Error + 'static)) -> Failure {
        Failure::Connection(self.redact(&root_cause(error)))
    }

    /// A server may quote the request in its answer, token included.
    fn redact(&self, message: &str) -> String {
        match &self.token {
            Some(token) => message.replace(token, "***"),
            None => message.to_owned(),
        }
    }
}

/// Where a renamed repository now takes the request. octocrab follows this only if there is no body.
fn redirect_on_same_host(url: &str, reply: &Reply) -> Option<String> {
    let keeps_method = [
        StatusCode::TEMPORARY_REDIRECT,
        StatusCode::PERMANENT_REDIRECT,
    ];
    if !keeps_method.contains(&reply.status()) {
        return None;
    }

    let old = Url::parse(url).ok()?;
    let new = old
        .join(reply.headers().get(LOCATION)?.to_str().ok()?)
        .ok()?;
    if new.origin() != old.origin() {
        return None;
    }
    Some(new.into())
}

/// The message of an invalid request is only "Validation Failed". What was invalid is in a list.
fn message_with_reasons(error: &GitHubError) -> String {
    let mut message = error.message.clone();

    for reason in error.errors.iter().flatten() {
        message += ": ";
        match reason.as_str().or(reason["message"].as_str()) {
            Some(words) => message += words,
            None => message += &reason.to_string(),
        }
    }
    message
}

fn build_octocrab(api: &Url, token: Option<&str>) -> Result<Octocrab> {
    // This fails only if a provider is installed already.
    #[allow(
        deprecated,
        reason = "the successor needs cmake to build, which `cargo install` cannot count on"
    )]
    let _ = rustls::crypto::ring::default_provider().install_default();

    // Unlike octocrab's default client, reqwest honours HTTPS_PROXY. octocrab follows redirects.
    let http_client = reqwest::Client::builder()
        .redirect(reqwest::redirect::Policy::none())
        .build()
        .map_err(setup_error)?;

    // octocrab's own retries are immediate, ignore `Retry-After`, and repeat POSTs.
    let mut builder = Octocrab::builder()
        .add_retry_config(RetryConfig::None)
        .base_uri(api.as_str())
        .map_err(setup_error)?;
    if let Some(token) = token {
        builder = builder.personal_token(token.to_owned());
    }

    builder.build_with_reqwest(http_client).map_err(setup_error)
}

/// octocrab reads only the first `Link` header. If a proxy added one, later pages would be missed.
fn join_link_headers(reply: &mut Reply) {
    let headers = reply.headers().get_all(LINK);
    let links: Vec<&[u8]> = headers.iter().map(HeaderValue::as_bytes).collect();

    if let Ok(joined) = HeaderValue::from_bytes(&links.join(&b',')) {
        reply.headers_mut().insert(LINK, joined);
    }
}

fn setup_error(error: impl std::error::Error + 'static) -> Error {
    let cause = root_cause(&error);
    Error::new(format!("cannot set up the GitHub client: {cause}"))
        .hint("check the proxy and certificate settings")
}

/// The innermost cause, because octocrab's own message can hold a whole backtrace.
fn root_cause(error: &(dyn std::error::Error + 'static)) -> String {
    let mut innermost = error;
    while let Some(source) = innermost.source() {
        innermost = source;
    }

    text::first_line(&innermost.to_string()).to_owned()
}
