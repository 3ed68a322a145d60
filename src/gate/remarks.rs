//! Puts into words what the blame has to say about a failure, beyond the runner's own message.

use std::collections::BTreeMap;

use super::change_set::ChangeSet;
use crate::blame::finding::{Class, FailureCount, Finding, Remark};
use crate::blame::signature::Phase;
use crate::text::{self, time};

/// Of each kind of remark, this many get a note, and the others are counted.
const NOTES_OF_A_KIND: usize = 5;
/// The characters of a message that a note quotes.
const QUOTED: usize = 300;

/// The runner's message, with what a reader must know to understand its blame.
pub fn message(set: &ChangeSet<'_>, finding: &Finding) -> String {
    let mut message = finding.fault.message.clone();

    for remark in &finding.remarks {
        message = match remark {
            Remark::NothingRuns => format!("no test runs, with or without this change\n{message}"),
            Remark::NewAndUnsteady => format!("a new test that passes only sometimes: {message}"),
            Remark::Silenced => {
                "silenced: this test runs on the base and no longer counts, and the policy says `silenced: block`".to_owned()
            }
            Remark::Sampled { red, control } => format!("{message}\n{}", counts(*red, *control)),
            Remark::Wanders => {
                format!("every run is red, each time at another test; this time: {message}")
            }
            Remark::FailsDifferently { before } => {
                format!("{message}\nWithout this change it fails differently: {before}")
            }
            Remark::Moved { from } => format!("{message}\nThe same failure was at {from}."),
            Remark::SharesFault { with } => format!("{message}\n{with} has the same error."),
            Remark::UndoesMend { by } => {
                format!("{message}\nThe base fails this too, and {} mends it.", set.change(*by).name)
            }
            Remark::NeedsThisOrder => {
                format!("{message}\nIt fails only when the tests happen to run in this order.")
            }
            Remark::ComesFromBelow { .. } | Remark::BasePassedAt(_) | Remark::CulpritsConflict => message,
        };
    }

    message
}

fn counts(red: FailureCount, control: FailureCount) -> String {
    let repeats = text::count(red.runs, "repeat");
    let here = format!("It failed in {} of {repeats}", red.failures);
    if control.runs == 0 {
        return format!("{here}.");
    }

    format!(
        "{here}, and in {} of {} without the change.",
        control.failures, control.runs
    )
}

pub fn notes(set: &ChangeSet<'_>, findings: &[Finding]) -> Vec<String> {
    let mut by_kind: BTreeMap<&str, Vec<String>> = BTreeMap::new();
    for finding in findings {
        for remark in &finding.remarks {
            if let Some((kind, note)) = note(set, finding, remark) {
                by_kind.entry(kind).or_default().push(note);
            }
        }
    }

    let mut notes = Vec::new();
    for (kind, mut of_kind) in by_kind {
        of_kind.dedup();
        let left_out = of_kind.len().saturating_sub(NOTES_OF_A_KIND);
        notes.extend(of_kind.into_iter().take(NOTES_OF_A_KIND));
        if left_out > 0 {
            notes.push(format!("{left_out} more {kind}."));
        }
    }

    notes
}

/// The note, and the words with which others of its kind are counted.
fn note(set: &ChangeSet<'_>, finding: &Finding, remark: &Remark) -> Option<(&'static str, String)> {
    let id = &finding.id;
    let quote = |message: &str| text::shorten(message.trim(), QUOTED);

    Some(match remark {
        Remark::FailsDifferently { before } => (
            "old failures fail differently",
            format!(
                "`{id}` fails differently. Before: {}. Now: {}",
                quote(before),
                quote(&finding.fault.message)
            ),
        ),
        Remark::SharesFault { with } if finding.class == Class::PreExistingDebt => (
            "new tests meet an old error",
            if finding.fault.signature.cause.phase == Phase::Teardown {
                format!("`{id}` ends with the teardown error that `{with}` has on the base.")
            } else {
                format!(
                    "The body of `{id}` never ran: it meets the error that `{with}` has on the base."
                )
            },
        ),
        Remark::BasePassedAt(at) => (
            "tests passed on the base earlier",
            format!(
                "The base passed `{id}` at {} and fails it now. A change may have spoilt \
                 something outside the tree, such as a database.",
                time::iso(*at)
            ),
        ),
        Remark::ComesFromBelow { lower } => {
            let upper = set.names(&finding.culprits, None).join(" + ");
            let lower = &set.change(*lower).name;
            (
                "changes wait for one below them",
                format!(
                    "{upper} is stacked on {lower}, which fails by itself, and has to wait for it."
                ),
            )
        }
        Remark::CulpritsConflict => (
            "tests fail with changes that conflict",
            format!(
                "`{id}` fails with {}. They conflict with each other, so this blocks nobody until that is resolved.",
                set.names(&finding.culprits, None).join(" + ")
            ),
        ),
        _ => return None,
    })
}
