//! The loop of a run: choose the next task, try it, and save the state.

use super::decide::{self, StopReason, rounded};
use super::folder::RunFolder;
use super::report::{RunReport, progress_line};
use super::state::{FORMAT, Iteration, Source, State, Status};
use super::task::Task;
use super::{baseline, branch, iteration};
use crate::error::{Error, Result};
use crate::modes::research::hypothesis::Hypothesis;
use crate::modes::research::program::Program;
use crate::modes::research::settings::Settings;
use crate::modes::research::workspace::Workspace;
use crate::sys::console::{self, Progress, WithoutTerminal};

const PROPOSER_ASSIGNMENT: &str =
    "Make one focused change that improves the metric, and that has not been tried.";
const CODEX_ASSIGNMENT: &str = "Another proposer has just had its turn. \
    Make one focused change that it missed, or change nothing.";

enum NextStep {
    Try(Task, Source),
    Stop(StopReason),
}

/// Starts a new run, and takes it to its end. Nothing is written until the baseline is measured.
pub fn start(
    workspace: &Workspace<'_>,
    program: Program,
    settings: Settings,
    queue: Vec<Hypothesis>,
) -> Result<RunReport> {
    let Some(direction) = program.direction() else {
        return Err(Error::new("the program has no direction"));
    };

    let baseline = baseline::measure(workspace, &program, &settings.commands)?;
    console::say(format!(
        "research: baseline {}, noise {}",
        baseline.metric,
        rounded(baseline.noise)
    ));

    let repo = workspace.gate.repo();
    let has_branch = |run_id: &str| branch::exists(repo, run_id);
    let folder = RunFolder::create(&repo.root, &jiff::Zoned::now(), has_branch)?;

    let first_iteration = Iteration {
        number: 0,
        status: Status::Baseline,
        metric: Some(baseline.metric),
        description: "baseline".into(),
        commit: Some(workspace.head.id.clone()),
        source: Source::Baseline,
        reason: String::new(),
        files: Vec::new(),
    };
    let state = State {
        format: FORMAT,
        run_id: folder.run_id(),
        direction,
        max_iterations: program.max_iterations().unwrap_or_default(),
        program,
        settings,
        start: workspace.head.clone(),
        best: workspace.head.clone(),
        baseline: baseline.metric,
        noise: baseline.noise,
        best_metric: baseline.metric,
        generated_files: baseline.generated_files,
        queue: queue.into(),
        iterations: vec![first_iteration],
        ended: None,
    };

    iterate(workspace, &folder, state)
}

/// Takes a run from `state` to its end. The state is saved only between iterations, so a resumed
/// run does an interrupted one again from its start.
pub fn iterate(
    workspace: &Workspace<'_>,
    folder: &RunFolder,
    mut state: State,
) -> Result<RunReport> {
    loop {
        folder.save(&state)?;
        branch::move_to_best(workspace.gate.repo(), &state)?;

        match take_next_step(&mut state) {
            NextStep::Try(task, source) => try_task(workspace, &mut state, &task, source)?,
            NextStep::Stop(reason) => {
                state.ended = Some(reason.to_string());
                folder.save(&state)?;
                return Ok(RunReport::new(state, &folder.path));
            }
        }
    }
}

/// A hypothesis that is chosen is taken off the queue.
fn take_next_step(state: &mut State) -> NextStep {
    // This comes before the limits, so that the last iteration is followed by a turn too.
    if let Some(codex) = &state.settings.codex
        && decide::is_codex_due(state)
    {
        return NextStep::Try(Task::open_ended(codex, CODEX_ASSIGNMENT), Source::Codex);
    }

    if let Some(reason) = decide::reason_to_stop(state) {
        return NextStep::Stop(reason);
    }

    // A run without a proposer has only hypotheses that need none, and stops when they are used up.
    let proposer = state.settings.proposer.as_deref().unwrap_or_default();
    match state.queue.pop_front() {
        Some(hypothesis) => {
            let task = Task::for_hypothesis(hypothesis, proposer);
            NextStep::Try(task, Source::Hypothesis)
        }
        None => {
            let task = Task::open_ended(proposer, PROPOSER_ASSIGNMENT);
            NextStep::Try(task, Source::Proposer)
        }
    }
}

/// Runs one iteration, and adds its result to the state.
fn try_task(
    workspace: &Workspace<'_>,
    state: &mut State,
    task: &Task,
    source: Source,
) -> Result<()> {
    let progress = Progress::start(
        &format!("iteration {}", state.iterations.len()),
        WithoutTerminal::Silent,
    );
    let result = iteration::run(workspace, state, task, source)?;
    drop(progress);
    console::say(progress_line(&result.iteration));

    if let Some(metric) = result.iteration.kept_metric()
        && let Some(commit) = result.commit
    {
        state.best = commit;
        state.best_metric = metric;
    }
    state.iterations.push(result.iteration);

    if decide::completes_small_gain_streak(state) {
        console::warn("five gains in a row were under 0.5%; this approach may be used up");
    }
    Ok(())
}
