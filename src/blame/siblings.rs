//! Tests the candidate together with some of its siblings.
//!
//! A sibling that breaks or silences a test could hide what another sibling does to the candidate.
//! The planner is told of such trouble, so that it tests the others without that sibling.

use super::change::{ChangeId, Combination};
use super::doubt::Doubt;
use super::explain::explain;
use super::fault::FaultKind;
use super::investigation::RedRun;
use super::lab::{Attempt, FullRun, Lab, Selection};
use super::ledger::Ledger;
use super::planner::Trouble;
use super::restart::Step;
use super::search::minimal_cause;
use super::silenced;
use super::test_id::TestId;

pub fn test(
    lab: &mut dyn Lab,
    ledger: &mut Ledger,
    candidate: ChangeId,
    combination: &Combination,
) -> Step<Trouble> {
    let alone = Combination::only(candidate);
    let mut tree = WaveTree {
        siblings: combination.without(candidate),
        solo: lab.full(&alone, Attempt::FIRST)?,
        run: lab.full(combination, Attempt::FIRST)?,
        alone,
        lab,
        ledger,
    };

    let red = RedRun::new(Some(candidate), combination, &tree.run);
    let culprit_sets = explain(tree.lab, tree.ledger, red)?;
    let mut groups: Vec<Combination> = culprit_sets
        .iter()
        .map(|culprits| culprits.without(candidate))
        .filter(|siblings| !siblings.is_base())
        .collect();

    if groups.is_empty() {
        groups = tree.quiet_trouble()?;
    }

    let unhidden = tree.unhidden_among(&groups)?;

    Ok(Trouble { groups, unhidden })
}

struct WaveTree<'a> {
    lab: &'a mut dyn Lab,
    ledger: &'a mut Ledger,
    /// The candidate by itself.
    alone: Combination,
    siblings: Combination,
    solo: FullRun,
    run: FullRun,
}

impl WaveTree<'_> {
    /// The groups of siblings that fail no test, and yet keep some from running.
    fn quiet_trouble(&mut self) -> Step<Vec<Combination>> {
        let mut groups = Vec::new();

        // A lone sibling has nobody to hide.
        if self.siblings.size() > 1 {
            let silencers = silenced::silencers(self.lab, &self.alone, &self.siblings)?;
            groups.extend(silencers.into_iter().map(|silencer| silencer.changes));
        }
        groups.extend(self.cause_of_report_gap()?);

        let has_new_failure = self
            .run
            .failures()
            .any(|(id, _)| self.solo.fault(id).is_none());
        let is_incomplete = self.run.not_run() > 0 || (self.run.ran_no_test() && !has_new_failure);
        if is_incomplete
            && groups.is_empty()
            && let Some(doubt) = Doubt::about_run(&self.run)
        {
            self.ledger.raise(doubt);
        }

        Ok(groups)
    }

    /// A gap in a report costs the candidate its verdict, unless the siblings leave it by themselves.
    fn cause_of_report_gap(&mut self) -> Step<Option<Combination>> {
        let siblings = self.siblings.clone();
        let alone = self.alone.clone();
        if self.run.explained_exits.is_empty() || self.report_gap(&alone, &siblings)?.is_none() {
            return Ok(None);
        }

        let group = minimal_cause(&siblings, None, |part| {
            Ok(self.report_gap(&alone, part)?.is_some())
        })?;
        if self.report_gap(&Combination::BASE, &group)?.is_none()
            && let Some(doubt) = self.report_gap(&alone, &group)?
        {
            self.ledger.raise(doubt);
        }

        Ok(Some(group).filter(|group| !group.is_base()))
    }

    /// What the `added` changes take out of the reports of `control`.
    fn report_gap(&mut self, control: &Combination, added: &Combination) -> Step<Option<Doubt>> {
        let both = control.with_all(added.changes());
        if !self.lab.merges(&both)? {
            return Ok(None);
        }

        let run = self.lab.full(&both, Attempt::FIRST)?;
        let control = self.lab.full(control, Attempt::FIRST)?;
        let deleted_files = self.lab.files_deleted_by(added)?;
        Ok(Doubt::about_reports(&run, &control, &deleted_files))
    }

    /// A sibling that is set aside has been run with the candidate, but not in the tests that other
    /// siblings broke or silenced. Running just those spares it a tree of its own.
    fn unhidden_among(&mut self, groups: &[Combination]) -> Step<Vec<ChangeId>> {
        let mut unhidden = Vec::new();
        if self.siblings.size() == 1 {
            return Ok(unhidden);
        }

        let is_untroubled = |sibling: &ChangeId| !groups.iter().any(|it| it.contains(*sibling));
        let untroubled: Vec<ChangeId> = self.siblings.iter().filter(is_untroubled).collect();

        for group in groups {
            // The first of a pair has a place in the next tree anyway. The second could still land
            // without it, and so has to pass with the other siblings too.
            let (sibling, company) = match *group.changes() {
                [sibling] => (sibling, self.alone.clone()),
                [_, second] => (second, self.alone.with_all(&untroubled)),
                _ => continue,
            };

            if !unhidden.contains(&sibling) && self.hides_nothing_of(&company.with(sibling))? {
                unhidden.push(sibling);
            }
        }

        Ok(unhidden)
    }

    /// Whether the tests that the trouble hid show nothing new on this part of the tree.
    fn hides_nothing_of(&mut self, part: &Combination) -> Step<bool> {
        if !self.lab.merges(part)? {
            return Ok(false);
        }

        let mut hidden: Vec<TestId> = self
            .run
            .failures()
            .filter(|(id, fault)| !self.ledger.explains(id, fault, part))
            .map(|(id, _)| id.clone())
            .collect();
        if !self.all_fail_alone(&hidden)? {
            return Ok(false);
        }
        hidden.extend(silenced::lost_tests(&self.solo, &self.run));

        if hidden.is_empty() {
            return Ok(true);
        }
        if !hidden.iter().all(|id| self.lab.can_select(id)) {
            return Ok(false);
        }

        let selection = Selection::Alone(hidden.into());
        let run = self.lab.targeted(part, &selection, Attempt::FIRST)?;
        let mut failures = run.failures();
        Ok(failures.all(|(id, fault)| self.ledger.explains(id, fault, part)))
    }

    /// Whether a targeted run can show these failures at all. It was made to place their blame.
    fn all_fail_alone(&mut self, ids: &[TestId]) -> Step<bool> {
        let is_ordinary = |id: &TestId| {
            let fault = self.run.fault(id);
            !id.needs_full_run() && fault.is_some_and(|fault| fault.kind != FaultKind::Timeout)
        };
        if ids.is_empty() || !ids.iter().all(is_ordinary) {
            return Ok(ids.is_empty());
        }

        let new_failures = self.run.failures().map(|(id, _)| id);
        let new_failures =
            new_failures.filter(|id| is_ordinary(id) && self.solo.fault(id).is_none());
        let selection = Selection::Alone(new_failures.cloned().collect());
        let everyone = self.alone.with_all(self.siblings.changes());

        let run = self.lab.targeted(&everyone, &selection, Attempt::FIRST)?;
        Ok(ids.iter().all(|id| run.fault(id).is_some()))
    }
}
