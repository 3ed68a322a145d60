//! `preflight land`: judges the named changes as a wave, and puts the batch that passes on the base.
//!
//! The new commits are first written to preflight's own store. The user's repository is touched
//! only once their tree is known to be the proven one, and its branch then moves in one step.

mod commits;
mod destination;
mod local;
mod message;
mod push;
pub mod report;
mod request;
mod selection;
mod update;

use super::no_verdict;
use super::status::Status;
use crate::error::{Error, Result};
use crate::gate::Gate;
use crate::gate::change_set::{ChangeSet, Landing};
use crate::git::{self, Commit};
use crate::lab::RunCounts;
use crate::sys::console;
use crate::sys::files::Lock;
use commits::Committer;
use destination::Destination;
pub use report::LandReport;
use report::NothingLanded;
pub use request::{Place, Request, Selection, Style};
use update::Update;

const MODE: &str = "land";

/// How often the changes are judged again because the base moved meanwhile.
const MOST_RETRIES: usize = 3;

pub fn run(request: &Request) -> Result<Status> {
    let output = &request.gate.output;

    let gate = Gate::discover(request.gate.options.clone());
    let report = match gate.and_then(|gate| land(gate, request)) {
        Ok(report) => report,
        Err(error) => {
            let error = error.within("cannot land");
            let json = NothingLanded::because(&error);
            return no_verdict::report(MODE, output, error, &json);
        }
    };

    let is_blocked = report.leaves_any_out();
    match output.deliver(MODE, &report, is_blocked) {
        Ok(()) => {}
        // Exit code 2 would say that nothing landed.
        Err(error) if report.commit.is_some() => console::warn(error.to_string()),
        Err(error) => return Err(error),
    }
    Ok(Status::blocked_if(is_blocked))
}

/// Lands the changes in the gate's repository, and prints no report.
pub fn land(mut gate: Gate, request: &Request) -> Result<LandReport> {
    let destination = Destination::choose(&gate, &request.place)?;

    gate.options.sibling = selection::names(&gate, &request.selection, &destination.base_name)?;
    if let Some(revision) = destination.as_base_flag() {
        gate.options.base = Some(revision);
    }

    // Finding this out after the tests would waste them.
    if !request.is_dry_run {
        commits::require_identity(gate.repo())?;
    }

    let mut lander = Lander {
        gate: &gate,
        request,
        destination,
        turn: None,
        runs: RunCounts::default(),
    };
    for _ in 0..=MOST_RETRIES {
        if let Some(report) = lander.attempt()? {
            return Ok(report);
        }
        console::say("preflight: the base has moved since it was judged");
    }

    let cause = format!(
        "`{}` moved each of the {} times that the changes were judged",
        lander.destination.base_name,
        MOST_RETRIES + 1
    );
    Err(Error::new(cause).hint("try again when it is quieter"))
}

struct Lander<'a> {
    gate: &'a Gate,
    request: &'a Request,
    destination: Destination,
    /// The right to move a branch. It is taken after the first judgement and kept from then on, so
    /// that other `land`s can overtake this one only once.
    turn: Option<Lock>,
    /// What all attempts have cost.
    runs: RunCounts,
}

impl Lander<'_> {
    /// Gives `None` if the base has moved since it was read.
    fn attempt(&mut self) -> Result<Option<LandReport>> {
        let base = self.destination.current_base(self.gate)?;
        let judged = base.commit.clone();

        let mut changes = ChangeSet::prepare(self.gate, base, None, Landing::Merge)?;
        let mut wave = changes.wave(None, self.request.gate.test_list())?;
        if wave.changes.is_empty() {
            let cause = "no change is named but the base itself";
            return Err(Error::new(cause).hint("name the branches to land"));
        }

        self.runs.add(wave.runs);
        wave.runs = self.runs;

        let steps = changes.merge_steps(&wave)?;
        let proven_tree = wave.proven_tree.clone();
        let mut report = LandReport::before_landing(wave, self.destination.to_string());
        if steps.is_empty() || self.request.is_dry_run {
            return Ok(Some(report));
        }

        let committer = Committer::new(&self.gate.store, self.request.style)?;
        let tip = committer.commit_each(&judged, &steps)?;
        if proven_tree.as_ref() != Some(&tip.tree) {
            let cause = format!(
                "the merges give the tree {}, which is not the one that was tested",
                git::short(&tip.tree)
            );
            return Err(Error::new(cause).hint("run `preflight cache clean`, then try again"));
        }
        committer.copy_to_repository(&tip, &judged, &steps)?;

        match self.move_branch(&judged, &tip)? {
            Update::Done(commit) => report.record_landing(commit),
            Update::BaseMoved => return Ok(None),
        }
        Ok(Some(report))
    }

    fn move_branch(&mut self, judged: &Commit, tip: &Commit) -> Result<Update> {
        let turn = match &mut self.turn {
            Some(turn) => turn,
            not_yet => not_yet.insert(wait_for_turn(self.gate)?),
        };

        self.destination.update(self.gate.repo(), judged, tip, turn)
    }
}

fn wait_for_turn(gate: &Gate) -> Result<Lock> {
    let file = gate.cache.path("land-lock");
    if let Some(turn) = Lock::try_exclusive(&file)? {
        return Ok(turn);
    }

    console::say("preflight: waiting for another `land` in this repository");
    Lock::exclusive(&file)
}
