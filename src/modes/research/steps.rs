//! Carries out a request: plan, judge, run, or all three in turn.

use std::path::{Path, PathBuf};

use super::brief::Role;
use super::hypothesis::{self, Hypothesis};
use super::judge::{self, Review};
use super::notes;
use super::plan::{self, Draft, PlanReport, Project};
use super::program::Program;
use super::proposer::{self, ask_for_hypotheses};
use super::request::{Action, DEFAULT_PROGRAM, Options, Request};
use super::run::{self, RunFolder, RunReport};
use super::settings::Settings;
use super::workspace::Workspace;
use crate::error::{Error, Result};
use crate::gate::Gate;
use crate::policy::Policy;
use crate::render::wire_name;
use crate::sys::{console, files};
use crate::text::shorten;

/// How often a sweep has its plan judged before it gives up.
const MAX_REVIEWS: usize = 3;

/// The report of the last step that was reached. A sweep ends with a review if its plan is refused.
pub enum Outcome {
    Planned(PlanReport),
    Judged(Review),
    Finished(Box<RunReport>),
}

pub fn execute(gate: &Gate, request: &Request) -> Result<Outcome> {
    let policy = Policy::in_folder(&gate.repo().root)?;
    let open_session = || Session::open(gate, &policy, &request.options);

    match &request.action {
        Action::Plan { goal, out } => open_session()?.plan(goal, out.as_deref()),
        Action::Sweep { goal, out } => open_session()?.sweep(goal, out.as_deref()),
        Action::Judge { file } => {
            let session = open_session()?;
            let file = session.load(file.as_deref())?;
            Ok(Outcome::Judged(session.judge(&file.program)?))
        }
        Action::Run { file } => {
            let session = open_session()?;
            let file = session.load(file.as_deref())?;
            session.run(file)
        }
        Action::Resume => resume(gate, &policy),
    }
}

fn resume(gate: &Gate, policy: &Policy) -> Result<Outcome> {
    let (folder, state) = RunFolder::latest_unfinished(&gate.repo().root)?;
    console::say(format!(
        "research: resuming {} at iteration {}, with the settings that it began with",
        state.run_id,
        state.iterations.len()
    ));

    let workspace = Workspace::open(gate, policy, state.start.clone())?;
    let report = run::iterate(&workspace, &folder, state)?;
    Ok(Outcome::Finished(Box::new(report)))
}

/// A program, and where it is kept.
struct ProgramFile {
    program: Program,
    path: PathBuf,
}

/// What the steps share when they start from the current commit.
struct Session<'a> {
    options: &'a Options,
    workspace: Workspace<'a>,
}

impl<'a> Session<'a> {
    fn open(gate: &'a Gate, policy: &'a Policy, options: &'a Options) -> Result<Self> {
        let head = gate.repo().require("HEAD")?;
        let workspace = Workspace::open(gate, policy, head)?;
        Ok(Self { options, workspace })
    }

    fn settings(&self, program: &Program) -> Result<Settings> {
        Settings::resolve(self.options, program, &self.workspace.policy.research)
    }

    fn load(&self, file: Option<&Path>) -> Result<ProgramFile> {
        let path = match file {
            Some(file) => file.to_owned(),
            None => self.workspace.root().join(DEFAULT_PROGRAM),
        };
        let text = files::require_text(&path)
            .map_err(|error| error.hint("write one with `preflight research plan GOAL`"))?;

        let mut program = Program::parse(&text.normalized());
        self.options.overrides.apply_to(&mut program);
        Ok(ProgramFile { program, path })
    }

    fn plan(&self, goal: &str, out: Option<&Path>) -> Result<Outcome> {
        let (mut draft, path) = self.draft(goal, out)?;
        let settings = self.settings(&draft.program)?;

        self.save_plan(&mut draft, &path, &settings)?;
        Ok(Outcome::Planned(PlanReport::new(&draft, &path)))
    }

    fn sweep(&self, goal: &str, out: Option<&Path>) -> Result<Outcome> {
        let (mut draft, path) = self.draft(goal, out)?;
        let settings = self.settings(&draft.program)?;

        // Refuse now what the run would refuse, before a file is written or a proposer is paid.
        self.listed_hypotheses(&draft.program, &path, &settings)?;
        self.require_clean_checkout()?;
        proposer::require_present(&self.workspace, &settings)?;

        self.save_plan(&mut draft, &path, &settings)?;
        let mut file = ProgramFile {
            program: draft.program,
            path,
        };
        let review = self.judge_and_mend(&mut file)?;
        if !review.is_approved() {
            return Ok(Outcome::Judged(review));
        }
        self.run(file)
    }

    /// Plans a program and says where it will go, but writes nothing yet.
    fn draft(&self, goal: &str, out: Option<&Path>) -> Result<(Draft, PathBuf)> {
        let goal = goal.trim();
        if goal.is_empty() || goal.starts_with("--") {
            return Err(Error::new("the goal is empty, or starts like a flag").hint(
                "say what to improve, as in `preflight research sweep raise the test coverage`",
            ));
        }

        let path = plan::destination(out, self.workspace.root())?;
        let draft = plan::draft(goal, &self.workspace, self.options)?;
        Ok((draft, path))
    }

    /// Tries the draft's benchmark, adds the proposer's hypotheses, and saves it.
    fn save_plan(&self, draft: &mut Draft, path: &Path, settings: &Settings) -> Result<()> {
        if !self.options.skip_validation {
            draft.try_benchmark(&self.workspace, &settings.commands, self.options)?;
        }
        console::say(plan::describe_choices(draft));
        draft.program.notes = plan::first_note(draft, self.options);

        let program = &mut draft.program;
        let hypotheses = self.ask(program, &self.options.roles(), settings)?;
        if !hypotheses.is_empty() {
            program.notes.push_str("\n\n");
            program
                .notes
                .push_str(&notes::render_hypotheses(&hypotheses));
        }

        let markdown = program.render();
        files::save(path, &markdown)?;
        console::say(plan::describe_saved(program, path));

        // Reading the text back gives each value its line, for the judge's findings.
        *program = Program::parse(&markdown);
        Ok(())
    }

    fn judge(&self, program: &Program) -> Result<Review> {
        if self.options.skip_validation {
            return judge::review(program, &self.workspace, None);
        }

        let settings = self.settings(program)?;
        judge::review(program, &self.workspace, Some(&settings.commands))
    }

    /// Judges a plan until it is approved or cannot be mended, and gives the last review.
    fn judge_and_mend(&self, file: &mut ProgramFile) -> Result<Review> {
        let mut round = 1;
        loop {
            let review = self.judge(&file.program)?;
            announce_review(&review, round);
            if review.is_approved() || round == MAX_REVIEWS {
                return Ok(review);
            }

            let before = file.program.render();
            let project = Project::survey(&self.workspace)?;
            plan::mend(&mut file.program, &review.findings, &project);

            let after = file.program.render();
            if after == before {
                return Ok(review);
            }
            files::save(&file.path, after)?;
            round += 1;
        }
    }

    fn run(&self, file: ProgramFile) -> Result<Outcome> {
        judge::require_runnable(&file.program, &self.workspace)
            .map_err(|error| error.within(file.path.display()))?;
        let settings = self.settings(&file.program)?;
        let mut queue = self.listed_hypotheses(&file.program, &file.path, &settings)?;
        self.require_clean_checkout()?;
        proposer::require_present(&self.workspace, &settings)?;

        // A list in the notes means that the proposer was asked when the plan was written.
        let program = file.program;
        if !notes::has_list(&program.notes) {
            queue.extend(self.ask(&program, &self.options.roles(), &settings)?);
        }
        hypothesis::sort_by_priority(&mut queue);

        if self.options.team {
            queue.extend(self.ask(&program, &Role::TEAM, &settings)?);
            hypothesis::sort_by_size(&mut queue);
        }

        let report = run::start(&self.workspace, program, settings, queue)?;
        Ok(Outcome::Finished(Box::new(report)))
    }

    /// The hypotheses in the user's file and in the program's notes. Fails if there are none, and
    /// no proposer either.
    fn listed_hypotheses(
        &self,
        program: &Program,
        path: &Path,
        settings: &Settings,
    ) -> Result<Vec<Hypothesis>> {
        let proposer = settings.proposer.as_deref();

        let mut listed = Vec::new();
        if let Some(path) = &self.options.hypothesis_file {
            let text = files::require_text(path)?;
            listed = hypothesis::parse_all(&text.normalized(), 1, path, proposer)?;
        }
        listed.extend(notes::read_hypotheses(program, path, proposer)?);

        if listed.is_empty() && proposer.is_none() {
            return Err(Error::new("there is no source of changes").hint(
                "pass --proposer CMD, or --hypothesis FILE with a feasible one, \
                 or set `research.proposer`",
            ));
        }
        Ok(listed)
    }

    fn require_clean_checkout(&self) -> Result<()> {
        if self.workspace.gate.repo().has_uncommitted_edits()? {
            let cause = "tracked files have uncommitted edits, which the run would not see";
            return Err(Error::new(cause).hint("commit or stash them first"));
        }
        Ok(())
    }

    fn ask(
        &self,
        program: &Program,
        roles: &[Role],
        settings: &Settings,
    ) -> Result<Vec<Hypothesis>> {
        ask_for_hypotheses(&self.workspace, program, roles, settings)
    }
}

fn announce_review(review: &Review, round: usize) {
    let verdict = wire_name(&review.verdict);
    let mut message = format!("sweep: judge {round}/{MAX_REVIEWS} → {verdict}");
    if !review.validated {
        message.push_str(" (validation skipped: the commands were not run)");
    }
    if let Some(metric) = review.metric
        && let Some(line) = &review.metric_line
    {
        let line = shorten(line, 120);
        message.push_str(&format!(
            "\n  the metric is {metric}, from the line: {line}"
        ));
    }
    console::say(message);
}
