//! Visits the stalls in parallel, and then the worktrees that the search did not meet.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use jiff::tz::TimeZone;
use rayon::prelude::*;

use super::declaration::{self, Declaration};
use super::facts::Observation;
use super::report::{Stall, Sweep};
use super::search::{self, Folder, Place, Repository};
use super::worktrees::{self, LinkedWorktree};
use super::{note, observe};
use crate::error::Result;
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
pub fn sweep(roots: &[PathBuf], depth: u32, now: i64) -> Result<Sweep> {
    let mut folders = search::folders(roots, depth)?;
    let mut seen: HashSet<PathBuf> = folders
        .iter()
        .map(|folder| folder.place.real_path.clone())
        .collect();

    let mut stalls = Vec::new();
    while !folders.is_empty() {
        let visits: Vec<Visit> = folders
            .par_iter()
            .map(|folder| visit(folder, now))
            .collect();

        folders.clear();
        for visit in visits {
            stalls.extend(visit.stall);
            for worktree in visit.worktrees {
                if seen.insert(worktree.real_path.clone()) {
                    folders.push(Folder::read(worktree));
                }
            }
        }
    }

    // After an interrupt the remaining stalls look unreadable, which must not be reported.
    sys::interrupt::check()?;

    tell_namesakes_apart(&mut stalls);
    stalls.sort_by(|one, other| Path::new(&one.name).cmp(Path::new(&other.name)));
    Ok(Sweep::new(stalls))
}

/// Stalls in different roots can have the same name. Those are called by their full paths.
fn tell_namesakes_apart(stalls: &mut [Stall]) {
    let mut uses: HashMap<String, usize> = HashMap::new();
    for stall in stalls.iter() {
        *uses.entry(stall.name.clone()).or_default() += 1;
    }

    for stall in stalls {
        if uses[&stall.name] > 1 {
            stall.name = stall.path.clone();
        }
    }
}

struct Visit {
    stall: Option<Stall>,
    /// The linked worktrees of the folder's repository.
    worktrees: Vec<Place>,
}

fn visit(folder: &Folder, now: i64) -> Visit {
    let charter_time = folder.charter.as_deref().and_then(files::modified);

    let mut linked = Vec::new();
    let observation = match &folder.repository {
        Repository::Absent => Observation::NoRepository { charter_time },
        Repository::Forbidden(reason) => Observation::Unreadable(reason.clone()),
        Repository::Checkout | Repository::Bare => match open(&folder.place.path) {
            Ok(repo) => {
                linked = worktrees::linked_to(&repo);
                observe_repository(&repo, &linked, charter_time)
            }
            Err(error) => Observation::Unreadable(error.to_string()),
        },
    };

    // A bare repository without worktrees is a server or a mirror, in which nobody works. With
    // worktrees, it is listed only for what none of them shows.
    let is_listed = match folder.repository {
        Repository::Bare => !linked.is_empty() && observation.may_hold_work(),
        _ => true,
    };

    Visit {
        stall: is_listed.then(|| describe(folder, observation, now)),
        worktrees: linked
            .into_iter()
            .map(|worktree| folder.place.leading_to(worktree.path))
            .collect(),
    }
}

fn open(folder: &Path) -> Result<Repo> {
    match Repo::at(folder) {
        Ok(repo) => Ok(repo),
        Err(no_checkout) => Repo::bare_at(folder)?.ok_or(no_checkout),
    }
}

fn observe_repository(
    repo: &Repo,
    linked: &[LinkedWorktree],
    charter_time: Option<i64>,
) -> Observation {
    match observe::observe(repo, linked) {
        Ok(Some(facts)) => Observation::Repository(Box::new(facts)),
        Ok(None) => Observation::NoCommit { charter_time },
        Err(error) => Observation::Unreadable(error.to_string()),
    }
}

fn describe(folder: &Folder, observation: Observation, now: i64) -> Stall {
    let declaration = match &folder.construct {
        Some(file) => declaration::read(file),
        None => Declaration::Nothing,
    };
    let state = match &declaration {
        Declaration::Lifecycle { state, .. } => *state,
        Declaration::Nothing | Declaration::Invalid(_) => observation.state(now),
    };

    Stall {
        name: folder.place.name.clone(),
        path: folder.place.path.to_string_lossy().into_owned(),
        state,
        note: note::describe(&declaration, &observation, now, &TimeZone::system()),
        facts: observation.into_facts(),
    }
}
