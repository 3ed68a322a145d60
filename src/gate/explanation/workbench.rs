//! Builds trees out of some hunks of the culprits, and runs the failing tests on them.

use std::collections::{HashMap, HashSet};
use std::time::{Duration, Instant};

use crate::blame::budget::Budget;
use crate::blame::fault::Fault;
use crate::blame::finding::Finding;
use crate::blame::hunks::{self, Cut, Effect, Hunk, HunkId, Hunks, Symptom};
use crate::blame::run::Run;
use crate::blame::{ChangeId, Combination, Lab, Selection};
use crate::error::Result;
use crate::git::Commit;
use crate::git::patch::Patch;
use crate::lab::ScratchLab;

pub struct Workbench<'w, 'a> {
    lab: &'w mut ScratchLab<'a>,
    /// What each culprit does to the base, in the order of the sides.
    patches: Vec<Patch<'a>>,
    /// Most trials change one side only, so the commits of the others are kept.
    commits: HashMap<(usize, Vec<usize>), Commit>,
    budget: &'w mut Budget,
    last_run_time: Duration,
    runs: usize,
}

/// The positions in its patch of one side's hunks.
pub fn positions(hunks: &Hunks, side: usize) -> Vec<usize> {
    let of_side = hunks.iter().filter(|hunk| hunk.side == side);
    of_side.map(|hunk| hunk.position).collect()
}

impl<'w, 'a> Workbench<'w, 'a> {
    pub fn new(
        lab: &'w mut ScratchLab<'a>,
        culprits: &[ChangeId],
        budget: &'w mut Budget,
    ) -> Result<Self> {
        let store = lab.suite.preparer.store;

        let mut patches = Vec::new();
        for culprit in culprits {
            let merged = lab.commit(&Combination::only(*culprit))?;
            patches.push(Patch::between(store, &lab.composer.base, &merged)?);
        }

        Ok(Self {
            lab,
            patches,
            commits: HashMap::new(),
            budget,
            last_run_time: Duration::ZERO,
            runs: 0,
        })
    }

    /// The number of runs that were made, and the patches that the hunks are in.
    pub fn finish(self) -> (usize, Vec<Patch<'a>>) {
        (self.runs, self.patches)
    }

    /// Gives the hunks that matter, and the first failure as they show it. If the failures do not
    /// come back when asked, that is all the hunks.
    pub fn cut(
        &mut self,
        findings: &[&Finding],
        likely_files: &HashSet<&String>,
    ) -> Result<(Cut, Option<Fault>)> {
        let all = self.list_hunks(likely_files);
        let everything: Hunks = all.iter().map(|hunk| hunk.id).collect();

        let Some((selection, symptom)) = self.reproduce(findings, &everything)? else {
            let uncut = Cut {
                is_minimal: everything.len() == self.patches.len(),
                hunks: everything,
            };
            return Ok((uncut, None));
        };

        let mut faults = HashMap::from([(everything, findings[0].fault.clone())]);
        let most_runs = hunks::most_runs(findings[0]) - self.runs;
        let cut = hunks::cut(&all, most_runs, &mut |tried| {
            if !self.has_time() {
                return Ok(None);
            }
            let Some(run) = self.run(tried, &selection)? else {
                return Ok(Some(Effect::OtherTrouble));
            };

            if let Some(fault) = symptom.fault_in(&run) {
                faults.insert(tried.clone(), fault.clone());
            }
            Ok(Some(symptom.effect_in(&run)))
        })?;

        let fault = faults.remove(&cut.hunks);
        Ok((cut, fault))
    }

    fn list_hunks(&self, likely_files: &HashSet<&String>) -> Vec<Hunk> {
        let mut all = Vec::new();
        for (side, patch) in self.patches.iter().enumerate() {
            all.extend(patch.paths().enumerate().map(|(position, file)| Hunk {
                id: HunkId { side, position },
                is_likely: likely_files.contains(&file),
                file,
            }));
        }
        all
    }

    /// Finds the cheapest run that shows the failures: the tests alone, or else after the tests
    /// that came before them.
    fn reproduce(
        &mut self,
        findings: &[&Finding],
        everything: &Hunks,
    ) -> Result<Option<(Selection, Symptom)>> {
        let first = findings[0];
        if !hunks::can_be_cut(first) {
            return Ok(None);
        }

        let ids = findings.iter().map(|finding| finding.id.clone());
        let mut selections = vec![Selection::Alone(ids.collect())];
        if let Some(full) = self.lab.full_if_known(&first.culprits)? {
            selections.extend(hunks::tests_leading_to(&first.id, &full));
        }

        for selection in selections {
            if self.has_time()
                && let Some(run) = self.run(everything, &selection)?
                && let Some(symptom) = Symptom::seen_in(&run, findings)
            {
                return Ok(Some((selection, symptom)));
            }
        }
        Ok(None)
    }

    fn has_time(&self) -> bool {
        self.budget.allows(self.last_run_time)
    }

    /// `None` if the hunks do not merge, or their tree cannot be given its dependencies.
    fn run(&mut self, hunks: &Hunks, selection: &Selection) -> Result<Option<Run>> {
        let started = Instant::now();
        let Some(commit) = self.assemble(hunks)? else {
            return Ok(None);
        };

        self.runs += 1;
        let name = crate::text::count(hunks.len(), "hunk");
        let run = self.lab.try_commit(&commit, selection, &name)?;

        self.last_run_time = started.elapsed();
        self.budget.spend(self.last_run_time);
        Ok(run)
    }

    /// Each side's hunks become a commit on the base, and git merges those.
    fn assemble(&mut self, hunks: &Hunks) -> Result<Option<Commit>> {
        let store = self.lab.suite.preparer.store;
        let base = self.lab.composer.base.clone();

        let mut assembled = base.clone();
        for side in 0..self.patches.len() {
            let chosen = positions(hunks, side);
            if chosen.is_empty() {
                continue;
            }

            let own = self.commit_of(side, chosen)?;
            if assembled == base {
                assembled = own;
                continue;
            }

            let merge = store.merge(&base, &[(&assembled.id, &own.id)])?.remove(0);
            let Some(tree) = merge.clean() else {
                return Ok(None);
            };
            assembled = store.commit(&tree, &[&assembled.id, &own.id], "Merge some hunks")?;
        }

        Ok(Some(assembled))
    }

    fn commit_of(&mut self, side: usize, chosen: Vec<usize>) -> Result<Commit> {
        let key = (side, chosen);
        if let Some(known) = self.commits.get(&key) {
            return Ok(known.clone());
        }

        let commit = self.patches[side].apply(&key.1)?;
        self.commits.insert(key, commit.clone());
        Ok(commit)
    }
}
