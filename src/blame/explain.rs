//! Places the blame for the failures of one full run.
//!
//! A failure that reproduces alone is searched for with targeted runs. One that does not must first
//! prove that it is not chance, and is then searched for with full runs. docs/verdicts.md gives the odds.

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use super::finding::{Class, Finding, classify};
use super::probe::{Probe, Suspect};
use super::run::{FaultKind, FullRun, Run, Seen, needs_whole_suite, parent_of};
use super::search::minimal_cause;
use super::{Halt, Lab, Step, Subset, contains_all, without};

/// Targeted failures that an accusation needs, those seen while searching included.
const FAILURES_ALONE: usize = 5;
/// For a test known to be unsteady: the failures in a row that count as one, and the further ones that accuse.
const UNSTEADY_STREAK: usize = 5;
const UNSTEADY_CONFIRMATIONS: usize = 3;
/// With the full run itself, four failures in a row.
const SETTLING: Range<usize> = 0..3;
const CONFIRMING: Range<usize> = 3..5;
const SETTLING_AGAIN: Range<usize> = 5..9;

/// Every finding so far, each listed once for each set of culprits.
#[derive(Default)]
pub struct Ledger {
    pub findings: Vec<Finding>,
    by_id: HashMap<String, Vec<usize>>,
}

impl Ledger {
    fn of(&self, id: &str) -> impl Iterator<Item = &Finding> {
        self.by_id
            .get(id)
            .into_iter()
            .flatten()
            .map(|at| &self.findings[*at])
    }

    /// Whether a known cause of this failure is in the tree.
    fn explains(&self, id: &str, kind: FaultKind, tree: &[usize]) -> bool {
        self.of(id).any(|known| {
            known.class != Class::Flaky
                && known.fault.kind.accounts_for(kind)
                && contains_all(tree, &known.culprits)
        })
    }

    pub fn add(&mut self, finding: Finding) {
        if !self
            .of(&finding.id)
            .any(|known| (known.class, &known.culprits) == (finding.class, &finding.culprits))
        {
            self.by_id
                .entry(finding.id.clone())
                .or_default()
                .push(self.findings.len());
            self.findings.push(finding);
        }
    }

    /// Places the blame for what is not yet explained, and gives the sets of changes that it newly accuses.
    pub fn explain(
        &mut self,
        lab: &mut dyn Lab,
        candidate: Option<usize>,
        tree: &[usize],
        run: &FullRun,
    ) -> Step<Vec<Subset>> {
        let unexplained = run
            .failures()
            .filter(|(id, fault)| !self.explains(id, fault.kind, tree));
        let suspects = unexplained.map(|(id, fault)| Suspect::new(id, fault));
        let (whole, single): (Vec<_>, Vec<_>) =
            suspects.partition(|suspect| needs_whole_suite(&suspect.id));
        // Kept apart, so that a hanging test does not slow the search for the others.
        let (hanging, ordinary) = single
            .into_iter()
            .partition(|suspect| suspect.fault.kind == FaultKind::Timeout);
        let mut accused: Vec<Subset> = Vec::new();
        for (group, is_whole) in [(ordinary, false), (hanging, false), (whole, true)] {
            // A failing test can pull coverage under its floor, so the exit code waits until the tests are dealt with.
            if group.is_empty() || (is_whole && !accused.is_empty()) {
                continue;
            }
            let probe = Probe::new(
                lab,
                group.iter().map(|suspect| suspect.id.clone()).collect(),
            );
            for finding in (Inquiry {
                probe,
                candidate,
                tree,
                run,
                findings: Vec::new(),
            })
            .conduct(group, is_whole)?
            {
                if !finding.culprits.is_empty() && !accused.contains(&finding.culprits) {
                    accused.push(finding.culprits.clone());
                }
                self.add(finding);
            }
        }
        Ok(accused)
    }

    /// A test that was accused in the end is not also called flaky.
    pub fn close(self) -> Vec<Finding> {
        let settled: HashSet<String> = self
            .findings
            .iter()
            .filter(|finding| finding.class != Class::Flaky)
            .map(|finding| finding.id.clone())
            .collect();
        self.findings
            .into_iter()
            .filter(|finding| finding.class != Class::Flaky || !settled.contains(&finding.id))
            .collect()
    }
}

struct Inquiry<'a> {
    probe: Probe<'a>,
    candidate: Option<usize>,
    tree: &'a [usize],
    run: &'a FullRun,
    findings: Vec<Finding>,
}

impl Inquiry<'_> {
    fn conduct(mut self, suspects: Vec<Suspect>, is_whole: bool) -> Step<Vec<Finding>> {
        let base = self.probe.lab.full_if_known(&[])?;
        let (mut need_context, mut by_chance, mut handled) =
            (Vec::new(), Vec::new(), HashSet::new());
        for suspect in suspects {
            if base.as_ref().is_some_and(|base| suspect.fails_in(base)) {
                self.excuse(&suspect, Subset::new())?;
            } else if is_whole {
                need_context.push(suspect);
            } else {
                let suspect = suspect.with_steady_id(self.run, &*self.probe.alone(self.tree, 0)?);
                let is_unsteady = self.probe.lab.is_unsteady(&suspect.id);
                if handled.insert(suspect.id.clone())
                    && !self.blame_by_targeted_runs(&suspect, is_unsteady)?
                {
                    if is_unsteady {
                        by_chance.push(suspect)
                    } else {
                        need_context.push(suspect)
                    }
                }
            }
        }
        self.probe.focus(
            need_context
                .iter()
                .map(|suspect| suspect.id.clone())
                .collect(),
        );
        for mut suspect in need_context {
            if parent_of(&suspect.id) != suspect.id {
                // Only failing subtests are recorded, so a label may first show that it varies here.
                let again = self.probe.in_context(self.tree, &suspect, 0)?;
                suspect = suspect.with_steady_id(self.run, &again);
            }
            if !self.persists(&suspect)? || !self.blame_by_full_runs(&suspect)? {
                if !self.run.is_fresh {
                    return Err(Halt::Stale);
                }
                by_chance.push(suspect);
            }
        }
        self.probe.lab.mark_unsteady(
            &by_chance
                .iter()
                .map(|suspect| suspect.id.clone())
                .collect::<Vec<_>>(),
        )?;
        for suspect in &by_chance {
            self.put_down_to_chance(suspect)?;
        }
        Ok(self.findings)
    }

    fn fails_alone(
        &mut self,
        tree: &[usize],
        suspect: &Suspect,
        attempts: Range<usize>,
    ) -> Step<bool> {
        for attempt in attempts {
            if !suspect.fails_in(&*self.probe.alone(tree, attempt)?) {
                return Ok(false);
            }
        }
        Ok(true)
    }

    fn passes_in_context(
        &mut self,
        tree: &[usize],
        suspect: &Suspect,
        attempts: Range<usize>,
    ) -> Step<bool> {
        for attempt in attempts {
            if suspect.seen_in(&*self.probe.in_context(tree, suspect, attempt)?) == Seen::Passed {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Whether targeted runs were enough to place the blame.
    fn blame_by_targeted_runs(&mut self, suspect: &Suspect, is_unsteady: bool) -> Step<bool> {
        let (tree, streak) = (self.tree, if is_unsteady { UNSTEADY_STREAK } else { 1 });
        if !self.fails_alone(tree, suspect, 0..streak)? {
            return Ok(false);
        }
        let culprits = minimal_cause(tree, self.candidate, |part| {
            self.fails_alone(part, suspect, 0..streak)
        })?;
        let attempts = match () {
            () if culprits.is_empty() || suspect.fault.kind == FaultKind::Timeout => 0,
            () if is_unsteady => streak + UNSTEADY_CONFIRMATIONS,
            () => {
                1 + FAILURES_ALONE
                    .saturating_sub(self.probe.failures_alone(suspect))
                    .max(1)
            }
        };
        if !self.fails_alone(&culprits, suspect, 0..attempts)? {
            self.probe
                .lab
                .mark_unsteady(std::slice::from_ref(&suspect.id))?;
            return Ok(false);
        }
        // Failing alone proves little against one change or none: the test may need the tests before it.
        let class = classify(&culprits, suspect.fault.kind, self.candidate);
        if class != Class::CrossWaveInteraction {
            let full = self.probe.full(&culprits, 0)?;
            if !suspect.fails_in(&full) {
                return if full.is_fresh {
                    Ok(false)
                } else {
                    self.recheck_pass(&culprits, suspect).map(|()| false)
                };
            }
        }
        let failing = self.probe.alone(&culprits, 0)?;
        let mut evidence = Vec::new();
        for control in controls(&culprits) {
            evidence.push((control.clone(), self.best_of(&control, suspect, streak)?));
        }
        self.conclude(suspect, culprits, &failing, evidence);
        Ok(true)
    }

    fn best_of(&mut self, tree: &[usize], suspect: &Suspect, attempts: usize) -> Step<Seen> {
        let mut seen = Seen::Failed;
        for attempt in 0..attempts {
            if seen == Seen::Failed {
                seen = suspect.seen_in(&*self.probe.alone(tree, attempt)?);
            }
        }
        Ok(seen)
    }

    /// Whether the failure keeps coming back in the conditions in which it was seen.
    fn persists(&mut self, suspect: &Suspect) -> Step<bool> {
        if !self.passes_in_context(self.tree, suspect, SETTLING)? {
            return Ok(true);
        }
        if !self.run.used_xdist || needs_whole_suite(&suspect.id) {
            return Ok(false);
        }
        // Replaying one worker leaves out the tests that ran beside it.
        for attempt in SETTLING {
            if suspect.seen_in(&*self.probe.full(self.tree, attempt + 1)?) == Seen::Passed {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// Whether full runs placed the blame; if not, the test has passed on the failing tree after all.
    fn blame_by_full_runs(&mut self, suspect: &Suspect) -> Step<bool> {
        let (tree, candidate) = (self.tree, self.candidate);
        if suspect.fault.kind == FaultKind::Timeout {
            // A suite that is merely too slow runs out of time at whichever test it has reached.
            let base = self.probe.full(&[], 0)?;
            if let Some((id, fault)) = base
                .failures()
                .find(|(_, fault)| fault.kind == FaultKind::Timeout)
            {
                if !base.is_fresh {
                    return Err(Halt::Stale);
                }
                return self
                    .excuse(&Suspect::new(id, fault), Subset::new())
                    .map(|()| true);
            }
        }
        let mut culprits = minimal_cause(tree, self.candidate, |part| {
            Ok(suspect.fails_in(&*self.probe.full(part, 0)?))
        })?;
        let is_replayable = !needs_whole_suite(&suspect.id)
            && !self.run.used_xdist
            && suspect.fault.kind != FaultKind::Timeout;
        if is_replayable
            && !culprits.is_empty()
            && self.passes_in_context(&culprits, suspect, CONFIRMING)?
        {
            if culprits == tree || self.passes_in_context(tree, suspect, SETTLING_AGAIN)? {
                return Ok(false);
            }
            // The failure is real, but chance misled the search.
            let always_fails = |part: &[usize]| {
                Ok(suspect.fails_in(&*self.probe.full(part, 0)?)
                    && !self.passes_in_context(part, suspect, 0..CONFIRMING.end)?)
            };
            culprits = minimal_cause(tree, candidate, always_fails)?;
        }
        if matches!(
            classify(&culprits, suspect.fault.kind, self.candidate),
            Class::PreExistingDebt | Class::SiblingBug
        ) {
            return self.excuse(suspect, culprits).map(|()| true);
        }
        let mut evidence = Vec::new();
        for control in controls(&culprits) {
            let full = self.probe.full(&control, 0)?;
            if !full.is_fresh && suspect.seen_in(&full) == Seen::Passed {
                self.recheck_pass(&control, suspect)?;
            }
            evidence.push((control, suspect.seen_in(&full)));
        }
        let failing = self.probe.full(&culprits, 0)?;
        self.conclude(suspect, culprits, &failing, evidence);
        Ok(true)
    }

    /// A cached pass may date from before an outage, and would then accuse an innocent change.
    fn recheck_pass(&mut self, tree: &[usize], suspect: &Suspect) -> Step<()> {
        if suspect.fails_in(&*self.probe.in_context(tree, suspect, 0)?) {
            Err(Halt::Stale)
        } else {
            Ok(())
        }
    }

    /// Excuses the candidate by a full run without it. A cached one may date from an outage, so it must recur.
    fn excuse(&mut self, suspect: &Suspect, culprits: Subset) -> Step<()> {
        let full = self.probe.full(&culprits, 0)?;
        let recurs = full.is_fresh
            || (!needs_whole_suite(&suspect.id) && self.fails_alone(&culprits, suspect, 0..1)?)
            || suspect.fails_in(&*self.probe.in_context(&culprits, suspect, 0)?);
        if !recurs {
            return Err(Halt::Stale);
        }
        self.conclude(suspect, culprits, &full, Vec::new());
        Ok(())
    }

    fn conclude(
        &mut self,
        suspect: &Suspect,
        culprits: Subset,
        failing: &Run,
        mut evidence: Vec<(Subset, Seen)>,
    ) {
        let there = failing.fault(&suspect.id).unwrap_or(&suspect.fault);
        // Debt is shown as it fails in the judged tree, unless the base's failure is too coarse to excuse it.
        let (fault, log) = if culprits.is_empty() && !there.kind.is_coarse() {
            (&suspect.fault, &self.run.log)
        } else {
            (there, &failing.log)
        };
        evidence.push((culprits.clone(), Seen::Failed));
        let class = classify(&culprits, fault.kind, self.candidate);
        self.findings.push(Finding {
            id: suspect.id.clone(),
            class,
            culprits,
            fault: fault.clone(),
            log: log.clone(),
            evidence,
        });
    }

    /// Chance excuses an old test. A change that adds an unsteady one answers for it.
    fn put_down_to_chance(&mut self, suspect: &Suspect) -> Step<()> {
        let mut authors = Subset::new();
        if suspect.fault.kind.is_of_a_test() && !needs_whole_suite(&suspect.id) {
            let suspected = self
                .candidate
                .map_or(self.tree.to_vec(), |candidate| vec![candidate]);
            let mut has_test = |part: &[usize]| {
                Ok::<_, Halt>(self.probe.alone(part, 0)?.seen(&suspect.id) != Seen::Absent)
            };
            if !has_test(&[])? && has_test(&suspected)? {
                authors = minimal_cause(&suspected, None, has_test)?;
            }
        }
        let (mut fault, mut evidence) = (
            suspect.fault.clone(),
            vec![
                (self.tree.to_vec(), Seen::Failed),
                (self.tree.to_vec(), Seen::Passed),
            ],
        );
        let mut class = Class::Flaky;
        if !authors.is_empty() {
            class = classify(&authors, fault.kind, self.candidate);
            fault.message = format!("a new test that passes only sometimes: {}", fault.message);
            evidence.insert(0, (Subset::new(), Seen::Absent));
        }
        self.findings.push(Finding {
            id: suspect.id.clone(),
            class,
            culprits: authors,
            fault,
            log: self.run.log.clone(),
            evidence,
        });
        Ok(())
    }
}

/// The trees that must not fail for these culprits to be to blame: the base, and each that lacks one of them.
fn controls(culprits: &[usize]) -> Vec<Subset> {
    let mut trees: Vec<Subset> = culprits
        .iter()
        .rev()
        .map(|change| without(culprits, *change))
        .collect();
    if culprits.len() > 1 {
        trees.insert(0, Subset::new());
    }
    trees
}
