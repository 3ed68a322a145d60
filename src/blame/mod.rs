//! Whose failure is it? Pure logic over a [`Lab`] that can run any subset of the changes.

pub mod batch;
pub mod check;
mod explain;
pub mod finding;
mod probe;
pub mod run;
mod search;
pub mod silenced;
#[cfg(test)]
mod tests;
mod waves;

use crate::error::{Error, Result};
use run::{FullRun, Selection, TargetedRun};

/// Changes by index, in ascending order. The empty subset is the base.
pub type Subset = Vec<usize>;

pub fn subset(changes: impl IntoIterator<Item = usize>) -> Subset {
    let mut sorted: Subset = changes.into_iter().collect();
    sorted.sort_unstable();
    sorted.dedup();
    sorted
}

fn contains_all(tree: &[usize], changes: &[usize]) -> bool {
    changes.iter().all(|change| tree.contains(change))
}

fn without(tree: &[usize], change: usize) -> Subset {
    tree.iter()
        .copied()
        .filter(|other| *other != change)
        .collect()
}

/// Where experiments happen. Asking twice with the same `attempt` gives the same run.
pub trait Lab {
    fn merges(&mut self, tree: &[usize]) -> Result<bool>;
    /// Attempt 0 may come from an earlier invocation.
    fn full(&mut self, tree: &[usize], attempt: usize) -> Result<FullRun>;
    /// A full run, if it costs nothing.
    fn full_if_known(&mut self, tree: &[usize]) -> Result<Option<FullRun>>;
    /// Always from this invocation.
    fn targeted(
        &mut self,
        tree: &[usize],
        selection: &Selection,
        attempt: usize,
    ) -> Result<TargetedRun>;
    /// Says which full runs will be asked for, so that they can happen at once.
    fn anticipate(&mut self, trees: &[Subset]) -> Result<()>;
    /// From now on, results of earlier invocations are not used.
    fn forget_earlier_runs(&mut self);
    fn is_unsteady(&self, id: &str) -> bool;
    fn mark_unsteady(&mut self, ids: &[String]) -> Result<()>;
}

enum Halt {
    /// A cached result disagrees with what happens now.
    Stale,
    Error(Error),
}

impl From<Error> for Halt {
    fn from(error: Error) -> Self {
        Self::Error(error)
    }
}

type Step<T> = std::result::Result<T, Halt>;

/// Starts over without the cache if the cache turns out to be out of date.
fn with_retry<T>(lab: &mut dyn Lab, mut judge: impl FnMut(&mut dyn Lab) -> Step<T>) -> Result<T> {
    let first = match judge(lab) {
        Err(Halt::Stale) => {
            lab.forget_earlier_runs();
            judge(lab)
        }
        settled => settled,
    };
    first.map_err(|halt| match halt {
        Halt::Error(error) => error,
        Halt::Stale => {
            Error::new("cached results keep disagreeing with fresh ones").hint("pass --no-cache")
        }
    })
}
