//! `preflight status`: an overview of the work in all worktrees.

mod conflicts;
mod file_events;
mod judge;
pub mod report;
mod survey;
mod watch;

use super::no_verdict::Subject;
use super::status::Status;
use crate::error::Result;
use crate::gate::options::Options;
use crate::git::Repo;
use crate::render::output::Output;
use report::MODE;
pub use watch::watch;

pub fn show(options: &Options, output: &Output) -> Result<Status> {
    let surveyed = Repo::discover()
        .and_then(|repo| survey::open_gate(repo, options))
        .and_then(|gate| survey::take(&gate));

    match surveyed {
        Ok(overview) => output.deliver(MODE, &overview, false)?,
        Err(error) => return Subject::default().report_error(MODE, output, error),
    }
    Ok(Status::Passed)
}
