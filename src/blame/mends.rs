//! Corrects the blame where the base is broken, one change mends it, and others break it again.

use std::collections::BTreeMap;

use super::change::{ChangeId, Combination};
use super::finding::{Evidence, Finding, Remark};
use super::investigation::RedRun;
use super::lab::{Attempt, Lab, Selection};
use super::restart::Step;
use super::run::Seen;
use super::steps::{self, Placed};
use super::suspect::Suspect;

/// How many changes of a batch are tried as a mend, where each try takes a full run.
const MOST_COSTLY_TRIES: usize = 10;

/// Where a change mends a failure of the base, the failure is no longer debt: it belongs to the
/// changes that bring it back.
pub fn look_past_mends(lab: &mut dyn Lab, red: RedRun<'_>, placed: &mut Placed) -> Step<()> {
    let mut mended: BTreeMap<ChangeId, Vec<Suspect>> = BTreeMap::new();

    for finding in std::mem::take(&mut placed.findings) {
        let suspect = red
            .run
            .fault(&finding.id)
            .filter(|_| is_plain_debt(&finding))
            .map(|fault| Suspect::new(&finding.id, fault));

        if let Some(suspect) = suspect
            && let Some(mend) = find_mend(lab, red, &suspect)?
        {
            mended.entry(mend).or_default().push(suspect);
        } else {
            placed.findings.push(finding);
        }
    }

    for (mend, suspects) in mended {
        let on_top = RedRun {
            floor: &Combination::only(mend),
            combination: &red.combination.without(mend),
            ..red
        };
        let mut found = steps::place_blame(lab, on_top, suspects)?;

        for finding in &mut found.findings {
            for evidence in &mut finding.evidence {
                evidence.combination = evidence.combination.with(mend);
            }
            if !finding.culprits.is_base() {
                let on_base = Evidence::new(&Combination::BASE, Seen::Failed);
                finding.evidence.insert(0, on_base);
                finding.remarks.push(Remark::UndoesMend { by: mend });
            }
        }
        placed.extend(found);
    }

    Ok(())
}

/// Debt that the base's own run shows under the same id.
fn is_plain_debt(finding: &Finding) -> bool {
    let is_indirect = |remark: &Remark| {
        matches!(
            remark,
            Remark::Moved { .. } | Remark::SharesFault { .. } | Remark::NeedsThisOrder
        )
    };

    finding.is_debt() && !finding.id.is_family() && !finding.remarks.iter().any(is_indirect)
}

fn find_mend(lab: &mut dyn Lab, red: RedRun<'_>, suspect: &Suspect) -> Step<Option<ChangeId>> {
    if red.combination.size() < 2 {
        return Ok(None);
    }
    if let Some(candidate) = red.candidate {
        let solo = lab.full(&Combination::only(candidate), Attempt::FIRST)?;
        return Ok(suspect.passes_in(&solo).then_some(candidate));
    }

    // A batch lands in spite of ordinary debt, so a mend is sought only where it could not.
    if !suspect.fault.kind.is_coarse() {
        return Ok(None);
    }
    for (tries, change) in red.combination.iter().enumerate() {
        let alone = Combination::only(change);
        let run = if !suspect.id.needs_full_run() {
            let selection = Selection::Alone([suspect.id.clone()].into());
            lab.targeted(&alone, &selection, Attempt::FIRST)?.0
        } else if tries < MOST_COSTLY_TRIES {
            lab.full(&alone, Attempt::FIRST)?.0
        } else {
            break;
        };

        if suspect.passes_in(&run) {
            return Ok(Some(change));
        }
    }

    Ok(None)
}
