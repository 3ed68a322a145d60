//! Remembers judgements that do not block, so that a repeat runs nothing even if a sibling is broken
//! or a test is flaky. A judgement that blocks is never reused: its failures must be seen again.

use serde::{Deserialize, Serialize};

use super::blind_spots::RunSummary;
use crate::blame::check::{self, Judgement, Question};
use crate::blame::finding::Class;
use crate::blame::{Combination, Lab};
use crate::cache::key::{Fingerprint, Key};
use crate::environment::dependencies::Dependencies;
use crate::error::Result;
use crate::git::TreeId;
use crate::lab::{Reuse, ScratchLab};
use crate::sys::{self, DAY};

const HOUR: i64 = 60 * 60;

#[derive(Serialize, Deserialize)]
pub struct Judged {
    /// In seconds since the Unix epoch.
    made_at: i64,
    pub judgement: Judgement,
    /// The first run behind it, which is that of the candidate alone.
    pub first_run: Option<RunSummary>,
}

impl Judged {
    /// A failure may have a cause outside the tree, so a judgement that excused one lasts a day.
    /// Debt may come from an outage that hides a new failure, and lasts an hour.
    fn still_holds(&self) -> bool {
        let findings = &self.judgement.findings;
        let age = sys::now() - self.made_at;

        if findings
            .iter()
            .any(|finding| finding.class == Class::PreExistingDebt)
        {
            return age < HOUR;
        }
        findings.is_empty() || age < DAY
    }
}

pub fn judge(lab: &mut ScratchLab<'_>, question: &Question) -> Result<Judged> {
    let key = Key::Judgement {
        merged_trees: &merged_trees(lab, question)?,
        suite: &lab.suite.fingerprint.clone(),
        base_tree: &lab.composer.base.tree.clone(),
        question: &Fingerprint::of(question),
    };
    let cache = lab.suite.preparer.cache.results();

    if lab.reuse() == Reuse::EarlierRuns
        && lab.suite.uncacheable_runners().is_empty()
        && let Some(mut stored) = cache.get::<Judged>(&key)
        && stored.still_holds()
    {
        log::info!("the same trees passed before, so the verdict comes from the cache");
        lab.count_as_cached(stored.judgement.tested.len());
        if let Some(run) = &mut stored.first_run {
            run.is_reused = true;
        }
        return Ok(stored);
    }

    // Whatever happens now, an older pass no longer stands.
    cache.remove(&key)?;
    let judgement = check::judge(lab, question)?;
    let first_run = match judgement.tested.first() {
        Some(combination) => lab.full_if_known(combination)?,
        None => None,
    };
    let stored = Judged {
        made_at: sys::now(),
        judgement,
        first_run: first_run.map(|run| RunSummary::of(&run)),
    };

    let judgement = &stored.judgement;
    let is_whole = judgement.doubt.is_none() && judgement.unreached.is_empty();
    if is_whole && !question.rules.verdict(&judgement.findings).blocks() {
        cache.put(&key, &stored)?;
    }
    Ok(stored)
}

/// Stands for the tree of each change on the base, and of all of them together.
fn merged_trees(lab: &mut ScratchLab<'_>, question: &Question) -> Result<Fingerprint> {
    let everyone = Combination::only(question.candidate).with_all(&question.siblings);
    let mut merges = lab.composer.solos(everyone.changes())?;
    merges.push(lab.composer.pack(&everyone)?);

    let trees: Vec<Option<TreeId>> = merges
        .into_iter()
        .map(|merge| Some(merge.clean()?.tree))
        .collect();

    // The same trees give other results with other packages.
    let layers = lab
        .fit(&Combination::only(question.candidate))?
        .ok()
        .and_then(|fit| fit.fingerprint());
    let differences = lab
        .suite
        .preparer
        .dependencies
        .as_ref()
        .map(Dependencies::fingerprint);
    Ok(Fingerprint::of(&(trees, layers, differences)))
}
