//! What `check`, `wave` and `ci` print, save and publish when they reach no verdict.

use serde_json::Value;

use crate::support::hub::Hub;
use crate::support::library::{HARMLESS, library, with_change};

#[test]
fn an_error_is_one_json_document() {
    let repo = library(&[]);

    for (command, cause) in [
        ("check --json no-such-branch", "no-such-branch"),
        ("wave --json --base no-such-branch", "no-such-branch"),
        ("wave --json --publish status", "cannot be published"),
        ("ci --json", "GITHUB_EVENT_NAME"),
    ] {
        let words: Vec<&str> = command.split(' ').collect();
        let ran = repo.preflight(&words).refuses(cause);

        let json = ran.json();
        assert!(json["error"].as_str().unwrap().contains(cause), "{command}");
        assert!(ran.err.contains(json["next_step"].as_str().unwrap()));
        assert_eq!(json.get("verdict"), None);
    }
}

#[test]
fn an_unwritable_report_adds_no_second_document() {
    let repo = library(&[]);
    repo.branch("topic", &[HARMLESS]);

    let ran = repo
        .preflight(&["check", "topic", "--json", "--junit=CHANGES/junit.xml"])
        .refuses("CHANGES");

    assert_eq!(ran.json()["verdict"], "green");
}

#[test]
fn a_job_without_a_verdict_reports_and_publishes_that() {
    let bad_exit = "def pytest_sessionfinish(session):\n    session.exitstatus = 1\n";
    let hub = Hub::new(library(&[("tests/conftest.py", bad_exit)]));
    let job = hub.pull_job(hub.open(&[HARMLESS]));

    let ran = job
        .preflight(&["ci", "--json"])
        .refuses("fails on the base too");

    let saved: Value = serde_json::from_str(&job.read(job.output("report"))).unwrap();
    assert_eq!(saved, ran.json());
    assert_eq!(saved["candidate"]["name"], "#1");
    assert_eq!(ran.failures(), ["pre_existing_debt <suite>"]);
    assert_eq!(saved["runs"]["full"], job.starts());
    assert_eq!(saved["runs"]["targeted"], 0);
    assert_eq!(saved["runs"]["cached"], 0);

    assert_eq!(job.output("verdict"), "no_verdict");
    assert_eq!(job.output("blocked"), "true");
    assert!(job.read(job.output("junit")).contains("no_verdict"));
    assert!(job.read("../summary.md").contains("No verdict"));
    assert_eq!(hub.states(1), ["pending", "error"]);
}

#[test]
fn a_saved_report_without_a_verdict_is_an_error_in_junit_too() {
    let repo = with_change(&[], &[HARMLESS]);
    let saved = repo.beside("saved");
    let publish = || saved.preflight(&["publish", ".", "--publish=none", "--junit=../all.xml"]);
    publish().refuses("holds no JSON file");

    let unjudged = repo.check(&["--base", "nope"]).exits(2);
    saved.write(&[("report.json", &unjudged.out)]);
    publish().exits(0);

    assert!(saved.read("../all.xml").contains("no_verdict"));
}
