//! Finds the branch that a stacked pull request lands on, and the pull requests below it.
//!
//! A pull request is stacked if GitHub says so, or if its base is another open one's branch.

use super::client::Client;
use super::error::ApiResult;
use super::pulls::{self, Lower, Pull, StackPosition};

/// The open pull requests, each with its position.
pub fn list(client: &Client) -> ApiResult<Vec<Pull>> {
    let mut open = pulls::list(client)?;
    place_all(&mut open);

    Ok(open)
}

/// Tells each of the open pull requests its position.
pub fn place_all(open: &mut [Pull]) {
    let positions: Vec<StackPosition> = open.iter().map(|pull| position_of(pull, open)).collect();

    for (pull, position) in open.iter_mut().zip(positions) {
        pull.position = position;
    }
}

/// `open` holds the open pull requests to all branches.
pub fn position_of(pull: &Pull, open: &[Pull]) -> StackPosition {
    let mut below: Vec<Lower> = Vec::new();
    let mut lowest = pull;

    while lowest.may_be_stacked()
        && pull.declared_trunk() != Some(&lowest.base.branch)
        && let Some(parent) = open.iter().find(|other| other.has_head(&lowest.base))
    {
        // Branches that are to be merged into each other have no bottom, so they are no stack.
        if parent.number == pull.number || below.iter().any(|seen| seen.number == parent.number) {
            return StackPosition::default();
        }

        below.push(Lower {
            number: parent.number,
            head: parent.head.sha.clone(),
        });
        lowest = parent;
    }

    let declared = pull.declared_trunk().or(lowest.declared_trunk());
    StackPosition {
        trunk: Some(declared.unwrap_or(&lowest.base.branch).to_owned()),
        below,
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn pull(number: u64, head: &str, base: &str) -> Value {
        let repo = json!({"full_name": "acme/shop", "default_branch": "main"});
        json!({
            "number": number,
            "head": {"ref": head, "repo": repo},
            "base": {"ref": base, "repo": repo},
        })
    }

    /// The trunk of each, followed by the numbers below it.
    fn positions(listed: &[Value]) -> Vec<String> {
        let mut open: Vec<Pull> = serde_json::from_value(json!(listed)).unwrap();
        place_all(&mut open);

        let describe = |pull: &Pull| {
            let below: Vec<u64> = pull.position.below.iter().map(|it| it.number).collect();
            format!("{} {below:?}", pull.trunk())
        };
        open.iter().map(describe).collect()
    }

    #[test]
    fn a_chain_of_branches_lands_where_its_bottom_does() {
        let listed = [pull(1, "a", "1.x"), pull(2, "b", "a"), pull(3, "c", "b")];
        assert_eq!(positions(&listed), ["1.x []", "1.x [1]", "1.x [2, 1]"]);
    }

    #[test]
    fn a_declared_stack_ends_at_its_own_base() {
        let mut upper = pull(3, "b", "a");
        upper["stack"] = json!({"base": {"ref": "next"}});

        let listed = [pull(1, "next", "main"), pull(2, "a", "next"), upper];
        assert_eq!(positions(&listed)[2], "next [2]");
    }

    #[test]
    fn the_default_branch_a_forks_branch_and_a_circle_are_no_stack() {
        let release = [pull(1, "main", "production"), pull(2, "a", "main")];
        assert_eq!(positions(&release), ["production []", "main []"]);

        let mut of_fork = pull(1, "1.x", "main");
        of_fork["head"]["repo"]["full_name"] = json!("stranger/shop");
        assert_eq!(positions(&[of_fork, pull(2, "a", "1.x")])[1], "1.x []");

        let circle = [pull(1, "a", "b"), pull(2, "b", "a"), pull(3, "c", "a")];
        assert_eq!(positions(&circle), ["b []", "a []", "a []"]);
    }
}
