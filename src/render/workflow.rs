//! What a step hands to its workflow: outputs, and report files.

use std::path::{Path, PathBuf};

use crate::error::Result;
use crate::sys::{files, variable};

pub fn set_outputs(outputs: &[(&str, String)]) -> Result<()> {
    let Some(file) = variable("GITHUB_OUTPUT") else {
        return Ok(());
    };
    let line = |(name, value): &(&str, String)| {
        let delimiter = format!("{:032x}", fastrand::u128(..));
        if value.contains(['\n', '\r']) {
            format!("{name}<<{delimiter}\n{value}\n{delimiter}\n")
        } else {
            format!("{name}={value}\n")
        }
    };
    files::append(
        Path::new(&file),
        &outputs.iter().map(line).collect::<String>(),
    )
}

/// A new place for this step's reports, outside the checkout.
pub fn report_folder() -> PathBuf {
    variable("RUNNER_TEMP")
        .map_or_else(std::env::temp_dir, PathBuf::from)
        .join(format!("preflight-{:08x}", fastrand::u32(..)))
}

/// The page of the running workflow.
pub fn run_url() -> Option<String> {
    Some(format!(
        "{}/{}/actions/runs/{}",
        variable("GITHUB_SERVER_URL")?,
        variable("GITHUB_REPOSITORY")?,
        variable("GITHUB_RUN_ID")?
    ))
}
