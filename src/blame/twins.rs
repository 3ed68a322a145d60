//! Recognises a failure that a control has under another id. That failure is its twin.

use std::collections::{HashMap, HashSet};

use super::fault::Fault;
use super::finding::Remark;
use super::run::{Run, Seen};
use super::signature::{Phase, Signature, TextForm};
use super::test_id::{RunnerId, TestId};

pub struct Twin<'r> {
    pub id: &'r TestId,
    pub fault: &'r Fault,
    pub kinship: Kinship,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kinship {
    /// The twin's failure is gone, and this one is there in its place.
    Moved,
    /// Both fail in something that they share, such as a fixture or an imported module.
    SharedFault,
}

impl Twin<'_> {
    pub fn remark(&self) -> Remark {
        let twin = self.id.clone();
        match self.kinship {
            Kinship::Moved => Remark::Moved { from: twin },
            Kinship::SharedFault => Remark::SharesFault { with: twin },
        }
    }
}

fn can_be_shared(fault: &Fault) -> bool {
    matches!(
        fault.signature.cause.phase,
        Phase::Import | Phase::Setup | Phase::Teardown
    )
}

/// The failures of a run that may have a twin although no test has moved. It takes a full run of
/// the control to know, so this is asked first.
pub fn with_shared_faults(run: &Run) -> HashSet<&TestId> {
    let mut sharers: HashMap<&Signature, Vec<&TestId>> = HashMap::new();
    for (id, fault) in run.failures().filter(|(_, fault)| can_be_shared(fault)) {
        sharers.entry(&fault.signature).or_default().push(id);
    }

    // A fixture of the whole session is torn down once, after whichever test comes last.
    sharers
        .into_iter()
        .filter(|(signature, ids)| ids.len() > 1 || signature.cause.phase == Phase::Teardown)
        .flat_map(|(_, ids)| ids)
        .collect()
}

/// The twin of each failure of `run` that has one on `control`.
pub fn find<'r>(run: &'r Run, control: &'r Run) -> HashMap<&'r TestId, Twin<'r>> {
    let vanished: Vec<_> = only_in(control, run).collect();
    let mut pairing = Pairing {
        run,
        control,
        vanished_by_text: HashMap::new(),
        vanished_by_name: HashMap::new(),
        taken: HashSet::new(),
    };
    for &(id, fault) in vanished.iter().rev() {
        let text = fault.signature.without_function();
        pairing
            .vanished_by_text
            .entry(text)
            .or_default()
            .push((id, fault));
        pairing
            .vanished_by_name
            .entry(id.portable_name())
            .or_default()
            .push((id, fault));
    }

    let shared: HashMap<&Signature, (&TestId, &Fault)> = control
        .failures()
        .filter(|(_, fault)| can_be_shared(fault))
        .map(|(id, fault)| (&fault.signature, (id, fault)))
        .collect();

    let mut twins = HashMap::new();
    for (id, fault) in only_in(run, control) {
        let twin = pairing.claim(id, fault).or_else(|| {
            let &(id, fault) = shared.get(&fault.signature)?;
            let kinship = Kinship::SharedFault;
            Some(Twin { id, fault, kinship })
        });

        if let Some(twin) = twin.filter(|twin| are_akin(twin.id.runner(), id.runner())) {
            twins.insert(id, twin);
        }
    }

    twins
}

/// A test can move from one project to another, but not into or out of a discipline.
fn are_akin(one: RunnerId, other: RunnerId) -> bool {
    one == other || matches!((one, other), (RunnerId::Suite(_), RunnerId::Suite(_)))
}

/// The failures of `run` that `other` lacks under the same id. A row that was renumbered may have
/// taken the id of another row that fails.
fn only_in<'r>(run: &'r Run, other: &'r Run) -> impl Iterator<Item = (&'r TestId, &'r Fault)> {
    run.failures().filter(|(id, fault)| {
        let same_id = other.fault(id).map(|other| &other.signature.cause);
        !id.is_whole_runner() && same_id != Some(&fault.signature.cause)
    })
}

type Failure<'r> = (&'r TestId, &'r Fault);

/// Pairs new failures with vanished ones, one to one, so that an old failure excuses only itself.
struct Pairing<'r> {
    run: &'r Run,
    control: &'r Run,
    vanished_by_text: HashMap<(Phase, &'r str, &'r str), Vec<Failure<'r>>>,
    vanished_by_name: HashMap<String, Vec<Failure<'r>>>,
    taken: HashSet<&'r TestId>,
}

impl<'r> Pairing<'r> {
    fn claim(&mut self, id: &TestId, fault: &'r Fault) -> Option<Twin<'r>> {
        let same_text = self
            .vanished_by_text
            .get(&fault.signature.without_function());
        let same_name = self.vanished_by_name.get(&id.portable_name());

        // A test that kept its name may say something else in each run, as it could in its old place.
        let namesakes = same_name.into_iter().flatten().rev().filter(|(_, old)| {
            let (old, new) = (&old.signature, &fault.signature);
            new.form == TextForm::Message
                && (old.cause.phase, &old.cause.exception)
                    == (new.cause.phase, &new.cause.exception)
        });
        let namesakes = namesakes.filter(|(old, _)| !old.is_numbered() && self.is_gone(old));

        let &(old, old_fault) = same_text
            .into_iter()
            .flatten()
            .rev()
            .chain(namesakes)
            .find(|(old, _)| !self.taken.contains(old) && self.can_have_become(old, id, fault))?;

        self.taken.insert(old);
        Some(Twin {
            id: old,
            fault: old_fault,
            kinship: Kinship::Moved,
        })
    }

    fn is_gone(&self, old: &TestId) -> bool {
        self.run.seen(old) == Seen::Absent
    }

    /// A test that was mended, beside a new one that fails alike, has not moved.
    fn can_have_become(&self, old: &TestId, new: &TestId, fault: &Fault) -> bool {
        let is_new = self.control.seen(new) == Seen::Absent;
        let is_last_teardown = fault.signature.cause.phase == Phase::Teardown;

        (is_new && self.is_gone(old)) || is_last_teardown || self.is_renumbered(old, new)
    }

    /// Rows are numbered by their position, so adding or removing one renumbers those after it.
    fn is_renumbered(&self, old: &TestId, new: &TestId) -> bool {
        let Some(family) = new.family() else {
            return false;
        };

        new.is_numbered()
            && old.portable_name() == new.portable_name()
            && self.run.family_size(&family) != self.control.family_size(&family)
    }
}
