//! Chooses the failures to explain, and adds their explanations to the report.

use std::collections::HashSet;
use std::time::Duration;

use indexmap::IndexMap;

use super::workbench::Workbench;
use crate::blame::ChangeId;
use crate::blame::budget::Budget;
use crate::blame::finding::{Class, Finding};
use crate::blame::hunks::can_be_cut;
use crate::error::{Error, Result};
use crate::gate::change_set::{CANDIDATE, ChangeSet};
use crate::gate::check::SharedLab;
use crate::gate::failures::{self, culprits_of};
use crate::gate::options::Subject;
use crate::gate::report::{ExplainedHunk, Explanation, Report};
use crate::lab::ScratchLab;
use crate::text;

/// Of failures that share an explanation, only this many are run in the search.
const TESTS_FOLLOWED: usize = 10;

impl Subject {
    fn includes(&self, finding: &Finding) -> bool {
        match self {
            Self::All => true,
            Self::Interactions => finding.class == Class::CrossWaveInteraction,
            Self::Test(wanted) => {
                let id = finding.id.to_string();
                let rest = id.strip_prefix(wanted.as_str());
                rest.is_some_and(|rest| rest.is_empty() || rest.starts_with([':', '[', ' ']))
            }
        }
    }
}

#[derive(Debug, Clone)]
pub struct Scope {
    pub subject: Subject,
    /// How many causes are looked into.
    pub most_searches: usize,
    /// A limit on top of the budget.
    pub time: Option<Duration>,
}

impl Scope {
    pub fn of(subject: Subject) -> Self {
        Self {
            subject,
            most_searches: 10,
            time: None,
        }
    }
}

impl<'a> ChangeSet<'a> {
    /// `lab` is the one in which the candidate's report was made. The verdict stands whatever
    /// happens here, so trouble only leaves a note.
    pub fn explain(
        &mut self,
        lab: &mut SharedLab<'a>,
        report: &mut Report,
        scope: &Scope,
    ) -> Result<()> {
        let findings = std::mem::take(&mut report.blocking_findings);
        let groups = by_culprits_and_cause(&findings, &scope.subject);
        if let Subject::Test(id) = &scope.subject
            && groups.is_empty()
        {
            let note = format!("`{id}` is not among the failures that block this change.");
            report.notes.push(note);
        }

        let Some(lab) = lab.last_used() else {
            report.explanations = Some(Vec::new());
            return Ok(());
        };
        if let Some(time) = scope.time {
            self.budget = self.budget.at_most(time);
        }

        let mut explanations = Vec::new();
        let mut left_out = 0;
        for (position, group) in groups.iter().enumerate() {
            if position >= scope.most_searches || self.budget == Budget::Left(Duration::ZERO) {
                left_out += group.len();
                continue;
            }

            match self.explain_group(lab, group, &explanations) {
                Ok(explanation) => add_or_merge(&mut explanations, explanation),
                Err(Error::Failed { cause, .. }) => {
                    let note = format!("`{}` could not be explained: {cause}", group[0].id);
                    report.notes.push(note);
                }
                Err(interrupted) => return Err(interrupted),
            }
        }

        if left_out > 0 {
            report.notes.push(format!(
                "To save time, {} got no explanation. `preflight explain --test ID` gives one.",
                text::count(left_out, "failure")
            ));
        }
        report.explanations = Some(explanations);
        report.runs = lab.counts();
        Ok(())
    }

    fn explain_group(
        &mut self,
        lab: &mut ScratchLab<'a>,
        group: &[&Finding],
        earlier: &[Explanation],
    ) -> Result<Explanation> {
        let first = group[0];
        let failure = failures::describe(self, first, Some(CANDIDATE));

        let mut culprits: Vec<ChangeId> = culprits_of(first).iter().collect();
        culprits.sort_by_key(|change| *change != CANDIDATE);

        // One bad hunk often fails several tests, each in its own way.
        let earlier_hunks = earlier.iter().flat_map(|explanation| &explanation.hunks);
        let mut likely_files: HashSet<&String> = earlier_hunks.map(|hunk| &hunk.file).collect();
        likely_files.extend(first.fault.files.iter().chain(&first.fault.file));

        let followed = &group[..group.len().min(TESTS_FOLLOWED)];
        let mut workbench = Workbench::new(lab, &culprits, &mut self.budget)?;
        let (cut, fault) = workbench.cut(followed, &likely_files)?;
        let (runs, patches) = workbench.finish();

        let mut hunks = Vec::new();
        for (side, (culprit, patch)) in culprits.iter().zip(&patches).enumerate() {
            let change = self.change(*culprit);
            let kept = super::workbench::positions(&cut.hunks, side);

            for piece in patch.show(&kept, &change.commit)? {
                hunks.push(ExplainedHunk {
                    change: change.name.clone(),
                    file: piece.path,
                    line: piece.line,
                    patch: piece.text,
                });
            }
        }

        // Where no search was possible, the message has the reason and the traceback does not.
        let shown = fault.as_ref().unwrap_or(&first.fault);
        let error = match &shown.traceback {
            Some(traceback) if can_be_cut(first) => traceback.clone(),
            _ => failure.message,
        };

        Ok(Explanation {
            ids: group.iter().map(|finding| finding.id.to_string()).collect(),
            culprits: failure.culprits,
            minimal: cut.is_minimal,
            hunks,
            hunks_in_all: patches.iter().map(|patch| patch.paths().count()).sum(),
            error,
            runs,
        })
    }
}

fn by_culprits_and_cause<'f>(findings: &'f [Finding], subject: &Subject) -> Vec<Vec<&'f Finding>> {
    let mut groups: IndexMap<_, Vec<&Finding>> = IndexMap::new();

    for finding in findings {
        if finding.is_blamed() && !finding.culprits.is_base() && subject.includes(finding) {
            let key = (culprits_of(finding), &finding.fault.signature.cause);
            groups.entry(key).or_default().push(finding);
        }
    }
    groups.into_values().collect()
}

/// Failures that come down to the same hunks have one cause after all.
fn add_or_merge(explanations: &mut Vec<Explanation>, new: Explanation) {
    let is_same = |old: &&mut Explanation| old.minimal && new.minimal && old.hunks == new.hunks;

    match explanations.iter_mut().find(is_same) {
        Some(old) => old.ids.extend(new.ids),
        None => explanations.push(new),
    }
}
