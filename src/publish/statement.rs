//! Words what is said about a commit, and reads back what an earlier run said.
//!
//! The description of a verdict ends with a stamp in brackets. The stamp identifies the base and
//! the siblings that were tested, so that a later run can tell whether the verdict is out of date.

use serde_json::json;

use crate::blame::finding::{Class, Verdict};
use crate::error::Error;
use crate::gate::present::verdict_words;
use crate::gate::report::{Report, stamp_of_base};
use crate::git::CommitId;
use crate::github::check_runs::{Conclusion, NewCheckRun};
use crate::github::comments::MARKER;
use crate::github::statuses::{CommitStatus, State};
use crate::render::annotations::{self, Annotation};
use crate::render::output::{Presentable, failure_document};
use crate::render::{Block, Document, Tone, markdown, text, wire_name};
use crate::text::{digest, escape, first_line, shorten};

/// Stands before the names of the siblings in the description of an interaction.
const FAILS_WITH: &str = "fails together with ";

/// The start of the description of a pass that was left `pending` because the base had moved.
pub const BASE_MOVED: &str = "the base moved during the check";

const PASSED_IN_BATCH: &str = "passed in a batch";

const DESCRIPTION_LIMIT: usize = 140;

/// GitHub takes 65,535 bytes. The rest is room for the marker.
const BODY_LIMIT: usize = 65_000;

/// Why a commit has no verdict yet.
#[derive(Debug, Clone, Copy)]
pub enum Pending {
    Running,
    CheckingAgain,
    ForkNotRun,
    Unfit,
    ShardMissing,
    CheckFailed,
}

impl Pending {
    fn words(self) -> &'static str {
        match self {
            Self::Running => "running",
            Self::CheckingAgain => "the base or a sibling moved; checking again",
            Self::ForkNotRun => "out of date, and a fork's code is not run unasked",
            Self::Unfit => "out of date, and this job cannot get its dependencies or files",
            Self::ShardMissing => "out of date, and its shard has not reported",
            Self::CheckFailed => "the base moved, and the new check failed to run",
        }
    }
}

/// What is said about one commit, in any channel.
pub struct Statement {
    pub status: CommitStatus,
    document: Document,
    annotations: Vec<Annotation>,
    /// Whether it is worth a new comment. An existing comment is updated either way.
    pub deserves_comment: bool,
}

impl Statement {
    pub fn verdict(report: &Report) -> Self {
        let state = if blocks(report) {
            State::Failure
        } else {
            State::Success
        };

        let meaning = if report.verdict == Verdict::CrossWaveInteraction {
            let partners: Vec<&str> = report.partners().into_iter().map(String::as_str).collect();
            format!("{FAILS_WITH}{}", partners.join(", "))
        } else {
            verdict_words(report.verdict).to_owned()
        };

        let verdict = wire_name(&report.verdict);
        let words = match (report.in_batch, state) {
            (false, _) => format!("{verdict}: {meaning}"),
            (true, State::Success) => format!("{verdict}: {PASSED_IN_BATCH}"),
            (true, _) => format!("{verdict} in a batch: {meaning}"),
        };

        Self {
            status: status(state, &words, &report.stamp),
            document: report.document(),
            annotations: report.annotations(),
            deserves_comment: !is_plain_green(report),
        }
    }

    /// For a pull request that another one's check found to be part of an interaction. It has no
    /// stamp, so that the next refresh judges it.
    pub fn blocked_by_sibling(partners: &[String]) -> Self {
        let verdict = wire_name(&Verdict::CrossWaveInteraction);
        let words = format!("{verdict} in a batch: {FAILS_WITH}{}", partners.join(", "));

        Self::brief(status(State::Failure, &words, ""), Tone::Bad, "Blocked")
    }

    /// For a sibling in the green tree of that report. Its stamp names only the base.
    pub fn passed_with_sibling(report: &Report) -> Self {
        let verdict = wire_name(&report.verdict);
        let words = format!(
            "{verdict}: {PASSED_IN_BATCH} with {}",
            report.candidate.name
        );
        let stamp = stamp_of_base(&report.base.commit);

        Self::brief(status(State::Success, &words, &stamp), Tone::Good, "Passed")
    }

    /// The stamp tells a later refresh that another batch would not help.
    pub fn waiting(stamp: &str) -> Self {
        let words = "waiting for an exact check; run its own job again to get one now";
        Self::brief(
            status(State::Pending, words, stamp),
            Tone::Caution,
            "Waiting",
        )
    }

    pub fn no_verdict(error: &Error) -> Self {
        let words = format!("no verdict: {}", first_line(&error.to_string()));

        Self {
            status: status(State::Error, &words, ""),
            document: failure_document(error),
            annotations: Vec::new(),
            deserves_comment: true,
        }
    }

    pub fn pending(reason: Pending) -> Self {
        Self::out_of_date(reason.words())
    }

    pub fn out_of_date(reason: &str) -> Self {
        Self::brief(
            status(State::Pending, reason, ""),
            Tone::Caution,
            "Out of date",
        )
    }

    /// A statement that says no more than its status.
    fn brief(status: CommitStatus, tone: Tone, headline: &str) -> Self {
        let blocks = vec![
            Block::Headline(tone, text(headline)),
            Block::Paragraph(text(&status.description)),
        ];

        Self {
            status,
            document: Document { blocks },
            annotations: Vec::new(),
            deserves_comment: false,
        }
    }

    pub fn check_run(&self) -> NewCheckRun<'_> {
        let conclusion = match self.status.state {
            State::Success => Conclusion::Success,
            State::Pending => Conclusion::Cancelled,
            State::Failure | State::Error => Conclusion::Failure,
        };

        let (annotations, left_out) = annotations::for_check_run(&self.annotations);
        let mut document = self.document.clone();
        if left_out > 0 {
            let remark = text(format!("{left_out} more failures have no annotation."));
            document.blocks.insert(1, Block::Paragraph(remark));
        }

        NewCheckRun {
            conclusion,
            title: &self.status.description,
            summary: markdown::render(&document, BODY_LIMIT),
            annotations: json!(annotations),
        }
    }

    /// The hidden first line of a comment. It changes only when the comment has something new to
    /// say, so that a rerun with other timings edits nothing.
    pub fn comment_marker(&self, commit: &CommitId) -> String {
        let titles: Vec<&String> = self
            .annotations
            .iter()
            .map(|annotation| &annotation.title)
            .collect();
        let fingerprint = digest(&(commit, &self.status.description, titles));

        format!("{MARKER} {} -->", &fingerprint[..12])
    }

    pub fn comment_body(&self, commit: &CommitId) -> String {
        let marker = self.comment_marker(commit);
        let content = markdown::render(&self.document, BODY_LIMIT);

        format!("{marker}\n{content}")
    }
}

/// A saved report may have been edited, so either sign of a block counts.
fn blocks(report: &Report) -> bool {
    report.blocked || report.verdict.blocks()
}

fn is_plain_green(report: &Report) -> bool {
    let has_interaction = report
        .failures
        .iter()
        .any(|failure| failure.class == Class::CrossWaveInteraction);

    report.verdict == Verdict::Green && report.silenced.is_empty() && !has_interaction
}

/// GitHub takes one line of 140 characters, and refuses those that need four bytes, such as emoji.
fn status(state: State, words: &str, stamp: &str) -> CommitStatus {
    let mut line = escape::one_line(words).to_string();
    line.retain(|character| character.len_utf8() < 4);

    let mut ending = String::new();
    if !stamp.is_empty() {
        // A saved report may hold a stamp of any length.
        ending = format!(" [{}]", shorten(stamp, DESCRIPTION_LIMIT / 2));
    }

    let room = DESCRIPTION_LIMIT - ending.chars().count();
    CommitStatus {
        state,
        description: shorten(&line, room) + &ending,
    }
}

/// Whether the stamp in a description starts with `start`.
pub fn has_stamp(description: &str, start: &str) -> bool {
    !start.is_empty() && stamp_in(description).is_some_and(|stamp| stamp.starts_with(start))
}

pub fn stamp_in(description: &str) -> Option<&str> {
    let (_, stamp) = description.rsplit_once('[')?;
    stamp.strip_suffix(']')
}

/// Stands in for a pass that would be the last status of its commit, and so could not be withdrawn.
pub fn out_of_room() -> CommitStatus {
    let words = "no verdict: GitHub takes no more statuses on this commit; push a new one";
    status(State::Error, words, "")
}

/// The numbers of the pull requests that the description of an interaction names.
pub fn partners_in(description: &str) -> Vec<u64> {
    let Some((_, names)) = description.split_once(FAILS_WITH) else {
        return Vec::new();
    };

    names
        .split([' ', ','])
        .filter_map(|name| name.strip_prefix('#')?.parse().ok())
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_description_can_be_read_back() {
        let words = format!("interaction: {FAILS_WITH}#2, topic, #15");
        let description = status(State::Failure, &words, "abc1234+def").description;

        assert_eq!(partners_in(&description), [2, 15]);
        assert!(has_stamp(&description, "abc1234+"));
        assert!(!has_stamp(&description, "def"));
        assert!(!has_stamp(&description, ""));
    }

    #[test]
    fn a_description_fits_whatever_a_saved_report_holds() {
        let long = "x".repeat(500);

        for stamp in ["", "abc1234+def", &long] {
            let description = status(State::Success, &long, stamp).description;
            assert!(description.chars().count() <= DESCRIPTION_LIMIT);
        }
    }
}
