//! Judges one candidate: alone, then with every sibling.

use serde::{Deserialize, Serialize};

use super::explain::Ledger;
use super::finding::{Class, Finding, Rules};
use super::run::{Fault, FaultKind, FullRun, Run, SUITE, Seen};
use super::waves::Planner;
use super::{Lab, Step, Subset, silenced, with_retry, without};
use crate::error::{Error, Result};
use crate::text;

#[derive(Debug, Clone, Default, Serialize)]
pub struct Question {
    pub candidate: usize,
    /// Those that merge with the candidate.
    pub siblings: Vec<usize>,
    pub rules: Rules,
    /// The candidate edits tests or their settings, so the base is run to see what it silences.
    pub edits_tests: bool,
    #[serde(skip)]
    pub fail_fast: bool,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Judgement {
    pub findings: Vec<Finding>,
    /// The trees that were run in full to reach the verdict.
    pub trees: Vec<Subset>,
    pub silenced: Vec<String>,
    pub suite_size: usize,
}

pub fn judge(lab: &mut dyn Lab, question: &Question) -> Result<Judgement> {
    with_retry(lab, |lab| attempt(lab, question))
}

fn attempt(lab: &mut dyn Lab, question: &Question) -> Step<Judgement> {
    let (candidate, solo_tree) = (question.candidate, vec![question.candidate]);
    let mut planner = Planner::new(candidate, &question.siblings);
    if !question.fail_fast {
        let base = question.edits_tests.then(Subset::new);
        let trees: Vec<Subset> = [solo_tree.clone()]
            .into_iter()
            .chain(planner.forecast(lab)?)
            .chain(base)
            .collect();
        lab.anticipate(&trees)?;
    }
    let solo = lab.full(&solo_tree, 0)?;
    accept_arguments(&solo)?;
    let mut ledger = Ledger::default();
    let mut judgement = Judgement {
        trees: vec![solo_tree.clone()],
        suite_size: solo.tests.len(),
        ..Judgement::default()
    };
    ledger.explain(lab, Some(candidate), &solo_tree, &solo)?;
    if solo.ran_no_test() {
        judgement.findings = accuse_of_running_nothing(ledger.close(), candidate, &solo);
        return Ok(judgement);
    }
    let is_blocked = |ledger: &Ledger| question.rules.verdict(&ledger.findings).blocks();
    let mut doubt = doubt_about(&solo);
    if !question.edits_tests
        && solo.failures().next().is_some()
        && let Some(base) = lab.full_if_known(&[])?
    {
        doubt = doubt.or_else(|| doubt_about_disciplines(&solo, &base));
    }
    if question.edits_tests && !(question.fail_fast && is_blocked(&ledger)) {
        let base = lab.full(&[], 0)?;
        judgement.silenced = silenced::by_candidate(lab, &base, &solo)?;
        for id in judgement
            .silenced
            .iter()
            .filter(|_| question.rules.silenced_blocks)
        {
            ledger.add(silenced_finding(id, candidate, &base, &solo));
        }
    }
    while !(question.fail_fast && is_blocked(&ledger))
        && let Some(tree) = planner.next_tree(lab)?
    {
        let run = lab.full(&tree, 0)?;
        let accused = ledger.explain(lab, Some(candidate), &tree, &run)?;
        let mut troublemakers: Vec<Subset> = accused
            .iter()
            .map(|culprits| without(culprits, candidate))
            .filter(|group| !group.is_empty())
            .collect();
        let tests_went_missing =
            !troublemakers.is_empty() && solo.exercised_ids().any(|id| !run.exercised(id));
        if troublemakers.is_empty() {
            troublemakers = silenced::silencing_siblings(lab, candidate, &tree, &solo, &run)?;
        }
        let is_empty_unaccountably =
            run.ran_no_test() && run.failures().all(|(id, _)| solo.fault(id).is_some());
        if troublemakers.is_empty() && (run.not_run() > 0 || is_empty_unaccountably) {
            doubt = doubt.or(doubt_about(&run));
        }
        planner.record(&tree, &troublemakers, tests_went_missing);
        judgement.trees.push(tree);
    }
    if !is_blocked(&ledger)
        && let Some(doubt) = doubt.or_else(|| doubt_about_debt(&ledger.findings))
    {
        return Err(doubt.into());
    }
    judgement.findings = ledger.close();
    Ok(judgement)
}

pub(super) fn accept_arguments(run: &Run) -> Result<()> {
    let refused = |said: &String| {
        Error::new(format!("pytest refused the arguments after `--`:\n{said}"))
            .hint("correct them; `pytest --help` lists the options")
    };
    run.refusal.as_ref().map(refused).map_or(Ok(()), Err)
}

fn see_log(log: Option<&String>) -> String {
    log.map(|path| format!("; the log is {path}"))
        .unwrap_or_default()
}

/// Why a run in which nothing blocks still proves nothing.
pub(super) fn doubt_about(run: &FullRun) -> Option<Error> {
    let log = see_log(run.log.as_ref());
    if run.nothing_passed() {
        let example = run
            .failures()
            .next()
            .map(|(id, fault)| format!(" ({id}: {})", fault.message))
            .unwrap_or_default();
        let cause = format!("no test passes, with or without the change{example}");
        return Some(Error::new(cause).hint(format!(
            "check that the services and packages that the tests need are there{log}"
        )));
    }
    let stopped = || {
        Error::new(format!(
            "{} never ran, because the suite kept crashing or timing out",
            text::count(run.not_run(), "test")
        ))
    };
    (run.not_run() > 0).then(|| {
        stopped().hint(format!(
            "mend the tests that crash, or raise --timeout{log}"
        ))
    })
}

/// One old failure gives the same exit code as a runner that stops half-way.
fn doubt_about_disciplines(solo: &Run, base: &Run) -> Option<Error> {
    let cause = format!(
        "the report of `{}` ends before the base's does, so its runner may have stopped early",
        solo.discipline_cut_short(base)?
    );
    Some(Error::new(cause).hint(format!(
        "mend the cases that fail on the base, so that its exit code tells{}",
        see_log(solo.log.as_ref())
    )))
}

pub(super) fn doubt_about_debt(findings: &[Finding]) -> Option<Error> {
    let finding = findings.iter().find(|finding| finding.is_inconclusive())?;
    let remedy = match finding.fault.kind {
        FaultKind::Timeout => "mend the base first, or raise --timeout",
        _ if super::run::needs_whole_suite(&finding.id) => "mend the base first",
        _ => {
            "mend the base first, have the discipline write a whole `junit` report, or give it `allow_debt: true`"
        }
    };
    let cause = format!(
        "{} fails on the base too, in a way that could hide a new fault: {}",
        finding.id, finding.fault.message
    );
    Some(Error::new(cause).hint(format!("{remedy}{}", see_log(finding.log.as_ref()))))
}

/// A tree that runs no test is blocked, even if the base runs none either.
fn accuse_of_running_nothing(
    mut findings: Vec<Finding>,
    candidate: usize,
    solo: &Run,
) -> Vec<Finding> {
    if findings
        .iter()
        .all(|finding| finding.class != Class::PytestCollectionError)
    {
        findings.retain(|finding| finding.id != SUITE);
        let why = solo
            .failures()
            .next()
            .map(|(_, fault)| fault.message.as_str())
            .unwrap_or_default();
        findings.push(Finding {
            id: SUITE.to_owned(),
            class: Class::PytestCollectionError,
            culprits: vec![candidate],
            fault: Fault::new(
                FaultKind::NothingRan,
                format!("no test runs, with or without this change\n{why}"),
            ),
            log: solo.log.clone(),
            evidence: vec![
                (Subset::new(), Seen::NotRun),
                (vec![candidate], Seen::NotRun),
            ],
        });
    }
    findings
}

pub(super) fn silenced_finding(id: &str, candidate: usize, base: &Run, solo: &Run) -> Finding {
    let file = id
        .split("::")
        .next()
        .filter(|file| file.ends_with(".py"))
        .map(str::to_owned);
    Finding {
        id: id.to_owned(),
        class: Class::PureWarriorBug,
        culprits: vec![candidate],
        fault: Fault {
            file,
            ..Fault::new(
                FaultKind::Test,
                "silenced: this test runs on the base and no longer counts, and the policy says `silenced: block`",
            )
        },
        log: solo.log.clone(),
        evidence: vec![
            (Subset::new(), base.seen(id)),
            (vec![candidate], solo.seen(id)),
        ],
    }
}
