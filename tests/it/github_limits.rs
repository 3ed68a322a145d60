//! Stacks, other merge queues, and the limits that GitHub sets.

use serde_json::json;

use crate::support::hub::{Hub, TOKEN};
use crate::support::library::*;

fn hub() -> Hub {
    Hub::new(library(&[]))
}

/// Opens a pull request on the branch of another one.
fn open_above(hub: &Hub, lower: usize, change: (&str, &str)) -> usize {
    let (upper, base) = (hub.open(&[]), format!("topic-{lower}"));
    hub.repo
        .git(&["branch", "-f", &format!("topic-{upper}"), &base]);

    hub.push(upper, &[change]);
    hub.edit(upper, |pull| pull["base"]["ref"] = json!(base));
    upper
}

#[test]
fn a_stack_is_judged_and_renewed_on_the_branch_that_it_lands_on() {
    let hub = hub();
    let upper = open_above(&hub, hub.open(&[HARMLESS]), LONGER_LOANS);
    hub.pull_job(upper).preflight(&["ci"]).exits(0);
    assert_eq!(hub.states(upper), ["pending", "success"]);

    hub.land(&[ADD_NOTICE]);
    hub.push_job().preflight(&["ci", "--budget", "0"]).exits(0);

    assert!(hub.status(upper).starts_with("failure pure_warrior_bug"));
}

#[test]
fn the_upper_part_is_judged_with_the_newest_commits_below_it() {
    let hub = hub();
    let upper = open_above(&hub, hub.open(&[HARMLESS]), LONGER_LOANS);
    hub.push(1, &[ADD_NOTICE]);

    let checked = hub
        .pull_job(upper)
        .preflight(&["ci", "--siblings", "none", "--json"]);

    assert_eq!(
        checked.failures(),
        [format!("pure_warrior_bug {NOTICE} #2")]
    );
}

#[test]
fn another_queues_entry_has_no_siblings_and_is_none() {
    let hub = hub();
    hub.open(&[LONGER_LOANS]);
    hub.open(&[ADD_NOTICE]);
    let entry = hub.open(&[]);
    hub.repo.git(&["checkout", "-q", "topic-3"]);
    hub.repo
        .git(&["merge", "-q", "--no-ff", "--no-edit", "topic-1"]);
    hub.push(entry, &[]);

    hub.pull_job(entry).preflight(&["ci"]).exits(0);

    let other = hub.pull_job(2).preflight(&["ci", "--json"]).exits(1);
    assert_eq!(other.rows("siblings", &["status"]), ["tested", "skipped"]);
}

#[test]
fn a_push_to_a_queues_branch_is_judged_alone_unless_it_is_a_pull_requests() {
    let hub = hub();
    hub.open(&[ADD_NOTICE]);
    let push = |branch: &str| {
        let reference = format!("refs/heads/{branch}");
        hub.repo.git(&["push", "-q", "origin", branch]);

        let event = json!({
            "ref": reference,
            "after": hub.repo.git(&["rev-parse", branch]),
            "repository": {"default_branch": "main"},
        });
        hub.job("push", &event, &reference).preflight(&["ci"])
    };

    let staged = hub.repo.branch("staging", &[LONGER_LOANS]);
    push("staging").exits(0);
    let posted = hub.state().statuses.pop().unwrap();
    assert_eq!([&posted["sha"], &posted["state"]], [&staged, "success"]);

    hub.open(&[LONGER_LOANS, HARMLESS]);
    push("topic-2").exits(1).says(NOTICE);

    hub.repo.branch("1.x", &[BREAK_FINE]);
    push("1.x").exits(0).says("no open change");
}

#[test]
fn a_closed_pull_request_gets_nothing() {
    let hub = hub();
    hub.edit(hub.open(&[BREAK_FINE]), |pull| {
        pull["state"] = json!("closed")
    });

    hub.pull_job(1).preflight(&["ci"]).exits(0).says("closed");

    assert_eq!((hub.state().calls.len(), hub.repo.starts()), (0, 0));
}

#[test]
fn a_private_member_is_trusted_and_a_stranger_is_asked_about_once() {
    let hub = hub();
    hub.open(&[HARMLESS]);
    for login in ["member", "stranger"] {
        let number = hub.open(&[(login, "")]);
        hub.make_fork(number, "CONTRIBUTOR");
        hub.edit(number, |pull| pull["user"] = json!({"login": login}));
    }
    let statuses = || {
        hub.repo
            .preflight(&["check", "--pr", "1", "--json"])
            .rows("siblings", &["status"])
    };

    hub.state().writers.push("member");
    assert_eq!(statuses(), ["tested", "skipped"]);
    hub.state().writers.clear();
    assert_eq!(statuses(), ["skipped", "skipped"]);

    let calls = &hub.state().calls;
    assert_eq!(
        calls
            .iter()
            .filter(|call| call.contains("stranger"))
            .count(),
        1
    );
}

#[test]
fn no_request_follows_a_spent_rate_limit() {
    for (allowed, refused) in [(0, 1), (2, 0)] {
        let hub = hub();
        hub.open(&[("a", "")]);
        hub.open(&[("b", "")]);
        hub.state().requests_left = Some(allowed);

        hub.push_job()
            .preflight(&["ci", "--budget", "0"])
            .refuses("rate limit");

        assert_eq!(hub.state().refused_requests, refused);
    }
}

#[test]
fn the_last_status_of_a_commit_is_no_pass() {
    let hub = hub();
    let job = hub.pull_job(hub.open(&[HARMLESS]));
    let old = json!({"sha": hub.head(1), "state": "pending", "context": "preflight"});
    hub.state().statuses = vec![old; 998];

    job.preflight(&["ci"]).exits(0);
    assert!(
        hub.status(1)
            .starts_with("error no verdict: GitHub takes no more")
    );

    job.preflight(&["ci"])
        .exits(0)
        .says("maximum number of statuses");
}

#[test]
fn a_job_that_cannot_open_its_repository_posts_an_error() {
    let hub = hub();
    let job = hub.pull_job(hub.open(&[HARMLESS]));
    std::fs::remove_dir_all(job.path.join(".git")).unwrap();

    job.preflight(&["ci"]).refuses("git repository");

    assert_eq!(hub.states(1), ["error"]);
}

#[test]
fn a_jobs_workspace_is_trusted_whoever_owns_it() {
    let hub = hub();
    let job = hub.pull_job(hub.open(&[HARMLESS]));

    // Git then takes every repository for somebody else's, so the others are named as safe.
    let in_cache = hub.repo.outside("the caché/*");
    for folder in [hub.repo.origin_path(), in_cache] {
        job.git(&[
            "config",
            "--global",
            "--add",
            "safe.directory",
            &folder.to_string_lossy(),
        ]);
    }
    let job = job.with("GIT_TEST_ASSUME_DIFFERENT_OWNER", "1");

    job.preflight(&["ci"]).refuses("dubious ownership");
    job.with("GITHUB_WORKSPACE", &job.path)
        .preflight(&["ci"])
        .exits(0);
}

#[test]
fn a_renamed_repository_on_an_enterprise_server_gets_its_status() {
    let hub = hub();
    hub.open(&[HARMLESS]);

    hub.repo
        .with("GITHUB_REPOSITORY", "acme/library")
        .with("GITHUB_TOKEN", "one-for-another-host")
        .with("GH_ENTERPRISE_TOKEN", TOKEN)
        .preflight(&["check", "--pr", "1", "--publish", "status"])
        .exits(0);

    assert_eq!(hub.states(1), ["pending", "success"]);
}

#[test]
fn a_merge_that_rests_on_union_gets_a_note() {
    let hub = Hub::new(library(&[(".gitattributes", "CHANGES merge=union\n")]));
    hub.open(&[("CHANGES", "none\nmine\n")]);
    let check = || {
        hub.repo
            .preflight(&["check", "--pr", "1", "--json"])
            .exits(0)
    };
    assert!(!check().out.contains("merge=union"));

    hub.land(&[("CHANGES", "none\ntheirs\n")]);

    check().says("main (in CHANGES) only through `merge=union`");
}

#[test]
fn a_branch_that_is_named_like_a_pull_request_can_be_reproduced() {
    let repo = with_change(&[], &[LONGER_LOANS]);
    repo.branch("#12", &[ADD_NOTICE]);
    let report = repo.check(&["--sibling", "#*"]).exits(1).json();

    let command = report["failures"][0]["reproduce"].as_str().unwrap();
    let command = command.replacen("preflight", "\"$0\"", 1);

    repo.run("sh", &["-c", &command, crate::support::BINARY])
        .exits(1)
        .says(NOTICE);
}
