//! Runs the demo's check, and tells the user what is happening.

use std::path::{Path, PathBuf};

use super::python;
use super::repository::{self, CANDIDATE, OPEN_BRANCHES};
use crate::blame::finding::Verdict;
use crate::cache;
use crate::error::{Error, Result};
use crate::gate::Gate;
use crate::gate::base::Base;
use crate::gate::candidate::{Content, local_candidate};
use crate::gate::change_set::{ChangeSet, Landing};
use crate::gate::options::Options;
use crate::gate::report::{Report, TestList};
use crate::git::Repo;
use crate::render::output::Output;
use crate::sys::console;
use crate::sys::files::Lock;
use crate::text::escape;

pub fn run(output: &Output) -> Result<()> {
    let demo_folder = cache::root()?.join(cache::DEMO);
    let Some(_lock) = Lock::try_exclusive(&demo_folder.join("lock"))? else {
        return Err(Error::new("another demo is running").hint("wait for it to end"));
    };

    let python = python::with_pytest(&demo_folder.join("venv"))?;
    let checkout = demo_folder.join("postage");
    repository::create(&checkout)?;

    introduce(&checkout);
    let report = check_candidate(&checkout, python, output)?;
    console::say("");
    output.deliver("demo", &report, false)?;

    if report.verdict != Verdict::CrossWaveInteraction {
        return Err(Error::new("the demo did not find its interaction")
            .hint("check PYTEST_ADDOPTS and the pytest plugins of this environment"));
    }

    console::say(
        "\nOn a real change this verdict exits 1. \
         Run `preflight` in your own repository to try it.",
    );
    Ok(())
}

/// Lists the branches, and the commands with which the user could repeat the check.
fn introduce(checkout: &Path) {
    console::say("Three open branches. Each merges cleanly, and each passes its tests:\n");
    for branch in &OPEN_BRANCHES {
        console::say(format!("  {:<12} {}", branch.name, branch.summary));
    }

    let folder = escape::shell(&checkout.to_string_lossy());
    console::say(format!("\n$ cd {folder}"));
    console::say(format!("$ preflight check {CANDIDATE} --sibling '*'"));
}

fn check_candidate(checkout: &Path, python: PathBuf, output: &Output) -> Result<Report> {
    let options = Options {
        sibling: vec!["*".into()],
        python: Some(python),
        no_cache: true,
        ..Options::default()
    };
    let test_list = match output.junit {
        Some(_) => TestList::Include,
        None => TestList::Omit,
    };

    let gate = Gate::open(Repo::at(checkout)?, options)?;
    let base = Base::resolve(gate.repo(), None, false)?;
    let candidate = local_candidate(&gate, Some(CANDIDATE), Content::Committed)?;

    ChangeSet::prepare(&gate, base, Some(candidate), Landing::Merge)?
        .check_candidate(test_list)?
        .into_report()
}
