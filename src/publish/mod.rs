//! Decides what to say about a commit on GitHub, and when to leave what stands there.

mod channels;
pub mod freshness;

use std::collections::HashMap;

use crate::blame::finding::{Class, Verdict};
use crate::error::{Error, Result};
use crate::gate::present::verdict_words;
use crate::gate::report::{Named, Report, stamp_of_base};
use crate::git::{self, Repo};
use crate::github::client::Client;
use crate::github::pulls;
use crate::render::annotations::Annotation;
use crate::render::output::{Presentable, failure_document};
use crate::render::{Block, Document, Tone, text, wire_name};
use crate::sys::console;
use crate::text::{escape, first_line, shorten};
use channels::{Status, current_status, latest_check};

const INTERACTION: &str = "fails together with ";
const DESCRIPTION_LIMIT: usize = 140;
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

pub struct Publisher<'a> {
    client: &'a Client,
    repo: Option<&'a Repo>,
    channels: Vec<Channel>,
    /// The statuses that were looked up or posted, by commit.
    statuses: HashMap<String, Option<Status>>,
}

/// A status takes 140 characters and no emoji. The stamp says which base and siblings it is about.
fn describe(words: &str, stamp: &str) -> String {
    let words: String = escape::one_line(words)
        .chars()
        .filter(|c| c.len_utf8() < 4)
        .collect();
    let stamp = if stamp.is_empty() {
        String::new()
    } else {
        format!(" [{stamp}]")
    };
    shorten(&words, DESCRIPTION_LIMIT - stamp.len()) + &stamp
}

impl<'a> Publisher<'a> {
    pub fn new(client: &'a Client, repo: Option<&'a Repo>, channels: &[Channel]) -> Self {
        Self {
            client,
            repo,
            channels: channels.to_vec(),
            statuses: HashMap::new(),
        }
    }

    pub fn pending(&mut self, commit: &str, words: &str) -> Result<()> {
        self.post_status(commit, "pending", &describe(words, ""))
    }

    /// Learns the commit's status, so that the same one is not posted again.
    pub fn look_up_status(&mut self, commit: &str) {
        if self.channels.contains(&Channel::Status) && git::is_object_id(commit) {
            self.look_up(commit);
        }
    }

    fn look_up(&mut self, commit: &str) -> Option<Status> {
        let client = self.client;
        self.statuses
            .entry(commit.to_owned())
            .or_insert_with(|| current_status(client, commit))
            .clone()
    }

    pub fn verdict(&mut self, report: &Report) -> Result<()> {
        let blocked = report.blocked || report.verdict.blocks();
        let partners: Vec<&str> = report.partners().into_iter().map(String::as_str).collect();
        let words = match report.verdict {
            Verdict::CrossWaveInteraction => format!("{INTERACTION}{}", partners.join(", ")),
            verdict => verdict_words(verdict).to_owned(),
        };
        let is_plain_green = report.verdict == Verdict::Green
            && report.silenced.is_empty()
            && report
                .failures
                .iter()
                .all(|failure| failure.class != Class::CrossWaveInteraction);
        let mut statement = Statement {
            state: if blocked { "failure" } else { "success" },
            description: describe(
                &format!("{}: {words}", wire_name(&report.verdict)),
                &report.stamp,
            ),
            document: report.document(),
            annotations: report.annotations(),
            deserves_comment: !is_plain_green,
        };
        let tip = freshness::tip_of(self.client, self.repo, &report.base.name);
        let known = self
            .statuses
            .get(report.candidate.commit.as_str())
            .and_then(|status| status.as_ref()?.description.as_ref());
        if known != Some(&statement.description)
            && self.is_overtaken(report, tip.as_ref().ok().and_then(Option::as_deref))
        {
            console::warn(format!(
                "{} keeps its status, which comes from a later check",
                report.candidate.name
            ));
            return Ok(());
        }
        let doubt = match (!blocked)
            .then(|| freshness::what_moved(self.client, self.repo, report, tip?.as_deref()))
        {
            None | Some(Ok(None)) => None,
            Some(Ok(Some(what))) => Some(format!("{what} moved during the check")),
            Some(Err(Error::Failed { cause, .. })) => Some(format!(
                "cannot tell whether the head or the base moved ({cause})"
            )),
            Some(Err(interrupted)) => return Err(interrupted),
        };
        if let Some(doubt) = doubt {
            console::warn(format!(
                "{} is not published as a success: {doubt}",
                report.candidate.name
            ));
            statement = Statement::out_of_date(&format!("{doubt}; run the check again"));
        }
        self.announce(&report.candidate, &statement)
    }

    pub fn no_verdict(&mut self, candidate: &Named, error: &Error) -> Result<()> {
        let description = describe(
            &format!("no verdict: {}", first_line(&error.to_string())),
            "",
        );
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

    /// Withdraws a verdict unless its stamp starts with `stamp`.
    pub fn pending_if_stale(&mut self, commit: &str, stamp: &str, words: &str) -> Result<()> {
        if !git::is_object_id(commit) {
            return Ok(());
        }
        if self.channels.contains(&Channel::Status)
            && !self
                .look_up(commit)
                .is_some_and(|status| has_stamp(&status.description.unwrap_or_default(), stamp))
        {
            self.pending(commit, words)?;
        }
        let check = self
            .channels
            .contains(&Channel::Check)
            .then(|| latest_check(self.client, commit))
            .flatten()
            .unwrap_or_default();
        if check["conclusion"] == "success"
            && !has_stamp(check["output"]["title"].as_str().unwrap_or_default(), stamp)
        {
            self.post_check(commit, &Statement::out_of_date(words))?;
        }
        Ok(())
    }

    /// For when the pull requests to `branch` could not be judged: no pass from an older base may stand.
    pub fn withdraw_passes(&mut self, branch: &str) -> Result<()> {
        let Some(tip) = freshness::tip_of(self.client, self.repo, branch)? else {
            return Ok(());
        };
        for pull in pulls::list(self.client, Some(branch))? {
            if self
                .look_up(&pull.head.sha)
                .is_none_or(|status| status.state == "success")
            {
                self.pending_if_stale(
                    &pull.head.sha,
                    &stamp_of_base(&tip),
                    "the base moved, and the new check failed to run",
                )?;
            }
        }
        Ok(())
    }

    /// Whether a run that knew a newer base, or a newer sibling, has spoken meanwhile.
    fn is_overtaken(&mut self, report: &Report, tip: Option<&str>) -> bool {
        let (commit, newer_base) = (
            &report.candidate.commit,
            tip.filter(|tip| *tip != report.base.commit.as_str()),
        );
        if !self.channels.contains(&Channel::Status)
            || !git::is_object_id(commit)
            || (report.blocked && newer_base.is_none())
        {
            return false;
        }
        let standing = current_status(self.client, commit)
            .and_then(|status| status.description)
            .unwrap_or_default();
        let is_untested = |number: u64| {
            pulls::get(self.client, number).is_ok_and(|pull| {
                pull.is_open_to(&report.base.name)
                    && report
                        .siblings
                        .iter()
                        .all(|sibling| sibling.change.commit != pull.head.sha)
            })
        };
        let partners = standing
            .split_once(INTERACTION)
            .map_or("", |(_, names)| names)
            .split([' ', ',']);
        newer_base.is_some_and(|tip| has_stamp(&standing, &stamp_of_base(tip)))
            || (!report.blocked
                && partners
                    .filter_map(|name| name.strip_prefix('#')?.parse().ok())
                    .any(is_untested))
    }
}

fn has_stamp(description: &str, start: &str) -> bool {
    description
        .rsplit_once('[')
        .is_some_and(|(_, stamp)| !start.is_empty() && stamp.starts_with(start))
}

impl Statement {
    fn out_of_date(why: &str) -> Self {
        Self {
            state: "pending",
            description: describe(why, ""),
            document: Document {
                blocks: vec![
                    Block::Headline(Tone::Caution, text("Out of date")),
                    Block::Paragraph(text(why)),
                ],
            },
            annotations: Vec::new(),
            deserves_comment: false,
        }
    }
}
