//! Puts a program together, and mends the judge's simpler findings in it.

use super::benchmark::{self, Benchmark};
use super::metric::{self, Choice, Metric};
use super::probe::probe;
use super::project::Project;
use super::target;
use crate::error::Result;
use crate::modes::research::command_line::{escape_braces, expand};
use crate::modes::research::goal::Goal;
use crate::modes::research::judge::{Check, Finding};
use crate::modes::research::program::{DEFAULT_ITERATIONS, Direction, Fields, Program};
use crate::modes::research::request::Options;
use crate::modes::research::settings::Commands;
use crate::modes::research::workspace::Workspace;
use crate::python::layout;
use crate::text::{escape, shorten};

const METRIC_PLACEHOLDER: &str = "<metric command>";
const DIRECTION_PLACEHOLDER: &str = "<higher or lower>";
const GUARD_PLACEHOLDER: &str = "<guard command>";

/// A program without notes, and how its metric was chosen.
pub struct Draft {
    pub program: Program,
    /// The project's benchmarks, if the goal needs one.
    pub candidates: Vec<Benchmark>,
    /// The candidate that fits the goal, and the metric that runs it.
    chosen: Option<(Benchmark, Metric)>,
    /// Why no candidate is the metric.
    pub obstacle: Option<String>,
}

impl Draft {
    /// The candidates apart from the one that fits the goal.
    pub fn other_candidates(&self) -> Vec<String> {
        let chosen = self.chosen.as_ref().map(|(benchmark, _)| benchmark);
        self.candidates
            .iter()
            .filter(|candidate| Some(*candidate) != chosen)
            .map(ToString::to_string)
            .collect()
    }

    /// Runs the chosen benchmark, and fits the metric to what it prints. If that cannot be done,
    /// the program is left without a metric.
    pub fn try_benchmark(
        &mut self,
        workspace: &Workspace<'_>,
        commands: &Commands,
        options: &Options,
    ) -> Result<()> {
        let Some((benchmark, metric)) = &self.chosen else {
            return Ok(());
        };

        let goal = Goal::new(&self.program.goal);
        let metric = match probe(workspace, commands, &goal, metric.clone())? {
            Ok(metric) => Some(metric),
            Err(reason) => {
                self.obstacle = Some(format!("{benchmark} {reason}"));
                None
            }
        };

        self.program.metric = metric_fields(metric, &self.program.goal, options);
        options.overrides.apply_to(&mut self.program);
        Ok(())
    }

    fn choose_benchmark(&mut self, goal: &Goal, project: &Project) -> Option<Metric> {
        let packages = project.packages();
        let project_names: Vec<&str> = packages.into_iter().map(layout::file_name).collect();

        let Some(benchmark) = benchmark::choose(goal, &self.candidates, &project_names) else {
            let obstacle = if self.candidates.is_empty() {
                "the project has no benchmark"
            } else {
                "the goal does not name exactly one of the benchmarks"
            };
            self.obstacle = Some(obstacle.to_owned());
            return None;
        };

        let metric = metric::of_benchmark(benchmark, goal, project);
        self.chosen = Some((benchmark.clone(), metric.clone()));
        Some(metric)
    }
}

/// What cannot be found out is left as a placeholder. Nothing is run yet.
pub fn draft(goal_text: &str, workspace: &Workspace<'_>, options: &Options) -> Result<Draft> {
    let project = Project::survey(workspace)?;
    let goal = Goal::new(goal_text);
    let goal_line = goal_text.split_whitespace().collect::<Vec<_>>().join(" ");
    let mut draft = Draft {
        program: Program {
            title: shorten(&goal_line, 70),
            goal: goal_line,
            ..Program::default()
        },
        candidates: Vec::new(),
        chosen: None,
        obstacle: None,
    };

    // The guard is settled first, because a goal of faster tests is measured by timing it.
    let guard = match &options.overrides.guard_command {
        Some(command) => Some(command.clone()),
        None => project.test_command().as_deref().map(escape_braces),
    };
    let guard = guard.as_deref();

    let metric = match metric::choose(&goal, &project, guard) {
        Choice::Known(metric) => Some(metric),
        Choice::Benchmark => match &options.overrides.metric_command {
            Some(command) => Some(metric::of_benchmark_command(command.clone(), &goal)),
            None => {
                draft.candidates = project.benchmarks(workspace)?;
                draft.choose_benchmark(&goal, &project)
            }
        },
        Choice::Nothing => None,
    };

    let strategy = if options.asks_for_hypotheses() {
        "arch"
    } else {
        "auto"
    };

    let program = &mut draft.program;
    program.metric = metric_fields(metric, goal_text, options);
    program
        .guard
        .set("command", guard.unwrap_or(GUARD_PLACEHOLDER));
    program.config.set("max_iterations", DEFAULT_ITERATIONS);
    program.config.set("agent_strategy", strategy);
    program
        .config
        .set("scope_files", project.scope(&goal.scope(), &goal));
    program.config.set("compute", "local");

    options.overrides.apply_to(program);
    Ok(draft)
}

fn metric_fields(metric: Option<Metric>, goal_text: &str, options: &Options) -> Fields {
    let mut metric = metric.unwrap_or_else(|| Metric {
        command: METRIC_PLACEHOLDER.to_owned(),
        direction: Goal::new(goal_text).direction(),
        target: None,
        unit: None,
    });

    // What is known of the metric means nothing once the user replaces a part of it.
    let overrides = &options.overrides;
    let has_other_direction =
        overrides.direction.is_some() && overrides.direction != metric.direction;
    if overrides.metric_command.is_some() || has_other_direction {
        metric.target = None;
        metric.unit = None;
    }

    let direction = metric.direction.map(Direction::name);
    let mut fields = Fields::default();
    fields.set("command", metric.command);
    fields.set("direction", direction.unwrap_or(DIRECTION_PLACEHOLDER));

    // Going through text writes 90 as a whole number.
    if let Some(target) = target::in_goal(goal_text, metric.unit).or(metric.target)
        && let Ok(number) = target.to_string().parse::<serde_json::Number>()
    {
        fields.set("target", number);
    }
    fields
}

/// The opening of a planned program's notes.
pub fn first_note(draft: &Draft, options: &Options) -> String {
    let mut note = describe_flags(options);

    if let Some(obstacle) = &draft.obstacle {
        note.push_str(&format!(
            "\n\nThere is no metric yet, because {obstacle}.\n"
        ));
        for candidate in draft.other_candidates() {
            note.push_str(&format!("\n- {}", escape::markdown_code(&candidate)));
        }
    }
    note
}

/// Names the flags that shape the run, since the program has no keys for them.
fn describe_flags(options: &Options) -> String {
    let mut flags = Vec::new();
    for (flag, is_set) in [
        ("--researcher", options.researcher),
        ("--architect", options.architect),
        ("--team", options.team),
        ("--journal", options.journal),
        ("--codex", options.codex),
    ] {
        if is_set {
            flags.push(flag);
        }
    }

    if flags.is_empty() {
        return "Planned from the goal and the project's files.".to_owned();
    }
    format!("Planned for a run with `{}`.", flags.join(" "))
}

/// Mends the findings about a planned program that take no judgment, and leaves the others.
pub fn mend(program: &mut Program, findings: &[Finding], project: &Project) {
    let failed = |check: Check| findings.iter().any(|finding| finding.check == check);

    if failed(Check::Scope) || failed(Check::ScopeMatches) {
        let goal = Goal::new(&program.goal);
        let mut scope = project.scope(&program.scope(), &goal);
        if scope.is_empty() {
            scope = project.scope(&["src/**", "lib/**"], &goal);
        }
        program.config.set("scope_files", scope);
    }

    // A planned program has no keys of the user's own. So an unknown `{name}` belongs to the
    // command itself, as in `awk '{print}'`, and is escaped.
    if failed(Check::Substitution) {
        for section in [&mut program.metric, &mut program.guard] {
            let expansion = expand(&section.command(), &program.config);
            section.set("command", escape_braces(&expansion.command));
        }
    }
}
