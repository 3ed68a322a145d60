//! Finds the tests that stop counting because a change skips, deselects or deletes them.

use std::collections::{HashMap, HashSet};

use super::change::{ChangeId, Combination};
use super::experiments::Experiments;
use super::fault::{Fault, FaultKind};
use super::finding::{Class, Evidence, Finding, Remark};
use super::lab::{Attempt, Lab};
use super::restart::{self, Step};
use super::run::{Run, Seen};
use super::search::minimal_cause;
use super::test_id::TestId;
use crate::error::Result;

/// Changes that stop tests from counting together. Nearly always it is a single change.
#[derive(Debug, Clone)]
pub struct Silencer {
    /// Never empty.
    pub changes: Combination,
    /// Each with what it does with those changes.
    pub tests: Vec<(TestId, Seen)>,
    log: Option<String>,
}

impl Silencer {
    fn new(changes: Combination, lost: &[TestId], before: &Run, after: &Run) -> Self {
        let tests = lost
            .iter()
            .filter(|id| before.counts(id) && !after.counts(id))
            .map(|id| (id.clone(), after.seen(id)))
            // The error that keeps a test from running is reported anyway.
            .filter(|(_, seen)| !matches!(seen, Seen::NotRun | Seen::Failed));

        Self {
            changes,
            tests: tests.collect(),
            log: after.log.clone(),
        }
    }

    /// Leaving this change out is enough to bring the tests back.
    pub fn last(&self) -> ChangeId {
        self.changes.iter().next_back().unwrap_or(ChangeId::at(0))
    }

    /// The tests, each as the failure that it is under a policy that forbids silencing.
    pub(super) fn findings(&self) -> Vec<Finding> {
        let finding = |(id, seen): &(TestId, Seen)| Finding {
            id: id.clone(),
            class: Class::of(&self.changes, FaultKind::Test, None),
            culprits: self.changes.clone(),
            fault: Fault::new(FaultKind::Test, ""),
            log: self.log.clone(),
            evidence: vec![
                Evidence::new(&Combination::BASE, Seen::Passed),
                Evidence::new(&self.changes, *seen),
            ],
            remarks: vec![Remark::Silenced],
        };

        self.tests.iter().map(finding).collect()
    }
}

/// The tests that count on the base and not with this one change.
pub fn by_change(lab: &mut dyn Lab, change: ChangeId) -> Result<Vec<TestId>> {
    restart::until_sound(lab, |lab| {
        let findings = findings_against(lab, change)?;
        Ok(findings.into_iter().map(|finding| finding.id).collect())
    })
}

/// The same tests as findings.
pub(super) fn findings_against(lab: &mut dyn Lab, change: ChangeId) -> Step<Vec<Finding>> {
    let alone = Combination::only(change);
    let base = lab.full(&Combination::BASE, Attempt::FIRST)?;
    let solo = lab.full(&alone, Attempt::FIRST)?;

    let mut findings = Silencer::new(alone, &lost_tests(&base, &solo), &base, &solo).findings();
    for finding in &mut findings {
        finding.evidence[0].seen = base.seen(&finding.id);
    }

    Ok(findings)
}

/// The tests that count in one run and not in the other. A test that was moved, renamed or given
/// other parameters is not among them, and neither is one whose id holds a random value.
pub(super) fn lost_tests(before: &Run, after: &Run) -> Vec<TestId> {
    let is_lost = |id: &&TestId| !after.counts(id) && !after.findings_only.contains(&id.runner());
    let mut lost: Vec<&TestId> = before.counted_tests().filter(is_lost).collect();
    let mut arrivals: Vec<&TestId> = after.counted_tests().filter(|id| !before.has(id)).collect();

    let reparametrised: HashSet<TestId> = arrivals.iter().map(|id| id.function()).collect();
    let known_functions: HashSet<TestId> = before.counted_tests().map(TestId::function).collect();
    lost.retain(|id| after.has(id) || !reparametrised.contains(&id.function()));
    arrivals.retain(|id| !known_functions.contains(&id.function()));

    // A test that moves keeps its name, and one that is renamed keeps its file.
    let is_gone = |id: &TestId| after.seen(id) == Seen::Absent;
    pair_off(&mut lost, &mut arrivals, is_gone, TestId::portable_name);
    pair_off(&mut lost, &mut arrivals, is_gone, |id| {
        id.group().to_owned()
    });

    lost.into_iter().cloned().collect()
}

/// Removes each test that is gone, together with one arrival that has the same key.
fn pair_off(
    lost: &mut Vec<&TestId>,
    arrivals: &mut Vec<&TestId>,
    is_gone: impl Fn(&TestId) -> bool,
    key: impl Fn(&TestId) -> String,
) {
    let mut unclaimed: HashMap<String, Vec<&TestId>> = HashMap::new();
    for id in arrivals.drain(..) {
        unclaimed.entry(key(id)).or_default().push(id);
    }

    lost.retain(|id| !is_gone(id) || unclaimed.get_mut(&key(id)).and_then(Vec::pop).is_none());
    arrivals.extend(unclaimed.into_values().flatten());
}

/// The groups among the `added` changes that stop tests of the `floor` from counting.
pub(super) fn silencers(
    lab: &mut dyn Lab,
    floor: &Combination,
    added: &Combination,
) -> Step<Vec<Silencer>> {
    let before = lab.full(floor, Attempt::FIRST)?;
    let after = lab.full(&floor.with_all(added.changes()), Attempt::FIRST)?;
    let lost = lost_tests(&before, &after);
    if lost.is_empty() {
        return Ok(Vec::new());
    }
    if added.size() == 1 {
        return Ok(vec![Silencer::new(added.clone(), &lost, &before, &after)]);
    }

    let mut experiments = Experiments::new(lab, lost.clone()).on_top_of(floor);
    let silencers = search_with_targeted_runs(&mut experiments, added, &lost)?;
    if !silencers.is_empty() {
        return Ok(silencers);
    }

    // The tests are lost only among the others, as when an earlier test sets what they skip on.
    let group = minimal_cause(added, None, |part| {
        let run = experiments.full(part, Attempt::FIRST)?;
        Ok(run.size() > 0 && lost.iter().any(|id| !run.counts(id)))
    })?;
    if group.is_base() {
        return Ok(Vec::new());
    }

    let run = experiments.full(&group, Attempt::FIRST)?;
    Ok(vec![Silencer::new(group, &lost, &before, &run)])
}

fn search_with_targeted_runs(
    experiments: &mut Experiments<'_>,
    added: &Combination,
    lost: &[TestId],
) -> Step<Vec<Silencer>> {
    let before = experiments.alone(&Combination::BASE, Attempt::FIRST)?;
    let silences = |experiments: &mut Experiments<'_>, part: &Combination| -> Step<bool> {
        let run = experiments.alone(part, Attempt::FIRST)?;
        let loses_a_test = lost.iter().any(|id| before.counts(id) && !run.counts(id));
        let tree = experiments.with_floor(part);
        Ok(loses_a_test && experiments.lab.merges(&tree)?)
    };

    let mut remaining = added.clone();
    let mut silencers = Vec::new();
    while silences(experiments, &remaining)? {
        let group = minimal_cause(&remaining, None, |part| silences(experiments, part))?;
        if group.is_base() {
            break;
        }

        let after = experiments.alone(&group, Attempt::FIRST)?;
        let silencer = Silencer::new(group, lost, &before, &after);
        remaining = remaining.without(silencer.last());
        silencers.push(silencer);
    }

    Ok(silencers)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::blame::RunnerId;
    use crate::blame::run::{Outcome, ProcessId, TestResult};

    /// An id that starts with `-` is skipped.
    fn run(ids: &str) -> Run {
        let mut run = Run::default();
        for id in ids.split_whitespace() {
            let outcome = match id.strip_prefix('-') {
                Some(_) => Outcome::Skipped,
                None => Outcome::Passed,
            };
            let id = TestId::parse(RunnerId::Suite(0), id.trim_start_matches('-'));
            run.record(id, TestResult::untimed(outcome, ProcessId::default()));
        }
        run
    }

    fn lost(before: &str, after: &str) -> Vec<String> {
        let lost = lost_tests(&run(before), &run(after));
        lost.iter().map(ToString::to_string).collect()
    }

    #[test]
    fn moving_renaming_and_reparametrising_lose_nothing() {
        assert!(lost("a::x", "b::x").is_empty());
        assert!(lost("a::x", "a::y").is_empty());
        assert!(lost("a::x", "a::x[1] a::x[2]").is_empty());
        assert!(lost("a::x[1] a::x[2]", "a::x[3]").is_empty());
    }

    #[test]
    fn a_new_test_stands_in_for_one_old_test_of_its_own_file_at_most() {
        assert_eq!(lost("a::x a::y", "a::z"), ["a::y"]);
        assert_eq!(lost("a::x", "b::y"), ["a::x"]);
        assert_eq!(lost("a::x", "-a::x a::y"), ["a::x"]);
        assert_eq!(lost("a::x[1] a::x[2]", "a::x[1]"), ["a::x[2]"]);
        assert_eq!(lost("a::x a::y[1]", "a::y[1] a::y[2]"), ["a::x"]);
    }
}
