//! Asks what the repository allows an account to do.

use serde::Deserialize;

use super::client::{Client, encode};
use super::error::ApiResult;

#[derive(Deserialize)]
struct Access {
    /// GitHub gives the nearest of `admin`, `write`, `read` and `none` for any other role.
    #[serde(default)]
    permission: String,
}

/// Counts every source of access, including a membership that is kept private.
pub fn can_write(client: &Client, login: &str) -> ApiResult<bool> {
    let access: Access = client.get(&format!("/collaborators/{}/permission", encode(login)))?;

    Ok(matches!(access.permission.as_str(), "admin" | "write"))
}
