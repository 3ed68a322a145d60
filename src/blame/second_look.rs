//! Corrects the blame where comparing a test with itself misleads: the test has moved, the base is
//! broken and a change mends it, or a change brings another along.

use std::collections::{BTreeMap, HashMap, HashSet};

use super::change::{ChangeId, Combination};
use super::finding::{Class, Evidence, Finding, Remark};
use super::investigation::RedRun;
use super::lab::{Attempt, Lab, Selection};
use super::placing::{self, Placed};
use super::restart::Step;
use super::run::{Run, Seen};
use super::suspect::Suspect;
use super::test_id::{RunnerId, TestId};
use super::twins::{self, Kinship};

/// How many changes of a batch are tried as a mend, where each try takes a full run.
const MOST_COSTLY_TRIES: usize = 10;

/// A failure that a control has under another id gets the blame of that twin.
pub fn follow_twins(lab: &mut dyn Lab, red: RedRun<'_>, placed: &mut Placed) -> Step<()> {
    let sharing = twins::with_shared_faults(red.run);
    let mut wanted: BTreeMap<Combination, Vec<usize>> = BTreeMap::new();

    for (position, finding) in placed.findings.iter().enumerate() {
        for change in finding.culprits.iter() {
            if sharing.contains(&finding.id) || may_have_moved(lab, finding, change)? {
                let control = finding.culprits.without(change);
                wanted.entry(control).or_default().push(position);
            }
        }
    }

    let mut settled = HashSet::new();
    for (control, mut positions) in wanted {
        positions.retain(|position| !settled.contains(position));
        settled.extend(follow_twins_on(lab, red, &control, &positions, placed)?);
    }

    Ok(())
}

fn may_have_moved(lab: &mut dyn Lab, finding: &Finding, change: ChangeId) -> Step<bool> {
    if finding.id.is_whole_runner() || finding.id.is_family() || !finding.remarks.is_empty() {
        return Ok(false);
    }
    if finding.id.is_numbered() {
        return Ok(true);
    }

    let control = finding.culprits.without(change);
    let is_new = finding
        .evidence
        .iter()
        .any(|evidence| evidence.combination == control && evidence.seen == Seen::Absent);

    // Nothing tells which files hold the cases of a discipline.
    let is_of_discipline = matches!(finding.id.runner(), RunnerId::Discipline(_));
    Ok(is_new && (is_of_discipline || lab.edits_tests(change)?))
}

/// Gives the positions of the findings that had a twin.
fn follow_twins_on(
    lab: &mut dyn Lab,
    red: RedRun<'_>,
    control: &Combination,
    positions: &[usize],
    placed: &mut Placed,
) -> Step<Vec<usize>> {
    let ids = positions.iter().map(|at| placed.findings[*at].id.clone());
    let ids: Vec<TestId> = ids.collect();
    if ids.is_empty() || !lab.merges(control)? || is_green_unselected(lab, control, &ids)? {
        return Ok(Vec::new());
    }

    let run = lab.full(control, Attempt::FIRST)?;
    let twins = twins::find(red.run, &run);
    let mut seen = HashSet::new();
    let suspects = ids
        .iter()
        .filter_map(|id| twins.get(id))
        .filter(|twin| seen.insert(twin.id))
        .map(|twin| Suspect::new(twin.id, twin.fault))
        .collect();

    let on_control =
        placing::place_blame(lab, RedRun::new(red.candidate, control, &run), suspects)?;
    let blames: HashMap<&TestId, &Finding> = on_control
        .findings
        .iter()
        .filter(|blame| blame.class != Class::Flaky)
        .map(|blame| (&blame.id, blame))
        .collect();

    let mut settled = Vec::new();
    for &position in positions {
        let finding = &mut placed.findings[position];
        let Some(twin) = twins.get(&finding.id) else {
            continue;
        };
        let Some(blame) = blames.get(twin.id) else {
            continue;
        };

        // A change that makes a working test depend on something broken has broken that test.
        let worked_before = has_run(&run, &finding.id);
        if twin.kinship == Kinship::SharedFault && worked_before && blame.culprits.is_base() {
            continue;
        }

        finding.class = blame.class;
        finding.culprits = blame.culprits.clone();
        finding.evidence = blame.evidence.clone();
        finding.remarks = vec![twin.remark()];
        settled.push(position);
    }

    Ok(settled)
}

/// A runner that cannot select tests has already run all of them on the control.
fn is_green_unselected(lab: &mut dyn Lab, control: &Combination, ids: &[TestId]) -> Step<bool> {
    if ids.iter().any(|id| lab.can_select(id)) {
        return Ok(false);
    }

    let run = lab.targeted(control, &Selection::Alone(ids.into()), Attempt::FIRST)?;
    Ok(!run.has_failures())
}

/// Whether the test, or a test of the file, has a result.
fn has_run(run: &Run, id: &TestId) -> bool {
    if id.is_test() {
        return run.seen(id) != Seen::Absent;
    }

    run.results().any(|(other, _)| other.group() == id.group())
}

/// Where a change mends a failure of the base, the failure is no longer debt: it belongs to the
/// changes that bring it back.
pub fn look_past_mends(lab: &mut dyn Lab, red: RedRun<'_>, placed: &mut Placed) -> Step<()> {
    let mut mended: BTreeMap<ChangeId, Vec<Suspect>> = BTreeMap::new();

    for finding in std::mem::take(&mut placed.findings) {
        let suspect = red
            .run
            .fault(&finding.id)
            .filter(|_| is_plain_debt(&finding))
            .map(|fault| Suspect::new(&finding.id, fault));

        if let Some(suspect) = suspect
            && let Some(mend) = find_mend(lab, red, &suspect)?
        {
            mended.entry(mend).or_default().push(suspect);
        } else {
            placed.findings.push(finding);
        }
    }

    for (mend, suspects) in mended {
        let on_top = RedRun {
            floor: &Combination::only(mend),
            combination: &red.combination.without(mend),
            ..red
        };
        let mut found = placing::place_blame(lab, on_top, suspects)?;

        for finding in &mut found.findings {
            for evidence in &mut finding.evidence {
                evidence.combination = evidence.combination.with(mend);
            }
            if !finding.culprits.is_base() {
                let on_base = Evidence::new(&Combination::BASE, Seen::Failed);
                finding.evidence.insert(0, on_base);
                finding.remarks.push(Remark::UndoesMend { by: mend });
            }
        }
        placed.extend(found);
    }

    Ok(())
}

/// Debt that the base's own run shows under the same id.
fn is_plain_debt(finding: &Finding) -> bool {
    let is_indirect = |remark: &Remark| {
        matches!(
            remark,
            Remark::Moved { .. } | Remark::SharesFault { .. } | Remark::NeedsThisOrder
        )
    };

    finding.class == Class::PreExistingDebt
        && !finding.id.is_family()
        && !finding.remarks.iter().any(is_indirect)
}

fn find_mend(lab: &mut dyn Lab, red: RedRun<'_>, suspect: &Suspect) -> Step<Option<ChangeId>> {
    if red.combination.size() < 2 {
        return Ok(None);
    }
    if let Some(candidate) = red.candidate {
        let solo = lab.full(&Combination::only(candidate), Attempt::FIRST)?;
        return Ok(suspect.passes_in(&solo).then_some(candidate));
    }

    // A batch lands in spite of ordinary debt, so a mend is sought only where it could not.
    if !suspect.fault.kind.is_coarse() {
        return Ok(None);
    }
    for (tries, change) in red.combination.iter().enumerate() {
        let alone = Combination::only(change);
        let run = if !suspect.id.needs_full_run() {
            let selection = Selection::Alone([suspect.id.clone()].into());
            lab.targeted(&alone, &selection, Attempt::FIRST)?.0
        } else if tries < MOST_COSTLY_TRIES {
            lab.full(&alone, Attempt::FIRST)?.0
        } else {
            break;
        };

        if suspect.passes_in(&run) {
            return Ok(Some(change));
        }
    }

    Ok(None)
}

/// Marks the failures of one change that really come from one of the `open` changes below it in a stack.
pub fn trace_down_stacks(
    lab: &mut dyn Lab,
    open: &Combination,
    findings: &mut [Finding],
) -> Step<()> {
    let mut by_culprit: BTreeMap<ChangeId, Vec<&mut Finding>> = BTreeMap::new();
    for finding in findings {
        if let [culprit] = *finding.culprits.changes()
            && finding.class != Class::SiblingBug
            && finding.remarks.is_empty()
        {
            by_culprit.entry(culprit).or_default().push(finding);
        }
    }

    for (upper, mut findings) in by_culprit {
        for lower in lowest_first(lab, upper, open)? {
            let alone = Combination::only(lower);
            findings.retain(|finding| finding.lower_culprit().is_none());
            if findings.is_empty() || !lab.merges(&alone)? {
                continue;
            }

            let ids: Vec<TestId> = findings.iter().map(|finding| finding.id.clone()).collect();
            let run = if ids.iter().any(TestId::needs_full_run) {
                lab.full(&alone, Attempt::FIRST)?.0
            } else {
                lab.targeted(&alone, &Selection::Alone(ids.into()), Attempt::FIRST)?
                    .0
            };

            for finding in &mut findings {
                let signature = run.fault(&finding.id).map(|fault| &fault.signature);
                if signature.is_some_and(|signature| signature.is_like(&finding.fault.signature)) {
                    let position = finding.evidence.len().saturating_sub(1);
                    finding
                        .evidence
                        .insert(position, Evidence::new(&alone, Seen::Failed));
                    finding.remarks.push(Remark::ComesFromBelow { lower });
                }
            }
        }
    }

    Ok(())
}

/// The changes that `upper` is stacked on.
fn lowest_first(lab: &mut dyn Lab, upper: ChangeId, open: &Combination) -> Step<Vec<ChangeId>> {
    let mut below = Vec::new();
    for change in open.without(upper).iter() {
        if lab.contains(upper, change)? {
            below.push(change);
        }
    }

    let mut by_height = Vec::new();
    for &change in &below {
        let mut height = 0;
        for &other in &below {
            height += usize::from(lab.contains(change, other)?);
        }
        by_height.push((height, change));
    }

    by_height.sort_unstable();
    Ok(by_height.into_iter().map(|(_, change)| change).collect())
}
