//! Stores full runs, and decides which of them a later invocation may use.

use std::collections::{HashSet, VecDeque};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::blame::run::{Origin, Run};
use crate::blame::{Attempt, FullRun};
use crate::cache::JsonCache;
use crate::cache::key::{Fingerprint, Key};
use crate::error::Result;
use crate::git::TreeId;
use crate::sys::{self, DAY};

/// The others are read back from disk, so that memory does not grow with the number of trees.
const RUNS_IN_MEMORY: usize = 3;

/// Whether the runs of earlier invocations are used.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Reuse {
    EarlierRuns,
    OwnRunsOnly,
}

/// Runs are known by their tree, so two commits with the same files share them.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct RunId {
    pub tree: TreeId,
    /// Stands for the packages that were installed for the tree, if any were.
    pub layers: Option<String>,
    pub attempt: Attempt,
}

/// How long later invocations may use a run.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub enum Lifetime {
    Unlimited,
    /// Until this time, in seconds since the Unix epoch.
    Until(i64),
    ThisInvocation,
}

impl Lifetime {
    /// A run in which nothing passed, or which gave up, says more about the machine than about the
    /// tree. A failure may have a cause outside the tree as well, so it is kept for a day only.
    pub fn of(run: &Run, attempt: Attempt) -> Self {
        if attempt != Attempt::FIRST || run.nothing_passed() || run.not_run() > 0 {
            Self::ThisInvocation
        } else if run.has_failures() {
            Self::Until(sys::now() + DAY)
        } else {
            Self::Unlimited
        }
    }

    fn has_ended(self) -> bool {
        match self {
            Self::Unlimited => false,
            Self::Until(time) => time <= sys::now(),
            Self::ThisInvocation => true,
        }
    }
}

#[derive(Serialize, Deserialize)]
struct Stored<R> {
    lifetime: Lifetime,
    /// In seconds since the Unix epoch.
    made_at: i64,
    run: R,
}

pub struct FullRuns {
    cache: JsonCache,
    suite: Fingerprint,
    reuse: Reuse,
    /// The runs that this invocation made.
    own: HashSet<RunId>,
    /// The runs of earlier invocations that it used.
    reused: HashSet<RunId>,
    recent: VecDeque<(RunId, FullRun)>,
}

impl FullRuns {
    pub fn new(cache: JsonCache, suite: Fingerprint, reuse: Reuse) -> Self {
        Self {
            cache,
            suite,
            reuse,
            own: HashSet::new(),
            reused: HashSet::new(),
            recent: VecDeque::new(),
        }
    }

    pub fn reuse(&self) -> Reuse {
        self.reuse
    }

    pub fn reused_count(&self) -> usize {
        self.reused.len()
    }

    pub fn is_own(&self, id: &RunId) -> bool {
        self.own.contains(id)
    }

    pub fn forget_earlier_runs(&mut self) {
        self.reuse = Reuse::OwnRunsOnly;
        self.recent.retain(|(_, run)| run.is_fresh());
    }

    pub fn find(&mut self, id: &RunId) -> Option<FullRun> {
        if let Some((_, run)) = self.recent.iter().find(|(known, _)| known == id) {
            return Some(run.clone());
        }

        let is_own = self.is_own(id);
        if !is_own && self.reuse == Reuse::OwnRunsOnly {
            return None;
        }

        let mut stored = self.read(id)?;
        if !is_own {
            if stored.lifetime.has_ended() {
                return None;
            }
            stored.run.origin = Origin::Cached;
            self.reused.insert(id.clone());
        }

        Some(self.keep_in_memory(id, stored.run))
    }

    /// Takes in a run that was just made.
    pub fn add(&mut self, id: &RunId, mut run: Run) -> Result<FullRun> {
        if run.has_failures()
            && !self.is_own(id)
            && id.attempt == Attempt::FIRST
            && let Some(earlier) = self.read(id)
        {
            run.compare_with_earlier(&earlier.run, earlier.made_at);
        }

        self.write(id, &run, Lifetime::of(&run, id.attempt))?;
        self.mark_own(id);

        Ok(self.keep_in_memory(id, run))
    }

    /// Only puts the run on disk, which several threads may do at once.
    pub fn write(&self, id: &RunId, run: &Run, lifetime: Lifetime) -> Result<()> {
        let stored = Stored {
            lifetime,
            made_at: sys::now(),
            run,
        };
        self.with_key(id, |key| self.cache.put(key, &stored))
    }

    fn read(&self, id: &RunId) -> Option<Stored<Run>> {
        self.with_key(id, |key| self.cache.get(key))
    }

    /// Stores a reused run of which a part was made again. It lasts no longer for that.
    pub fn amend(&mut self, id: &RunId, run: Run) -> Result<FullRun> {
        if let Some(old) = self.read(id) {
            let stored = Stored {
                lifetime: old.lifetime,
                made_at: old.made_at,
                run: &run,
            };
            self.with_key(id, |key| self.cache.put(key, &stored))?;
        }

        Ok(self.keep_in_memory(id, run))
    }

    /// Says that what is on disk under this id was written by this invocation.
    pub fn mark_own(&mut self, id: &RunId) {
        self.own.insert(id.clone());
    }

    fn with_key<T>(&self, id: &RunId, action: impl FnOnce(&Key<'_>) -> T) -> T {
        let attempt = id.attempt.to_string();
        action(&Key::FullRun {
            suite: &self.suite,
            tree: &id.tree,
            layers: id.layers.as_deref(),
            attempt: &attempt,
        })
    }

    fn keep_in_memory(&mut self, id: &RunId, run: Run) -> FullRun {
        let run = FullRun(Arc::new(run));
        self.recent.retain(|(known, _)| known != id);
        self.recent.truncate(RUNS_IN_MEMORY - 1);
        self.recent.push_front((id.clone(), run.clone()));

        run
    }
}
