//! The runs that a check saves: prose, the budget and `--plan`.

use crate::support::library::*;

#[test]
fn a_conflict_in_prose_costs_no_tree_and_still_keeps_changes_from_landing_together() {
    let repo = with_change(&[], &[HARMLESS]);
    repo.branch("pr/1", &[("CHANGES", "longer loans\n"), LONGER_LOANS]);
    repo.branch("pr/2", &[("CHANGES", "a word\n")]);

    let ran = repo.check(&["--sibling", "pr/*"]).exits(0);
    assert_eq!(ran.rows("siblings", &["status"]), ["tested", "tested"]);
    assert_eq!(repo.starts(), 2);

    let ran = repo.preflight(&["wave", "--sibling", "pr/*", "--json"]);
    assert_eq!(
        ran.rows("changes", &["status"]),
        ["landable", "conflicts_with_sibling"]
    );
}

#[test]
fn a_failure_of_changes_that_conflict_blocks_nobody() {
    let repo = with_change(&[], &[HARMLESS]);
    repo.branch("pr/1", &[("CHANGES", "longer loans\n"), LONGER_LOANS]);
    repo.branch("pr/2", &[("CHANGES", "a notice\n"), ADD_NOTICE]);

    let ran = repo.check(&["--sibling", "pr/*", "--strict"]).exits(0);

    assert!(ran.failures().is_empty());
    ran.says("They conflict with each other");
}

#[test]
fn the_plan_follows_the_budget_and_the_cache_and_runs_nothing() {
    let repo = with_change(&[], &[HARMLESS]);
    repo.branch("pr/1", &[LONGER_LOANS]);
    repo.branch("pr/2", &[("lending/loans.py", "DAYS = 28\n")]);
    let plan = |budget| {
        let plan = repo
            .check(&["--sibling", "pr/*", "--budget", budget, "--plan"])
            .exits(0)
            .json();
        [&plan["plan"]["full"], &plan["plan"]["cached"]].map(|count| count.as_u64().unwrap())
    };

    assert_eq!((plan("0"), plan("999"), repo.starts()), ([2, 0], [3, 0], 0));

    let ran = repo.check(&["--sibling", "pr/*", "--budget", "0"]).exits(0);
    assert_eq!(ran.rows("siblings", &["status"]), ["tested", "skipped"]);
    assert_eq!(plan("999"), [1, 2]);
}
