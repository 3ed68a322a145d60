//! The refresh of all statuses: its batch, its budget, and what a pull request's job tells others.

use serde_json::json;

use crate::github::hub;
use crate::support::hub::{Fault, Hub};
use crate::support::library::*;
use crate::support::{Files, Ran};

/// Pull requests that have each had a job of their own, without siblings.
fn judged_alone(base: Files, changes: &[(&str, &str)]) -> Hub {
    let hub = Hub::new(library(base));
    for change in changes {
        let job = hub.pull_job(hub.open(&[*change]));
        job.preflight(&["ci", "--siblings", "none"]);
    }

    hub.repo.starts();
    hub.state().calls.clear();
    hub
}

fn refresh_in_a_batch(hub: &Hub) -> Ran {
    hub.push_job().preflight(&["ci", "--budget", "0"]).exits(0)
}

#[track_caller]
fn assert_status(hub: &Hub, number: usize, start: &str) {
    let status = hub.status(number);
    assert!(status.starts_with(start), "#{number}: {status}");
}

#[test]
fn a_merge_costs_one_run_and_a_quiet_hour_none() {
    let hub = judged_alone(&[], &[("a", ""), ("b", ""), BREAK_FINE]);
    hub.open(&[("never-judged", "")]);
    hub.land(&[HARMLESS]);

    refresh_in_a_batch(&hub).says("no time for an exact check");
    assert_eq!(hub.repo.starts(), 1);
    assert!(hub.state().calls.len() <= 3 * 4 + 5);
    assert_status(&hub, 1, "success green: passed in a batch");
    assert_eq!(hub.states(2), ["pending", "success", "pending", "success"]);
    assert_eq!(hub.states(3), ["pending", "failure"]);
    assert_status(&hub, 4, "pending waiting for an exact check");

    let posted = hub.state().statuses.len();
    hub.push_job()
        .preflight(&["ci", "--budget", "0", "--no-cache"])
        .exits(0);
    assert_eq!((hub.repo.starts(), hub.state().statuses.len()), (0, posted));

    hub.push_job().preflight(&["ci"]).exits(0);
    assert_status(&hub, 4, "success green: this change breaks nothing");
}

#[test]
fn an_exact_check_posts_only_if_it_differs_from_the_batch() {
    // The second one hides what the base has come to do to the first.
    let tolerant = (
        "lending/__init__.py",
        "from . import loans\nloans.DAYS = 14\n",
    );
    let hub = judged_alone(&[], &[LONGER_LOANS, tolerant]);
    hub.land(&[ADD_NOTICE]);

    hub.push_job().preflight(&["ci"]).exits(0);

    assert_eq!(hub.states(1)[2..], ["pending", "success", "failure"]);
    assert_eq!(hub.states(2)[2..], ["pending", "success"]);
}

#[test]
fn the_batch_blocks_whom_an_exact_check_would() {
    for (policy, older) in [
        ("{}", "failure"),
        ("siblings: {blocking: older}", "success"),
    ] {
        let hub = judged_alone(&[(".preflight.yml", policy)], &[LONGER_LOANS, ADD_NOTICE]);
        hub.land(&[HARMLESS]);

        refresh_in_a_batch(&hub);

        assert_status(&hub, 1, older);
        assert_status(
            &hub,
            2,
            "failure cross_wave_interaction in a batch: fails together with #1",
        );
    }
}

#[test]
fn a_labelled_pull_request_blocks_nobody_in_the_batch() {
    let hub = judged_alone(&[], &[LONGER_LOANS, ADD_NOTICE]);
    hub.edit(1, |pull| {
        pull["labels"] = json!([{"name": "preflight-ignore"}])
    });
    hub.land(&[HARMLESS]);

    refresh_in_a_batch(&hub);

    assert_status(&hub, 1, "failure");
    assert_status(&hub, 2, "success");
}

#[test]
fn rivals_get_a_tree_each_and_a_conflict_with_the_base_gets_none() {
    let rival = ("lending/loans.py", "DAYS = 28\n");
    let hub = judged_alone(&[], &[LONGER_LOANS, rival, ("docs.txt", "other\n")]);
    hub.land(&[HARMLESS]);

    refresh_in_a_batch(&hub);

    assert_eq!(hub.repo.starts(), 2);
    assert_status(&hub, 1, "success");
    assert_status(&hub, 2, "success");
    assert_status(&hub, 3, "failure merge_conflict");
}

#[test]
fn a_strict_policy_gets_no_pass_from_a_batch_that_lacks_a_sibling() {
    let hub = judged_alone(
        &[(".preflight.yml", "strict: true")],
        &[("a", ""), BREAK_FINE],
    );
    hub.land(&[HARMLESS]);

    refresh_in_a_batch(&hub);

    assert_status(&hub, 1, "pending waiting");
}

#[test]
fn check_runs_show_an_earlier_pass_too() {
    let hub = Hub::new(library(&[]));
    let job = hub.pull_job(hub.open(&[LONGER_LOANS]));
    job.preflight(&["ci", "--publish", "check"]).exits(0);
    hub.land(&[HARMLESS]);

    let args = ["wave", "--each", "--budget", "0", "--publish", "check"];
    hub.repo.preflight(&args).exits(0);

    let newest = hub.state().checks.pop().unwrap();
    assert_eq!(newest["conclusion"], "success");
    assert!(
        newest["output"]["title"]
            .as_str()
            .unwrap()
            .contains("in a batch")
    );
}

#[test]
fn a_wave_names_the_changes_that_its_budget_did_not_reach() {
    let repo = with_change(&[(".preflight.yml", "budget: 0")], &[HARMLESS]);
    let wave = ["wave", "--each", "--sibling", "mine", "--json"];

    let unreached = repo
        .preflight(&wave)
        .exits(0)
        .says("no time for an exact check of mine");
    assert_eq!(unreached.rows("changes", &["verdict"]), ["null"]);

    let reached = repo.preflight(&[&wave[..], &["--budget", "1000"]].concat());
    assert_eq!(reached.rows("changes", &["verdict"]), ["green"]);
}

#[test]
fn a_push_blocks_its_partner_and_its_fix_releases_it() {
    let hub = judged_alone(&[], &[LONGER_LOANS]);
    hub.pull_job(hub.open(&[ADD_NOTICE]))
        .preflight(&["ci"])
        .exits(1);
    assert_status(
        &hub,
        1,
        "failure cross_wave_interaction in a batch: fails together with #2",
    );

    let before = hub.head(2);
    hub.push(2, &[(ADD_NOTICE.0, "def test_notice():\n    pass\n")]);
    let mut event = hub.pull_event(2);
    event["before"] = json!(before);
    hub.job("pull_request", &event, "refs/pull/2/head")
        .preflight(&["ci"])
        .exits(0);

    assert_status(&hub, 1, "success green: passed in a batch with #2");
}

#[test]
fn exact_checks_start_with_old_failures_and_end_with_drafts() {
    let hub = Hub::new(library(&[]));
    hub.edit(hub.open(&[("draft", "")]), |pull| {
        pull["draft"] = json!(true)
    });
    hub.open(&[("ready", "")]);
    let red = hub.open(&[("red", "")]);
    let old_failure = json!({
        "sha": hub.head(red),
        "state": "failure",
        "context": "preflight",
        "description": "pure_warrior_bug: on an older base [0000000+000000]",
    });
    hub.state().statuses.push(old_failure);

    hub.push_job().preflight(&["ci"]).exits(0);

    let mut passes = hub.state().statuses.clone();
    passes.retain(|status| status["state"] == "success");
    let heads: Vec<&str> = passes
        .iter()
        .map(|status| status["sha"].as_str().unwrap())
        .collect();
    assert_eq!(heads, [3, 2, 1].map(|number| hub.head(number)));
}

#[test]
fn changelog_lines_share_a_tree_that_is_not_called_landable() {
    let hub = judged_alone(
        &[],
        &[("CHANGES", "none\none\n"), ("CHANGES", "none\ntwo\n")],
    );
    hub.land(&[HARMLESS]);

    let job = hub.push_job();
    let report = job
        .preflight(&["ci", "--budget", "0", "--json"])
        .exits(0)
        .json();

    assert_eq!((hub.repo.starts(), &report["landable"]), (1, &json!([])));
    assert_status(&hub, 1, "success");
    assert_status(&hub, 2, "success");
}

#[test]
fn a_partner_is_blocked_although_its_statuses_cannot_be_read() {
    let hub = judged_alone(&[], &[LONGER_LOANS]);
    hub.fail("GET /commits/", Fault::Status(422, vec![]), 9);

    let job = hub.pull_job(hub.open(&[ADD_NOTICE]));
    job.preflight(&["ci"]).exits(1);

    assert_status(&hub, 1, "failure cross_wave_interaction");
}

#[test]
fn one_pass_that_cannot_be_withdrawn_does_not_save_the_others() {
    let hub = judged_alone(&[], &[LONGER_LOANS, HARMLESS]);
    hub.land(&[(".preflight.yml", "no_such_key: 1")]);
    hub.fail("POST", Fault::Status(422, vec![]), 1);

    hub.push_job().preflight(&["ci"]).refuses("no_such_key");

    assert_eq!(hub.states(1)[2..], ["error"]);
    assert_eq!(hub.states(2)[2..], ["pending", "error"]);
}

#[test]
fn a_server_error_does_not_save_a_stale_check_run() {
    let hub = Hub::new(library(&[]));
    let job = hub.pull_job(hub.open(&[HARMLESS]));
    job.preflight(&["ci", "--publish", "check"]).exits(0);
    hub.make_fork(1, "NONE");
    hub.land(&[LONGER_LOANS]);

    // The first fault goes to the reading of the history.
    hub.fail("GET /commits/", Fault::Status(422, vec![]), 1);
    hub.fail("GET /commits/", Fault::Status(502, vec![]), 1);
    let args = ["ci", "--publish", "check"];
    hub.push_job().preflight(&args).exits(0);

    assert_eq!(hub.state().checks.pop().unwrap()["conclusion"], "cancelled");
}

#[test]
fn a_push_refreshes_stale_statuses_and_leaves_current_ones() {
    let hub = hub();
    hub.open(&[LONGER_LOANS]);
    hub.edit(hub.open(&[HARMLESS]), |pull| {
        pull["labels"] = json!([{"name": "preflight-ignore"}])
    });
    hub.pull_job(1).preflight(&["ci"]).exits(0);
    (0..2).for_each(|_| drop(hub.push_job().preflight(&["ci"]).exits(0)));
    assert_eq!([hub.states(1), hub.states(2)], [["pending", "success"]; 2]);
    hub.repo.commit(&[ADD_NOTICE]);
    hub.repo.git(&["push", "-q"]);
    hub.push_job().preflight(&["ci"]).exits(0);
    assert_eq!(hub.states(1), ["pending", "success", "pending", "failure"]);
}

/// Pull request 1 has passed, and then the base has come to break it.
fn hub_with_a_stale_pass(base: Files, publish: &str) -> Hub {
    let hub = Hub::new(library(base));
    hub.pull_job(hub.open(&[LONGER_LOANS]))
        .preflight(&["ci", "--publish", publish])
        .exits(0);
    hub.repo.commit(&[ADD_NOTICE]);
    hub.repo.git(&["push", "-q"]);
    hub
}

#[test]
fn pull_requests_are_judged_again_even_without_siblings() {
    let hub = hub_with_a_stale_pass(&[(".preflight.yml", "siblings: {source: none}")], "status");
    hub.push_job().preflight(&["ci"]).exits(0);
    assert_eq!(hub.states(1).pop().unwrap(), "failure");
}

#[test]
fn a_refresh_that_fails_leaves_no_stale_pass() {
    for (args, code) in [(&["--python", "/no/python"], 2), (&["--shard", "2/2"], 0)] {
        let hub = hub_with_a_stale_pass(&[], "status");
        let job = hub.push_job();
        job.preflight(&[&["ci", "--publish", "none"], &args[..]].concat())
            .exits(code);
        job.preflight(&["publish", &job.output("report")])
            .exits(code);
        assert_eq!(hub.states(1).pop().unwrap(), "pending");
    }
    let hub = hub_with_a_stale_pass(&[], "status,check");
    hub.announce(2, &"1".repeat(40));
    hub.push_job()
        .preflight(&["ci", "--publish", "status,check"])
        .refuses("#2");
    assert_eq!(
        (
            hub.states(1).pop().unwrap(),
            &hub.state().checks[1]["conclusion"]
        ),
        ("pending".into(), &json!("cancelled"))
    );
}

#[test]
fn a_refresh_whose_statuses_are_lost_fails() {
    let hub = hub_with_a_stale_pass(&[], "status");
    hub.state().is_read_only = true;
    hub.push_job()
        .preflight(&["ci"])
        .exits(0)
        .says("could not publish");
    hub.fail("POST", Fault::Status(422, vec![]), 9);
    hub.push_job()
        .preflight(&["ci"])
        .refuses("could not publish");
}

#[test]
fn a_new_target_branch_makes_a_pass_stale_and_a_strangers_pull_request_does_not() {
    let hub = hub();
    let job = hub.pull_job(hub.open(&[HARMLESS]));
    job.preflight(&["ci"]).exits(0);
    hub.make_fork(hub.open(&[LONGER_LOANS]), "NONE");
    hub.push_job().preflight(&["ci"]).exits(0);
    assert_eq!(hub.states(1), ["pending", "success"]);
    hub.edit(1, |pull| pull["base"]["ref"] = "release".into());
    job.preflight(&["ci"])
        .exits(0)
        .says("the target branch moved");
    assert_eq!(hub.states(1).pop().unwrap(), "pending");
}
