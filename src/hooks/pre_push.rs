//! The pre-push hook: runs the gate on each commit that a push sends to a branch.

use std::time::{Duration, Instant};

use super::context::{Network, open_gate};
use super::push_plan::{self, Plan};
use super::{pushed, warm};
use crate::cache::upkeep;
use crate::error::{Error, Result};
use crate::gate::Gate;
use crate::gate::change_set::ChangeSet;
use crate::gate::report::{Report, TestList};
use crate::gate::unjudged::Checked;
use crate::git::{Repo, TreeId};
use crate::render::output::Presentable;
use crate::render::{Document, terminal};
use crate::sys::{console, env};

/// Long enough for a server to drop an idle SSH connection.
const SLOW: Duration = Duration::from_secs(10);
const BYPASS: &str = "`git push --no-verify` pushes without the gate";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Decision {
    Allow,
    Refuse,
}

/// `remote` is the name or URL that git gives the hook. An error refuses the push too.
pub fn run(remote: Option<&str>) -> Result<Decision> {
    upkeep::tidy_quietly();

    judge_push(remote).map_err(explain_refusal)
}

fn explain_refusal(error: Error) -> Error {
    error
        .within("the push is refused, for want of a verdict")
        .or_hint(BYPASS)
}

fn judge_push(remote: Option<&str>) -> Result<Decision> {
    let mut updates = pushed::read()?;
    if let Some(proven) = env::variable(env::PREFLIGHT_PROVEN_COMMIT) {
        updates.retain(|update| update.revision != proven);
    }
    if updates.is_empty() {
        return Ok(Decision::Allow);
    }

    let gate = open_gate(Repo::discover_any_checkout()?, Network::Online)?;
    let started = Instant::now();

    let destination = pushed::destination(remote);
    let plans = push_plan::plan_all(&gate, &updates, destination.as_deref())?;
    let trees: Vec<&TreeId> = plans.iter().map(|plan| &plan.commit.tree).collect();
    let _turn = warm::make_way_for_push(&gate, &trees)?;

    for plan in plans {
        if judge_commit(&gate, plan)? == Decision::Refuse {
            console::say(format!("\npreflight: the push is refused. {BYPASS}."));
            return Ok(Decision::Refuse);
        }
    }

    if started.elapsed() > SLOW {
        console::say(
            "preflight: if the server hung up meanwhile, push again: \
             the result is cached, so that is instant.",
        );
    }
    Ok(Decision::Allow)
}

fn judge_commit(gate: &Gate, plan: Plan) -> Result<Decision> {
    let mut change_set = ChangeSet::prepare(gate, plan.base, Some(plan.candidate), plan.landing)?;

    // A branch with a history of its own, such as `gh-pages`, is never merged into the base.
    if change_set.candidate_is_unrelated()? {
        return Ok(Decision::Allow);
    }

    match change_set.check_candidate(TestList::Omit)? {
        Checked::Judged(report) if report.blocked => {
            show(&report.document());
            Ok(Decision::Refuse)
        }
        Checked::Judged(report) => {
            show(&summary_of_pass(&report));
            Ok(Decision::Allow)
        }
        Checked::Unjudged(unjudged) => {
            show(&unjudged.document());
            Err(unjudged.as_error())
        }
    }
}

/// The report's headline and the line below it, and then only its notes.
fn summary_of_pass(report: &Report) -> Document {
    let mut document = report.document();

    document.blocks.truncate(2);
    document.notes(&report.notes);
    document
}

fn show(document: &Document) {
    console::print_aside(&terminal::render(document));
}
