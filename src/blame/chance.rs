//! Decides what a failure counts as once the same tree has been seen to pass the test.

use super::change::Combination;
use super::finding::{Class, Evidence, Finding, Remark};
use super::investigation::Investigation;
use super::lab::Attempt;
use super::run::Seen;
use super::search::minimal_cause;
use super::stale::Step;
use super::suspect::Suspect;

/// An old test is flaky, which blocks nobody. A change that adds an unsteady test answers for it.
pub fn judge(investigation: &mut Investigation<'_>, suspect: &Suspect) -> Step<Finding> {
    let red = investigation.red;
    let mut finding = Finding {
        id: suspect.id.clone(),
        class: Class::Flaky,
        culprits: Combination::BASE,
        fault: suspect.fault.clone(),
        log: red.run.log.clone(),
        evidence: vec![
            Evidence::new(red.combination, Seen::Failed),
            Evidence::new(red.combination, Seen::Passed),
        ],
        remarks: Vec::new(),
    };

    if let Some(authors) = authors_of_test(investigation, suspect)? {
        finding.class = investigation.class_of(suspect, &authors);
        finding.culprits = authors;
        finding
            .evidence
            .insert(0, Evidence::new(&Combination::BASE, Seen::Absent));
        finding.remarks.push(Remark::NewAndUnsteady);
    }

    Ok(finding)
}

/// The changes under judgement that add the test, if any do. A sibling's new test is not the
/// candidate's concern.
fn authors_of_test(
    investigation: &mut Investigation<'_>,
    suspect: &Suspect,
) -> Step<Option<Combination>> {
    if !suspect.is_a_test() {
        return Ok(None);
    }

    let judged = match investigation.red.candidate {
        Some(candidate) => Combination::only(candidate),
        None => investigation.red.combination.clone(),
    };
    let mut has_test = |part: &Combination| -> Step<bool> {
        let run = investigation.experiments.alone(part, Attempt::FIRST)?;
        Ok(run.seen(&suspect.id) != Seen::Absent)
    };

    if has_test(&Combination::BASE)? || !has_test(&judged)? {
        return Ok(None);
    }
    Ok(Some(minimal_cause(&judged, None, has_test)?))
}
