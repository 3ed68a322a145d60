//! The folder in which a run is saved.
//!
//! Only `state.json` is ever read back. The other files are for people, and are rewritten from it.

use std::path::{Path, PathBuf};

use super::report::{diary, journal};
use super::state::State;
use crate::error::{Error, Result};
use crate::render::markdown;
use crate::render::output::to_json;
use crate::sys::files::{self, Lock};

const EXPERIMENTS_FOLDER: &str = ".experiments";
const STATE_FILE: &str = "state.json";
const MAX_STATE_BYTES: u64 = 256 << 20;

/// The folder of one run. No other process can use it while this value lives.
pub struct RunFolder {
    pub path: PathBuf,
    _lock: Lock,
}

impl RunFolder {
    /// Makes the folder of a new run, named after the time. `has_branch` says whether a branch has
    /// taken an id already.
    pub fn create(
        root: &Path,
        now: &jiff::Zoned,
        has_branch: impl Fn(&str) -> bool,
    ) -> Result<Self> {
        hide_from_git(&root.join(EXPERIMENTS_FOLDER))?;

        let mut id = now.strftime("%Y%m%d-%H%M%S").to_string();
        loop {
            let path = runs_folder(root).join(&id);
            if !path.exists()
                && !has_branch(&id)
                && let Some(folder) = Self::try_lock(&path)?
            {
                return Ok(folder);
            }

            // Another run began in the same second. The longer id sorts after that run's.
            id.push('b');
        }
    }

    pub fn latest_unfinished(root: &Path) -> Result<(Self, State)> {
        for path in files::children(&runs_folder(root)).iter().rev() {
            let is_unfinished = read_state(path)?.is_some_and(|state| state.ended.is_none());
            if !is_unfinished {
                continue;
            }

            // The run may have gone on since it was read, so it is read again under the lock.
            if let Some(folder) = Self::try_lock(path)?
                && let Some(state) = read_state(path)?
            {
                return Ok((folder, state));
            }

            let cause = format!("the run {} is still going", files::name_of(path));
            return Err(Error::new(cause).hint("wait for it, or interrupt it"));
        }

        Err(Error::new("there is no unfinished run to resume")
            .hint("start one with `preflight research run`"))
    }

    /// `None` if another process holds the folder.
    fn try_lock(path: &Path) -> Result<Option<Self>> {
        let Some(lock) = Lock::try_exclusive(&path.join("lock"))? else {
            return Ok(None);
        };
        Ok(Some(Self {
            path: path.to_owned(),
            _lock: lock,
        }))
    }

    pub fn run_id(&self) -> String {
        files::name_of(&self.path)
    }

    pub fn save(&self, state: &State) -> Result<()> {
        files::save(&self.path.join("experiments.jsonl"), json_lines(state)?)?;

        let diary = markdown::render(&diary(state), usize::MAX);
        files::save(&self.path.join("diary.md"), diary)?;

        if state.settings.keeps_journal {
            files::save(&self.path.join("journal.md"), journal(state))?;
        }

        // This file comes last. A run that is killed before now does the iteration again.
        files::save(&self.path.join(STATE_FILE), to_json(state)?)
    }
}

fn runs_folder(root: &Path) -> PathBuf {
    root.join(EXPERIMENTS_FOLDER).join("state")
}

/// Gives the folder a `.gitignore`, unless it has one with something in it.
fn hide_from_git(folder: &Path) -> Result<()> {
    let path = folder.join(".gitignore");
    match std::fs::read(&path) {
        Ok(rules) if !rules.is_empty() => Ok(()),
        _ => files::write(&path, "*\n"),
    }
}

fn read_state(folder: &Path) -> Result<Option<State>> {
    let path = folder.join(STATE_FILE);
    let Some(bytes) = files::read(&path, MAX_STATE_BYTES)? else {
        return Ok(None);
    };

    let state = State::parse(&bytes).map_err(|error| error.within(path.display()))?;
    Ok(Some(state))
}

fn json_lines(state: &State) -> Result<String> {
    let mut lines = String::new();
    for iteration in &state.iterations {
        let json = serde_json::to_string(iteration)
            .map_err(|error| Error::new(format!("cannot write JSON: {error}")))?;
        lines.push_str(&json);
        lines.push('\n');
    }
    Ok(lines)
}
