//! Which findings are grounds for holding an assistant: only those that its own work has a part in.
//! A strict policy blocks on more, but the assistant can do nothing about the rest.

use crate::blame::finding::{Class, Finding, Verdict};
use crate::cache::key::Fingerprint;
use crate::gate::report::{Failure, Report, SiblingStatus};

/// Drops the other failures from the report, and gives what tells each ground from the others.
pub fn keep_own(report: &mut Report) -> Vec<Fingerprint> {
    let name = report.candidate.name.clone();
    report.failures.retain(|failure| is_own(failure, &name));

    let is_own_work = |finding: &Finding| finding.class != Class::SiblingBug;
    report.blocking_findings.retain(is_own_work);

    let mut grounds = Vec::new();
    for failure in &report.failures {
        grounds.push(Fingerprint::of(&(&failure.id, &failure.culprits)));
    }
    if has_own_conflict(report) {
        grounds.push(Fingerprint::of(&report.conflicts));
    }
    grounds
}

fn is_own(failure: &Failure, name: &String) -> bool {
    let is_excusable = failure.class == Class::Flaky || failure.class.is_inherited();

    failure.blocks && !is_excusable && !failure.ran_nowhere() && failure.culprits.contains(name)
}

fn has_own_conflict(report: &Report) -> bool {
    let has_sibling = |status| report.siblings.iter().any(|it| it.status == status);

    report.verdict == Verdict::MergeConflict
        && (has_sibling(SiblingStatus::ConflictsWithCandidate)
            || !has_sibling(SiblingStatus::ConflictsWithBase))
}
