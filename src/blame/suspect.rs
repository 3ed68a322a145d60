//! A failure that is waiting for its blame, and how to recognise it in another run.

use std::collections::HashSet;

use super::fault::Fault;
use super::run::{Run, Seen};
use super::test_id::TestId;

#[derive(Debug, Clone)]
pub struct Suspect {
    pub id: TestId,
    pub fault: Fault,
    /// Set if `id` stands for all the variants of a test, because their own ids never come back.
    family: Option<Family>,
}

#[derive(Debug, Clone)]
struct Family {
    /// Members whose ids do come back. They are judged by themselves, so that an old failure of
    /// theirs excuses no other member.
    steady_members: HashSet<TestId>,
    /// How many of the other members must fail for a run to show this failure.
    failing_members: usize,
}

impl Family {
    fn count_failing(&self, family: &TestId, run: &Run) -> usize {
        run.members(family)
            .filter(|(id, result)| result.fault().is_some() && !self.steady_members.contains(*id))
            .count()
    }
}

impl Suspect {
    pub fn new(id: &TestId, fault: &Fault) -> Self {
        Self {
            id: id.clone(),
            fault: fault.clone(),
            family: None,
        }
    }

    /// An id that holds a random value is missing from a second run of the same tree, and new ids
    /// of the same test are there in its place. The whole family then becomes the suspect.
    pub fn with_steady_id(self, first: &Run, second: &Run) -> Self {
        if second.has(&self.id) {
            return self;
        }
        let Some(id) = self.id.family() else {
            return self;
        };
        if second.members(&id).all(|(member, _)| first.has(member)) {
            return self;
        }

        let members = second.members(&id).map(|(member, _)| member);
        let mut family = Family {
            steady_members: members
                .filter(|member| first.has(member))
                .cloned()
                .collect(),
            failing_members: 0,
        };
        let failing_in_both = family
            .count_failing(&id, first)
            .min(family.count_failing(&id, second));
        family.failing_members = failing_in_both.max(1);

        Self {
            id,
            fault: self.fault,
            family: Some(family),
        }
    }

    /// Whether the run shows this failure.
    pub fn fails_in(&self, run: &Run) -> bool {
        let Some(fault) = run.fault(&self.id) else {
            return false;
        };
        if !fault.kind.accounts_for(self.fault.kind) {
            return false;
        }

        match &self.family {
            Some(family) => family.count_failing(&self.id, run) >= family.failing_members,
            None => true,
        }
    }

    /// A test has to really pass. A file or an exit code has no passing result of its own, so it
    /// only has to stop failing.
    pub fn seen_in(&self, run: &Run) -> Seen {
        match run.seen(&self.id) {
            Seen::Absent if !self.is_a_test() => Seen::Passed,
            Seen::Failed if self.family.is_some() && !self.fails_in(run) => Seen::Passed,
            seen => seen,
        }
    }

    pub fn passes_in(&self, run: &Run) -> bool {
        self.seen_in(run) == Seen::Passed
    }

    pub fn is_a_test(&self) -> bool {
        self.fault.kind.is_of_a_test() && !self.id.needs_full_run()
    }
}
