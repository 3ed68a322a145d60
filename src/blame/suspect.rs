//! A failure that is waiting for its blame, and how to recognise it in another run.

use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use super::fault::Fault;
use super::run::{Run, Seen};
use super::signature::{Cause, LineCounts};
use super::test_id::TestId;

#[derive(Debug, Clone)]
pub struct Suspect {
    pub id: TestId,
    pub fault: Fault,
    /// The fault's own cause, and any other that like runs of the red tree have given.
    causes: Vec<Cause>,
    /// Set if only some lines of the fault's text are in question.
    new_lines: Option<NewLines>,
    /// Set if `id` stands for all the variants of a test, because their own ids never come back.
    family: Option<Family>,
}

#[derive(Debug, Clone)]
struct NewLines {
    /// The lines that are accounted for.
    old: LineCounts,
    gained: LineCounts,
}

#[derive(Debug, Clone)]
struct Family {
    /// Members whose ids do come back. They are judged by themselves, so that an old failure of
    /// theirs excuses no other member.
    steady_members: Rc<HashSet<TestId>>,
    /// How many of the other members must fail for a run to show this failure.
    failing_members: usize,
}

impl Suspect {
    pub fn new(id: &TestId, fault: &Fault) -> Self {
        Self {
            id: id.clone(),
            fault: fault.clone(),
            causes: vec![fault.signature.cause.clone()],
            new_lines: None,
            family: None,
        }
    }

    /// Takes in the cause that a repeat of the red run gave. A service that is down may refuse one
    /// connection and let the next time out, and neither is more the test's failure than the other.
    pub fn learn_from(&mut self, repeat: &Run) {
        if let Some(fault) = repeat.fault(&self.id)
            && !self.causes.contains(&fault.signature.cause)
        {
            self.causes.push(fault.signature.cause.clone());
        }
    }

    /// The part of the failure that a control does not account for, if there is any. `steady` are
    /// the lines that the red tree always gives.
    pub fn beyond(&self, control: &LineCounts, steady: &LineCounts) -> Option<Self> {
        let mut old = control.clone();
        if let Some(lines) = &self.new_lines {
            old.unite(&lines.old);
        }

        let gained = steady.gained_over(&old);
        if gained.is_empty() {
            return None;
        }

        Some(Self {
            new_lines: Some(NewLines { old, gained }),
            ..self.clone()
        })
    }

    fn has_cause_of(&self, fault: &Fault) -> bool {
        self.causes.contains(&fault.signature.cause)
    }

    /// This failure, as the run shows it.
    pub fn fault_in<'r>(&self, run: &'r Run) -> Option<&'r Fault> {
        if let Some(family) = &self.family {
            let faults = self.failing_members(family, run);
            return faults
                .last()
                .copied()
                .filter(|_| faults.len() >= family.failing_members);
        }

        let fault = run.fault(&self.id)?;
        let has_the_lines = self
            .new_lines
            .as_ref()
            .is_none_or(|lines| LineCounts::of(&fault.signature.text).has_any(&lines.gained));
        (self.has_cause_of(fault) && has_the_lines).then_some(fault)
    }

    fn failing_members<'r>(&self, family: &Family, run: &'r Run) -> Vec<&'r Fault> {
        run.members(&self.id)
            .filter(|(id, _)| !family.steady_members.contains(*id))
            .filter_map(|(_, result)| result.fault())
            .filter(|fault| self.has_cause_of(fault))
            .collect()
    }

    pub fn fails_in(&self, run: &Run) -> bool {
        self.fault_in(run).is_some()
    }

    /// The test's failure in the run, if it has another cause. It may hide this one.
    pub fn other_fault_in<'r>(&self, run: &'r Run) -> Option<&'r Fault> {
        let fault = run.fault(&self.id)?;
        (self.family.is_none() && !self.has_cause_of(fault)).then_some(fault)
    }

    /// Whether the run had every chance to show this failure, and did not. A file or an exit code
    /// has no passing result of its own, so it only has to stop failing.
    pub fn passes_in(&self, run: &Run) -> bool {
        match run.seen(&self.id) {
            Seen::Passed => true,
            Seen::Absent => !self.is_a_test(),
            Seen::Failed => !self.fails_in(run) && self.other_fault_in(run).is_none(),
            Seen::Skipped | Seen::NotRun => false,
        }
    }

    pub fn is_a_test(&self) -> bool {
        self.fault.kind.is_of_a_test() && self.id.is_test()
    }

    pub fn is_a_family(&self) -> bool {
        self.family.is_some()
    }
}

/// Finds the ids that hold a random value. Such an id is missing from a second run of the same
/// tree, and new ids of the same test are there in its place.
#[derive(Default)]
pub struct RandomIds {
    /// For each family that was looked at, its steady members, or `None` if it has no random id.
    families: HashMap<TestId, Option<Rc<HashSet<TestId>>>>,
    handed_out: HashSet<(TestId, Cause)>,
}

impl RandomIds {
    /// The suspect itself, or its whole family if its id is random. `None` if that family was
    /// already given for another member with the same cause.
    pub fn steady_suspect(
        &mut self,
        suspect: Suspect,
        first: &Run,
        second: &Run,
    ) -> Option<Suspect> {
        if second.has(&suspect.id) || suspect.is_a_family() {
            return Some(suspect);
        }
        let Some(id) = suspect.id.family() else {
            return Some(suspect);
        };
        let known = self.families.entry(id.clone());
        let Some(steady_members) = known.or_insert_with(|| steady_members(&id, first, second))
        else {
            return Some(suspect);
        };

        let cause = suspect.fault.signature.cause.clone();
        if !self.handed_out.insert((id.clone(), cause)) {
            return None;
        }

        let whole = Suspect { id, ..suspect };
        let mut family = Family {
            steady_members: steady_members.clone(),
            failing_members: 0,
        };
        let in_first = whole.failing_members(&family, first).len();
        let in_second = whole.failing_members(&family, second).len();
        family.failing_members = in_first.min(in_second).max(1);

        Some(Suspect {
            family: Some(family),
            ..whole
        })
    }
}

fn steady_members(family: &TestId, first: &Run, second: &Run) -> Option<Rc<HashSet<TestId>>> {
    let members = || second.members(family).map(|(member, _)| member);
    if members().all(|member| first.has(member)) {
        return None;
    }

    let steady = members().filter(|member| first.has(member));
    Some(Rc::new(steady.cloned().collect()))
}
