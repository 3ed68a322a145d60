//! Asks GitHub about branches and ancestry, for when git cannot answer.

use serde_json::Value;

use super::client::{Client, encode};
use super::error::ApiResult;
use crate::git::CommitId;

/// A reply that names no commit gives an empty id, which differs from every real one.
pub fn tip_of(client: &Client, branch: &str) -> ApiResult<CommitId> {
    let reference: Value = client.get(&format!("/git/ref/heads/{}", encode(branch)))?;
    let digits = reference["object"]["sha"].as_str().unwrap_or_default();

    Ok(CommitId::new(digits))
}

pub fn is_ancestor(client: &Client, ancestor: &CommitId, head: &CommitId) -> ApiResult<bool> {
    let comparison: Value = client.get_once(&format!("/compare/{ancestor}...{head}"))?;
    Ok(comparison["behind_by"] == 0)
}
