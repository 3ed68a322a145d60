//! Pull requests, workflow events and publishing, against the fake.

use serde_json::{Value, json};

use crate::support::hub::{Fault, Hub, TOKEN};
use crate::support::library::*;
use crate::support::{BINARY, Folder, wait_until};

pub fn hub() -> Hub {
    Hub::new(library(&[]))
}

/// Pull requests 1 and 2 interact.
fn clashing_hub() -> Hub {
    let hub = hub();
    hub.open(&[LONGER_LOANS]);
    hub.open(&[ADD_NOTICE]);
    hub
}

#[test]
fn a_job_finds_an_interaction_on_a_later_page() {
    let hub = clashing_hub();
    hub.state().page_size = 1;
    hub.edit(2, |pull| pull["title"] = "🔥 <b>@all</b> | x".into());
    hub.repo.commit(&[HARMLESS]);
    hub.repo.git(&["push", "-q"]);
    let job = hub.pull_job(1);
    job.preflight(&["ci"])
        .exits(1)
        .says("::error file=tests/test_notice.py,line=5,title=cross_wave_interaction");
    assert_eq!(
        [job.output("verdict"), job.output("blocked")],
        ["cross_wave_interaction", "true"]
    );
    assert!(
        job.read(job.output("junit")).contains("test_notice")
            && job.read(job.output("report")).contains("\"#2\"")
    );
    assert!(
        job.read("../summary.md")
            .contains(r"| `#2` 🔥 \<b\>@&#8203;all\</b\> \| x | tested |")
    );
    assert_eq!(hub.states(1), ["pending", "failure"]);
    assert!(
        job.at("../..")
            .snapshot()
            .values()
            .all(|content| !String::from_utf8_lossy(content).contains(TOKEN))
    );
}

#[test]
fn only_trusted_code_runs() {
    let hub = hub();
    let trace = format!("open({:?}, 'w').close()\n", hub.repo.outside("ran"));
    hub.open(&[HARMLESS]);
    hub.make_fork(hub.open(&[("tests/conftest.py", &trace)]), "CONTRIBUTOR");
    hub.make_fork(hub.open(&[("tests/conftest.py", &trace)]), "NONE");
    hub.edit(3, |pull| pull["head"]["repo"] = Value::Null);
    hub.make_fork(hub.open(&[("member.txt", "")]), "MEMBER");
    assert_eq!(
        hub.pull_job(1)
            .preflight(&["ci", "--json"])
            .rows("siblings", &["status"]),
        ["skipped", "skipped", "tested"]
    );
    hub.job("pull_request_target", &hub.pull_event(4), "refs/heads/main")
        .preflight(&["ci"])
        .refuses("fork");
    hub.push_job().preflight(&["ci"]).exits(0);
    assert_eq!(
        (hub.states(2), hub.repo.has("../ran")),
        (vec!["pending".to_owned()], false)
    );
    hub.pull_job(1).preflight(&["ci", "--sibling", "#2"]);
    assert!(hub.repo.has("../ran"));
}

#[test]
fn the_policy_chooses_siblings_and_who_is_blocked() {
    let hub = Hub::new(library(&[(
        ".preflight.yml",
        "siblings: {drafts: false, limit: 1, blocking: older}\n",
    )]));
    hub.open(&[HARMLESS]);
    hub.open(&[LONGER_LOANS]);
    hub.open(&[ADD_NOTICE]);
    hub.edit(hub.open(&[BREAK_FINE]), |pull| pull["draft"] = true.into());
    hub.edit(hub.open(&[BREAK_FINE]), |pull| {
        pull["labels"] = json!([{"name": "preflight-ignore"}])
    });
    let older = hub
        .repo
        .preflight(&["check", "topic-2", "--json"])
        .exits(0)
        .says("interacts with #3");
    assert_eq!(
        older.rows("siblings", &["name", "status"]),
        ["#1 skipped", "#3 tested", "#4 skipped", "#5 skipped"]
    );
    hub.repo.preflight(&["check", "--pr", "3"]).exits(1);
}

#[test]
fn offline_uses_the_pull_requests_last_seen() {
    let hub = clashing_hub();
    hub.repo
        .preflight(&["check", "topic-1", "--offline"])
        .refuses("--siblings none");
    hub.repo.preflight(&["check", "topic-1"]).exits(1);
    hub.state().calls.clear();
    hub.repo
        .preflight(&["check", "--pr", "1", "--offline"])
        .exits(1)
        .says("last seen");
    assert_eq!(hub.state().calls, [""; 0]);
}

#[test]
fn passing_faults_are_retried_and_lasting_ones_give_no_verdict() {
    let hub = clashing_hub();
    let check = || {
        hub.repo
            .with("PREFLIGHT_HTTP_TIMEOUT", "2")
            .preflight(&["check", "topic-1"])
    };
    let exhausted = |reset: i64| {
        Fault::Status(
            403,
            vec![
                ("x-ratelimit-remaining", "0".into()),
                ("x-ratelimit-reset", reset.to_string()),
            ],
        )
    };
    for fault in [
        Fault::Status(502, vec![]),
        Fault::Status(429, vec![("Retry-After", "1".into())]),
        exhausted(0),
        Fault::NotJson,
        Fault::Hang,
    ] {
        hub.fail("GET /pulls", fault, 1);
        check().exits(1);
    }
    for (fault, times, cause) in [
        (Fault::Status(500, vec![]), 4, "HTTP 500"),
        (Fault::Hang, 2, "no reply"),
        (Fault::NotJson, 4, "not JSON"),
        (exhausted(i64::MAX), 1, "HTTP 403"),
    ] {
        hub.fail("GET /pulls", fault, times);
        check().refuses(cause).says("--siblings none");
        assert!(hub.state().faults.is_empty());
    }
    hub.repo
        .with("GITHUB_TOKEN", "wrong")
        .preflight(&["check", "topic-1"])
        .refuses("Bad credentials");
    hub.edit(2, |pull| pull["head"]["sha"] = "--upload-pack=x".into());
    check().refuses("not a commit id");
}

#[test]
fn a_page_on_another_host_is_not_followed() {
    let (hub, other) = (clashing_hub(), hub());
    hub.state().page_size = 1;
    hub.state().link_origin.clone_from(&other.address);
    hub.repo
        .preflight(&["check", "topic-1"])
        .refuses("another host");
    assert_eq!(other.state().calls, [""; 0]);
}

#[test]
fn the_enterprise_api_follows_from_the_remote() {
    let hub = clashing_hub();
    let (repo, url) = (
        hub.repo
            .without("GITHUB_API_URL")
            .without("GITHUB_REPOSITORY"),
        format!("{}/acme/lending.git", hub.address),
    );
    repo.git(&[
        "config",
        &format!(
            "url.{}.insteadOf",
            repo.git(&["remote", "get-url", "origin"])
        ),
        &url,
    ]);
    repo.git(&["remote", "set-url", "origin", &url]);
    assert_eq!(
        repo.preflight(&["check", "topic-1", "--siblings", "github", "--json"])
            .rows("siblings", &["name"]),
        ["#2"]
    );
}

#[test]
fn a_read_only_token_costs_a_warning() {
    let hub = hub();
    hub.state().is_read_only = true;
    hub.pull_job(hub.open(&[HARMLESS]))
        .preflight(&["ci"])
        .exits(0)
        .says("warning: could not publish");
}

#[test]
fn a_post_that_landed_is_not_repeated() {
    let hub = clashing_hub();
    hub.state().comments.push(json!({"id": 0, "issue": "1", "body": "<!-- preflight forged -->", "user": {"login": "mallory", "type": "User"}}));
    ["POST /statuses", "POST /check-runs", "POST /issues"]
        .into_iter()
        .for_each(|call| hub.fail(call, Fault::ErrorAfterEffect, 1));
    let publish = || {
        hub.pull_job(1)
            .preflight(&["ci", "--publish", "status,check,comment"])
    };
    publish().exits(1);
    assert_eq!(hub.states(1), ["pending", "failure"]);
    hub.edit(2, |pull| pull["base"]["ref"] = "release".into());
    publish().exits(0);
    let state = hub.state();
    assert_eq!(
        state
            .checks
            .iter()
            .map(|check| &check["conclusion"])
            .collect::<Vec<_>>(),
        ["failure", "success"]
    );
    assert_eq!(
        (state.comments.len(), &state.comments[0]["body"]),
        (2, &json!("<!-- preflight forged -->"))
    );
    assert!(
        state.comments[1]["body"]
            .as_str()
            .unwrap()
            .contains("Passed")
    );
}

#[test]
fn a_head_or_base_that_moves_during_the_run_is_no_success() {
    for moved in ["head", "base"] {
        let hub = hub();
        let meeting = hub.repo.beside("meeting");
        let test = format!(
            "import os, time\n\n\ndef test_wait():\n    os.chdir({:?})\n    os.mkdir('running')\n    while not os.path.exists('go'):\n        time.sleep(0.01)\n",
            meeting.name()
        );
        let mut job = hub
            .pull_job(hub.open(&[("tests/test_wait.py", &test)]))
            .command(BINARY, &["ci"])
            .spawn()
            .unwrap();
        wait_until(|| meeting.has("running"));
        let newer = hub.repo.commit(&[HARMLESS]);
        if moved == "head" {
            hub.edit(1, |pull| pull["head"]["sha"] = newer.into())
        } else {
            drop(hub.repo.git(&["push", "-q"]))
        }
        meeting.write(&[("go", "")]);
        assert!(job.wait().unwrap().success());
        let last = hub.state().statuses.pop().unwrap();
        assert!(
            last["state"] == "pending"
                && last["description"]
                    .as_str()
                    .unwrap()
                    .contains(&format!("the {moved} moved")),
            "{last}"
        );
    }
}

#[test]
fn a_merge_group_stays_good_when_the_entry_ahead_lands() {
    let hub = hub();
    let (ahead, reference) = (
        hub.repo.commit(&[HARMLESS]),
        "refs/heads/gh-readonly-queue/main/pr-2-abc",
    );
    let head = hub.repo.commit(&[LONGER_LOANS]);
    hub.repo
        .git(&["push", "-q", "origin", &format!("HEAD:{reference}")]);
    hub.open(&[ADD_NOTICE]);
    let job = hub.job("merge_group", &json!({"merge_group": {"head_sha": head, "head_ref": reference, "base_sha": ahead, "base_ref": "refs/heads/main"}}), reference);
    job.preflight(&["ci", "--publish", "none"]).exits(0);
    hub.repo
        .git(&["push", "-q", "origin", &format!("{ahead}:refs/heads/main")]);
    job.preflight(&["publish", &job.output("report")]).exits(0);
    assert_eq!(
        hub.state()
            .statuses
            .iter()
            .map(|status| (&status["sha"], &status["state"]))
            .collect::<Vec<_>>(),
        [(&json!(head), &json!("success"))]
    );
}

#[test]
fn a_hundred_pull_requests_cost_one_fetch_and_few_calls() {
    let hub = hub();
    let commit = |n| {
        format!(
            "commit refs/pull/{n}/head\ncommitter T <t@example.com> 1700000000 +0000\ndata 0\nfrom refs/heads/main^0\nM 644 inline f{n}\ndata 0\n"
        )
    };
    hub.repo
        .feed(
            "git",
            &["fast-import", "--quiet"],
            (1..=100).map(commit).collect::<String>().as_bytes(),
        )
        .exits(0);
    hub.repo
        .git(&["push", "-q", "origin", "refs/pull/*:refs/pull/*"]);
    (1..=100).for_each(|n| {
        hub.announce(
            n,
            &hub.repo.git(&["rev-parse", &format!("refs/pull/{n}/head")]),
        )
    });
    let job = hub
        .pull_job(1)
        .with("GIT_TRACE_PACKET", hub.repo.outside("packets"));
    assert_eq!(
        job.preflight(&["ci", "--json"])
            .exits(0)
            .rows("siblings", &["status"]),
        ["tested"; 99]
    );
    let packets = hub.repo.read("../packets");
    assert_eq!(
        packets
            .lines()
            .filter(|line| line.contains("fetch> ref-prefix refs/pull/2/head"))
            .count(),
        1
    );
    assert!(hub.state().calls.len() <= 10);
    assert_eq!(hub.repo.starts(), 2);
}

#[test]
fn shards_are_published_by_a_job_without_a_checkout() {
    let hub = clashing_hub();
    hub.open(&[HARMLESS]);
    let publisher = hub.repo.beside("publisher");
    for shard in ["1/2", "2/2"] {
        publisher.write(&[(
            &format!("reports/{shard}.json"),
            &hub.push_job()
                .preflight(&["ci", "--shard", shard, "--publish", "none", "--json"])
                .out,
        )]);
    }
    hub.repo.starts();
    publisher
        .preflight(&["publish", "reports"])
        .exits(0)
        .says("2 of 3 changes");
    assert_eq!(
        (
            [1, 2, 3].map(|number| hub.states(number).concat()),
            hub.repo.starts()
        ),
        (["failure", "failure", "success"].map(String::from), 0)
    );
    hub.repo
        .preflight(&["wave", "--publish", "status"])
        .refuses("--each");
}

#[test]
fn no_verdict_is_published_as_an_error_and_only_on_the_runs_own_commit() {
    let hub = clashing_hub();
    let job = hub.pull_job(1);
    job.preflight(&["ci", "--publish", "none", "--python", "/no/python"])
        .refuses("/no/python");
    assert_eq!(
        [job.output("verdict"), job.output("blocked")],
        ["no_verdict", "true"]
    );
    let publish = |number| {
        hub.job(
            "workflow_run",
            &json!({"workflow_run": {"head_sha": hub.head(number)}}),
            "refs/heads/main",
        )
        .preflight(&["publish", &job.output("report")])
    };
    publish(2).exits(2).says("another commit");
    publish(1).exits(0);
    assert_eq!(hub.states(1), ["error"]);
    Folder::new()
        .write(&[("report.json", "[]")])
        .preflight(&["publish", "report.json"])
        .refuses("not a report");
}

#[test]
fn a_late_report_does_not_overwrite_a_newer_status() {
    let hub = hub();
    let job = hub.pull_job(hub.open(&[LONGER_LOANS]));
    job.preflight(&["ci", "--publish", "none"]).exits(0);
    let last_after_both = || {
        hub.push_job().preflight(&["ci"]).exits(0);
        job.preflight(&["publish", &job.output("report")])
            .exits(0)
            .says("keeps its status");
        hub.states(1).pop().unwrap()
    };
    hub.open(&[ADD_NOTICE]);
    assert_eq!(last_after_both(), "failure");
    hub.edit(2, |pull| pull["base"]["ref"] = "release".into());
    hub.repo.commit(&[HARMLESS]);
    hub.repo.git(&["push", "-q"]);
    assert_eq!(last_after_both(), "success");
}
