//! Remembers judgements that pass, so that a repeat runs nothing even where a sibling is broken or a test is flaky.
//!
//! One that blocks or rests on debt is never reused: those failures must be seen again.

use crate::cache::key::{Fingerprint, Key};
use serde::{Deserialize, Serialize};

use crate::blame::check::{Judgement, Question};
use crate::blame::finding::Verdict;
use crate::blame::subset;
use crate::error::Result;
use crate::git::store::Merge;
use crate::lab::Bench;
use crate::sys::{self, DAY};

#[derive(Serialize, Deserialize)]
struct Stored {
    at: i64,
    judgement: Judgement,
}

pub fn judge(
    bench: &mut Bench<'_>,
    question: &Question,
    may_reuse: bool,
    judge: impl FnOnce(&mut Bench<'_>) -> Result<Judgement>,
) -> Result<Judgement> {
    let everyone = subset(
        question
            .siblings
            .iter()
            .copied()
            .chain([question.candidate]),
    );
    let mut merges = bench.composer.alone(&everyone)?;
    merges.push(bench.composer.compose(&everyone)?);
    let trees: Vec<_> = merges
        .into_iter()
        .map(Merge::clean)
        .map(|commit| commit.map(|commit| commit.tree))
        .collect();
    let merged_trees = Fingerprint::of(&trees);
    let asked = Fingerprint::of(question);
    let suite = bench.suite.fingerprint.clone();
    let base_tree = bench.composer.base.tree.clone();
    let key = Key::Judgement {
        suite: &suite,
        base_tree: &base_tree,
        merged_trees: &merged_trees,
        question: &asked,
    };
    let shelf = bench.suite.preparer.cache.results();
    if let Some(stored) = shelf.get::<Stored>(&key).filter(|_| may_reuse)
        && (stored.judgement.findings.is_empty() || sys::now() - stored.at < DAY)
    {
        bench.counts.cached += stored.judgement.trees.len();
        return Ok(stored.judgement);
    }
    // Whatever happens now, an older pass no longer stands.
    shelf.remove(&key)?;
    let stored = Stored {
        at: sys::now(),
        judgement: judge(bench)?,
    };
    if question.rules.verdict(&stored.judgement.findings) == Verdict::Green {
        shelf.put(&key, &stored)?;
    }
    Ok(stored.judgement)
}
