//! Git hooks: installing the shims, and what they call.

pub mod install;
mod managers;
pub mod post_commit;
pub mod pre_push;
pub mod pushed;
pub mod warm;

use crate::error::Result;
use crate::gate::base::Base;
use crate::gate::options::Options;
use crate::gate::policy_source::PolicySource;
use crate::gate::{Gate, pulls};
use crate::git::Commit;
use crate::github::pulls::Pull;
use crate::policy::Policy;

fn options(offline: bool) -> Options {
    Options {
        fail_fast: true,
        in_hook: true,
        offline,
        ..Options::default()
    }
}

/// The base's policy; while the base has none, the commit's own. A bad one is for the gate to report.
fn policy_for(gate: &Gate, base: Option<&Base>, commit: &Commit) -> Result<Policy> {
    Ok(
        match PolicySource::read(&gate.store, base.map(|base| &base.commit), None)? {
            PolicySource::Base { policy, .. } => policy,
            other => other
                .for_candidate(&gate.store, commit)
                .map(|chosen| chosen.policy)
                .unwrap_or_default(),
        },
    )
}

/// The branch's pull request, if it is among these.
fn own_pull<'a>(
    gate: &Gate,
    branch: &str,
    pushed_to: Option<&str>,
    open: &'a [Pull],
) -> Result<Option<&'a Pull>> {
    if open.is_empty() {
        Ok(None)
    } else {
        pulls::of_branch(gate.repo(), &gate.site()?, branch, pushed_to, open)
    }
}
