//! The three places for a statement: a status, a check run and a comment.

use serde::Deserialize;
use serde_json::{Value, json};

use super::{Channel, Publisher, Statement};
use crate::error::{Error, Result};
use crate::gate::report::Named;
use crate::git;
use crate::github::client::Client;
use crate::github::pulls;
use crate::render::workflow;
use crate::render::{Block, annotations, markdown, text};
use crate::text::{digest, shorten};

const CONTEXT: &str = "preflight";
const MARKER: &str = "<!-- preflight";
/// GitHub takes 65,535 bytes; the rest is room for the marker.
const BODY_LIMIT: usize = 65_000;

#[derive(Clone, PartialEq, Deserialize)]
pub struct Status {
    pub state: String,
    pub description: Option<String>,
    context: Option<String>,
}

#[derive(Deserialize)]
struct Comment {
    id: u64,
    body: Option<String>,
    #[serde(default)]
    user: Value,
}

impl Publisher<'_> {
    /// Tries every channel, and gives the first failure.
    pub(super) fn announce(&mut self, candidate: &Named, statement: &Statement) -> Result<()> {
        let commit = &candidate.commit;
        if !git::is_object_id(commit) {
            return Err(Error::new(format!(
                "`{}` is not a commit id",
                shorten(commit, 80)
            )));
        }
        let status = self.post_status(commit, statement.state, &statement.description);
        let check = if self.channels.contains(&Channel::Check) {
            self.post_check(commit, statement)
        } else {
            Ok(())
        };
        let number = candidate
            .pull_request
            .filter(|_| self.channels.contains(&Channel::Comment));
        status.and(check).and(number.map_or(Ok(()), |number| {
            self.post_comment(number, commit, statement)
        }))
    }

    pub(super) fn post_status(
        &mut self,
        commit: &str,
        state: &str,
        description: &str,
    ) -> Result<()> {
        let status = Some(Status {
            state: state.into(),
            description: Some(description.into()),
            context: Some(CONTEXT.into()),
        });
        if !self.channels.contains(&Channel::Status) || self.statuses.get(commit) == Some(&status) {
            return Ok(());
        }
        let mut body = json!({"state": state, "context": CONTEXT, "description": description});
        workflow::run_url()
            .into_iter()
            .for_each(|url| body["target_url"] = url.into());
        // Only the newest status of a context counts, so where the lookup fails a second one does no harm.
        self.client
            .post(&format!("/statuses/{commit}"), &body, || {
                Some(current_status(self.client, commit) == status)
            })?;
        self.statuses.insert(commit.to_owned(), status);
        Ok(())
    }

    /// One POST of a finished run: a PATCH would append its annotations again on every retry.
    pub(super) fn post_check(&self, commit: &str, statement: &Statement) -> Result<()> {
        let conclusion = match statement.state {
            "success" => "success",
            "pending" => "cancelled",
            _ => "failure",
        };
        let (annotations, left_out) = annotations::for_check_run(&statement.annotations);
        let mut document = statement.document.clone();
        document.blocks.splice(
            1..1,
            (left_out > 0).then(|| {
                Block::Paragraph(text(format!(
                    "{left_out} more failures have no annotation."
                )))
            }),
        );
        let output = json!({"title": statement.description, "summary": markdown::render(&document, BODY_LIMIT), "annotations": annotations});
        let body = json!({"name": CONTEXT, "head_sha": commit, "status": "completed", "conclusion": conclusion, "output": output});
        let is_latest = || {
            let latest = latest_check(self.client, commit)?;
            Some(
                latest["conclusion"] == conclusion
                    && latest["output"]["title"] == statement.description,
            )
        };
        if is_latest() == Some(true) {
            Ok(())
        } else {
            self.client.post("/check-runs", &body, is_latest)
        }
    }

    fn post_comment(&self, number: u64, commit: &str, statement: &Statement) -> Result<()> {
        let places: Vec<_> = statement
            .annotations
            .iter()
            .map(|annotation| &annotation.title)
            .collect();
        let marker = format!(
            "{MARKER} {} -->",
            &digest(&(commit, &statement.description, places))[..12]
        );
        let body = json!({"body": format!("{marker}\n{}", markdown::render(&statement.document, BODY_LIMIT))});
        let is_current = |comment: &Comment| {
            comment
                .body
                .as_deref()
                .is_some_and(|body| body.starts_with(&marker))
        };
        // A verdict on an older head, or a forged report, must not write on this pull request.
        let is_head =
            || pulls::get(self.client, number).map(|pull| pull.head.sha.as_str() == commit);
        match self.own_comment(number)? {
            Some(comment) if !is_current(&comment) && is_head()? => self
                .client
                .patch(&format!("/issues/comments/{}", comment.id), &body),
            None if statement.deserves_comment && is_head()? => {
                self.client
                    .post(&format!("/issues/{number}/comments"), &body, || {
                        self.own_comment(number).ok().map(|found| found.is_some())
                    })
            }
            _ => Ok(()),
        }
    }

    /// Anybody can paste the marker, so the author must match too. A workflow's token cannot ask who it is.
    fn own_comment(&self, number: u64) -> Result<Option<Comment>> {
        let mut marked: Vec<Comment> = self
            .client
            .get_all_pages(&format!("/issues/{number}/comments?per_page=100"))?;
        marked.retain(|comment| {
            comment
                .body
                .as_deref()
                .is_some_and(|body| body.starts_with(MARKER))
        });
        let me = if marked.is_empty() {
            None
        } else {
            self.client.peek::<Value>("//user")
        };
        let is_mine = |comment: &Comment| {
            me.as_ref().map_or_else(
                || comment.user["type"] == "Bot",
                |me| me["login"] == comment.user["login"],
            )
        };
        Ok(marked.into_iter().find(is_mine))
    }
}

pub fn current_status(client: &Client, commit: &str) -> Option<Status> {
    let combined = || {
        serde_json::from_value(
            client.peek::<Value>(&format!("/commits/{commit}/status?per_page=100"))?["statuses"]
                .take(),
        )
        .ok()
    };
    let statuses: Vec<Status> = client
        .peek(&format!("/commits/{commit}/statuses?per_page=100"))
        .or_else(combined)?;
    statuses.into_iter().find(|status| {
        status
            .context
            .as_deref()
            .is_some_and(|context| context.eq_ignore_ascii_case(CONTEXT))
    })
}

pub fn latest_check(client: &Client, commit: &str) -> Option<Value> {
    let answer: Value = client.peek(&format!(
        "/commits/{commit}/check-runs?check_name={CONTEXT}&filter=latest"
    ))?;
    Some(answer["check_runs"][0].clone())
}
