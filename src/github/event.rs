//! The event that started a workflow.

use std::path::Path;

use serde_json::Value;

use super::pulls::Pull;
use crate::error::{Error, Result};
use crate::git;
use crate::sys::{files, variable};

const EVENT_LIMIT: u64 = 32 << 20;

pub enum Event {
    /// With `is_privileged`, the job has secrets and a write token even for a fork.
    PullRequest {
        pull: Box<Pull>,
        is_privileged: bool,
    },
    MergeGroup {
        head: String,
        head_ref: String,
        base: String,
    },
    /// Every open pull request to this branch is due; `None` for the default branch.
    Branch(Option<String>),
    Tag,
}

fn payload() -> Result<Value> {
    let path =
        variable("GITHUB_EVENT_PATH").ok_or_else(|| Error::new("GITHUB_EVENT_PATH is not set"))?;
    let bytes = files::read(Path::new(&path), EVENT_LIMIT)?
        .ok_or_else(|| Error::new(format!("the event file {path} does not exist")))?;
    serde_json::from_slice(&bytes)
        .map_err(|error| Error::new(format!("the event file {path} is not JSON: {error}")))
}

impl Event {
    pub fn read() -> Result<Self> {
        let outside = || {
            Error::new(
                "`preflight ci` reads a GitHub Actions event, and GITHUB_EVENT_NAME is not set",
            )
            .hint("use `preflight check` outside a workflow")
        };
        let name = variable("GITHUB_EVENT_NAME").ok_or_else(outside)?;
        let payload = payload()?;
        let text = |pointer: &str| {
            payload
                .pointer(pointer)
                .and_then(Value::as_str)
                .map(str::to_owned)
        };
        let lacks = |what: &str| Error::new(format!("the {name} event has no usable {what}"));
        let branch = |name: &str| name.strip_prefix("refs/heads/").unwrap_or(name).to_owned();
        match name.as_str() {
            "pull_request" | "pull_request_target" => {
                let mut pull = payload["pull_request"]
                    .as_object()
                    .ok_or_else(|| lacks("`pull_request`"))?
                    .clone();
                pull.entry("number")
                    .or_insert_with(|| payload["number"].clone());
                let pull: Pull = serde_json::from_value(pull.into())
                    .map_err(|error| lacks(&format!("`pull_request`: {error}")))?;
                Ok(Self::PullRequest {
                    pull: Box::new(pull.checked()?),
                    is_privileged: name == "pull_request_target",
                })
            }
            "merge_group" => Ok(Self::MergeGroup {
                head: text("/merge_group/head_sha")
                    .filter(|id| git::is_object_id(id))
                    .ok_or_else(|| lacks("`head_sha`"))?,
                head_ref: text("/merge_group/head_ref")
                    .filter(|name| name.starts_with("refs/") && !name.contains([':', '\n']))
                    .ok_or_else(|| lacks("`head_ref`"))?,
                base: branch(&text("/merge_group/base_ref").ok_or_else(|| lacks("`base_ref`"))?),
            }),
            "push" | "schedule" | "workflow_dispatch" => {
                Ok(match text("/ref").or_else(|| variable("GITHUB_REF")) {
                    Some(name) if name.starts_with("refs/tags/") => Self::Tag,
                    name => Self::Branch(name.as_deref().map(branch)),
                })
            }
            _ => Err(Error::new(format!(
                "`preflight ci` has nothing to judge on a {name} event"
            ))
            .hint("run it on pull_request, merge_group, push, schedule or workflow_dispatch")),
        }
    }
}

/// In a `workflow_run` job, the commit that the finished run was for. Its artifacts are not to be trusted about that.
pub fn head_of_triggering_run() -> Result<Option<String>> {
    if variable("GITHUB_EVENT_NAME").as_deref() != Some("workflow_run") {
        return Ok(None);
    }
    let head = payload()?["workflow_run"]["head_sha"]
        .as_str()
        .map(str::to_owned);
    head.map(Some)
        .ok_or_else(|| Error::new("the workflow_run event has no usable `head_sha`"))
}
