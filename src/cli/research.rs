//! `preflight research plan|judge|run|sweep`.

use std::path::{Path, PathBuf};

use serde::Serialize;

use super::exit::Status;
use super::flags::OutputArgs;
use super::gate::open_gate;
use super::research_flags::{DEFAULT_FILE, Flags};
use crate::error::{Error, Result};
use crate::gate::options::Options;
use crate::modes::research::hypothesis::{self, Hypothesis};
use crate::modes::research::judge::{self, Ruling, Verdict};
use crate::modes::research::program::Program;
use crate::modes::research::site::Site;
use crate::modes::research::state::{Record, Settings};
use crate::modes::research::{ideas, plan, run};
use crate::policy::Policy;
use crate::render::output::Presentable;
use crate::render::{Block, Case, CaseResult, Document, Tone, code, text};
use crate::sys::{console, files};

const MOST_RULINGS: usize = 3;

#[derive(clap::Subcommand)]
pub enum Step {
    /// Plan, judge and run
    #[command(
        after_help = "Examples:\n  preflight research sweep raise the test coverage --proposer 'claude -p'\n  preflight research sweep faster --metric-cmd 'python bench.py' --hypothesis ideas.jsonl"
    )]
    Sweep(FromGoal),
    /// Write a program for a goal
    Plan(FromGoal),
    /// Check a program, and try its commands
    Judge(FromFile),
    /// Try changes, and keep those that measure better
    Run(FromFile),
}

#[derive(clap::Args)]
pub struct FromGoal {
    /// What to improve; it may be several words
    goal: Vec<String>,
    #[command(flatten)]
    flags: Flags,
}

#[derive(clap::Args)]
pub struct FromFile {
    /// The program [default: program.md at the project's root]
    file: Option<PathBuf>,
    #[command(flatten)]
    flags: Flags,
}

impl Step {
    fn flags(&self) -> &Flags {
        let (Self::Sweep(FromGoal { flags, .. })
        | Self::Plan(FromGoal { flags, .. })
        | Self::Judge(FromFile { flags, .. })
        | Self::Run(FromFile { flags, .. })) = self;
        flags
    }

    fn refuse_foreign_flags(&self) -> Result<()> {
        match self {
            Self::Judge(args) | Self::Run(args) if args.flags.out.is_some() => {
                Err(Error::new("--out is for `plan` and `sweep`")
                    .hint("name the program without a flag"))
            }
            Self::Plan(_) | Self::Judge(_) if self.flags().resume => {
                Err(Error::new("--resume is for `run` and `sweep`")
                    .hint("use `preflight research run --resume`"))
            }
            _ => Ok(()),
        }
    }

    pub fn output(&mut self) -> &mut OutputArgs {
        let (Self::Sweep(FromGoal { flags, .. })
        | Self::Plan(FromGoal { flags, .. })
        | Self::Judge(FromFile { flags, .. })
        | Self::Run(FromFile { flags, .. })) = self;
        &mut flags.output
    }
}

impl FromGoal {
    fn goal(&self) -> Result<String> {
        let goal = self.goal.join(" ").trim().to_owned();
        if goal.is_empty() || goal.starts_with("--") {
            return Err(Error::new("the goal is empty, or starts like a flag").hint(
                "say what to improve, as in `preflight research sweep raise the test coverage`",
            ));
        }
        Ok(goal)
    }
}

pub fn run(step: &Step) -> Result<Status> {
    let flags = step.flags();
    flags.refuse_contradictions()?;
    step.refuse_foreign_flags()?;
    let gate = open_gate(&Options {
        python: flags.python.clone(),
        ..Options::default()
    })?;
    let (root, policy) = (&gate.repo().root, Policy::in_folder(&gate.repo().root)?);
    if flags.resume {
        let (record, state) = Record::latest_unfinished(root)?;
        console::say(format!(
            "research: resuming {} at iteration {}, with the settings that it began with",
            state.run_id,
            state.iterations.len()
        ));
        let report = run::carry_on(
            &Site::open(&gate, &policy, state.start.clone())?,
            &record,
            state,
        )?;
        return flags
            .output
            .to_output()
            .deliver("research", &report, false)
            .map(|()| Status::Passed);
    }
    let session = Session {
        flags,
        site: Site::open(&gate, &policy, gate.repo().require("HEAD")?)?,
    };
    let load = |file: &Option<PathBuf>| {
        let path = file.clone().unwrap_or_else(|| root.join(DEFAULT_FILE));
        let mut program = Program::parse(
            &files::require_text(&path)
                .map_err(|error| error.hint("write one with `preflight research plan GOAL`"))?
                .normalized(),
        );
        flags.apply_to(&mut program);
        Ok::<_, Error>((program, path))
    };
    match step {
        Step::Plan(args) => {
            let (program, path) = session.plan(&args.goal()?, false)?;
            let planned = Planned {
                path: path.display().to_string(),
                missing: program.gaps(),
                program: program.render(),
            };
            flags
                .output
                .to_output()
                .deliver("research", &planned, !planned.missing.is_empty())
                .map(|()| Status::blocked_if(!planned.missing.is_empty()))
        }
        Step::Judge(args) => session.deliver_ruling(&session.judge(&load(&args.file)?.0)?),
        Step::Run(args) => load(&args.file).and_then(|(program, path)| session.run(program, &path)),
        Step::Sweep(args) => session.sweep(&args.goal()?),
    }
}

struct Session<'a> {
    flags: &'a Flags,
    site: Site<'a>,
}

impl Session<'_> {
    fn plan(&self, goal: &str, will_run: bool) -> Result<(Program, PathBuf)> {
        let (flags, site) = (self.flags, &self.site);
        let path = flags.out_path(&site.gate.repo().root)?;
        let mut program = plan::plan(goal, &site.survey()?, flags.guard_cmd.as_deref());
        flags.apply_to_plan(&mut program);
        let settings = flags.settings(&program, site.policy)?;
        if will_run {
            self.queue(&program, &path, &settings)?;
        }
        let shown = [
            ("metric", program.metric.text("command")),
            ("direction", program.metric.text("direction")),
            ("guard", program.guard.text("command")),
        ];
        let config = ["scope_files", "agent_strategy", "compute"].map(|key| {
            (
                key.trim_start_matches("agent_").trim_end_matches("_files"),
                program.config.text(key),
            )
        });
        let choice: String = shown
            .into_iter()
            .chain(config)
            .map(|(name, value)| format!("\n  {name}: {}", value.unwrap_or_default()))
            .collect();
        console::say(format!("sweep: auto-config →{choice}"));
        let noted = flags.noted();
        program.notes = if noted.is_empty() {
            "Planned from the goal and the project's files.".to_owned()
        } else {
            format!("Planned for a run with `{}`.", noted.join(" "))
        };
        let asked = self.ask(&program, &flags.roles(), &settings)?;
        if !asked.is_empty() {
            program.notes += &format!("\n\n{}", ideas::as_notes(&asked));
        }
        files::save(&path, program.render())?;
        console::say(match program.gaps()[..] {
            [] => format!("sweep: plan → {} ✓", path.display()),
            ref gaps => format!(
                "sweep: plan → {} is INCOMPLETE\n  next: fill in its <placeholders> and run `preflight research judge`, or delete it and pass {}",
                path.display(),
                gaps.join(" and ")
            ),
        });
        Ok((Program::parse(&program.render()), path))
    }

    fn ask(
        &self,
        program: &Program,
        roles: &[&str],
        settings: &Settings,
    ) -> Result<Vec<Hypothesis>> {
        settings.proposer.as_ref().map_or_else(
            || Ok(Vec::new()),
            |proposer| {
                ideas::ask(
                    &self.site,
                    program,
                    roles,
                    proposer,
                    settings.proposer_timeout,
                )
            },
        )
    }

    fn judge(&self, program: &Program) -> Result<Ruling> {
        let settings = (!self.flags.skip_validation)
            .then(|| self.flags.settings(program, self.site.policy))
            .transpose()?;
        judge::judge(
            program,
            &self.site,
            settings.as_ref().map(|settings| &settings.runner),
        )
    }

    fn deliver_ruling(&self, ruling: &Ruling) -> Result<Status> {
        let failed = ruling.verdict != Verdict::Approved;
        self.flags
            .output
            .to_output()
            .deliver("research", ruling, failed)
            .map(|()| Status::blocked_if(failed))
    }

    fn sweep(&self, goal: &str) -> Result<Status> {
        let (mut program, path) = self.plan(goal, true)?;
        for round in 1.. {
            let ruling = self.judge(&program)?;
            let skipped = if ruling.validated {
                ""
            } else {
                " (validation skipped: the commands were not run)"
            };
            console::say(format!(
                "sweep: judge {round}/{MOST_RULINGS} → {}{skipped}",
                crate::render::wire_name(&ruling.verdict)
            ));
            if ruling.verdict == Verdict::Approved {
                break;
            }
            if round == MOST_RULINGS
                || !plan::mend(&mut program, &ruling.findings, &self.site.survey()?)
            {
                return self.deliver_ruling(&ruling);
            }
            files::save(&path, program.render())?;
        }
        self.run(program, &path)
    }

    /// The hypotheses that are known without asking. Also refuses a run that could not work.
    fn queue(
        &self,
        program: &Program,
        path: &Path,
        settings: &Settings,
    ) -> Result<Vec<Hypothesis>> {
        let has_proposer = settings.proposer.is_some();
        let from_file = |file: &PathBuf| {
            hypothesis::parse_all(
                &files::require_text(file)?.normalized(),
                1,
                file,
                has_proposer,
            )
        };
        let queue: Vec<_> = [
            self.flags.hypothesis.as_ref().map(from_file).transpose()?,
            ideas::in_notes(program, path, has_proposer)?,
        ]
        .into_iter()
        .flatten()
        .flatten()
        .collect();
        if queue.is_empty() && !has_proposer {
            return Err(Error::new("there is no source of changes")
                .hint("pass --proposer CMD, or --hypothesis FILE with a feasible one, or set `research.proposer`"));
        }
        if self.site.gate.repo().is_dirty(false)? {
            return Err(Error::new(
                "tracked files have uncommitted edits, which the run would not see",
            )
            .hint("commit or stash them first"));
        }
        Ok(queue)
    }

    fn run(&self, program: Program, path: &Path) -> Result<Status> {
        let (flags, site) = (self.flags, &self.site);
        run::require_runnable(&program, site).map_err(|error| error.within(path.display()))?;
        let settings = flags.settings(&program, site.policy)?;
        let mut queue = self.queue(&program, path, &settings)?;
        if ideas::in_notes(&program, path, true)?.is_none() {
            queue.extend(self.ask(&program, &flags.roles(), &settings)?);
        }
        hypothesis::sort_by_promise(&mut queue);
        if flags.team {
            queue.extend(self.ask(&program, &ideas::AXES, &settings)?);
            hypothesis::sort_by_size(&mut queue);
        }
        let (record, state) = run::begin(site, program, settings, queue)?;
        flags
            .output
            .to_output()
            .deliver("research", &run::carry_on(site, &record, state)?, false)
            .map(|()| Status::Passed)
    }
}

#[derive(Serialize)]
struct Planned {
    path: String,
    /// The flags that would complete it.
    missing: Vec<&'static str>,
    program: String,
}

impl Presentable for Planned {
    fn document(&self) -> Document {
        let (tone, words) = if self.missing.is_empty() {
            (Tone::Good, "Planned: ")
        } else {
            (Tone::Caution, "INCOMPLETE: ")
        };
        let next = text("Read it, then run ").then(code(format!(
            "preflight research judge {}",
            crate::text::escape::shell(&self.path)
        )));
        Document {
            blocks: vec![
                Block::Headline(tone, text(words).code(&self.path)),
                Block::Paragraph(next),
            ],
        }
    }

    fn cases(&self) -> Vec<Case> {
        let incomplete = || CaseResult::Failure {
            kind: "INCOMPLETE".into(),
            message: format!("needs {}", self.missing.join(" and ")),
        };
        vec![Case::new(
            "research",
            "plan",
            if self.missing.is_empty() {
                CaseResult::Passed
            } else {
                incomplete()
            },
        )]
    }
}
