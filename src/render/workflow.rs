//! What a step hands to its workflow: outputs, and report files.

use std::path::{Path, PathBuf};

use crate::error::Result;
use crate::sys::{env, files};

/// Sets outputs of the running step. Outside a workflow, it does nothing.
pub fn set_outputs(outputs: &[(&str, String)]) -> Result<()> {
    let Some(file) = env::variable(env::GITHUB_OUTPUT) else {
        return Ok(());
    };

    let mut assignments = String::new();
    for (name, value) in outputs {
        assignments += &assignment(name, value);
    }
    files::append(Path::new(&file), &assignments)
}

fn assignment(name: &str, value: &str) -> String {
    if !value.contains(['\n', '\r']) {
        return format!("{name}={value}\n");
    }

    // The delimiter is random, so that the value cannot end itself and set other outputs.
    let delimiter = format!("{:032x}", fastrand::u128(..));
    format!("{name}<<{delimiter}\n{value}\n{delimiter}\n")
}

/// A new place for this step's reports, outside the checkout.
pub fn report_folder() -> PathBuf {
    let parent = match env::variable(env::RUNNER_TEMP) {
        Some(folder) => PathBuf::from(folder),
        None => std::env::temp_dir(),
    };
    parent.join(format!("preflight-{:08x}", fastrand::u32(..)))
}

/// The page of the running workflow.
pub fn run_url() -> Option<String> {
    let server = env::variable(env::GITHUB_SERVER_URL)?;
    let repository = env::variable(env::GITHUB_REPOSITORY)?;
    let run = env::variable(env::GITHUB_RUN_ID)?;
    Some(format!("{server}/{repository}/actions/runs/{run}"))
}
