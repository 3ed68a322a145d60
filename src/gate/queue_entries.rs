//! Recognises the pull requests that another merge queue opens to test what it is about to land.
//!
//! Such an entry holds nothing but merges of other open pull requests. The queue has chosen what
//! lands together, so the entry has no siblings, and it is nobody's sibling.

use std::collections::HashMap;

use super::Gate;
use super::base::Base;
use super::change::{Change, Eligibility};
use crate::error::Result;

/// The commits that the pull requests add to the base, by id.
struct NewCommits<'a>(HashMap<&'a str, NewCommit<'a>>);

struct NewCommit<'a> {
    tree: &'a str,
    parents: Vec<&'a str>,
}

pub fn mark(gate: &Gate, base: &Base, changes: &mut [Change]) -> Result<()> {
    let is_pull = |change: &Change| change.pull.is_some() && change.may_run();
    let heads: Vec<String> = changes
        .iter()
        .filter(|change| is_pull(change))
        .map(|change| change.commit.to_string())
        .collect();
    if heads.len() < 2 {
        return Ok(());
    }

    // The boundary gives the trees of the commits at which the pull requests start.
    let listing = gate
        .store
        .git()
        .args(["rev-list", "--stdin", "--boundary", "--no-commit-header"])
        .args(["--format=%m %H %T %P"])
        .input(format!("^{}\n{}\n", base.commit.id, heads.join("\n")))
        .text()?;
    let commits = NewCommits::parse(&listing);

    for change in changes {
        if is_pull(change) && commits.only_merges(&change.commit, &heads) {
            change.is_queue_entry = true;
            change.eligibility = Eligibility::Ignored("an entry of a merge queue".to_owned());
        }
    }
    Ok(())
}

impl<'a> NewCommits<'a> {
    /// A commit of the base is kept without its parents, so that a walk ends there.
    fn parse(listing: &'a str) -> Self {
        let mut commits = HashMap::new();

        for line in listing.lines() {
            let fields: Vec<&str> = line.split_whitespace().collect();
            if let [mark, id, tree, parents @ ..] = &fields[..] {
                let is_of_base = *mark == "-";
                let parents = if is_of_base { &[] } else { parents }.to_vec();
                commits.insert(*id, NewCommit { tree, parents });
            }
        }

        Self(commits)
    }

    /// Whether `head` merges one of `heads`, and has no commit of its own but empty ones.
    fn only_merges(&self, head: &str, heads: &[String]) -> bool {
        let mut has_merged_one = false;
        let mut current = self.0.get(head);

        while let Some(commit) = current
            && let Some((first, merged)) = commit.parents.split_first()
        {
            current = self.0.get(first);

            let is_empty = current.is_some_and(|parent| parent.tree == commit.tree);
            if merged.is_empty() && !is_empty {
                return false;
            }

            for parent in merged.iter().filter(|parent| !self.is_of_base(parent)) {
                if !heads.iter().any(|other| other == parent) {
                    return false;
                }
                has_merged_one = true;
            }
        }

        has_merged_one
    }

    fn is_of_base(&self, id: &str) -> bool {
        self.0
            .get(id)
            .is_none_or(|commit| commit.parents.is_empty())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const LISTING: &str = "\
> entry t5 start one
> start t0 base
> one t1 base
> mixed t6 own one
> own t2 base
> updated t7 start base
> of-closed t8 base own
- base t0 older";

    #[test]
    fn an_entry_holds_only_merges_of_open_pull_requests() {
        let commits = NewCommits::parse(LISTING);
        let heads = ["entry", "one", "mixed", "updated", "of-closed"].map(String::from);

        let entries: Vec<&String> = heads
            .iter()
            .filter(|head| commits.only_merges(head, &heads))
            .collect();
        assert_eq!(entries, ["entry"]);
    }
}
