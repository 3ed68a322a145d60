//! Finds the tests that one commit stops from running, for callers outside a check.

use super::Gate;
use crate::blame::{Lab, silenced};
use crate::environment::Preparer;
use crate::error::Result;
use crate::git::Commit;
use crate::lab::compose::Composer;
use crate::lab::suite::Suite;
use crate::lab::{Bench, Names};
use crate::policy::Policy;

pub use super::notes::could_silence;

/// The tests that count on `before` and not on `after`; `None` if pytest runs nothing on `before`.
pub fn between(
    gate: &Gate,
    preparer: Preparer<'_>,
    policy: &Policy,
    before: &Commit,
    after: &Commit,
    timeout: u64,
) -> Result<Option<Vec<String>>> {
    let suite = Suite::new(preparer, policy, &[], Some(timeout))?;
    let composer = Composer::new(&gate.store, before.clone(), vec![after.id.clone()], Some(0));
    let names = Names {
        base: Some("the baseline".into()),
        changes: vec!["the change".into()],
    };
    let mut bench = Bench::new(composer, suite, names, 1, true);
    if bench.full(&[], 0)?.ran_no_test() {
        return Ok(None);
    }
    silenced::by_change(&mut bench, 0).map(Some)
}
