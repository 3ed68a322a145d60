//! Reads the event that started a workflow.

use std::path::Path;

use serde_json::Value;

use super::pulls::Pull;
use crate::error::{Error, Result};
use crate::git::{self, CommitId};
use crate::sys::{env, files};

const EVENT_LIMIT: u64 = 32 << 20;

pub enum Event {
    PullRequest {
        pull: Box<Pull>,
        /// The job has secrets and a token that can write, even for a fork.
        is_privileged: bool,
        /// The head that the push replaced, if the event is one.
        previous_head: Option<CommitId>,
    },
    MergeGroup(MergeGroup),
    /// Every open pull request to this branch is due. `None` stands for the default branch.
    Branch(Option<String>),
    /// A push to another branch than the default one.
    SideBranch(Push),
    /// There is nothing to judge, for this reason.
    Nothing(&'static str),
}

pub struct Push {
    pub branch: String,
    pub head: CommitId,
    pub default_branch: String,
}

/// An entry of a merge queue.
pub struct MergeGroup {
    pub head: CommitId,
    /// The full name of the queue's temporary branch.
    pub head_ref: String,
    pub base: String,
}

impl Event {
    pub fn read() -> Result<Self> {
        let Some(name) = env::variable(env::GITHUB_EVENT_NAME) else {
            let cause =
                "`preflight ci` reads a GitHub Actions event, and GITHUB_EVENT_NAME is not set";
            return Err(Error::new(cause).hint("use `preflight check` outside a workflow"));
        };
        let payload = Payload::read(&name)?;

        match name.as_str() {
            "pull_request" | "pull_request_target" => {
                let pull = payload.pull_request()?;
                if pull.is_closed() {
                    return Ok(Self::Nothing("the pull request is closed"));
                }

                Ok(Self::PullRequest {
                    pull: Box::new(pull),
                    is_privileged: name == "pull_request_target",
                    previous_head: payload.commit("/before"),
                })
            }
            "merge_group" => Ok(Self::MergeGroup(payload.merge_group()?)),
            "push" => Ok(payload.push()),
            "schedule" | "workflow_dispatch" => Ok(payload.branch_or_tag()),
            _ => {
                let cause = format!("`preflight ci` has nothing to judge on a {name} event");
                let step =
                    "run it on pull_request, merge_group, push, schedule or workflow_dispatch";
                Err(Error::new(cause).hint(step))
            }
        }
    }
}

/// In a `workflow_run` job, the commit that the finished run was for. That run's artifacts cannot
/// be trusted to tell, because a fork may have written them.
pub fn head_of_triggering_run() -> Result<Option<CommitId>> {
    if env::variable(env::GITHUB_EVENT_NAME).as_deref() != Some("workflow_run") {
        return Ok(None);
    }

    let payload = Payload::read("workflow_run")?;
    match payload.text("/workflow_run/head_sha") {
        Some(head) => Ok(Some(CommitId::new(head))),
        None => Err(payload.lacks("`head_sha`")),
    }
}

/// The JSON that GitHub wrote about an event.
struct Payload<'a> {
    event_name: &'a str,
    json: Value,
}

impl<'a> Payload<'a> {
    fn read(event_name: &'a str) -> Result<Self> {
        let Some(path) = env::variable(env::GITHUB_EVENT_PATH) else {
            return Err(Error::new("GITHUB_EVENT_PATH is not set"));
        };
        let Some(bytes) = files::read(Path::new(&path), EVENT_LIMIT)? else {
            return Err(Error::new(format!("the event file {path} does not exist")));
        };

        let json = serde_json::from_slice(&bytes)
            .map_err(|error| Error::new(format!("the event file {path} is not JSON: {error}")))?;
        Ok(Self { event_name, json })
    }

    fn pull_request(&self) -> Result<Pull> {
        let Some(fields) = self.json["pull_request"].as_object() else {
            return Err(self.lacks("`pull_request`"));
        };

        // The number may stand beside the pull request instead of in it.
        let mut fields = fields.clone();
        if !fields.contains_key("number") {
            fields.insert("number".to_owned(), self.json["number"].clone());
        }

        let pull: Pull = serde_json::from_value(fields.into())
            .map_err(|error| self.lacks(&format!("`pull_request`: {error}")))?;
        pull.validate()?;

        Ok(pull)
    }

    /// The id and the ref go on git's command line, so their form is checked.
    fn merge_group(&self) -> Result<MergeGroup> {
        let head = self.text("/merge_group/head_sha").unwrap_or_default();
        if !git::is_object_id(head) {
            return Err(self.lacks("`head_sha`"));
        }

        let head_ref = self.text("/merge_group/head_ref").unwrap_or_default();
        if !head_ref.starts_with("refs/") || head_ref.contains([':', '\n']) {
            return Err(self.lacks("`head_ref`"));
        }

        let Some(base_ref) = self.text("/merge_group/base_ref") else {
            return Err(self.lacks("`base_ref`"));
        };

        Ok(MergeGroup {
            head: CommitId::new(head),
            head_ref: head_ref.to_owned(),
            base: branch_name(base_ref),
        })
    }

    fn push(&self) -> Event {
        if self.json["deleted"] == true {
            return Event::Nothing("the push deleted its ref");
        }

        let event = self.branch_or_tag();
        let checked_out = env::variable(env::GITHUB_SHA).filter(|id| git::is_object_id(id));

        if let Event::Branch(Some(branch)) = &event
            && let Some(default_branch) = self.text("/repository/default_branch")
            && branch != default_branch
            && let Some(head) = self.commit("/after").or(checked_out.map(CommitId::new))
        {
            return Event::SideBranch(Push {
                branch: branch.clone(),
                head,
                default_branch: default_branch.to_owned(),
            });
        }
        event
    }

    fn branch_or_tag(&self) -> Event {
        // The payload of a schedule names no ref.
        let from_environment = env::variable(env::GITHUB_REF);

        match self.text("/ref").or(from_environment.as_deref()) {
            Some(name) if name.starts_with("refs/tags/") => {
                Event::Nothing("a tag has no pull requests")
            }
            Some(name) => Event::Branch(Some(branch_name(name))),
            None => Event::Branch(None),
        }
    }

    fn text(&self, pointer: &str) -> Option<&str> {
        self.json.pointer(pointer)?.as_str()
    }

    fn commit(&self, pointer: &str) -> Option<CommitId> {
        let digits = self.text(pointer).filter(|id| git::is_object_id(id))?;
        Some(CommitId::new(digits))
    }

    fn lacks(&self, field: &str) -> Error {
        Error::new(format!(
            "the {} event has no usable {field}",
            self.event_name
        ))
    }
}

fn branch_name(full_name: &str) -> String {
    let name = full_name.strip_prefix("refs/heads/").unwrap_or(full_name);
    name.to_owned()
}
