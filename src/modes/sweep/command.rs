//! The `sweep` command from start to end: scan the stalls, add to the wall, and report.

use std::path::{Path, PathBuf};

use super::report::{Order, Sweep};
use super::state::State;
use super::{scan, wall};
use crate::error::{Error, Result};
use crate::render::output::Output;
use crate::sys::{self, console, env};

pub struct Request {
    /// The folders to search. Without any, the default bonfire is searched.
    pub roots: Vec<PathBuf>,
    /// How many levels below a root a stall may be.
    pub depth: u32,
    pub wall: Option<PathBuf>,
    /// What prompted the sweep, for its heading on the wall.
    pub trigger: String,
    pub dry_run: bool,
    pub fail_on: Option<FailOn>,
}

/// The mildest state that makes the command fail.
#[derive(Debug, Clone, Copy)]
pub enum FailOn {
    Ghost,
    Cooling,
}

impl FailOn {
    fn is_reached_by(self, sweep: &Sweep) -> bool {
        match self {
            Self::Ghost => sweep.has(State::Ghost),
            Self::Cooling => sweep.has(State::Ghost) || sweep.has(State::Cooling),
        }
    }
}

pub enum Outcome {
    Passed,
    /// A stall is in a state that the request fails on.
    Failed,
    /// The result was reported, but could not be added to the wall.
    WallNotWritten(Error),
}

pub fn run(request: &Request, output: &Output) -> Result<Outcome> {
    let now = jiff::Zoned::now();
    let first_root = scan::root(request.roots.first().map(PathBuf::as_path));
    let wall_file = wall_file(request, &first_root);

    let mut roots = vec![first_root];
    for further in request.roots.iter().skip(1) {
        roots.push(scan::root(Some(further)));
    }

    let mut sweep = scan::sweep(&roots, request.depth, now.timestamp().as_second())?;
    if sweep.is_empty() {
        console::warn(format!(
            "found no stall down to depth {}; name the folder that holds your clones with --root, \
             or search further with --depth",
            request.depth
        ));
    }

    // An error is held back, so that a wall which cannot be written does not cost the user the result.
    let writes_wall = !request.dry_run && !output.json;
    let written = if writes_wall {
        let entry = wall::entry(&sweep, now.date(), &request.trigger, Order::ByName);
        wall::add(&wall_file, &entry)
    } else {
        Ok(())
    };

    if request.dry_run {
        let entry = wall::entry(&sweep, now.date(), &request.trigger, Order::WorstFirst);
        sweep.preview = Some(entry);
    }
    let has_failed = request
        .fail_on
        .is_some_and(|level| level.is_reached_by(&sweep));
    output.deliver("sweep", &sweep, has_failed)?;

    if let Err(error) = written {
        let error = error.within("the wall was left as it is");
        return Ok(Outcome::WallNotWritten(error));
    }

    let remark = if writes_wall { "" } else { " (not written)" };
    console::say(format!(
        "sweep: {} → {}{remark}",
        sweep.tally(),
        wall_file.display()
    ));

    if has_failed {
        Ok(Outcome::Failed)
    } else {
        Ok(Outcome::Passed)
    }
}

fn wall_file(request: &Request, root: &Path) -> PathBuf {
    if let Some(path) = &request.wall {
        return sys::expand_home(path);
    }

    match env::variable(env::BONFIRE_WALL) {
        Some(path) => sys::expand_home(Path::new(&path)),
        None => root.join("WALL.md"),
    }
}
