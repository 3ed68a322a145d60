//! A base and its changes, fetched and ready to be merged and run.

use std::collections::{BTreeSet, HashSet};

use super::Gate;
use super::base::Base;
use super::change::{Change, Uncommitted};
use super::options::Options;
use super::policy_source::PolicySource;
use super::report::{Named, stamp_of_base};
use super::{landed, queue_entries, siblings, stacked};
use crate::blame::budget::Budget;
use crate::blame::{ChangeId, Combination};
use crate::environment::dependencies::Installing;
use crate::environment::{Preparer, Projects};
use crate::error::Result;
use crate::git::Commit;
use crate::git::store::Merge;
use crate::lab::compose::Composer;
use crate::lab::{Names, Reuse, ScratchLab};
use crate::policy::{Policy, Prose};
use crate::runner::seed::Seed;
use crate::runner::suite::Suite;
use crate::text;

/// The id of the candidate, in a set that was prepared with one.
pub(super) const CANDIDATE: ChangeId = ChangeId::at(0);

/// How the candidate meets the base.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Landing {
    Merge,
    /// It becomes the base's new tip, as in a push to the base.
    Replace,
    /// There is no base yet.
    First,
}

pub struct ChangeSet<'a> {
    pub(super) gate: &'a Gate,
    pub(super) base: Base,
    /// In the order of their ids.
    changes: Vec<Change>,
    /// The branches whose work the base has taken in and then changed.
    pub(super) landed: HashSet<ChangeId>,
    pub(super) landing: Landing,
    /// Every report on this set carries them.
    pub notes: Vec<String>,
    pub(super) composer: Composer<'a>,
    pub(super) policy_source: PolicySource,
    pub(super) seed: Seed,
    /// What is left for optional runs.
    pub(super) budget: Budget,
}

impl<'a> ChangeSet<'a> {
    pub fn prepare(
        gate: &'a Gate,
        base: Base,
        mut candidate: Option<Change>,
        landing: Landing,
    ) -> Result<Self> {
        let mut notes = Vec::new();
        if gate.options.offline {
            notes.push("Offline: the base and the siblings are as they were last seen.".to_owned());
        }

        // Whoever checks the base branch itself knows that it is ahead.
        if candidate
            .as_ref()
            .is_none_or(|own| own.branch != base.branch)
        {
            notes.extend(base.note_on_unpushed(gate.repo())?);
        }

        let has_base = landing != Landing::First;
        let base_commit = if has_base { Some(&base.commit) } else { None };
        let policy_source =
            PolicySource::read(&gate.store, base_commit, gate.options.config.as_deref())?;

        let mut siblings = Vec::new();
        if has_base {
            // An invalid policy is reported later, when it is known whether the candidate mends it.
            let wanted = policy_source.policy().unwrap_or_default();
            siblings = siblings::gather(gate, &base, &wanted, candidate.as_mut(), &mut notes)?;
        }

        let candidate_id = candidate.as_ref().map(|_| CANDIDATE);
        let mut changes: Vec<Change> = candidate.into_iter().chain(siblings).collect();
        gate.fetch_heads(&mut changes, candidate_id)?;
        stacked::fetch_lower_parts(gate, &changes)?;

        let replacement = match landing {
            Landing::Merge => None,
            Landing::Replace | Landing::First => Some(CANDIDATE),
        };
        fetch_history(gate, &base, &changes, replacement)?;
        queue_entries::mark(gate, &base, &mut changes)?;

        let tips = stacked::tips(gate, &base, &changes, &mut notes)?;
        let mut composer = Composer::new(&gate.store, base.commit.clone(), tips, replacement);
        let landed = landed::find(gate, &mut composer, &changes, candidate_id)?;

        Ok(Self {
            gate,
            seed: choose_seed(&gate.options, &base),
            budget: choose_budget(&gate.options, &policy_source),
            base,
            changes,
            landed,
            landing,
            notes,
            composer,
            policy_source,
        })
    }

    pub(super) fn change(&self, id: ChangeId) -> &Change {
        &self.changes[id.position()]
    }

    pub(super) fn ids(&self) -> impl Iterator<Item = ChangeId> + use<> {
        (0..self.changes.len()).map(ChangeId::at)
    }

    pub(super) fn siblings_of(
        &self,
        candidate: ChangeId,
    ) -> impl Iterator<Item = ChangeId> + use<> {
        let has_siblings = !self.change(candidate).is_queue_entry;
        self.ids()
            .filter(move |id| has_siblings && *id != candidate)
    }

    /// Whether the change takes part in the verdicts on others.
    pub(super) fn is_open(&self, id: ChangeId) -> bool {
        self.change(id).reason_to_skip().is_none()
    }

    /// A candidate without a pull request is the newest change of all.
    pub(super) fn is_newer(&self, sibling: ChangeId, candidate: ChangeId) -> bool {
        match (self.change(sibling).pull, self.change(candidate).pull) {
            (Some(siblings_number), Some(own_number)) => siblings_number > own_number,
            _ => false,
        }
    }

    pub(super) fn is_strict(&self, policy: &Policy) -> bool {
        self.gate.options.strict || policy.strict
    }

    pub fn has_limited_budget(&self) -> bool {
        self.budget != Budget::Unlimited
    }

    /// Whether judging this set runs code from a fork.
    pub fn runs_forks(&self) -> bool {
        self.changes
            .iter()
            .any(|change| change.is_fork && change.may_run())
    }

    /// The lab serves the open changes, and the `candidate` even if that is not one of them.
    pub(super) fn open_lab(
        &self,
        policy: &Policy,
        candidate: Option<ChangeId>,
    ) -> Result<ScratchLab<'a>> {
        let gate = self.gate;
        let options = &gate.options;

        let mut composer = self.composer.clone();
        let judged: Vec<ChangeId> = self
            .ids()
            .filter(|id| self.is_open(*id) || Some(*id) == candidate)
            .collect();
        let solos: Vec<Commit> = composer
            .solos(&judged)?
            .into_iter()
            .filter_map(Merge::clean)
            .collect();

        composer.prose = Prose::of(&policy.siblings)?;
        composer.find_independent(&judged)?;

        let projects = Projects::find(&gate.store, &gate.cache, policy, &self.base.commit, &solos)?;
        let mut preparer = Preparer::open(
            &gate.store,
            &gate.cache,
            policy,
            options.python.as_deref(),
            projects,
            self.base.for_trees(),
        )?;
        if self.landing != Landing::First {
            let installing = Installing::of(policy, gate.is_offline());
            preparer.compare_dependencies(policy, installing, &solos)?;
        }
        if options.no_cache {
            preparer.forget_setups();
        }

        let suite = Suite::new(
            preparer,
            policy,
            &options.pytest_args,
            options.timeout.map(u64::from),
            self.seed,
        )?;

        let names = Names {
            base: match self.landing {
                Landing::First => None,
                Landing::Merge | Landing::Replace => Some(self.base.name.clone()),
            },
            changes: self
                .changes
                .iter()
                .map(|change| change.name.clone())
                .collect(),
        };
        let jobs = options.jobs.or(policy.jobs).map_or(1, usize::from);
        // A cached run may have had any seed.
        let reuse = if options.no_cache || options.seed.is_some() {
            Reuse::OwnRunsOnly
        } else {
            Reuse::EarlierRuns
        };

        Ok(ScratchLab::new(composer, suite, names, jobs, reuse))
    }

    pub(super) fn named_base(&self) -> Named {
        Named {
            name: self.base.name.clone(),
            commit: self.base.commit.id.clone(),
            ..Named::default()
        }
    }

    /// The candidate's name first, then the others in their order.
    pub(super) fn names(&self, changes: &Combination, candidate: Option<ChangeId>) -> Vec<String> {
        let mut ordered = changes.changes().to_vec();
        ordered.sort_by_key(|change| Some(*change) != candidate);

        ordered
            .into_iter()
            .map(|change| self.change(change).name.clone())
            .collect()
    }

    /// Names the base and the siblings that a verdict on this candidate is about. A skipped
    /// sibling has no part in the verdict, so its moves do not change the stamp.
    pub(super) fn stamp(&self, candidate: ChangeId) -> String {
        let siblings = self.siblings_of(candidate).filter(|id| self.is_open(*id));
        let commits: BTreeSet<_> = siblings.map(|id| &self.change(id).commit).collect();

        stamp_of_base(&self.base.commit.id) + &text::digest(&commits)[..6]
    }
}

fn choose_seed(options: &Options, base: &Base) -> Seed {
    match options.seed {
        Some(seed) => Seed(seed),
        None if options.no_cache => Seed::random(),
        None => Seed::of_base(&base.commit.tree),
    }
}

fn choose_budget(options: &Options, policy_source: &PolicySource) -> Budget {
    let of_policy = policy_source.policy().unwrap_or_default().budget;
    Budget::of_seconds(options.budget.or(of_policy).or(options.default_budget))
}

/// A shallow clone has to be deepened for each change that is merged.
fn fetch_history(
    gate: &Gate,
    base: &Base,
    changes: &[Change],
    replacement: Option<ChangeId>,
) -> Result<()> {
    let mut merged = Vec::new();
    for (position, change) in changes.iter().enumerate() {
        if !change.may_run() || replacement == Some(ChangeId::at(position)) {
            continue;
        }

        // The user's repository lacks the commit that holds uncommitted work.
        if change.uncommitted == Uncommitted::Included {
            merged.push(gate.store.parent_of(&change.commit)?);
        } else {
            merged.push(change.commit.clone());
        }
    }

    let merged: Vec<&str> = merged.iter().map(|commit| commit.as_str()).collect();
    base.ensure_history(gate.repo(), &merged, gate.is_offline())
}
