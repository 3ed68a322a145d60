//! Decides what a failure counts as once the same tree has been seen to pass the test.

use super::change::Combination;
use super::finding::{Class, Evidence, Finding, Remark};
use super::investigation::Investigation;
use super::lab::Attempt;
use super::memory::Steadiness;
use super::restart::Step;
use super::run::Seen;
use super::sampling;
use super::search::minimal_cause;
use super::suspect::Suspect;

/// A change answers for a test that it adds, and for one that it makes unsteady. Any other is
/// flaky, which blocks nobody. `None` for a counterexample that nobody could be blamed for.
pub fn judge(investigation: &mut Investigation<'_>, suspect: &Suspect) -> Step<Option<Finding>> {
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
        return Ok(Some(finding));
    }

    if is_worth_sampling(investigation, suspect) {
        match sampling::place_blame(investigation, suspect)? {
            sampling::Outcome::Blamed(finding) => return Ok(Some(*finding)),
            sampling::Outcome::Unsettled { red, control } => {
                finding.remarks.push(Remark::Sampled { red, control });
            }
        }
    }
    if suspect.fault.is_counterexample {
        return Ok(None);
    }

    investigation.remember_unsteady(suspect, red.combination)?;
    Ok(Some(finding))
}

fn is_worth_sampling(investigation: &Investigation<'_>, suspect: &Suspect) -> bool {
    !suspect.id.needs_full_run()
        && !investigation.red.combination.is_base()
        && investigation.steadiness(suspect) != Steadiness::UnsteadyOnBase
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
        let experiments = &mut investigation.experiments;
        let mut seen = experiments.alone(part, Attempt::FIRST)?.seen(&suspect.id);

        // A discipline's `rerun` does not show whether a case that it left out exists.
        if seen == Seen::NotRun {
            seen = experiments.full(part, Attempt::FIRST)?.seen(&suspect.id);
        }
        Ok(seen != Seen::Absent)
    };
    if has_test(&Combination::BASE)? || !has_test(&judged)? {
        return Ok(None);
    }

    let authors = minimal_cause(&judged, None, has_test)?;
    if only_moved_it(investigation, suspect, &authors)? {
        return Ok(None);
    }
    Ok(Some(authors))
}

fn only_moved_it(
    investigation: &mut Investigation<'_>,
    suspect: &Suspect,
    authors: &Combination,
) -> Step<bool> {
    for author in authors.iter() {
        if !investigation.experiments.lab.edits_tests(author)? {
            continue;
        }

        let name = suspect.id.portable_name();
        let base = investigation
            .experiments
            .full(&Combination::BASE, Attempt::FIRST)?;
        let mut gone = base
            .counted_tests()
            .filter(|id| investigation.red.run.seen(id) == Seen::Absent);
        return Ok(gone.any(|id| id.portable_name() == name));
    }

    Ok(false)
}
