//! What both hooks need to know before they start: the gate, the policy and the pull request.

use crate::error::Result;
use crate::gate::base::Base;
use crate::gate::options::Options;
use crate::gate::policy_source::PolicySource;
use crate::gate::{Gate, pulls};
use crate::git::{Commit, Repo};
use crate::github::pulls::Pull;
use crate::policy::Policy;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Network {
    Online,
    Offline,
}

/// Somebody is waiting for a hook, so its gate stops at the first tree that blocks.
pub fn open_gate(repo: Repo, network: Network) -> Result<Gate> {
    let options = Options {
        fail_fast: true,
        in_hook: true,
        offline: network == Network::Offline,
        ..Options::default()
    };

    Gate::open(repo, options)
}

/// The base's policy. While the base has none, the commit's own.
pub fn policy_for(gate: &Gate, base: Option<&Base>, commit: &Commit) -> Result<Policy> {
    let base_commit = base.map(|base| &base.commit);
    let source = PolicySource::read(&gate.store, base_commit, None)?;

    if let PolicySource::Base { policy, .. } = source {
        return Ok(policy);
    }

    match source.for_candidate(&gate.store, commit) {
        Ok(chosen) => Ok(chosen.policy),
        // The gate reads the policy again, and is the one to report a bad one.
        Err(error) => {
            log::debug!("the hook uses the default policy: {error}");
            Ok(Policy::default())
        }
    }
}

/// The branch's pull request, if it is among the open ones.
pub fn pull_of_branch<'a>(
    gate: &Gate,
    branch: &str,
    pushed_to: Option<&str>,
    open: &'a [Pull],
) -> Result<Option<&'a Pull>> {
    // Asking for the site would fail in a repository that is not on GitHub.
    if open.is_empty() {
        return Ok(None);
    }

    pulls::of_branch(gate.repo(), &gate.site()?, branch, pushed_to, open)
}
