//! Finds, posts and edits preflight's one comment on a pull request.

use serde::Deserialize;
use serde_json::json;

use super::client::{Client, Effect};
use super::error::ApiResult;

/// How the body of preflight's comment starts.
pub const MARKER: &str = "<!-- preflight";

#[derive(Deserialize)]
pub struct Comment {
    id: u64,
    body: Option<String>,
    /// Null once the account is deleted.
    user: Option<User>,
}

#[derive(Deserialize)]
struct User {
    login: Option<String>,
    #[serde(rename = "type")]
    kind: Option<String>,
}

impl Comment {
    pub fn starts_with(&self, start: &str) -> bool {
        self.body
            .as_ref()
            .is_some_and(|body| body.starts_with(start))
    }

    fn is_by(&self, author: &User) -> bool {
        self.user
            .as_ref()
            .is_some_and(|user| user.login == author.login)
    }

    fn is_by_bot(&self) -> bool {
        self.user
            .as_ref()
            .is_some_and(|user| user.kind.as_deref() == Some("Bot"))
    }
}

/// Anybody can paste the marker into a comment, so the author has to match too.
pub fn find_own(client: &Client, pull: u64) -> ApiResult<Option<Comment>> {
    let mut marked: Vec<Comment> =
        client.get_all_pages(&format!("/issues/{pull}/comments?per_page=100"))?;
    marked.retain(|comment| comment.starts_with(MARKER));
    if marked.is_empty() {
        return Ok(None);
    }

    match client.current_user::<User>() {
        Ok(me) => Ok(marked.into_iter().find(|comment| comment.is_by(&me))),
        Err(error) => {
            log::debug!("taking the token for a workflow's, which comments as a bot: {error}");
            Ok(marked.into_iter().find(Comment::is_by_bot))
        }
    }
}

/// `body` must start with [`MARKER`].
pub fn post(client: &Client, pull: u64, body: &str) -> ApiResult<()> {
    let path = format!("/issues/{pull}/comments");

    client.post(&path, &json!({ "body": body }), || {
        match find_own(client, pull) {
            Ok(Some(_)) => Effect::Applied,
            Ok(None) => Effect::NotApplied,
            Err(_) => Effect::Unknown,
        }
    })
}

pub fn edit(client: &Client, comment: &Comment, body: &str) -> ApiResult<()> {
    let path = format!("/issues/comments/{}", comment.id);
    client.patch(&path, &json!({ "body": body }))
}
