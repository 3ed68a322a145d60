//! Enters what the trees of a refresh showed into its report, which has the form of a wave's.

use super::trees::Trees;
use crate::blame::finding::Finding;
use crate::blame::{ChangeId, Combination};
use crate::error::Result;
use crate::gate::change_set::ChangeSet;
use crate::gate::wave_report::{ChangeStatus, WaveReport};
use crate::gate::{failures, notes, remarks};
use crate::lab::compose::Composer;

/// The first green tree that git itself can merge. A tree that was tested may hold changes that
/// conflict in prose.
pub fn landable(composer: &mut Composer<'_>, trees: &Trees) -> Result<Combination> {
    for tree in &trees.green {
        if composer.compose(tree)?.clean().is_some() {
            return Ok(tree.clone());
        }
    }
    Ok(Combination::BASE)
}

/// `members` are the changes that could join a tree.
pub fn enter_trees(
    set: &ChangeSet<'_>,
    report: &mut WaveReport,
    trees: &Trees,
    members: &[ChangeId],
    landable: &Combination,
) {
    report.landable = set.names(landable, None);

    for &change in members {
        let (status, detail) = status_of(set, trees, landable, change);
        report.changes[change.position()].set_status(status, detail);
    }

    let mut findings: Vec<&Finding> = trees.findings.iter().collect();
    findings.sort_by_key(|finding| finding.class);
    for finding in findings {
        let mut failure = failures::describe(set, finding, None);
        failure.blocks = finding.is_blamed();
        report.failures.push(failure);
    }

    report.notes.extend(remarks::notes(set, &trees.findings));
    report
        .notes
        .extend(notes::about_debt(&trees.findings, trees.suite_size));
}

fn status_of(
    set: &ChangeSet<'_>,
    trees: &Trees,
    landable: &Combination,
    change: ChangeId,
) -> (ChangeStatus, String) {
    if landable.contains(change) {
        return (ChangeStatus::Landable, String::new());
    }

    let smallest = trees
        .findings_against(change)
        .min_by_key(|finding| finding.culprits.size());
    match smallest {
        Some(finding) if finding.culprits.is_only(change) => {
            (ChangeStatus::Broken, format!("fails {}", finding.id))
        }
        Some(finding) => {
            let partners = set.names(&finding.culprits.without(change), None);
            (
                ChangeStatus::Interacts,
                format!("fails with {}", partners.join(" + ")),
            )
        }
        None if landable.is_base() => (
            ChangeStatus::Skipped,
            "the changes that were tested together do not all merge".to_owned(),
        ),
        None => (
            ChangeStatus::ConflictsWithSibling,
            "does not merge with the landable ones".to_owned(),
        ),
    }
}
