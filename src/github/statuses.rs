//! Reads and posts preflight's status of a commit.

use serde::{Deserialize, Serialize};
use serde_json::json;

use super::client::{Client, Effect};
use super::error::ApiResult;
use crate::git::CommitId;

/// The name that a branch's protection rule requires.
const CONTEXT: &str = "preflight";

/// GitHub refuses any further status of one context on one commit.
pub const MOST_STATUSES: usize = 1000;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum State {
    Pending,
    Success,
    Failure,
    /// Also stands for any state that GitHub may add.
    #[serde(other)]
    Error,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct CommitStatus {
    pub state: State,
    pub description: String,
}

/// A status of any program, as GitHub lists it.
#[derive(Deserialize)]
struct Listed {
    state: State,
    description: Option<String>,
    context: Option<String>,
}

#[derive(Deserialize)]
struct Combined {
    statuses: Vec<Listed>,
}

/// All statuses that preflight has posted on a commit, newest first.
pub fn all(client: &Client, commit: &CommitId) -> ApiResult<Vec<CommitStatus>> {
    let path = format!("/commits/{commit}/statuses?per_page=100");

    match client.get_all_pages(&path) {
        Ok(listed) => Ok(own_among(listed)),
        Err(error) if error.is_denial() => {
            log::debug!("asking for the combined status instead: {error}");
            newest(client, commit)
        }
        Err(error) => Err(error),
    }
}

/// The combined status holds only the newest one of each context.
fn newest(client: &Client, commit: &CommitId) -> ApiResult<Vec<CommitStatus>> {
    let combined: Combined = client.get_once(&format!("/commits/{commit}/status?per_page=100"))?;
    Ok(own_among(combined.statuses))
}

fn own_among(listed: Vec<Listed>) -> Vec<CommitStatus> {
    let own = listed.into_iter().filter(|status| {
        let context = status.context.as_deref().unwrap_or_default();
        context.eq_ignore_ascii_case(CONTEXT)
    });

    let statuses = own.map(|status| CommitStatus {
        state: status.state,
        description: status.description.unwrap_or_default(),
    });
    statuses.collect()
}

/// `link` is the page that the status leads to.
pub fn post(
    client: &Client,
    commit: &CommitId,
    status: &CommitStatus,
    link: Option<String>,
) -> ApiResult<()> {
    let mut body = json!({
        "state": status.state,
        "context": CONTEXT,
        "description": status.description,
    });
    if let Some(link) = link {
        body["target_url"] = link.into();
    }

    // Only the newest status counts, so if the look-up fails too, a duplicate does no harm.
    client.post(&format!("/statuses/{commit}"), &body, || {
        let path = format!("/commits/{commit}/statuses?per_page=100");
        let posted = own_among(client.get_once(&path).unwrap_or_default());

        if posted.first() == Some(status) {
            Effect::Applied
        } else {
            Effect::NotApplied
        }
    })
}
