//! Reads and posts preflight's status of a commit.

use serde::{Deserialize, Serialize};
use serde_json::json;

use super::client::{Client, Effect};
use super::error::ApiResult;
use crate::git::CommitId;

/// The name that a branch's protection rule requires.
const CONTEXT: &str = "preflight";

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

/// The newest status of preflight's. `None` if there is none, or if GitHub would not say.
pub fn current(client: &Client, commit: &CommitId) -> Option<CommitStatus> {
    let listed = match list(client, commit) {
        Ok(listed) => listed,
        Err(error) => {
            log::debug!("taking {commit} to have no status: {error}");
            return None;
        }
    };

    let own = listed.into_iter().find(|status| {
        let context = status.context.as_deref().unwrap_or_default();
        context.eq_ignore_ascii_case(CONTEXT)
    })?;

    Some(CommitStatus {
        state: own.state,
        description: own.description.unwrap_or_default(),
    })
}

/// The statuses of a commit, newest first.
fn list(client: &Client, commit: &CommitId) -> ApiResult<Vec<Listed>> {
    match client.get_once(&format!("/commits/{commit}/statuses?per_page=100")) {
        Ok(listed) => return Ok(listed),
        Err(error) => log::debug!("asking for the combined status instead: {error}"),
    }

    let combined: Combined = client.get_once(&format!("/commits/{commit}/status?per_page=100"))?;
    Ok(combined.statuses)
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
        if current(client, commit).as_ref() == Some(status) {
            Effect::Applied
        } else {
            Effect::NotApplied
        }
    })
}
