//! Finds the stalls in the bonfire, and visits them in parallel.

use std::io;
use std::path::{Path, PathBuf};

use jiff::tz::TimeZone;
use rayon::prelude::*;

use super::declaration::{self, Declaration};
use super::facts::Observation;
use super::report::{Stall, Sweep};
use super::{note, observe};
use crate::error::{Error, Result};
use crate::git::Repo;
use crate::sys::{self, env, files};

/// The bonfire: the folder that the user named, else that of `BONFIRE_ROOT`, else `~/bonfire`.
pub fn root(named: Option<&Path>) -> PathBuf {
    if let Some(folder) = named {
        return sys::expand_home(folder);
    }

    let folder = env::variable(env::BONFIRE_ROOT).unwrap_or_else(|| "~/bonfire".to_owned());
    sys::expand_home(Path::new(&folder))
}

/// `now` is in seconds since the epoch.
pub fn sweep(root: &Path, now: i64) -> Result<Sweep> {
    let entries = list(root).map_err(|error| {
        let cause = format!("cannot read the bonfire {}: {error}", root.display());
        Error::new(cause).hint("name a folder of working copies with --root or BONFIRE_ROOT")
    })?;

    let stalls = entries
        .par_iter()
        .filter(|entry| entry.is_dir())
        .filter_map(|folder| visit(folder, now))
        .collect();

    // After an interrupt the remaining stalls look unreadable, which must not be reported.
    sys::interrupt::check()?;
    Ok(Sweep::new(stalls))
}

fn list(root: &Path) -> io::Result<Vec<PathBuf>> {
    // `files::children` would take an unreadable folder for an empty one.
    std::fs::read_dir(root)?;
    Ok(files::children(&std::path::absolute(root)?))
}

/// `None` for a folder that is not a stall.
fn visit(folder: &Path, now: i64) -> Option<Stall> {
    let entries = files::children(folder);
    let construct = find_ignoring_case(&entries, "construct.yaml");
    let charter = find_ignoring_case(&entries, "CHARTER.md");
    let charter_time = charter.and_then(files::modified);

    let observation = match folder.join(".git").symlink_metadata() {
        Ok(_) => observe_repository(folder, charter_time),
        Err(error) if error.kind() == io::ErrorKind::PermissionDenied => {
            Observation::Unreadable(error.to_string())
        }
        Err(_) if construct.is_some() || charter.is_some() => {
            Observation::NoRepository { charter_time }
        }
        Err(_) => return None,
    };

    let declaration = match construct {
        Some(file) => declaration::read(file),
        None => Declaration::Nothing,
    };
    let state = match &declaration {
        Declaration::Lifecycle { state, .. } => *state,
        Declaration::Nothing | Declaration::Invalid(_) => observation.state(now),
    };

    Some(Stall {
        name: files::name_of(folder),
        path: folder.to_string_lossy().into_owned(),
        state,
        note: note::describe(&declaration, &observation, now, &TimeZone::system()),
        facts: observation.into_facts(),
    })
}

fn find_ignoring_case<'a>(entries: &'a [PathBuf], name: &str) -> Option<&'a Path> {
    entries
        .iter()
        .map(PathBuf::as_path)
        .find(|entry| files::name_of(entry).eq_ignore_ascii_case(name))
}

fn observe_repository(folder: &Path, charter_time: Option<i64>) -> Observation {
    let observed = Repo::at(folder).and_then(|repo| observe::observe(&repo));

    match observed {
        Ok(Some(facts)) => Observation::Repository(Box::new(facts)),
        Ok(None) => Observation::NoCommit { charter_time },
        Err(error) => Observation::Unreadable(error.to_string()),
    }
}
