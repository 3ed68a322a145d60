//! Shares work among several scratch trees.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;

use crate::environment::Slot;
use crate::error::{Error, Result};

/// Gives each task to the first free slot, and gives the results in the order of the tasks. After
/// an error no further task is started.
pub fn run_all<Task: Sync, Done: Send>(
    slots: &[Slot],
    tasks: &[Task],
    work: impl Fn(&Slot, &Task) -> Result<Done> + Sync,
) -> Result<Vec<Done>> {
    let next = AtomicUsize::new(0);

    let work_through = |slot: &Slot| -> Result<Vec<(usize, Done)>> {
        let mut results = Vec::new();
        loop {
            let position = next.fetch_add(1, Ordering::SeqCst);
            let Some(task) = tasks.get(position) else {
                return Ok(results);
            };
            match work(slot, task) {
                Ok(done) => results.push((position, done)),
                Err(error) => {
                    next.store(tasks.len(), Ordering::SeqCst);
                    return Err(error);
                }
            }
        }
    };

    let joined: Vec<_> = thread::scope(|scope| {
        let workers: Vec<_> = slots
            .iter()
            .map(|slot| scope.spawn(|| work_through(slot)))
            .collect();
        workers.into_iter().map(|worker| worker.join()).collect()
    });

    let mut results = Vec::new();
    for outcome in joined {
        let share = outcome.map_err(|_| Error::new("a test runner's thread crashed"))?;
        results.extend(share?);
    }
    results.sort_by_key(|(position, _)| *position);

    Ok(results.into_iter().map(|(_, done)| done).collect())
}
