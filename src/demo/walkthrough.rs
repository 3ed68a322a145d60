//! Explains the demo's interaction, lands the rest, and tells the user what is happening.

use std::path::Path;

use serde::Serialize;

use super::python;
use super::repository::{self, CANDIDATE, OPEN_BRANCHES};
use crate::blame::finding::Verdict;
use crate::cache;
use crate::commands::GateRequest;
use crate::commands::land::{self, LandReport, Place, Selection, Style};
use crate::error::{Error, Result};
use crate::gate::Gate;
use crate::gate::base::Base;
use crate::gate::candidate::{Content, local_candidate};
use crate::gate::change_set::{ChangeSet, Landing};
use crate::gate::check::SharedLab;
use crate::gate::explanation::Scope;
use crate::gate::options::{Options, Subject};
use crate::gate::report::{Report, TestList};
use crate::git::Repo;
use crate::render::output::{Outcome, Output, Presentable};
use crate::render::{Block, Case, Document, prose};
use crate::sys::console;
use crate::sys::files::Lock;
use crate::text::escape;

const EVERY_BRANCH: &str = "*";

/// The JSON and the JUnit report are those of the check.
#[derive(Serialize)]
#[serde(transparent)]
struct Story {
    check: Report,
    #[serde(skip)]
    landing: LandReport,
}

impl Presentable for Story {
    fn document(&self) -> Document {
        let mut document = self.check.essentials();

        document.push(Block::Snippet(format!("$ preflight land '{EVERY_BRANCH}'")));
        document.blocks.extend(self.landing.outcome_blocks());
        document.push(Block::NextStep(prose(
            "run `preflight` in your own repository.",
        )));
        document
    }

    fn cases(&self) -> Vec<Case> {
        self.check.cases()
    }

    fn outcome(&self) -> Option<Outcome> {
        self.check.outcome()
    }
}

pub fn run(output: &Output) -> Result<()> {
    let demo_folder = cache::root()?.join(cache::DEMO);
    let Some(_lock) = Lock::try_exclusive(&demo_folder.join(cache::DEMO_LOCK))? else {
        return Err(Error::new("another demo is running").hint("wait for it to end"));
    };

    let python = python::with_pytest(&demo_folder.join("venv"))?;
    let checkout = demo_folder.join("postage");
    repository::create(&checkout)?;

    let options = Options {
        python: Some(python),
        ..Options::default()
    };

    introduce(&checkout);
    let check = explain_candidate(&checkout, options.clone(), output)?;
    if check.verdict != Verdict::CrossWaveInteraction {
        output.deliver("demo", &check, false)?;
        return Err(Error::new("the demo did not find its interaction")
            .hint("check PYTEST_ADDOPTS and the pytest plugins of this environment"));
    }

    let landing = land_every_branch(&checkout, options)?;
    output.deliver("demo", &Story { check, landing }, false)
}

/// Lists the branches, and the commands that the demo stands for.
fn introduce(checkout: &Path) {
    console::say("Three open branches. Each merges cleanly, and each passes its tests:");
    for branch in &OPEN_BRANCHES {
        console::say(format!("  {:<12} {}", branch.name, branch.summary));
    }

    let folder = escape::shell(&checkout.to_string_lossy());
    console::say(format!("\n$ cd {folder}"));
    console::say(format!(
        "$ preflight explain {CANDIDATE} --sibling '{EVERY_BRANCH}'"
    ));
}

fn explain_candidate(checkout: &Path, mut options: Options, output: &Output) -> Result<Report> {
    options.sibling = vec![EVERY_BRANCH.to_owned()];
    options.no_cache = true;
    let test_list = match output.junit {
        Some(_) => TestList::Include,
        None => TestList::Omit,
    };

    let gate = Gate::open(Repo::at(checkout)?, options)?;
    let base = Base::resolve(gate.repo(), None, false)?;
    let candidate = local_candidate(&gate, Some(CANDIDATE), Content::Committed)?;

    let mut lab = SharedLab::default();
    let mut changes = ChangeSet::prepare(&gate, base, Some(candidate), Landing::Merge)?;
    let mut report = changes
        .check_candidate_in(&mut lab, test_list)?
        .into_report()?;

    changes.explain(&mut lab, &mut report, &Scope::of(Subject::All))?;
    Ok(report)
}

fn land_every_branch(checkout: &Path, options: Options) -> Result<LandReport> {
    let gate = Gate::open(Repo::at(checkout)?, options.clone())?;
    let request = land::Request {
        gate: GateRequest {
            options,
            channels: Vec::new(),
            output: Output::default(),
        },
        selection: Selection {
            names: vec![EVERY_BRANCH.to_owned()],
            all_worktrees: false,
        },
        place: Place::LocalBase,
        style: Style::Merge,
        is_dry_run: false,
    };

    land::land(gate, &request)
}
