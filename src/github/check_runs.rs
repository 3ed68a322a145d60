//! Reads and posts preflight's check run of a commit.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::client::{Client, Effect};
use super::error::ApiResult;
use crate::git::CommitId;

const NAME: &str = "preflight";

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Conclusion {
    Success,
    Failure,
    Cancelled,
    /// One that preflight never posts.
    #[serde(other)]
    Other,
}

/// A check run that is on GitHub.
#[derive(Deserialize)]
pub struct CheckRun {
    pub conclusion: Option<Conclusion>,
    output: Option<Output>,
}

#[derive(Deserialize)]
struct Output {
    title: Option<String>,
}

#[derive(Deserialize)]
struct Listing {
    #[serde(default)]
    check_runs: Vec<CheckRun>,
}

impl CheckRun {
    pub fn title(&self) -> &str {
        let title = self
            .output
            .as_ref()
            .and_then(|output| output.title.as_deref());
        title.unwrap_or_default()
    }
}

/// A finished check run that is to be posted.
pub struct NewCheckRun<'a> {
    pub conclusion: Conclusion,
    pub title: &'a str,
    pub summary: String,
    pub annotations: Value,
}

pub fn latest(client: &Client, commit: &CommitId) -> ApiResult<Option<CheckRun>> {
    let listing: Listing = client.get(&path_of_latest(commit))?;

    Ok(listing.check_runs.into_iter().next())
}

fn path_of_latest(commit: &CommitId) -> String {
    format!("/commits/{commit}/check-runs?check_name={NAME}&filter=latest")
}

/// The last hundred runs, newest first.
pub fn recent(client: &Client, commit: &CommitId) -> ApiResult<Vec<CheckRun>> {
    let path = format!("/commits/{commit}/check-runs?check_name={NAME}&filter=all&per_page=100");
    let listing: Listing = client.get(&path)?;

    Ok(listing.check_runs)
}

/// Posts the run, unless the latest one already says the same.
///
/// A run is posted once, when it is finished. Updating it would add its annotations again on every
/// retry.
pub fn post(client: &Client, commit: &CommitId, run: &NewCheckRun<'_>) -> ApiResult<()> {
    if look_for(client, commit, run) == Effect::Applied {
        return Ok(());
    }

    let body = json!({
        "name": NAME,
        "head_sha": commit,
        "status": "completed",
        "conclusion": run.conclusion,
        "output": {
            "title": run.title,
            "summary": run.summary,
            "annotations": run.annotations,
        },
    });
    client.post("/check-runs", &body, || look_for(client, commit, run))
}

fn look_for(client: &Client, commit: &CommitId, run: &NewCheckRun<'_>) -> Effect {
    let Ok(listing) = client.get_once::<Listing>(&path_of_latest(commit)) else {
        return Effect::Unknown;
    };

    match listing.check_runs.first() {
        Some(found) if found.conclusion == Some(run.conclusion) && found.title() == run.title => {
            Effect::Applied
        }
        _ => Effect::NotApplied,
    }
}
