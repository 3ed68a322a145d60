//! The real [`Lab`]: merges a subset, runs the suite on it in a scratch tree, and remembers the result.

pub mod compose;
mod discipline;
mod homes;
pub mod junit_input;
mod pytest;
pub mod suite;
mod transcript;
mod unsteady;

use std::collections::{HashMap, HashSet, VecDeque};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use serde::{Deserialize, Serialize};

use crate::blame::run::{FullRun, Run, Selection, TargetedRun, needs_whole_suite};
use crate::blame::{Lab, Subset};
use crate::cache::key::Key;
use crate::environment::Slot;
use crate::error::{Error, Result};
use crate::git::Commit;
use crate::lab::compose::Composer;
use crate::sys::{self, DAY};
use crate::text;
use homes::Homes;
use suite::Suite;
use unsteady::Unsteady;

/// The rest are read back from the cache, so memory does not grow with the number of trees.
const RUNS_IN_MEMORY: usize = 3;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct RunCounts {
    pub full: usize,
    pub targeted: usize,
    pub cached: usize,
}

#[derive(Serialize, Deserialize)]
struct Stored<R> {
    /// `None` for as long as the cache keeps it.
    expires: Option<i64>,
    run: R,
}

pub struct Bench<'a> {
    pub composer: Composer<'a>,
    pub suite: Suite<'a>,
    pub counts: RunCounts,
    names: Names,
    jobs: usize,
    trusts_earlier_runs: bool,
    slots: Vec<Slot>,
    own_runs: HashSet<RunKey>,
    cache_hits: HashSet<RunKey>,
    recent: VecDeque<(RunKey, FullRun)>,
    targeted: HashMap<String, TargetedRun>,
    homes: Homes,
    unsteady: Unsteady,
}

/// What to call the base and each change.
pub struct Names {
    /// `None` where there is no base yet, as in a first push.
    pub base: Option<String>,
    pub changes: Vec<String>,
}

impl Names {
    fn of(&self, tree: &[usize]) -> String {
        let changes: Vec<&str> = tree
            .iter()
            .map(|change| self.changes[*change].as_str())
            .collect();
        let changes = (!changes.is_empty()).then(|| text::some_of(&changes, 4));
        self.base
            .iter()
            .cloned()
            .chain(changes)
            .collect::<Vec<_>>()
            .join(" + ")
    }
}

impl<'a> Bench<'a> {
    pub fn new(
        composer: Composer<'a>,
        suite: Suite<'a>,
        names: Names,
        jobs: usize,
        use_cache: bool,
    ) -> Self {
        Self {
            unsteady: Unsteady::load(suite.preparer.cache.facts(), sys::now()),
            composer,
            suite,
            counts: RunCounts::default(),
            names,
            jobs,
            trusts_earlier_runs: use_cache,
            slots: Vec::new(),
            own_runs: HashSet::new(),
            cache_hits: HashSet::new(),
            recent: VecDeque::new(),
            targeted: HashMap::new(),
            homes: Homes::default(),
        }
    }

    pub fn commit(&mut self, tree: &[usize]) -> Result<Commit> {
        self.composer
            .compose(tree)?
            .clean()
            .ok_or_else(|| Error::new(format!("{} does not merge", self.names.of(tree))))
    }

    fn is_missing_base(&self, tree: &[usize]) -> bool {
        tree.is_empty() && self.names.base.is_none()
    }

    fn key(&self, commit: &Commit, attempt: usize) -> RunKey {
        (commit.tree.clone(), attempt)
    }

    fn recall(&mut self, key: &RunKey) -> Option<FullRun> {
        if let Some((_, run)) = self.recent.iter().find(|(known, _)| known == key) {
            return Some(run.clone());
        }
        let is_fresh = self.own_runs.contains(key);
        let stored: Stored<Run> = (is_fresh || self.trusts_earlier_runs).then(|| {
            self.suite
                .preparer
                .cache
                .results()
                .get(&key_of(&self.suite, key))
        })??;
        if !is_fresh && stored.expires.is_some_and(|time| time <= sys::now()) {
            return None;
        }
        if !is_fresh && self.cache_hits.insert(key.to_owned()) {
            self.counts.cached += 1;
        }
        Some(self.keep_at_hand(
            key,
            Run {
                is_fresh,
                ..stored.run
            },
        ))
    }

    fn keep_at_hand(&mut self, key: &RunKey, run: Run) -> FullRun {
        let run = FullRun(Arc::new(run));
        self.recent.truncate(RUNS_IN_MEMORY - 1);
        self.recent.push_front((key.to_owned(), run.clone()));
        run
    }

    fn remember(&mut self, key: &RunKey, run: Run, attempt: usize) -> Result<FullRun> {
        store(&self.suite, key, &run, attempt)?;
        self.own_runs.insert(key.to_owned());
        Ok(self.keep_at_hand(key, run))
    }

    fn reserve_slots(&mut self, count: usize) -> Result<()> {
        while self.slots.len() < count {
            self.slots.push(self.suite.preparer.slot()?);
        }
        Ok(())
    }

    fn run(&mut self, tree: &[usize], selection: Option<&Selection>) -> Result<Run> {
        let commit = self.commit(tree)?;
        self.reserve_slots(1)?;
        self.suite
            .run(&self.slots[0], &commit, selection, &self.names.of(tree))
    }

    /// Runs the trees at once, and gives each one's failing tests. A red run is stored as expired, until it is confirmed.
    fn run_at_once(
        &mut self,
        work: &[(Subset, Commit, RunKey)],
    ) -> Result<Vec<(usize, Vec<String>)>> {
        self.reserve_slots(self.jobs.min(work.len()))?;
        let (next, suite, names) = (AtomicUsize::new(0), &self.suite, &self.names);
        let work_through = |slot: &Slot| -> Result<Vec<(usize, Vec<String>)>> {
            let mut failing = Vec::new();
            loop {
                let at = next.fetch_add(1, Ordering::SeqCst);
                let Some((tree, commit, key)) = work.get(at) else {
                    return Ok(failing);
                };
                let run = suite
                    .run(slot, commit, None, &names.of(tree))
                    .inspect_err(|_| next.store(work.len(), Ordering::SeqCst))?;
                let ids: Vec<String> = run.failures().map(|(id, _)| id.clone()).collect();
                store(suite, key, &run, usize::from(!ids.is_empty()))?;
                failing.push((at, ids));
            }
        };
        let results = std::thread::scope(|scope| {
            let workers: Vec<_> = self
                .slots
                .iter()
                .map(|slot| scope.spawn(|| work_through(slot)))
                .collect();
            workers
                .into_iter()
                .map(|worker| {
                    worker
                        .join()
                        .unwrap_or_else(|_| Err(Error::new("a test runner's thread crashed")))
                })
                .collect::<Result<Vec<_>>>()
        });
        Ok(results?.concat())
    }
}

/// Only a first attempt in which something passed may serve a later invocation, and a red one only for a day.
fn store(suite: &Suite<'_>, key: &RunKey, run: &Run, attempt: usize) -> Result<()> {
    let is_reusable = attempt == 0 && !run.nothing_passed() && run.not_run() == 0;
    let expires = if is_reusable {
        run.failures().next().map(|_| sys::now() + DAY)
    } else {
        Some(0)
    };
    suite
        .preparer
        .cache
        .results()
        .put(&key_of(suite, key), &Stored { expires, run })
}

type RunKey = (crate::git::TreeId, usize);

fn key_of<'a>(suite: &'a Suite<'_>, key: &'a RunKey) -> Key<'a> {
    Key::FullRun {
        suite: &suite.fingerprint,
        tree: &key.0,
        repeat: key.1,
    }
}

impl Lab for Bench<'_> {
    fn merges(&mut self, tree: &[usize]) -> Result<bool> {
        Ok(self.composer.compose(tree)?.clean().is_some())
    }

    fn full(&mut self, tree: &[usize], attempt: usize) -> Result<FullRun> {
        if self.is_missing_base(tree) {
            return Ok(FullRun(Arc::new(Run {
                is_fresh: true,
                ..Run::default()
            })));
        }
        let commit = self.commit(tree)?;
        let key = self.key(&commit, attempt);
        let run = match self.recall(&key) {
            Some(run) => run,
            None => {
                let run = self.run(tree, None)?;
                self.counts.full += 1;
                self.remember(&key, run, attempt)?
            }
        };
        // `setup` may write any file into a tree.
        if !self.suite.preparer.has_setup() {
            self.homes.learn(&run, &commit);
        }
        Ok(run)
    }

    fn full_if_known(&mut self, tree: &[usize]) -> Result<Option<FullRun>> {
        let commit = self.commit(tree)?;
        Ok(if self.is_missing_base(tree) {
            None
        } else {
            self.recall(&self.key(&commit, 0))
        })
    }

    fn targeted(
        &mut self,
        tree: &[usize],
        selection: &Selection,
        attempt: usize,
    ) -> Result<TargetedRun> {
        let commit = self.commit(tree)?;
        if self.is_missing_base(tree)
            || self
                .homes
                .are_all_missing(selection.ids(), &commit, self.suite.preparer.store)?
        {
            return Ok(TargetedRun(Arc::default()));
        }
        let key = text::digest(&(commit.tree, selection, attempt));
        if let Some(run) = self.targeted.get(&key) {
            return Ok(run.clone());
        }
        let run = TargetedRun(Arc::new(self.run(tree, Some(selection))?));
        self.counts.targeted += 1;
        self.targeted.insert(key, run.clone());
        Ok(run)
    }

    fn anticipate(&mut self, trees: &[Subset]) -> Result<()> {
        let mut work: Vec<(Subset, Commit, RunKey)> = Vec::new();
        for tree in trees
            .iter()
            .filter(|_| self.jobs > 1)
            .cloned()
            .collect::<Vec<_>>()
        {
            let commit = self.commit(&tree)?;
            let key = self.key(&commit, 0);
            if !self.is_missing_base(&tree)
                && work.iter().all(|(.., other)| *other != key)
                && !self.own_runs.contains(&key)
                && self.recall(&key).is_none()
            {
                work.push((tree, commit, key));
            }
        }
        if work.len() < 2 {
            return Ok(());
        }
        self.counts.full += work.len();
        for (at, failing) in self.run_at_once(&work)? {
            let (tree, _, key) = &work[at];
            // Runs that share a machine also share its ports and databases. A run whose failures do not recur alone is dropped.
            let is_confirmed = failing.is_empty() || {
                !failing.iter().any(|id| needs_whole_suite(id)) && {
                    let alone = self.targeted(tree, &Selection::Alone(failing.clone()), 0)?;
                    failing.iter().all(|id| alone.fault(id).is_some())
                }
            };
            if is_confirmed {
                self.own_runs.insert(key.clone());
                if !failing.is_empty()
                    && let Some(run) = self.recall(key)
                {
                    store(&self.suite, key, &run, 0)?;
                }
            }
        }
        Ok(())
    }

    fn forget_earlier_runs(&mut self) {
        self.trusts_earlier_runs = false;
        self.recent.retain(|(_, run)| run.is_fresh);
    }

    fn is_unsteady(&self, id: &str) -> bool {
        self.unsteady.contains(id)
    }

    fn mark_unsteady(&mut self, ids: &[String]) -> Result<()> {
        self.unsteady.add(ids, sys::now())
    }
}
