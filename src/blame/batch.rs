//! Finds the changes that can land together, taking them in order.

use super::change::{ChangeId, Combination};
use super::doubt::Doubt;
use super::explain::explain;
use super::finding::Finding;
use super::investigation::RedRun;
use super::lab::{Attempt, FullRun, Lab};
use super::ledger::Ledger;
use super::restart::{self, Step};
use super::silenced::{self, Silencer};
use super::{known_red, stacks};
use crate::error::Result;

#[derive(Debug, Clone, Default)]
pub struct Question {
    /// Each of these merges with the base by itself.
    pub changes: Combination,
    pub goal: Goal,
    /// A change that silences a test counts as broken.
    pub silencing_blocks: bool,
    /// Full runs that the caller will want afterwards. The lab may make them along with the first.
    pub wanted_later: Vec<Combination>,
}

/// What the batch is for.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Goal {
    /// Its members have to merge without any conflict.
    #[default]
    Land,
    /// It only has to show which changes are sound, so they may conflict in prose.
    Test,
}

impl Goal {
    fn allows(self, lab: &mut dyn Lab, members: &Combination) -> Result<bool> {
        match self {
            Self::Land => lab.can_land_together(members),
            Self::Test => lab.merges(members),
        }
    }
}

/// Why a change is not in the batch.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Exclusion {
    /// It is red by itself.
    Broken,
    /// It is red together with these earlier members.
    Interacts(Combination),
    /// It does not merge with the earlier members.
    Conflicts,
}

#[derive(Debug, Clone, Default)]
pub struct Batch {
    /// One full run proved these green together, apart from debt. That holds only without a doubt.
    pub landable: Combination,
    pub excluded: Vec<(ChangeId, Exclusion)>,
    pub findings: Vec<Finding>,
    /// The members that stop tests of the base from running.
    pub silencers: Vec<Silencer>,
    pub doubt: Option<Doubt>,
    pub suite_size: usize,
}

/// The full runs that are needed if each is green.
pub fn forecast(lab: &mut dyn Lab, question: &Question) -> Result<Vec<Combination>> {
    let members = fill(lab, question, &[])?.landable;
    if may_silence(lab, question, &members)? {
        return Ok(vec![members, Combination::BASE]);
    }

    Ok(vec![members])
}

pub fn assemble(lab: &mut dyn Lab, question: &Question) -> Result<Batch> {
    let mut expected = forecast(lab, question)?;
    expected.extend_from_slice(&question.wanted_later);
    lab.anticipate(&expected)?;

    restart::until_sound(lab, |lab| {
        let mut ledger = Ledger::default();
        let mut batch = find_green_batch(lab, &mut ledger, question)?;
        if batch.doubt.is_none() {
            try_rivals(lab, &mut ledger, &batch)?;
        }

        batch.findings = ledger.into_findings();
        known_red::remember(lab, &batch.findings)?;
        stacks::trace_down_stacks(lab, &question.changes, &mut batch.findings)?;

        Ok(batch)
    })
}

/// Runs the fullest batch that is not known to be red, until a run blames nobody.
fn find_green_batch(lab: &mut dyn Lab, ledger: &mut Ledger, question: &Question) -> Step<Batch> {
    let mut culprit_sets = Vec::new();
    for finding in findings_at_the_start(lab, question)? {
        culprit_sets.push(finding.culprits.clone());
        ledger.add(finding);
    }
    culprit_sets.dedup();

    loop {
        let mut batch = fill(lab, question, &culprit_sets)?;
        if batch.landable.is_base() {
            return Ok(batch);
        }

        let run = lab.full(&batch.landable, Attempt::FIRST)?;
        batch.suite_size = run.size();
        batch.doubt = arguments_refused_on_base_too(lab, &run)?;
        if batch.doubt.is_some() {
            return Ok(batch);
        }

        let mut blamed = explain(lab, ledger, RedRun::new(None, &batch.landable, &run))?;
        if blamed.is_empty() && may_silence(lab, question, &batch.landable)? {
            batch.silencers = silenced::silencers(lab, &Combination::BASE, &batch.landable)?;
            blamed = look_under_silencers(lab, ledger, question, &batch)?;
        }

        if blamed.is_empty() {
            batch.doubt = Doubt::about_arguments(&run)
                .or_else(|| Doubt::about_run(&run))
                .or_else(|| ledger.doubt())
                .or(report_gap(lab, &batch.landable, &run)?);
            return Ok(batch);
        }
        culprit_sets.extend(blamed);
    }
}

/// What can be held against the changes before the batch is run.
fn findings_at_the_start(lab: &mut dyn Lab, question: &Question) -> Step<Vec<Finding>> {
    let mut findings = Vec::new();

    for red in lab.red_among(&question.changes) {
        findings.extend(known_red::see_again(lab, None, &red)?);
    }
    for change in question.changes.iter() {
        if question.silencing_blocks && lab.edits_tests(change)? {
            findings.extend(silenced::findings_against(lab, change)?);
        }
    }

    Ok(findings)
}

fn may_silence(lab: &mut dyn Lab, question: &Question, members: &Combination) -> Result<bool> {
    let mut edits_tests = false;
    for change in members.iter() {
        edits_tests = edits_tests || lab.edits_tests(change)?;
    }

    Ok(question.silencing_blocks || (edits_tests && lab.base_can_run()?))
}

/// A change that turns a test off would let another one break it unseen, so the batch is also run
/// without the silencers. Gives the sets of culprits that it found.
fn look_under_silencers(
    lab: &mut dyn Lab,
    ledger: &mut Ledger,
    question: &Question,
    batch: &Batch,
) -> Step<Vec<Combination>> {
    let mut others = batch.landable.clone();
    let mut blamed = Vec::new();

    for silencer in &batch.silencers {
        for change in batch.landable.iter() {
            if change == silencer.last() || lab.contains(change, silencer.last())? {
                others = others.without(change);
            }
        }

        if question.silencing_blocks {
            blamed.push(silencer.changes.clone());
            for finding in silencer.findings() {
                ledger.add(finding);
            }
        }
    }
    if !blamed.is_empty() || others == batch.landable || others.is_base() || !lab.merges(&others)? {
        return Ok(blamed);
    }

    let run = lab.full(&others, Attempt::FIRST)?;
    explain(lab, ledger, RedRun::new(None, &others, &run))
}

fn report_gap(lab: &mut dyn Lab, members: &Combination, run: &FullRun) -> Result<Option<Doubt>> {
    if run.explained_exits.is_empty() {
        return Ok(None);
    }

    let base = lab.full(&Combination::BASE, Attempt::FIRST)?;
    Ok(Doubt::about_reports(
        run,
        &base,
        &lab.files_deleted_by(members)?,
    ))
}

/// If the base accepts the user's arguments, it is one of the changes that broke them.
fn arguments_refused_on_base_too(lab: &mut dyn Lab, run: &FullRun) -> Result<Option<Doubt>> {
    if run.refused_arguments.is_none() || !run.ran_no_test() {
        return Ok(None);
    }

    let base = lab.full(&Combination::BASE, Attempt::FIRST)?;
    Ok(Doubt::about_arguments(&base))
}

/// Takes each change in turn. It stays out only while the rest of one of its culprit sets is in.
fn fill(lab: &mut dyn Lab, question: &Question, culprit_sets: &[Combination]) -> Result<Batch> {
    let goal = question.goal;
    let batch = fill_with(&question.changes, culprit_sets, |wider| {
        let contested = lab.without_independent(wider);
        goal.allows(lab, &contested)
    })?;
    if goal.allows(lab, &batch.landable)? {
        return Ok(batch);
    }

    // Changes to different files can still exclude each other, by what they require.
    fill_with(&question.changes, culprit_sets, |wider| {
        goal.allows(lab, wider)
    })
}

fn fill_with(
    changes: &Combination,
    culprit_sets: &[Combination],
    mut fits: impl FnMut(&Combination) -> Result<bool>,
) -> Result<Batch> {
    let mut batch = Batch::default();

    for change in changes.iter() {
        let wider = batch.landable.with(change);
        let smallest_red_set = culprit_sets
            .iter()
            .filter(|set| wider.contains_all(set))
            .min_by_key(|set| set.size());

        let exclusion = match smallest_red_set {
            Some(set) if set.size() == 1 => Exclusion::Broken,
            Some(set) => Exclusion::Interacts(set.without(change)),
            None if fits(&wider)? => {
                batch.landable = wider;
                continue;
            }
            None => Exclusion::Conflicts,
        };
        batch.excluded.push((change, exclusion));
    }

    Ok(batch)
}

/// A change may interact with a member that kept a conflicting rival out of the batch. A maintainer
/// could land the rival in that member's place, and needs to know whether that would help.
fn try_rivals(lab: &mut dyn Lab, ledger: &mut Ledger, batch: &Batch) -> Step<()> {
    for combination in combinations_with_rivals(lab, batch)? {
        let run = lab.full(&combination, Attempt::FIRST)?;
        explain(lab, ledger, RedRun::new(None, &combination, &run))?;
    }

    Ok(())
}

fn combinations_with_rivals(lab: &mut dyn Lab, batch: &Batch) -> Result<Vec<Combination>> {
    let conflicting: Vec<ChangeId> = batch
        .excluded
        .iter()
        .filter(|(_, exclusion)| *exclusion == Exclusion::Conflicts)
        .map(|(change, _)| *change)
        .collect();

    let mut combinations = Vec::new();
    for (change, exclusion) in &batch.excluded {
        let Exclusion::Interacts(partners) = exclusion else {
            continue;
        };

        for partner in partners.iter() {
            for &rival in &conflicting {
                let is_rival_of_partner =
                    !lab.can_land_together(&Combination::only(partner).with(rival))?;
                let swapped = partners.without(partner).with_all(&[*change, rival]);
                if is_rival_of_partner
                    && lab.can_land_together(&swapped)?
                    && !combinations.contains(&swapped)
                {
                    combinations.push(swapped);
                }
            }
        }
    }

    Ok(combinations)
}
