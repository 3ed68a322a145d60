//! The loop: a baseline, then one change at a time, with the state saved after each.

use super::decide::rounded;
use super::hypothesis::Hypothesis;
use super::judge::{self, Severity};
use super::program::Program;
pub use super::report::Report;
use super::site::{Failure, Site};
use super::state::{FORMAT, Iteration, Record, Settings, Source, State, Status};
use super::trial::{self, Maker};
use crate::error::{Error, Result};
use crate::git::Repo;
use crate::render::wire_name;
use crate::sys::console::{self, Progress};
use crate::sys::files;
use crate::text::{self, first_line};

const FREE_HAND: &str =
    "Make one focused change that improves the metric, and that has not been tried.";
const SECOND_OPINION: &str = "Another proposer has just had its turn. Make one focused change that it missed, or change nothing.";

/// Refuses a program that cannot be run as it is written.
pub fn require_runnable(program: &Program, site: &Site<'_>) -> Result<()> {
    let is_misread = |id: &str| {
        (id == "C7" && program.metric.text("target").is_some())
            || (id == "C8" && program.max_iterations().is_none())
            || id == "C10"
    };
    let (fatal, minor): (Vec<_>, Vec<_>) = judge::read(program, &site.paths()?)
        .into_iter()
        .partition(|finding| {
            (finding.severity <= Severity::High && finding.id != "C6") || is_misread(finding.id)
        });
    minor
        .iter()
        .filter(|finding| ["C6", "unknown-key"].contains(&finding.id))
        .for_each(|finding| console::warn(finding.words()));
    if fatal.is_empty() {
        return Ok(());
    }
    Err(Error::new(format!(
        "the program cannot be run:\n  {}",
        fatal
            .iter()
            .map(judge::Finding::words)
            .collect::<Vec<_>>()
            .join("\n  ")
    ))
    .hint("correct it; `preflight research judge` checks it"))
}

/// Measures the baseline, and only then writes anything.
pub fn begin(
    site: &Site<'_>,
    program: Program,
    settings: Settings,
    queue: Vec<Hypothesis>,
) -> Result<(Record, State)> {
    let (repo, runner, progress) = (
        site.gate.repo(),
        &settings.runner,
        Progress::start("measuring the baseline", true),
    );
    let unusable = |what: &str, failure: Failure| {
        Error::new(format!("before any change, the {what} {}", failure.words))
            .hint("mend the command; `preflight research judge` tries it")
    };
    let mut readings = Vec::new();
    for _ in 0..3 {
        readings.push(
            site.measure(runner, &site.head)?
                .map_err(|failure| unusable("metric", failure))?
                .0,
        );
    }
    // Inside the scope, a file that a command rewrites may be one that a change means to edit.
    let scope = text::path_globs(&program.scope())?;
    let outputs = || {
        Ok::<_, Error>(
            site.rewritten()?
                .into_iter()
                .filter(|path| !scope.is_match(path))
                .chain(site.leftovers()?),
        )
    };
    let mut litter: Vec<String> = outputs()?.collect();
    site.guard(runner, &site.head)?
        .map_err(|failure| unusable("guard", failure))?;
    litter.extend(outputs()?);
    drop(progress);
    readings.sort_by(f64::total_cmp);
    let (baseline, noise) = (readings[1], readings[2] - readings[0]);
    console::say(format!(
        "research: baseline {baseline}, noise {}",
        rounded(noise)
    ));
    let is_taken = |id: &str| {
        repo.find(&format!("refs/heads/research/{id}"))
            .is_ok_and(|found| found.is_some())
    };
    let record = Record::create(&repo.root, &jiff::Zoned::now(), is_taken)?;
    let first = Iteration {
        iteration: 0,
        status: Status::Baseline,
        metric: Some(baseline),
        description: "baseline".into(),
        commit: Some(site.head.id.to_string()),
        source: Source::Baseline,
        reason: String::new(),
    };
    let state = State {
        format: FORMAT,
        run_id: files::name_of(&record.folder),
        direction: program
            .direction()
            .ok_or_else(|| Error::new("the program has no direction"))?,
        max_iterations: program.max_iterations().unwrap_or_default(),
        program,
        settings,
        start: site.head.clone(),
        best: site.head.clone(),
        baseline,
        noise,
        best_metric: baseline,
        litter,
        queue: queue.into(),
        iterations: vec![first],
        ended: None,
    };
    Ok((record, state))
}

/// An iteration that is cut short was never recorded, so a resumed run does it again from the start.
pub fn carry_on(site: &Site<'_>, record: &Record, mut state: State) -> Result<Report> {
    loop {
        record.save(&state)?;
        move_branch(site.gate.repo(), &state)?;
        let (maker, source) = match (&state.settings.codex, state.reason_to_stop()) {
            (Some(codex), _) if state.is_codex_due() => (
                Maker::Proposer {
                    command: codex.clone(),
                    assignment: SECOND_OPINION.into(),
                    description: None,
                },
                Source::Codex,
            ),
            (_, Some(reason)) => {
                state.ended = Some(reason.to_owned());
                return record
                    .save(&state)
                    .map(|()| Report::new(state, &record.folder));
            }
            _ => match state.queue.pop_front() {
                Some(idea) => (
                    Maker::of(idea, state.settings.proposer.as_ref()),
                    Source::Hypothesis,
                ),
                None => (
                    Maker::Proposer {
                        command: state.settings.proposer.clone().unwrap_or_default(),
                        assignment: FREE_HAND.into(),
                        description: None,
                    },
                    Source::Proposer,
                ),
            },
        };
        let progress = Progress::start(&format!("iteration {}", state.iterations.len()), false);
        let (step, kept) = trial::conduct(site, &state, &maker, source)?;
        drop(progress);
        narrate(&step);
        if let Some((commit, metric)) = kept.zip(step.metric) {
            (state.best, state.best_metric) = (commit, metric);
        }
        state.iterations.push(step);
        if state.have_gains_dried_up() {
            console::warn("five gains in a row were under 0.5%; this approach may be used up");
        }
    }
}

fn narrate(step: &Iteration) {
    let metric = step
        .metric
        .map(|metric| format!(" at {metric}"))
        .unwrap_or_default();
    let reason = if step.reason.is_empty() {
        String::new()
    } else {
        format!(" ({})", first_line(&step.reason))
    };
    console::say(format!(
        "research: {} {}{metric}: {}{reason}",
        step.iteration,
        wire_name(&step.status),
        step.description
    ));
}

/// Only ever forward from a commit of this run, so that work which somebody added to the branch is not lost.
fn move_branch(repo: &Repo, state: &State) -> Result<()> {
    let name = format!("refs/heads/{}", state.branch());
    let current = repo.find(&name)?.map(|commit| commit.id);
    if current.as_ref() == Some(&state.best.id) {
        return Ok(());
    }
    if current.is_some()
        && state
            .iterations
            .iter()
            .all(|step| step.commit.as_deref() != current.as_deref())
    {
        return Err(Error::new(format!(
            "the branch {} has commits that are not this run's",
            state.branch()
        ))
        .hint("rename that branch, then pass --resume"));
    }
    // The run's own lock is held, so one on its branch was left by a git that was killed.
    files::remove(&repo.common_dir.join(format!("{name}.lock")))?;
    repo.git()
        .args([
            "update-ref",
            "-m",
            "preflight research",
            &name,
            &state.best.id,
            &current.unwrap_or_default(),
        ])
        .bytes()
        .map(drop)
}
