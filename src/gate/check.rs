//! Judges one candidate of a trial, and writes its report.

use super::change::Change;
use super::change_set::ChangeSet;
use super::policy_source::Chosen;
use super::report::TestList;
use super::report::{Report, SCHEMA_VERSION, Sibling, SiblingStatus, tree_cases};
use super::unjudged::Checked;
use super::{Gate, notes, siblings, verdict_cache};
use crate::blame::check::{self, Judgement, Question};
use crate::blame::finding::{Class, Rules, Verdict};
use crate::error::{Error, Result};
use crate::git::Commit;
use crate::git::store::Merge;
use crate::lab::{Bench, RunCounts};
use crate::policy::{self, Blocking, Policy, Silenced};
use crate::text;

/// The candidate of `preflight check [REF] [--dirty]`.
pub fn local_candidate(gate: &Gate, revision: Option<&str>, dirty: bool) -> Result<Change> {
    let (repo, typed) = (gate.repo(), revision.unwrap_or("HEAD"));
    let (commit, branch) = (repo.require(typed)?, siblings::branch_named(repo, typed)?);
    let name = revision.or(branch.as_deref()).unwrap_or(typed).to_owned();
    let mut candidate = Change::local(&name, commit.id.clone(), branch);
    if dirty {
        if repo.require("HEAD")? != commit {
            return Err(Error::new(format!(
                "--dirty judges the checkout, and `{typed}` is not checked out"
            ))
            .hint("leave one of the two out"));
        }
        candidate.commit = gate.store.snapshot(&commit)?.id;
        candidate.as_candidate.push("--dirty".to_owned());
    }
    Ok(candidate)
}

/// What merging says about a sibling, before any test runs.
struct Placement {
    change: usize,
    /// `None` if it is to be tested.
    status: Option<(SiblingStatus, String)>,
    conflicts: Vec<String>,
}

impl<'a> ChangeSet<'a> {
    /// Judges the candidate that the set was prepared with.
    pub fn check_candidate(&mut self, tests: TestList) -> Result<Checked> {
        let report = self.check(0, &mut None, tests == TestList::Include)?;
        Ok(Checked::Judged(Box::new(report)))
    }

    /// Whether the candidate shares no history with the base, as a `gh-pages` branch does.
    pub fn candidate_is_unrelated(&mut self) -> Result<bool> {
        Ok(self.composer.compose(&[0])? == Merge::Unrelated)
    }

    /// `shared` is the bench for the base's policy. It is opened when first needed, and then serves other candidates too.
    pub(super) fn check(
        &mut self,
        candidate: usize,
        shared: &mut Option<Bench<'a>>,
        with_cases: bool,
    ) -> Result<Report> {
        let solo = match self.composer.compose(&[candidate])? {
            Merge::Clean(solo) => solo,
            Merge::Conflict(paths) => return Ok(self.conflict_report(candidate, paths)),
            Merge::Unrelated => {
                let cause = format!(
                    "`{}` and `{}` have unrelated histories",
                    self.changes[candidate].name, self.base.name
                );
                return Err(
                    Error::new(cause).hint("name the branch that it should merge into with --base")
                );
            }
        };
        let Chosen {
            policy,
            is_candidates_own,
            note,
        } = self.policy_source.for_candidate(&self.gate.store, &solo)?;
        if let Some(reason) = self.tests_out_of_reach(candidate, &policy)? {
            let step = format!(
                "choose the folder with `pytest: {{directory: …}}`, in the base's {} or with --config",
                policy::FILE
            );
            return Err(Error::new(format!("this change {reason}")).hint(step));
        }
        let placements = self.place_siblings(candidate, &solo)?;
        let question = self.question(candidate, &policy, &placements)?;
        let mut own = None;
        let bench = match if is_candidates_own { &mut own } else { shared } {
            Some(bench) => bench,
            unopened => unopened.insert(self.bench(&policy)?),
        };
        let judgement =
            verdict_cache::judge(bench, &question, !self.gate.options.no_cache, |bench| {
                check::judge(bench, &question)
            })?;
        let mut report = self.blank_report(candidate);
        report.notes.extend(note);
        self.fill(&mut report, &question, &judgement, &placements);
        let edits = notes::edits_of(&mut self.composer, &self.changes, &question)?;
        report.notes.extend(notes::about(
            &report,
            &judgement,
            &bench.suite.preparer,
            &policy,
            &edits,
        ));
        if with_cases {
            report.cases = tree_cases(bench, &judgement.trees)?;
        }
        let worst = judgement
            .findings
            .iter()
            .min_by_key(|finding| (question.rules.verdict_of(finding), finding.class));
        if let Some(finding) = worst.filter(|_| self.gate.options.keep) {
            let commit = bench.commit(if finding.culprits.is_empty() {
                &judgement.trees[0]
            } else {
                &finding.culprits
            })?;
            report.kept = Some(bench.suite.keep(&commit, &finding.id)?);
        }
        report.runs = bench.counts;
        Ok(report)
    }

    fn others(&self, candidate: usize) -> impl Iterator<Item = usize> + use<> {
        (0..self.changes.len()).filter(move |change| *change != candidate)
    }

    fn blank_report(&self, candidate: usize) -> Report {
        Report {
            schema_version: SCHEMA_VERSION,
            verdict: Verdict::Green,
            blocked: false,
            base: self.named_base(),
            candidate: self.named(candidate),
            conflicts: Vec::new(),
            siblings: Vec::new(),
            failures: Vec::new(),
            silenced: Vec::new(),
            notes: self.notes.clone(),
            runs: RunCounts::default(),
            stamp: self.stamp(candidate),
            kept: None,
            cases: Vec::new(),
        }
    }

    fn conflict_report(&self, candidate: usize, conflicts: Vec<String>) -> Report {
        let skip = |change| Sibling {
            change: self.named(change),
            status: SiblingStatus::Skipped,
            detail: "the candidate does not merge".to_owned(),
        };
        Report {
            verdict: Verdict::MergeConflict,
            blocked: true,
            conflicts,
            siblings: self.others(candidate).map(skip).collect(),
            ..self.blank_report(candidate)
        }
    }

    fn place_siblings(&mut self, candidate: usize, solo: &Commit) -> Result<Vec<Placement>> {
        let open: Vec<usize> = self
            .others(candidate)
            .filter(|change| self.changes[*change].reason_to_skip().is_none())
            .collect();
        let mut placements: Vec<Placement> = Vec::new();
        for (&change, merge) in open.iter().zip(self.composer.alone(&open)?) {
            placements.push(match merge {
                Merge::Clean(merged) if merged.tree == self.base.commit.tree => Placement::out(
                    change,
                    SiblingStatus::AlreadyMerged,
                    "adds nothing to the base",
                ),
                Merge::Clean(_) => Placement {
                    change,
                    status: None,
                    conflicts: Vec::new(),
                },
                Merge::Conflict(paths) => {
                    Placement::conflicting(change, SiblingStatus::ConflictsWithBase, paths)
                }
                Merge::Unrelated => Placement::out(
                    change,
                    SiblingStatus::Skipped,
                    "shares no history with the base",
                ),
            });
        }
        let merging: Vec<&mut Placement> = placements
            .iter_mut()
            .filter(|placement| placement.status.is_none())
            .collect();
        let pairs: Vec<_> = merging
            .iter()
            .map(|placement| {
                (
                    candidate.min(placement.change),
                    candidate.max(placement.change),
                )
            })
            .collect();
        for (placement, merge) in merging.into_iter().zip(self.composer.together(&pairs)?) {
            match merge {
                Some(Merge::Clean(tree)) if tree == solo.tree => {
                    *placement = Placement::out(
                        placement.change,
                        SiblingStatus::AlreadyMerged,
                        "adds nothing to the candidate",
                    )
                }
                Some(Merge::Conflict(paths)) => {
                    *placement = Placement::conflicting(
                        placement.change,
                        SiblingStatus::ConflictsWithCandidate,
                        paths,
                    )
                }
                Some(Merge::Unrelated) => {
                    *placement = Placement::out(
                        placement.change,
                        SiblingStatus::Skipped,
                        "shares no history with the candidate",
                    )
                }
                _ => {}
            }
        }
        placements.extend(self.others(candidate).filter_map(|change| {
            Some(Placement::out(
                change,
                SiblingStatus::Skipped,
                self.changes[change].reason_to_skip()?,
            ))
        }));
        placements.sort_by_key(|placement| placement.change);
        Ok(placements)
    }

    fn question(
        &mut self,
        candidate: usize,
        policy: &Policy,
        placements: &[Placement],
    ) -> Result<Question> {
        let siblings: Vec<usize> = placements
            .iter()
            .filter(|placement| placement.status.is_none())
            .map(|placement| placement.change)
            .collect();
        // A change without a pull request is the newest of all.
        let is_newer = |sibling: &usize| {
            self.changes[candidate]
                .pull
                .zip(self.changes[*sibling].pull)
                .is_some_and(|(own, other)| other > own)
        };
        let rules = Rules {
            strict: self.gate.options.strict || policy.strict,
            takes_the_blame: siblings
                .iter()
                .copied()
                .filter(|sibling| policy.siblings.blocking == Blocking::Older && is_newer(sibling))
                .collect(),
            silenced_blocks: policy.silenced == Silenced::Block,
        };
        let edits_tests = self.edits_tests(candidate)?;
        Ok(Question {
            candidate,
            siblings,
            rules,
            edits_tests,
            fail_fast: self.gate.options.fail_fast,
        })
    }

    fn fill(
        &self,
        report: &mut Report,
        question: &Question,
        judgement: &Judgement,
        placements: &[Placement],
    ) {
        let rules = &question.rules;
        let mut findings: Vec<_> = judgement.findings.iter().collect();
        findings.sort_by_key(|finding| (rules.verdict_of(finding), finding.class));
        report.failures = findings
            .iter()
            .map(|finding| {
                self.failure(
                    finding,
                    Some(question.candidate),
                    rules.verdict_of(finding).blocks(),
                )
            })
            .collect();
        report.silenced.clone_from(&judgement.silenced);
        report.verdict = rules.verdict(&judgement.findings);
        if rules.strict {
            report.conflicts = placements
                .iter()
                .flat_map(|placement| placement.conflicts.clone())
                .collect::<std::collections::BTreeSet<_>>()
                .into_iter()
                .collect();
        }
        for placement in placements {
            let own_failures: Vec<_> = findings
                .iter()
                .filter(|finding| {
                    finding.class == Class::SiblingBug && finding.culprits == [placement.change]
                })
                .map(|finding| &finding.id)
                .collect();
            let (status, detail) = match placement.status.clone() {
                Some(settled) => settled,
                None if !own_failures.is_empty() => (
                    SiblingStatus::Broken,
                    format!("fails {} by itself", text::some_of(&own_failures, 1)),
                ),
                None if judgement
                    .trees
                    .iter()
                    .any(|tree| tree.contains(&placement.change)) =>
                {
                    (SiblingStatus::Tested, String::new())
                }
                None => (
                    SiblingStatus::Skipped,
                    "the check ended before its turn".to_owned(),
                ),
            };
            if rules.strict
                && matches!(
                    status,
                    SiblingStatus::ConflictsWithBase | SiblingStatus::ConflictsWithCandidate
                )
            {
                report.verdict = Verdict::MergeConflict;
            }
            report.siblings.push(Sibling {
                change: self.named(placement.change),
                status,
                detail,
            });
        }
        report.blocked = report.verdict.blocks();
    }
}

impl Placement {
    fn out(change: usize, status: SiblingStatus, detail: &str) -> Self {
        Self {
            change,
            status: Some((status, detail.to_owned())),
            conflicts: Vec::new(),
        }
    }

    fn conflicting(change: usize, status: SiblingStatus, conflicts: Vec<String>) -> Self {
        Self {
            change,
            status: Some((status, format!("in {}", text::some_of(&conflicts, 3)))),
            conflicts,
        }
    }
}
