//! Whether a verdict still describes the pull request and its base.

use serde_json::Value;

use crate::error::Result;
use crate::gate::report::Report;
use crate::git::Repo;
use crate::git::remote::{Remote, could_be_branch};
use crate::github::client::{Client, encode};
use crate::github::pulls;

/// The tip of a branch; `None` if there is no such branch, so that it cannot have moved.
pub fn tip_of(client: &Client, repo: Option<&Repo>, branch: &str) -> Result<Option<String>> {
    if !could_be_branch(branch) {
        return Ok(None);
    }
    let full = format!("refs/heads/{branch}");
    let by_git = || {
        let remote = Remote::of(repo?).ok()??;
        let short = branch
            .strip_prefix(&format!("{}/", remote.name))
            .map_or(full.clone(), |short| format!("refs/heads/{short}"));
        Some(
            remote
                .list(std::slice::from_ref(&short))
                .ok()?
                .into_iter()
                .find(|(_, name)| *name == short)
                .map(|(id, _)| id),
        )
    };
    match by_git() {
        Some(tip) => Ok(tip),
        None => Ok(Some(
            client.get::<Value>(&format!("/git/ref/heads/{}", encode(branch)))?["object"]["sha"]
                .as_str()
                .unwrap_or_default()
                .to_owned(),
        )),
    }
}

/// What has moved since the report was made, if anything.
pub fn what_moved(
    client: &Client,
    repo: Option<&Repo>,
    report: &Report,
    base_tip: Option<&str>,
) -> Result<Option<&'static str>> {
    let head = &report.candidate.commit;
    if let Some(number) = report.candidate.pull_request {
        let pull = pulls::get(client, number)?;
        if pull.head.sha != *head {
            return Ok(Some("the head"));
        }
        if could_be_branch(&report.base.name) && !pull.targets(&report.base.name) {
            return Ok(Some("the target branch"));
        }
    }
    let Some(tip) = base_tip.filter(|tip| *tip != report.base.commit.as_str()) else {
        return Ok(None);
    };
    // In a merge queue the base moves as the entries ahead land, and the group already holds those.
    let by_git = || {
        repo.and_then(|repo| repo.merge_base(tip, head).ok()?)
            .is_some_and(|fork| fork.as_str() == tip)
    };
    let by_api = || {
        client
            .peek::<Value>(&format!("/compare/{tip}...{head}"))
            .is_some_and(|answer| answer["behind_by"] == 0)
    };
    let is_contained = report.candidate.pull_request.is_none()
        && crate::git::is_object_id(tip)
        && (by_git() || by_api());
    Ok((!is_contained).then_some("the base"))
}
