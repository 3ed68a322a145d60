//! What the latest full runs of a repository showed, on whatever tree.

use std::collections::BTreeSet;
use std::path::Path;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::blame::fault::FaultKind;
use crate::blame::run::Run;
use crate::blame::{RunnerId, TestId};
use crate::cache::JsonCache;
use crate::cache::key::Key;
use crate::error::Result;
use crate::python::layout;

const MOST_FAILURES: usize = 50;

#[derive(Default, Serialize, Deserialize)]
pub struct Recent {
    pub suite_time: Option<Duration>,
    /// The failures of the last run that had any.
    pub failing: Vec<TestId>,
    /// The files that tests were collected from, as their ids spell them.
    files: BTreeSet<(RunnerId, String)>,
}

impl Recent {
    pub fn load(cache: &JsonCache) -> Self {
        cache.get(&Key::RecentRuns).unwrap_or_default()
    }

    /// A run that hung or never got going says nothing about the suite.
    pub fn record(cache: &JsonCache, run: &Run) -> Result<()> {
        let has_hung = run
            .failures()
            .any(|(_, fault)| fault.kind == FaultKind::Timeout);
        if has_hung || run.nothing_passed() {
            return Ok(());
        }

        let is_of_suite = |id: &&TestId| id.is_test_of_suite();
        let mut recent = Self::load(cache);
        recent.suite_time = Some(run.duration);

        let tests = run.results().map(|(id, _)| id).filter(is_of_suite);
        recent.files = tests
            .map(|id| (id.runner(), id.group().to_owned()))
            .collect();
        if run.has_failures() {
            let failing = run.failures().map(|(id, _)| id).filter(is_of_suite);
            recent.failing = failing.take(MOST_FAILURES).cloned().collect();
        }

        cache.put(&Key::RecentRuns, &recent)
    }

    /// Selects the tests of a file. `None` unless the suite collects it or, if it is new, its neighbours.
    pub fn tests_in(&self, path: &str, is_new: bool) -> Option<TestId> {
        let path = Path::new(path);

        self.files.iter().find_map(|(runner, known)| {
            let mut file = Path::new(known).to_owned();
            if is_new {
                file.set_file_name(path.file_name()?);
            }

            let spelling = file.to_str()?;
            let is_collected = path.ends_with(&file) && layout::is_test_module(spelling);
            is_collected.then(|| TestId::all_in(*runner, spelling))
        })
    }
}
