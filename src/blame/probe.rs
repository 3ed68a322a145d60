//! Experiments on a group of failing tests. Every run selects the whole group, so its tests share the cost.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use super::run::{
    Fault, FullRun, Run, Seen, Selection, TargetedRun, family_of, needs_whole_suite, parent_of,
};
use super::{Lab, Step, Subset};

/// A failure that is waiting for its blame.
#[derive(Debug, Clone)]
pub struct Suspect {
    pub id: String,
    pub fault: Fault,
    family: Option<Family>,
}

/// The members of a test whose ids differ from run to run.
#[derive(Debug, Clone)]
struct Family {
    /// Members whose ids do come back. They are judged by themselves, so their debt excuses no other.
    steady: HashSet<String>,
    failing: usize,
}

impl Family {
    fn failing_in(&self, run: &Run, id: &str) -> usize {
        run.members(id)
            .filter(|(_, member, result)| result.has_failed() && !self.steady.contains(*member))
            .count()
    }
}

impl Suspect {
    pub fn new(id: &str, fault: &Fault) -> Self {
        Self {
            id: id.to_owned(),
            fault: fault.clone(),
            family: None,
        }
    }

    /// An id with a random value in it never comes back, so the newcomers of a second run stand in for it.
    pub fn with_steady_id(self, first: &Run, again: &Run) -> Self {
        let has_newcomer = |id: &String| {
            again
                .members(id)
                .any(|(_, member, _)| !first.tests.contains_key(member))
        };
        let Some(id) =
            family_of(&self.id).filter(|id| again.find(&self.id).is_none() && has_newcomer(id))
        else {
            return self;
        };
        let returned = again.members(&id).map(|(_, member, _)| member.clone());
        let mut family = Family {
            steady: returned.filter(|id| first.tests.contains_key(id)).collect(),
            failing: 0,
        };
        family.failing = family
            .failing_in(first, &id)
            .min(family.failing_in(again, &id))
            .max(1);
        Self {
            id,
            family: Some(family),
            ..self
        }
    }

    pub fn fails_in(&self, run: &Run) -> bool {
        run.fault(&self.id)
            .is_some_and(|fault| fault.kind.accounts_for(self.fault.kind))
            && self
                .family
                .as_ref()
                .is_none_or(|family| family.failing_in(run, &self.id) >= family.failing)
    }

    /// A test must really pass; a file or an exit code only has to stop failing.
    pub fn seen_in(&self, run: &Run) -> Seen {
        match run.seen(&self.id) {
            Seen::Absent if !self.fault.kind.is_of_a_test() || needs_whole_suite(&self.id) => {
                Seen::Passed
            }
            Seen::Failed if self.family.is_some() && !self.fails_in(run) => Seen::Passed,
            seen => seen,
        }
    }
}

pub struct Probe<'a> {
    pub lab: &'a mut dyn Lab,
    ids: Vec<String>,
    selection: Selection,
    alone: HashMap<(Subset, usize), TargetedRun>,
    full: HashMap<(Subset, usize), FullRun>,
    contexts: HashMap<(Subset, u16, usize), TargetedRun>,
}

impl<'a> Probe<'a> {
    pub fn new(lab: &'a mut dyn Lab, ids: Vec<String>) -> Self {
        let selection = Selection::Alone(ids.clone());
        Self {
            lab,
            ids,
            selection,
            alone: HashMap::new(),
            full: HashMap::new(),
            contexts: HashMap::new(),
        }
    }

    /// Says which tests later runs in context must reach; they stop after the last of them.
    pub fn focus(&mut self, ids: Vec<String>) {
        self.ids = ids;
        self.contexts.clear();
    }

    /// A subset that does not merge has no results, so nothing fails on it.
    pub fn alone(&mut self, tree: &[usize], attempt: usize) -> Step<TargetedRun> {
        let key = (tree.to_vec(), attempt);
        if !self.alone.contains_key(&key) {
            let run = if self.lab.merges(tree)? {
                self.lab.targeted(tree, &self.selection, attempt)?
            } else {
                TargetedRun(Arc::default())
            };
            self.alone.insert(key.clone(), run);
        }
        Ok(self.alone[&key].clone())
    }

    pub fn full(&mut self, tree: &[usize], attempt: usize) -> Step<FullRun> {
        let key = (tree.to_vec(), attempt);
        if !self.full.contains_key(&key) {
            let run = if self.lab.merges(tree)? {
                self.lab.full(tree, attempt)?
            } else {
                FullRun(Arc::default())
            };
            self.full.insert(key.clone(), run);
        }
        Ok(self.full[&key].clone())
    }

    /// How often the suspect has failed alone, on any tree.
    pub fn failures_alone(&self, suspect: &Suspect) -> usize {
        self.alone
            .values()
            .filter(|run| suspect.fails_in(run))
            .count()
    }

    /// Runs the suspect after the tests that came before it in the tree's full run.
    pub fn in_context(
        &mut self,
        tree: &[usize],
        suspect: &Suspect,
        attempt: usize,
    ) -> Step<Arc<Run>> {
        let original = self.full(tree, 0)?;
        let process = match original
            .find(parent_of(&suspect.id))
            .or(original.find(&suspect.id))
        {
            Some((_, result)) if !needs_whole_suite(&suspect.id) => result.process,
            _ => return Ok(self.full(tree, attempt + 1)?.0),
        };
        // A discipline always runs whole, so alone is its context. The offset keeps these attempts apart.
        let Some(process) = process else {
            return Ok(self.alone(tree, 100 + attempt)?.0);
        };
        let key = (tree.to_vec(), process, attempt);
        if !self.contexts.contains_key(&key) {
            let in_process = |id: &String| {
                original
                    .find(parent_of(id))
                    .filter(|(_, result)| result.process == Some(process))
            };
            let last = self
                .ids
                .iter()
                .chain([&suspect.id])
                .filter_map(in_process)
                .map(|(at, _)| at)
                .max()
                .unwrap_or(0);
            let before =
                original.tests.iter().take(last + 1).filter(|(id, result)| {
                    result.process == Some(process) && !needs_whole_suite(id)
                });
            let selection = Selection::InContext(before.map(|(id, _)| id.clone()).collect());
            self.contexts
                .insert(key.clone(), self.lab.targeted(tree, &selection, attempt)?);
        }
        Ok(self.contexts[&key].0.clone())
    }
}
