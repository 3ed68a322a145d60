//! Measures the project before any change.

use super::proposal::{modified_files, untracked_files};
use crate::error::{Error, Result};
use crate::modes::research::program::Program;
use crate::modes::research::settings::Commands;
use crate::modes::research::workspace::{CommandFailure, Workspace};
use crate::sys::console::{Progress, WithoutTerminal};
use crate::text::path_globs;

pub struct Baseline {
    /// The median of three readings.
    pub metric: f64,
    /// The distance between the highest of them and the lowest.
    pub noise: f64,
    /// The files that the metric and the guard wrote.
    pub generated_files: Vec<String>,
}

/// Fails unless both the metric and the guard work.
pub fn measure(
    workspace: &Workspace<'_>,
    program: &Program,
    commands: &Commands,
) -> Result<Baseline> {
    let _progress = Progress::start("measuring the baseline", WithoutTerminal::Announce);

    let mut readings = [0.0; 3];
    for value in &mut readings {
        match workspace.run_metric(commands, &workspace.head)? {
            Ok(reading) => *value = reading.value,
            Err(failure) => return Err(unusable("metric", &failure)),
        }
    }
    let mut generated_files = files_just_generated(workspace, program)?;

    if let Err(failure) = workspace.run_guard(commands, &workspace.head)? {
        return Err(unusable("guard", &failure));
    }
    generated_files.extend(files_just_generated(workspace, program)?);

    readings.sort_by(f64::total_cmp);
    let [lowest, median, highest] = readings;
    Ok(Baseline {
        metric: median,
        noise: highest - lowest,
        generated_files,
    })
}

/// The files that the last command wrote. Tracked files inside the scope are left out, because a
/// change may mean to edit them.
fn files_just_generated(workspace: &Workspace<'_>, program: &Program) -> Result<Vec<String>> {
    let scope = path_globs(&program.scope())?;

    let mut paths = modified_files(workspace)?;
    paths.retain(|path| !scope.is_match(path));
    paths.extend(untracked_files(workspace)?);
    Ok(paths)
}

fn unusable(command: &str, failure: &CommandFailure) -> Error {
    let cause = format!("before any change, the {command} {}", failure.description);
    Error::new(cause).hint("mend the command; `preflight research judge` tries it")
}
