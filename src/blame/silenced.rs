//! Tests that stop running, because the candidate or a sibling skips, deselects or deletes them.

use std::collections::{HashMap, HashSet};

use super::probe::Probe;
use super::run::{Run, Seen, Selection, function_of};
use super::search::minimal_cause;
use super::{Lab, Step, Subset, subset, without};

/// What is left of an id when its test moves to another file or class, or its parameters are renumbered.
fn portable_name(id: &str) -> String {
    let function = function_of(id);
    let mut name = function.rsplit("::").next().unwrap_or(function).to_owned();
    let mut after_letter = false;
    for c in id[function.len()..].chars() {
        if !(after_letter && c.is_ascii_digit()) {
            name.push(c);
            after_letter = c.is_alphabetic() || c == '_';
        }
    }
    name
}

/// Tests of `before` that do not count in `after`, less those whose ids are random and never come back.
fn lost(
    lab: &mut dyn Lab,
    tree: &[usize],
    before: &Run,
    after: &Run,
    is_excused: impl FnMut(&&String) -> bool,
) -> Step<Vec<String>> {
    let mut is_excused = is_excused;
    let mut ids: Vec<String> = before
        .exercised_ids()
        .filter(|id| !after.exercised(id) && !is_excused(id))
        .cloned()
        .collect();
    let newcomers: HashSet<&str> = after
        .exercised_ids()
        .filter(|id| !before.tests.contains_key(*id))
        .map(|id| function_of(id))
        .collect();
    let may_be_random = |id: &String| function_of(id) != id && newcomers.contains(function_of(id));
    let doubtful: Vec<String> = ids.iter().filter(|id| may_be_random(id)).cloned().collect();
    if !doubtful.is_empty() {
        let again = lab.targeted(tree, &Selection::Alone(doubtful), 0)?;
        ids.retain(|id| !may_be_random(id) || again.tests.contains_key(id));
    }
    Ok(ids)
}

/// Tests that run on the base and not on the solo tree. One that moved is not among them.
pub(super) fn by_candidate(lab: &mut dyn Lab, base: &Run, solo: &Run) -> Step<Vec<String>> {
    let mut arrivals: HashMap<String, usize> = HashMap::new();
    for id in solo
        .exercised_ids()
        .filter(|id| !base.tests.contains_key(*id))
    {
        *arrivals.entry(portable_name(id)).or_default() += 1;
    }
    lost(lab, &[], base, solo, |id| match solo.seen(id) {
        // Already reported, as a failure or as the collection error that keeps it from running.
        Seen::NotRun | Seen::Failed => true,
        Seen::Absent => arrivals
            .get_mut(&portable_name(id))
            .is_some_and(|left| std::mem::replace(left, left.saturating_sub(1)) > 0),
        _ => false,
    })
}

/// The same, for a caller that has run nothing yet.
pub fn by_change(lab: &mut dyn Lab, change: usize) -> crate::error::Result<Vec<String>> {
    super::with_retry(lab, |lab| {
        let (base, solo) = (lab.full(&[], 0)?, lab.full(&[change], 0)?);
        by_candidate(lab, &base, &solo)
    })
}

/// The groups of siblings in `tree` that stop tests of the solo tree from running.
pub(super) fn silencing_siblings(
    lab: &mut dyn Lab,
    candidate: usize,
    tree: &[usize],
    solo: &Run,
    wave: &Run,
) -> Step<Vec<Subset>> {
    let mut siblings = without(tree, candidate);
    if siblings.len() < 2 {
        return Ok(Vec::new());
    }
    let ids = lost(lab, &[candidate], solo, wave, |_| false)?;
    if ids.is_empty() {
        return Ok(Vec::new());
    }
    let mut probe = Probe::new(lab, ids.clone());
    let with_candidate = |part: &[usize]| subset(part.iter().copied().chain([candidate]));
    let alone = probe.alone(&[candidate], 0)?;
    let mut silences = |part: &[usize]| {
        let tree = with_candidate(part);
        let run = probe.alone(&tree, 0)?;
        Ok(probe.lab.merges(&tree)?
            && ids
                .iter()
                .any(|id| alone.exercised(id) && !run.exercised(id)))
    };
    let mut groups = Vec::new();
    while silences(&siblings)? {
        let group = minimal_cause(&siblings, None, &mut silences)?;
        let Some(&last) = group.last() else { break };
        siblings = without(&siblings, last);
        groups.push(group);
    }
    if groups.is_empty() {
        // The tests are lost only among the others, as when an earlier test sets what they skip on.
        let lost_in_full = |part: &[usize]| {
            let run = probe.full(&with_candidate(part), 0)?;
            Ok(!run.tests.is_empty() && ids.iter().any(|id| !run.exercised(id)))
        };
        groups.extend(
            Some(minimal_cause(&siblings, None, lost_in_full)?).filter(|group| !group.is_empty()),
        );
    }
    Ok(groups)
}
