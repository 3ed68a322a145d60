//! The tests that one commit stops from running, outside any check.

use super::Gate;
use crate::blame::{Attempt, ChangeId, Combination, Lab, silenced};
use crate::environment::Preparer;
use crate::error::Result;
use crate::git::Commit;
use crate::lab::compose::Composer;
use crate::lab::{Names, Reuse, ScratchLab};
use crate::policy::Policy;
use crate::runner::seed::Seed;
use crate::runner::suite::Suite;

/// The tests that count on `before` and not on `after`; `None` if no test runs on `before`.
pub fn between(
    gate: &Gate,
    preparer: Preparer<'_>,
    policy: &Policy,
    before: &Commit,
    after: &Commit,
    timeout: u64,
) -> Result<Option<Vec<String>>> {
    let change = ChangeId::at(0);
    let composer = Composer::new(
        &gate.store,
        before.clone(),
        vec![after.id.clone()],
        Some(change),
    );
    let suite = Suite::new(
        preparer,
        policy,
        &[],
        Some(timeout),
        Seed::of_base(&before.tree),
    )?;
    let names = Names {
        base: Some("the baseline".to_owned()),
        changes: vec!["the change".to_owned()],
    };
    let mut lab = ScratchLab::new(composer, suite, names, 1, Reuse::EarlierRuns);

    if lab.full(&Combination::BASE, Attempt::FIRST)?.ran_no_test() {
        return Ok(None);
    }

    let ids = silenced::by_change(&mut lab, change)?;
    Ok(Some(ids.iter().map(ToString::to_string).collect()))
}
