//! Renews the verdicts on all open pull requests after the base or a sibling has moved.
//!
//! One batch tests them together, so that a merge costs one run however many are open. Exact
//! checks, which are what `preflight check` does for one change, follow while the budget lasts.

mod batch_verdict;
mod order;
mod record;
mod summary;
mod trees;

use std::collections::{BTreeMap, VecDeque};
use std::time::Duration;

pub use record::{Alone, Record, Standing};

use super::admission::Admission;
use super::change::Change;
use super::change_set::ChangeSet;
use super::check::SharedLab;
use super::report::{Report, SCHEMA_VERSION, SiblingStatus, TestList};
use super::shard::Shard;
use super::unjudged::Checked;
use super::wave_report::{ChangeStatus, WaveReport};
use super::{doubts, fit, notes, test_list};
use crate::blame::memory::Memory;
use crate::blame::{ChangeId, Combination};
use crate::error::Result;
use crate::policy::Policy;

pub struct Refresh<'s, 'a> {
    set: &'s mut ChangeSet<'a>,
    lab: SharedLab<'a>,
    report: WaveReport,
    /// There is one for each change that this refresh answers for.
    records: BTreeMap<ChangeId, Record>,
    verdicts: BTreeMap<ChangeId, Report>,
    /// Those that wait for an exact check, in the order in which they get it.
    queue: VecDeque<ChangeId>,
    /// How long the longest tree of the batch took.
    batch_time: Duration,
}

/// A change whose status is not a verdict on the base and the siblings as they are now.
pub struct Stale {
    pub change: Change,
    /// The stamp that a current verdict would have.
    pub stamp: String,
    pub alone: Alone,
    /// This job cannot get its dependencies or its LFS files.
    pub is_unfit: bool,
}

impl<'s, 'a> Refresh<'s, 'a> {
    /// `record_of` is given each change of the shard, with the stamp that a current verdict has.
    pub fn new(
        set: &'s mut ChangeSet<'a>,
        shard: Shard,
        mut record_of: impl FnMut(&Change, &str) -> Record,
    ) -> Self {
        let mut records = BTreeMap::new();
        for id in set.in_shard(shard) {
            records.insert(id, record_of(set.change(id), &set.stamp(id)));
        }

        Self {
            report: blank_report(set),
            set,
            lab: SharedLab::default(),
            records,
            verdicts: BTreeMap::new(),
            queue: VecDeque::new(),
            batch_time: Duration::ZERO,
        }
    }

    /// The changes that have no current verdict yet.
    pub fn stale(&self) -> Vec<Stale> {
        let describe = |id: ChangeId| Stale {
            change: self.set.change(id).clone(),
            stamp: self.set.stamp(id),
            alone: self.records[&id].alone,
            is_unfit: self.report.changes[id.position()].is_unfit,
        };

        let unsettled = self.due().filter(|id| !self.verdicts.contains_key(id));
        unsettled.map(describe).collect()
    }

    fn due(&self) -> impl Iterator<Item = ChangeId> {
        let records = self.records.iter();
        let due = records.filter(|(_, record)| record.standing != Standing::Current);
        due.map(|(id, _)| *id)
    }

    /// Makes the runs that no budget limits, and gives the verdicts that follow from them.
    pub fn run_batch(&mut self, tests: TestList) -> Result<Vec<Checked>> {
        let mut due: Vec<ChangeId> = self.due().collect();
        due.retain(|id| self.set.change(*id).may_run());
        if due.is_empty() {
            return Ok(Vec::new());
        }

        let policy = self.set.policy_source.policy()?;
        let admitted = self.admit(&due, &policy)?;
        due.retain(|id| admitted.members.contains(id));

        let mut verdicts = self.judge_in_trees(&due, &admitted.members, &policy, tests)?;
        for id in admitted.settled_without_a_run {
            verdicts.extend(self.check_exactly(id)?);
        }

        let waiting = due.into_iter().map(|id| order::InLine {
            id,
            record: &self.records[&id],
            has_verdict: self.verdicts.contains_key(&id),
        });
        self.queue = order::by_urgency(self.set, waiting)?;
        Ok(verdicts)
    }

    /// Makes exact checks until one has something new to say. `None` once there are no more, or
    /// once the next one does not fit in the budget.
    pub fn next_exact_verdict(&mut self) -> Result<Option<Checked>> {
        while let Some(&id) = self.queue.front() {
            let suite_time = self.suite_time()?;
            if !self.set.budget.allows(suite_time) {
                break;
            }
            self.queue.pop_front();

            let news = self.check_exactly(id)?;
            if news.is_some() {
                return Ok(news);
            }
        }

        Ok(None)
    }

    pub fn finish(mut self) -> WaveReport {
        let unchecked: Combination = self.queue.into_iter().collect();
        let unchecked = self.set.names(&unchecked, None);
        self.report.notes.extend(notes::about_unchecked(&unchecked));

        for (id, verdict) in self.verdicts {
            self.report.changes[id.position()].verdict = Some(verdict.verdict);
            self.report.checks.push(verdict);
        }
        self.report.runs = self.lab.counts();
        self.report
    }

    /// Sorts out the changes that are due and their siblings by what merging says about them.
    fn admit(&mut self, due: &[ChangeId], policy: &Policy) -> Result<Admitted> {
        let mut wanted: Vec<ChangeId> = self.set.ids().collect();
        wanted.retain(|id| due.contains(id) || self.set.is_open(*id));

        // Merging them all now takes one git process instead of one each.
        self.set.composer.solos(&wanted)?;

        let mut admitted = Admitted::default();
        for id in wanted {
            let Admission::Refused { status, detail } = self.set.admit_as_candidate(id)? else {
                admitted.members.push(id);
                continue;
            };
            self.report.changes[id.position()].set_status(status, detail);

            match status {
                ChangeStatus::AlreadyMerged => admitted.members.push(id),
                // It cannot be tested in this job, so its status is for its own job to set.
                ChangeStatus::Skipped => {}
                _ if due.contains(&id) => admitted.settled_without_a_run.push(id),
                _ => {}
            }
        }

        if !admitted.members.is_empty() {
            let lab = self.lab.open(self.set, policy)?;
            let members = admitted.members.iter().copied().collect();
            let fitting = fit::narrow_wave(self.set, lab, &members, &mut self.report)?;
            admitted.members.retain(|id| fitting.contains(*id));
        }
        Ok(admitted)
    }

    fn judge_in_trees(
        &mut self,
        due: &[ChangeId],
        members: &[ChangeId],
        policy: &Policy,
        tests: TestList,
    ) -> Result<Vec<Checked>> {
        let mut due = due.to_vec();
        due.retain(|id| self.records[id].wants_batch());

        let mut members = members.to_vec();
        members.retain(|id| due.contains(id) || self.set.is_open(*id));
        for id in members.extract_if(.., |id| is_red_alone(self.records.get(id))) {
            let detail = "failed by itself before".to_owned();
            self.report.changes[id.position()].set_status(ChangeStatus::Broken, detail);
        }
        if due.is_empty() {
            return Ok(Vec::new());
        }

        let set = &*self.set;
        let lab = self.lab.open(set, policy)?;
        let question = trees::Question {
            due: due.clone(),
            siblings: members
                .iter()
                .copied()
                .filter(|id| set.is_open(*id))
                .collect(),
            blocks: &|change, finding| set.is_blocked_by(change, finding, policy),
        };
        let trees = trees::run(lab, &question)?;
        if let Some(doubt) = &trees.doubt {
            return Err(doubts::describe(doubt, policy));
        }

        self.batch_time = trees.suite_time;
        let landable = summary::landable(&mut lab.composer, &trees)?;
        summary::enter_trees(set, &mut self.report, &trees, &members, &landable);
        if tests == TestList::Include
            && let Some(tree) = trees.green.iter().find(|tree| !tree.is_base())
        {
            self.report.cases = test_list::read(lab, std::slice::from_ref(tree))?;
        }

        let mut verdicts = Vec::new();
        for id in due {
            if let Some(report) = set.batch_verdict(id, self.records[&id].alone, &trees, policy) {
                self.verdicts.insert(id, report.clone());
                verdicts.push(Checked::Judged(Box::new(report)));
            }
        }
        Ok(verdicts)
    }

    /// Gives the result, unless it only repeats the batch's.
    fn check_exactly(&mut self, id: ChangeId) -> Result<Option<Checked>> {
        let exact = match self.set.check_within_budget(id, &mut self.lab)? {
            Checked::Judged(exact) => exact,
            Checked::Unjudged(unjudged) => {
                self.verdicts.remove(&id);
                self.report.unjudged.push(*unjudged.clone());
                return Ok(Some(Checked::Unjudged(unjudged)));
            }
        };

        let of_batch = self.verdicts.get(&id);
        if of_batch.is_some_and(|of_batch| left_out_a_partner(&exact, of_batch)) {
            return Ok(None);
        }
        let is_news = of_batch.is_none_or(|of_batch| !agree(&exact, of_batch));

        self.verdicts.insert(id, *exact.clone());
        Ok(is_news.then_some(Checked::Judged(exact)))
    }

    /// The time that the batch took, or that a run took before if this job made none.
    fn suite_time(&mut self) -> Result<Duration> {
        let lab = self.lab.open(self.set, &self.set.policy_source.policy()?)?;
        Ok(self.batch_time.max(lab.suite_time().unwrap_or_default()))
    }
}

#[derive(Default)]
struct Admitted {
    /// They merge with the base and can be tested.
    members: Vec<ChangeId>,
    /// Their checks end before any test, as one with a merge conflict does.
    settled_without_a_run: Vec<ChangeId>,
}

fn blank_report(set: &ChangeSet<'_>) -> WaveReport {
    let entry = |id: ChangeId| {
        let detail = set.change(id).reason_to_skip().unwrap_or("needed no batch");
        set.blank_entry(id, ChangeStatus::Skipped, detail)
    };

    WaveReport {
        schema_version: SCHEMA_VERSION,
        base: set.named_base(),
        changes: set.ids().map(entry).collect(),
        notes: set.notes.clone(),
        is_each: true,
        is_refresh: true,
        ..WaveReport::default()
    }
}

fn is_red_alone(record: Option<&Record>) -> bool {
    record.is_some_and(|record| record.alone == Alone::Failed)
}

fn agree(exact: &Report, of_batch: &Report) -> bool {
    let both_pass = !exact.blocked && !of_batch.blocked;
    both_pass || exact.verdict == of_batch.verdict
}

/// Whether a pass is only due to the budget, which ended before the sibling that the batch blamed.
fn left_out_a_partner(exact: &Report, of_batch: &Report) -> bool {
    let partners = of_batch.partners();
    let mut siblings = exact.siblings.iter();

    !exact.blocked
        && siblings.any(|sibling| {
            sibling.status == SiblingStatus::Skipped && partners.contains(&&sibling.change.name)
        })
}
