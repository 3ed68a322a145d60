//! Turns a finding into the failure of a report, with names in place of ids.

use super::change::Uncommitted;
use super::change_set::{CANDIDATE, ChangeSet, Landing};
use super::remarks;
use super::report::{Failure, Observation};
use crate::blame::finding::{Finding, Remark};
use crate::blame::{ChangeId, Combination, RunnerId};
use crate::text::escape;

/// Whether the failure blocks is for the caller to set.
pub fn describe(set: &ChangeSet<'_>, finding: &Finding, candidate: Option<ChangeId>) -> Failure {
    let evidence = finding.evidence.iter().map(|evidence| Observation {
        changes: set.names(&evidence.combination, candidate),
        result: evidence.seen,
        message: evidence.other_failure.clone(),
    });
    let fault = &finding.fault;
    let traceback = fault.traceback.as_ref().unwrap_or(&fault.message);

    Failure {
        id: finding.id.to_string(),
        class: finding.class,
        culprits: set.names(&culprits_of(finding), candidate),
        file: file_of(finding),
        line: fault.line,
        message: remarks::message(set, finding),
        traceback: Some(traceback.clone()),
        blocks: false,
        evidence: evidence.collect(),
        log: finding.log.clone(),
        reproduce: command_to_reproduce(set, &finding.culprits, candidate),
    }
}

/// A failure that comes from lower down in a stack belongs to that lower change.
pub fn culprits_of(finding: &Finding) -> Combination {
    match finding.lower_culprit() {
        Some(lower) => Combination::only(lower),
        None => finding.culprits.clone(),
    }
}

/// A silenced test has no failure to point at, so it is shown in its own file.
fn file_of(finding: &Finding) -> Option<String> {
    let is_of_suite = matches!(finding.id.runner(), RunnerId::Suite(_));
    if is_of_suite && finding.remarks.contains(&Remark::Silenced) {
        return Some(finding.id.group().to_owned());
    }

    finding.fault.file.clone()
}

/// The command that judges just the culprits again, and keeps their tree.
fn command_to_reproduce(
    set: &ChangeSet<'_>,
    culprits: &Combination,
    candidate: Option<ChangeId>,
) -> Option<String> {
    let mut words = words_to_judge(set, "check", culprits, candidate)?;
    words.push("--keep".to_owned());
    words.extend(["--seed".to_owned(), set.seed.0.to_string()]);
    words.extend(set.gate.options.repeatable());

    Some(escape::shell_line(&words))
}

/// `None` for a failure that no change is blamed for.
pub fn command_to_explain(
    set: &ChangeSet<'_>,
    finding: &Finding,
    candidate: ChangeId,
) -> Option<String> {
    if !finding.is_blamed() {
        return None;
    }

    let mut words = words_to_judge(set, "explain", &finding.culprits, Some(candidate))?;
    words.extend(set.gate.options.repeatable());
    Some(escape::shell_line(&words))
}

/// The start of a command line that judges just the culprits.
fn words_to_judge(
    set: &ChangeSet<'_>,
    command: &str,
    culprits: &Combination,
    candidate: Option<ChangeId>,
) -> Option<Vec<String>> {
    let judged = match candidate {
        Some(candidate) if culprits.is_base() || culprits.contains(candidate) => candidate,
        _ => first_to_judge(set, culprits)?,
    };

    let mut words = vec!["preflight".to_owned(), command.to_owned()];
    words.extend_from_slice(&set.change(judged).as_candidate);
    words.extend(["--base".to_owned(), base_to_reproduce_on(set)?]);

    let siblings = culprits.without(judged);
    if siblings.is_base() {
        words.extend(["--siblings".to_owned(), "none".to_owned()]);
    }
    for sibling in siblings.iter() {
        words.extend(["--sibling".to_owned(), set.change(sibling).as_sibling()]);
    }

    Some(words)
}

/// Only a candidate with a worktree can bring `--dirty` into the command, so that one is preferred.
fn first_to_judge(set: &ChangeSet<'_>, culprits: &Combination) -> Option<ChangeId> {
    let is_uncommitted = |id: &ChangeId| set.change(*id).uncommitted == Uncommitted::Included;

    let first = culprits.iter().next();
    culprits.iter().find(is_uncommitted).or(first)
}

/// Where the candidate replaces the base, the fork point keeps the dropped commits out of the merge.
fn base_to_reproduce_on(set: &ChangeSet<'_>) -> Option<String> {
    if set.landing == Landing::Merge {
        let as_given = set.gate.options.base.as_ref();
        return Some(as_given.unwrap_or(&set.base.name).clone());
    }

    let fork_point = set
        .gate
        .repo()
        .merge_base(&set.base.commit.id, &set.change(CANDIDATE).commit)
        .ok()??;
    Some(fork_point.to_string())
}
