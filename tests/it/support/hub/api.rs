//! The REST calls that the fake GitHub knows, with the limits that the real one enforces.

use serde_json::{Value, json};
use url::Url;

use super::state::{Headers, State};

const MOST_DESCRIPTION_CHARACTERS: usize = 140;
const MOST_STATUSES: usize = 1000;
const MOST_ANNOTATIONS: usize = 50;
const MOST_SUMMARY_BYTES: usize = 65_535;

pub struct Call {
    pub method: String,
    /// The part of the URL's path that follows the repository's name.
    pub path: String,
    pub url: Url,
    pub body: Value,
}

impl Call {
    /// Of a parameter that is given twice, the last value counts.
    fn parameter(&self, name: &str) -> Option<String> {
        let given = self.url.query_pairs().filter(|(key, _)| key == name);
        let (_, value) = given.last()?;

        Some(value.into_owned())
    }
}

pub struct Reply {
    pub status: u16,
    pub headers: Headers,
    pub body: String,
}

impl Reply {
    pub fn new(status: u16, body: impl ToString) -> Self {
        Self {
            status,
            headers: Vec::new(),
            body: body.to_string(),
        }
    }

    pub fn error(status: u16, message: &str) -> Self {
        Self::new(status, json!({"message": message}))
    }

    fn ok(body: &Value) -> Self {
        Self::new(200, body)
    }

    fn not_found() -> Self {
        Self::error(404, "Not Found")
    }

    fn invalid() -> Self {
        Self::error(422, "Validation Failed")
    }
}

pub fn answer(call: &Call, state: &mut State) -> Reply {
    let segments: Vec<&str> = call.path.split('/').skip(1).collect();

    match (call.method.as_str(), segments.as_slice()) {
        ("GET", ["pulls"]) => list_pulls(state, call),
        ("GET", ["pulls", number]) => get_pull(state, number),
        ("GET", ["git", "ref", "heads", branch]) => get_branch(state, branch),
        ("GET", ["commits", sha, "statuses"]) => list_statuses(state, sha, call),
        ("GET", ["collaborators", login, "permission"]) => get_permission(state, login),
        ("POST", ["statuses", sha]) => add_status(state, sha, &call.body),
        ("GET", ["commits", sha, "check-runs"]) => list_checks(state, sha, call),
        ("POST", ["check-runs"]) => add_check(state, &call.body),
        ("GET", ["issues", number, "comments"]) => list_comments(state, number, call),
        ("POST", ["issues", number, "comments"]) => add_comment(state, number, &call.body),
        ("PATCH", ["issues", "comments", id]) => edit_comment(state, id, &call.body),
        _ => Reply::not_found(),
    }
}

fn list_pulls(state: &State, call: &Call) -> Reply {
    let mut pulls = state.pulls.clone();
    pulls.retain(|pull| pull["state"] != "closed");
    if let Some(base) = call.parameter("base") {
        pulls.retain(|pull| pull["base"]["ref"] == base);
    }

    one_page(state, call, &pulls)
}

fn get_pull(state: &State, number: &str) -> Reply {
    let number: usize = number.parse().unwrap();

    match state.pulls.get(number - 1) {
        Some(pull) => Reply::ok(pull),
        None => Reply::not_found(),
    }
}

fn get_branch(state: &State, branch: &str) -> Reply {
    let ref_file = state.bare_repository.join("refs/heads").join(branch);
    let tip = std::fs::read_to_string(ref_file).unwrap();

    Reply::ok(&json!({"object": {"sha": tip.trim()}}))
}

fn get_permission(state: &State, login: &str) -> Reply {
    let permission = if state.writers.contains(&login) {
        "write"
    } else {
        "read"
    };

    Reply::ok(&json!({"permission": permission}))
}

/// The newest status comes first.
fn list_statuses(state: &State, sha: &str, call: &Call) -> Reply {
    let mut statuses = having(&state.statuses, "sha", sha);
    statuses.reverse();

    one_page(state, call, &statuses)
}

fn add_status(state: &mut State, sha: &str, body: &Value) -> Reply {
    let description = body["description"].as_str().unwrap();
    let is_too_long = description.chars().count() > MOST_DESCRIPTION_CHARACTERS;
    let has_emoji = description.chars().any(|letter| letter.len_utf8() == 4);
    if is_too_long || has_emoji {
        return Reply::invalid();
    }

    if having(&state.statuses, "sha", sha).len() >= MOST_STATUSES {
        let reason = json!({"message": "This commit has the maximum number of statuses."});
        return Reply::new(
            422,
            json!({"message": "Validation Failed", "errors": [reason]}),
        );
    }

    let mut status = body.clone();
    status["sha"] = json!(sha);
    state.statuses.push(status.clone());

    Reply::ok(&status)
}

/// The newest run comes first, and is the only one unless all are asked for.
fn list_checks(state: &State, sha: &str, call: &Call) -> Reply {
    let mut checks = having(&state.checks, "head_sha", sha);
    checks.reverse();
    if call.parameter("filter").as_deref() != Some("all") {
        checks.truncate(1);
    }

    Reply::ok(&json!({"check_runs": checks}))
}

fn add_check(state: &mut State, body: &Value) -> Reply {
    let annotations = body["output"]["annotations"].as_array().unwrap();
    let summary = body["output"]["summary"].as_str().unwrap();
    if annotations.len() > MOST_ANNOTATIONS || summary.len() > MOST_SUMMARY_BYTES {
        return Reply::invalid();
    }

    state.checks.push(body.clone());
    Reply::ok(body)
}

fn list_comments(state: &State, number: &str, call: &Call) -> Reply {
    let comments = having(&state.comments, "issue", number);

    one_page(state, call, &comments)
}

/// A comment's id is its place in the list.
fn add_comment(state: &mut State, number: &str, body: &Value) -> Reply {
    state.comments.push(json!({
        "id": state.comments.len(),
        "issue": number,
        "body": body["body"],
        "user": {"login": "github-actions[bot]", "type": "Bot"},
    }));

    Reply::ok(body)
}

fn edit_comment(state: &mut State, id: &str, body: &Value) -> Reply {
    let id: usize = id.parse().unwrap();
    state.comments[id]["body"] = body["body"].clone();

    Reply::ok(body)
}

fn having(items: &[Value], key: &str, value: &str) -> Vec<Value> {
    let matching = items.iter().filter(|item| item[key] == value);

    matching.cloned().collect()
}

/// The page that the call asks for, with a link to the next one if there is more.
fn one_page(state: &State, call: &Call, items: &[Value]) -> Reply {
    let number: usize = match call.parameter("page") {
        Some(number) => number.parse().unwrap(),
        None => 1,
    };
    let page = items.chunks(state.page_size).nth(number - 1);
    let mut reply = Reply::ok(&json!(page.unwrap_or_default()));

    if items.len() > number * state.page_size {
        let origin = &state.link_origin;
        let path = call.url.path();
        let query = call.url.query().unwrap();
        let next = number + 1;

        let link = format!("<{origin}{path}?{query}&page={next}>; rel=\"next\"");
        reply.headers.push(("Link", link));
    }
    reply
}
