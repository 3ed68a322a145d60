//! Finds the change in a stack that a failure comes from. The upper change brings the lower ones
//! along, so the search for culprits cannot tell them apart.

use std::collections::BTreeMap;

use super::change::{ChangeId, Combination};
use super::finding::{Class, Evidence, Finding, Remark};
use super::lab::{Attempt, Lab, Selection};
use super::restart::Step;
use super::run::Seen;
use super::test_id::TestId;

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
