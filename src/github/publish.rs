//! Puts a verdict on a commit: as a status, a check run or a comment.

use std::collections::HashMap;

use serde::Deserialize;
use serde_json::{Value, json};

use super::client::Client;
use super::{freshness, workflow};
use crate::blame::finding::{Class, Verdict};
use crate::error::{Error, Result};
use crate::gate::present::verdict_words;
use crate::gate::report::{Named, Report};
use crate::git::{self, Repo};
use crate::report::annotations::{self, Annotation};
use crate::report::output::{Presentable, failure_document};
use crate::report::{Block, Document, markdown, text, wire_name};
use crate::text::{digest, escape, first_line, shorten};

const CONTEXT: &str = "preflight";
const MARKER: &str = "<!-- preflight";
const DESCRIPTION_LIMIT: usize = 140;
/// GitHub takes 65,535 bytes; the rest is room for the marker.
const BODY_LIMIT: usize = 65_000;

#[derive(Debug, Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Channel {
    Status,
    Check,
    Comment,
    None,
}

/// What is said about one commit, in any channel.
struct Statement {
    state: &'static str,
    description: String,
    document: Document,
    annotations: Vec<Annotation>,
    deserves_comment: bool,
}

#[derive(Clone, PartialEq, Deserialize)]
struct Status {
    state: String,
    description: Option<String>,
    context: Option<String>,
}

#[derive(Deserialize)]
struct Comment {
    id: u64,
    body: Option<String>,
    #[serde(default)]
    user: Value,
}

pub struct Publisher<'a> {
    client: &'a Client,
    repo: Option<&'a Repo>,
    channels: Vec<Channel>,
    /// The statuses that were looked up or posted, by commit.
    statuses: HashMap<String, Option<Status>>,
    base_tips: HashMap<String, Option<String>>,
}

/// A status takes 140 characters and no emoji. The stamp says which base and siblings it is about.
fn describe(words: &str, stamp: &str) -> String {
    let words: String = escape::one_line(words).chars().filter(|c| c.len_utf8() < 4).collect();
    let stamp = if stamp.is_empty() { String::new() } else { format!(" [{stamp}]") };
    shorten(&words, DESCRIPTION_LIMIT - stamp.len()) + &stamp
}

impl<'a> Publisher<'a> {
    pub fn new(client: &'a Client, repo: Option<&'a Repo>, channels: &[Channel]) -> Self {
        Self { client, repo, channels: channels.to_vec(), statuses: HashMap::new(), base_tips: HashMap::new() }
    }

    pub fn pending(&mut self, commit: &str, words: &str) -> Result<()> {
        self.post_status(commit, "pending", &describe(words, ""))
    }

    /// Sets a status to pending unless it was given for this very base and these siblings.
    pub fn pending_if_stale(&mut self, commit: &str, stamp: &str, words: &str) -> Result<()> {
        if !git::is_object_id(commit) {
            return Ok(());
        }
        let is_current = |status: Status| status.description.is_some_and(|text| text.ends_with(&format!("[{stamp}]")));
        if !self.channels.contains(&Channel::Status) || self.look_up(commit).is_some_and(is_current) {
            Ok(())
        } else {
            self.pending(commit, words)
        }
    }

    /// Learns the commit's status, so that the same one is not posted again.
    pub fn look_up_status(&mut self, commit: &str) {
        if self.channels.contains(&Channel::Status) && git::is_object_id(commit) {
            self.look_up(commit);
        }
    }

    fn look_up(&mut self, commit: &str) -> Option<Status> {
        let client = self.client;
        self.statuses.entry(commit.to_owned()).or_insert_with(|| current_status(client, commit)).clone()
    }

    pub fn verdict(&mut self, report: &Report) -> Result<()> {
        let blocked = report.blocked || report.verdict.blocks();
        let partners: Vec<&str> = report.partners().into_iter().map(String::as_str).collect();
        let words = match report.verdict {
            Verdict::CrossWaveInteraction => format!("fails together with {}", partners.join(", ")),
            verdict => verdict_words(verdict).to_owned(),
        };
        let is_plain_green = report.verdict == Verdict::Green
            && report.silenced.is_empty()
            && report.failures.iter().all(|failure| failure.class != Class::CrossWaveInteraction);
        let mut statement = Statement {
            state: if blocked { "failure" } else { "success" },
            description: describe(&format!("{}: {words}", wire_name(&report.verdict)), &report.stamp()),
            document: report.document(),
            annotations: report.annotations(),
            deserves_comment: !is_plain_green,
        };
        if !blocked && let Some(doubt) = self.doubt_about(report)? {
            crate::sys::console::warn(format!("{} is not published as a success: {doubt}", report.candidate.name));
            let blocks = vec![
                Block::Headline(crate::report::Tone::Caution, text(format!("Out of date: {doubt}"))),
                Block::Paragraph(text("Run the check again.")),
            ];
            let description = describe(&format!("{doubt}; run the check again"), "");
            statement = Statement {
                state: "pending",
                description,
                document: Document { blocks },
                annotations: Vec::new(),
                deserves_comment: false,
            };
        }
        self.announce(&report.candidate, &statement)
    }

    pub fn no_verdict(&mut self, candidate: &Named, error: &Error) -> Result<()> {
        let description = describe(&format!("no verdict: {}", first_line(&error.to_string())), "");
        self.announce(
            candidate,
            &Statement {
                state: "error",
                description,
                document: failure_document(error),
                annotations: Vec::new(),
                deserves_comment: true,
            },
        )
    }

    fn doubt_about(&mut self, report: &Report) -> Result<Option<String>> {
        let branch = &report.base.name;
        let mut ask = || {
            if !self.base_tips.contains_key(branch) {
                self.base_tips.insert(branch.clone(), freshness::tip_of(self.client, self.repo, branch)?);
            }
            freshness::what_moved(self.client, self.repo, report, self.base_tips[branch].as_deref())
        };
        match ask() {
            Ok(moved) => Ok(moved.map(|what| format!("{what} moved during the check"))),
            Err(Error::Failed { cause, .. }) => {
                Ok(Some(format!("cannot tell whether the head or the base moved ({cause})")))
            }
            Err(interrupted) => Err(interrupted),
        }
    }

    /// Tries every channel, and gives the first failure.
    fn announce(&mut self, candidate: &Named, statement: &Statement) -> Result<()> {
        let commit = &candidate.commit;
        if !git::is_object_id(commit) {
            return Err(Error::new(format!("`{}` is not a commit id", shorten(commit, 80))));
        }
        let status = self.post_status(commit, statement.state, &statement.description);
        let check = if self.channels.contains(&Channel::Check) { self.post_check(commit, statement) } else { Ok(()) };
        let number = candidate.pull_request.filter(|_| self.channels.contains(&Channel::Comment));
        status.and(check).and(number.map_or(Ok(()), |number| self.post_comment(number, commit, statement)))
    }

    fn post_status(&mut self, commit: &str, state: &str, description: &str) -> Result<()> {
        let status =
            Some(Status { state: state.into(), description: Some(description.into()), context: Some(CONTEXT.into()) });
        if !self.channels.contains(&Channel::Status) || self.statuses.get(commit) == Some(&status) {
            return Ok(());
        }
        let mut body = json!({"state": state, "context": CONTEXT, "description": description});
        workflow::run_url().into_iter().for_each(|url| body["target_url"] = url.into());
        // Only the newest status of a context counts, so where the lookup fails a second one does no harm.
        self.client
            .post(&format!("/statuses/{commit}"), &body, || Some(current_status(self.client, commit) == status))?;
        self.statuses.insert(commit.to_owned(), status);
        Ok(())
    }

    /// One POST of a finished run: a PATCH would append its annotations again on every retry.
    fn post_check(&self, commit: &str, statement: &Statement) -> Result<()> {
        let conclusion = match statement.state {
            "success" => "success",
            "pending" => "cancelled",
            _ => "failure",
        };
        let (annotations, left_out) = annotations::for_check_run(&statement.annotations);
        let mut document = statement.document.clone();
        document.blocks.splice(
            1..1,
            (left_out > 0).then(|| Block::Paragraph(text(format!("{left_out} more failures have no annotation.")))),
        );
        let output = json!({"title": statement.description, "summary": markdown::render(&document, BODY_LIMIT), "annotations": annotations});
        let body = json!({"name": CONTEXT, "head_sha": commit, "status": "completed", "conclusion": conclusion, "output": output});
        let is_latest = || {
            let latest = &self
                .client
                .peek::<Value>(&format!("/commits/{commit}/check-runs?check_name={CONTEXT}&filter=latest"))?["check_runs"]
                [0];
            Some(latest["conclusion"] == conclusion && latest["output"]["title"] == statement.description)
        };
        if is_latest() == Some(true) { Ok(()) } else { self.client.post("/check-runs", &body, is_latest) }
    }

    fn post_comment(&self, number: u64, commit: &str, statement: &Statement) -> Result<()> {
        let places: Vec<_> = statement.annotations.iter().map(|annotation| &annotation.title).collect();
        let marker = format!("{MARKER} {} -->", &digest(&(commit, &statement.description, places))[..12]);
        let body = json!({"body": format!("{marker}\n{}", markdown::render(&statement.document, BODY_LIMIT))});
        let is_current = |comment: &Comment| comment.body.as_deref().is_some_and(|body| body.starts_with(&marker));
        // A verdict on an older head, or a forged report, must not write on this pull request.
        let is_head = || super::pulls::get(self.client, number).map(|pull| pull.head.sha == commit);
        match self.own_comment(number)? {
            Some(comment) if !is_current(&comment) && is_head()? => {
                self.client.patch(&format!("/issues/comments/{}", comment.id), &body)
            }
            None if statement.deserves_comment && is_head()? => {
                self.client.post(&format!("/issues/{number}/comments"), &body, || {
                    self.own_comment(number).ok().map(|found| found.is_some())
                })
            }
            _ => Ok(()),
        }
    }

    /// Anybody can paste the marker, so the author must match too. A workflow's token cannot ask who it is.
    fn own_comment(&self, number: u64) -> Result<Option<Comment>> {
        let mut marked: Vec<Comment> = self.client.get_all_pages(&format!("/issues/{number}/comments?per_page=100"))?;
        marked.retain(|comment| comment.body.as_deref().is_some_and(|body| body.starts_with(MARKER)));
        let me = if marked.is_empty() { None } else { self.client.peek::<Value>("//user") };
        let is_mine = |comment: &Comment| {
            me.as_ref().map_or_else(|| comment.user["type"] == "Bot", |me| me["login"] == comment.user["login"])
        };
        Ok(marked.into_iter().find(is_mine))
    }
}

fn current_status(client: &Client, commit: &str) -> Option<Status> {
    let combined = || {
        serde_json::from_value(
            client.peek::<Value>(&format!("/commits/{commit}/status?per_page=100"))?["statuses"].take(),
        )
        .ok()
    };
    let statuses: Vec<Status> = client.peek(&format!("/commits/{commit}/statuses?per_page=100")).or_else(combined)?;
    statuses
        .into_iter()
        .find(|status| status.context.as_deref().is_some_and(|context| context.eq_ignore_ascii_case(CONTEXT)))
}
