//! Puts a program together, and mends the judge's simpler findings in it.

use super::goal::Goal;
use super::metric::{self, Metric};
use super::project::Project;
use crate::modes::research::command_line::{escape_braces, expand};
use crate::modes::research::judge::{Check, Finding};
use crate::modes::research::program::{DEFAULT_ITERATIONS, Direction, Fields, Program};
use crate::modes::research::request::Options;
use crate::text::shorten;

const METRIC_PLACEHOLDER: &str = "<metric command>";
const DIRECTION_PLACEHOLDER: &str = "<higher or lower>";
const GUARD_PLACEHOLDER: &str = "<guard command>";

/// A program without notes. What cannot be found out is left as a placeholder.
pub fn draft(goal_text: &str, project: &Project, options: &Options) -> Program {
    let goal = Goal::new(goal_text);
    let goal_line = goal_text.split_whitespace().collect::<Vec<_>>().join(" ");
    let mut program = Program {
        title: shorten(&goal_line, 70),
        goal: goal_line,
        ..Program::default()
    };

    // The guard is settled first, because a goal of faster tests is measured by timing it.
    let guard = match &options.overrides.guard_command {
        Some(command) => Some(command.clone()),
        None => project.test_command().as_deref().map(escape_braces),
    };
    let guard = guard.as_deref();
    program
        .guard
        .set("command", guard.unwrap_or(GUARD_PLACEHOLDER));

    let metric = metric::choose(&goal, project, guard).unwrap_or_else(|| Metric {
        command: METRIC_PLACEHOLDER.to_owned(),
        direction: goal.direction(),
        target: None,
    });
    program.metric = metric_fields(metric, options);

    let strategy = if options.asks_for_hypotheses() {
        "arch"
    } else {
        "auto"
    };
    let scope = project.useful_scope(&goal.scope());
    program.config.set("max_iterations", DEFAULT_ITERATIONS);
    program.config.set("agent_strategy", strategy);
    program.config.set("scope_files", scope);
    program.config.set("compute", "local");

    options.overrides.apply_to(&mut program);
    program
}

fn metric_fields(metric: Metric, options: &Options) -> Fields {
    let direction = metric.direction.map(Direction::name);

    let mut fields = Fields::default();
    fields.set("command", metric.command);
    fields.set("direction", direction.unwrap_or(DIRECTION_PLACEHOLDER));

    // The target was chosen for this metric, and means nothing once the user replaces either part.
    let overrides = &options.overrides;
    let has_other_command = overrides.metric_command.is_some();
    let has_other_direction =
        overrides.direction.is_some() && overrides.direction != metric.direction;
    if let Some(target) = metric.target
        && !has_other_command
        && !has_other_direction
    {
        fields.set("target", target);
    }
    fields
}

/// The opening of a planned program's notes. It names the flags that shape the run, since the
/// program has no keys for them.
pub fn first_note(options: &Options) -> String {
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
        let mut scope = project.useful_scope(&program.scope());
        if scope.is_empty() {
            scope = project.useful_scope(&["src/**", "lib/**"]);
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
