//! Opens the files that release 0.1.0 wrote, and checks that nothing in them is lost.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use crate::support::hub::Hub;
use crate::support::library::*;
use crate::support::{BINARY, Folder};

fn stored_path(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("tests/released")
        .join(name)
}

fn stored(name: &str) -> String {
    fs::read_to_string(stored_path(name)).unwrap()
}

fn stored_json(name: &str) -> Value {
    serde_json::from_str(&stored(name)).unwrap()
}

/// Copies a stored file or folder, with its permissions.
fn restore(folder: &Folder, name: &str, destination: &str) {
    let source = stored_path(name);

    folder
        .run("cp", &["-Rp", source.to_str().unwrap(), destination])
        .exits(0);
}

/// Rebuilds the repository that the stored files of this mode were written in.
fn repository_of(mode: &str) -> Folder {
    let repo = Folder::new().init();
    let history = stored(&format!("{mode}/repository.fast-export"));

    repo.feed("git", &["fast-import", "--quiet"], history.as_bytes())
        .exits(0);
    repo.git(&["reset", "-q", "--hard", "main"]);
    repo
}

/// Fields may be added at any depth, but each old one must keep its value.
#[track_caller]
fn assert_keeps_fields(old: &Value, new: &Value, place: &str) {
    match (old, new) {
        (Value::Object(old), Value::Object(new)) => {
            for (key, value) in old {
                assert!(new.contains_key(key), "{place}.{key} is gone");
                assert_keeps_fields(value, &new[key], &format!("{place}.{key}"));
            }
        }
        (Value::Array(old), Value::Array(new)) => {
            assert_eq!(old.len(), new.len(), "the length of {place}");
            for (index, value) in old.iter().enumerate() {
                assert_keeps_fields(value, &new[index], &format!("{place}[{index}]"));
            }
        }
        _ => assert_eq!(old, new, "{place}"),
    }
}

fn stored_forest() -> Folder {
    let repo = Folder::new().init();
    restore(&repo, "mycelium/forestry-state.json", ".");
    restore(&repo, "mycelium/docs", ".");
    repo
}

#[test]
fn the_forestry_state_goes_on_counting() {
    let repo = stored_forest();
    let mut expected = stored_json("mycelium/forestry-state.json");
    let shown = repo.preflight(&["mycelium", "--json"]).exits(0).json();
    assert_keeps_fields(&expected, &shown, "state");

    repo.preflight(&["mycelium", "--update", "growth"]).exits(0);

    let updated: Value = serde_json::from_str(&repo.read("forestry-state.json")).unwrap();
    expected["last_updated"] = updated["last_updated"].clone();
    expected["session_count"] = json!(4);
    expected["growth_sessions"] = json!(3);
    expected["growth_since_deadwood"] = json!(2);
    expected["current_season"] = json!("growth");
    expected["recent_sessions"] = json!(["growth", "maintenance", "growth", "growth"]);
    assert_keeps_fields(&expected, &updated, "state");

    repo.preflight(&["mycelium", "--revivals"])
        .says("Ready for revival:\n  reports/weekly.py");
}

#[test]
fn the_root_bank_gives_its_open_suspect_and_not_the_promoted_one() {
    let repo = stored_forest();
    repo.preflight(&["mycelium", "--init", "--force"]).exits(0);

    repo.preflight(&["mycelium", "--suspect-add"]).exits(0);

    let old = stored_json("mycelium/forestry-state.json");
    let new = repo.preflight(&["mycelium", "--json"]).json();
    assert_keeps_fields(&old["suspects"], &new["suspects"], "suspects");
    assert_eq!(
        repo.read("docs/SUSPECT_ARCHIVE.md"),
        stored("mycelium/docs/SUSPECT_ARCHIVE.md")
    );
}

#[test]
fn the_wall_gets_a_new_table_above_the_old_one() {
    let bonfire = Folder::new();
    bonfire.write(&[("idea/CHARTER.md", "")]);
    restore(&bonfire, "sweep/WALL.md", ".");

    bonfire.preflight(&["sweep", "--root", "."]).exits(0);

    let wall = bonfire.read("WALL.md");
    let added = wall.strip_suffix(&stored("sweep/WALL.md")).expect(&wall);
    assert!(added.starts_with("## "), "{wall}");
    assert!(added.contains("| idea |"), "{wall}");
}

const SNAPSHOT: &str = ".github/quality/dream-report.json";
const CHRONICLE: &str = "dream-report-2026-12-25-185157.md";

#[test]
fn the_dream_snapshot_says_when_the_last_dream_was() {
    let repo = repository_of("dream");
    let mut old = stored_json("dream/dream-report.json");

    // The date is the one part that cannot be used as stored, since it is compared with today's.
    let today = jiff::Timestamp::now().strftime("%Y-%m-%d").to_string();
    let recent = stored("dream/dream-report.json").replace("2026-12-25", &today);
    repo.write(&[(SNAPSHOT, &recent)]);
    let skipped = repo.preflight(&["dream", "--if-due", "--json"]).exits(0);
    assert_eq!(skipped.json()["due"], false);

    let outdated = stored("dream/dream-report.json").replace("2026-12-25", "2020-01-01");
    repo.write(&[(SNAPSHOT, &outdated)]);
    repo.preflight(&["dream", "--if-due"]).exits(0);

    let new: Value = serde_json::from_str(&repo.read(SNAPSHOT)).unwrap();
    assert_ne!(repo.read(SNAPSHOT), outdated);
    old["timestamp"] = new["timestamp"].clone();
    old["workspace"] = json!(repo.name());
    assert_keeps_fields(&old, &new, "snapshot");
}

#[test]
fn a_chronicle_stays_until_fifty_are_newer() {
    let repo = repository_of("dream");
    let chronicles = repo.at(".github/episodic");
    restore(&chronicles, &format!("dream/{CHRONICLE}"), ".");

    repo.preflight(&["dream"]).exits(0);
    assert_eq!(
        chronicles.read(CHRONICLE),
        stored(&format!("dream/{CHRONICLE}"))
    );

    for second in 0..50 {
        chronicles.write(&[(&format!("dream-report-2999-01-01-0000{second:02}.md"), "")]);
    }
    repo.preflight(&["dream"]).exits(0);
    assert!(!chronicles.has(CHRONICLE));
}

#[test]
fn a_planned_program_is_approved() {
    let repo = repository_of("research");
    restore(&repo, "research/program.md", "../stored.md");

    let judged = repo
        .preflight(&["research", "judge", "../stored.md", "--json"])
        .exits(0);

    assert_eq!(judged.verdict(), "APPROVED");
    assert_eq!(judged.json()["metric"], 100.0);
}

#[test]
fn an_interrupted_research_run_resumes() {
    let repo = repository_of("research");
    repo.write(&[(".experiments/.gitignore", "*\n")]);
    restore(&repo, "research/state", ".experiments");

    let resumed = repo
        .preflight(&["research", "run", "--resume", "--json"])
        .exits(0);

    assert_eq!(
        resumed.rows("iterations", &["status", "description"]),
        [
            "baseline baseline",
            "kept Cache the list",
            "reverted Sort twice",
            "kept Use an index",
            "out-of-scope Skip the lookup",
            "kept Batch the writes",
        ]
    );
    assert_eq!(resumed.json()["best_metric"], 70.0);
    assert_eq!(
        repo.git(&["log", "--format=%s", "main..research/20261225-185157"]),
        "Batch the writes\nUse an index\nCache the list"
    );

    let run = "state/20261225-185157";
    let old_diary = stored(&format!("research/{run}/diary.md"));
    let new_diary = repo.read(format!(".experiments/{run}/diary.md"));
    assert!(new_diary.starts_with(&old_diary), "{new_diary}");

    let old_log = stored(&format!("research/{run}/experiments.jsonl"));
    let new_log = repo.read(format!(".experiments/{run}/experiments.jsonl"));
    assert_eq!(new_log.lines().count(), 6);
    for (old, new) in old_log.lines().zip(new_log.lines()) {
        let old = serde_json::from_str(old).unwrap();
        let new = serde_json::from_str(new).unwrap();
        assert_keeps_fields(&old, &new, "iteration");
    }
}

/// Pull requests 1 and 2 interact, and 3 is harmless.
fn stored_hub() -> Hub {
    let hub = Hub::new(repository_of("github"));
    hub.repo
        .git(&["push", "-q", "origin", "refs/pull/*:refs/pull/*"]);

    for number in 1..=3 {
        let reference = format!("refs/pull/{number}/head");
        hub.announce(number, &hub.repo.git(&["rev-parse", &reference]));
    }
    hub
}

fn stored_list(name: &str) -> Vec<Value> {
    serde_json::from_str(&stored(name)).unwrap()
}

/// Publishes a stored report from a folder without a checkout, and gives the report as it was read.
fn publish(hub: &Hub, name: &str) -> Value {
    let publisher = hub.repo.beside("publisher");
    restore(&publisher, name, "report.json");

    publisher
        .preflight(&["publish", "report.json", "--json"])
        .exits(0)
        .json()
}

#[test]
fn a_saved_check_is_published() {
    let hub = stored_hub();

    let read = publish(&hub, "github/check.json");

    let saved = stored_json("github/check.json");
    assert_keeps_fields(&saved, &read["checks"][0], "check");
    assert_eq!(hub.states(1), ["failure"]);
    assert_eq!(
        hub.state().statuses[0]["description"],
        "cross_wave_interaction: fails together with #2 [137e40b+3cb283]"
    );
}

#[test]
fn a_saved_wave_gives_the_statuses_that_it_gave_then() {
    let hub = stored_hub();

    let read = publish(&hub, "github/wave.json");

    assert_keeps_fields(&stored_json("github/wave.json"), &read["wave"], "wave");
    let mut verdicts = stored_list("github/statuses.json");
    verdicts.retain(|status| status["state"] != "pending");
    assert_keeps_fields(&json!(verdicts), &json!(hub.state().statuses), "statuses");
}

#[test]
fn a_saved_report_without_a_verdict_is_published_as_an_error() {
    let hub = stored_hub();

    let read = publish(&hub, "github/no_verdict.json");

    let saved = stored_json("github/no_verdict.json");
    assert_keeps_fields(&saved, &read["unjudged"][0], "report");
    assert_eq!(hub.states(1), ["error"]);
    assert_eq!(
        hub.state().statuses[0]["description"],
        "no verdict: --python names /no/python, which is not an executable"
    );
}

#[test]
fn a_refresh_recognises_the_posted_stamps_and_comments() {
    let hub = stored_hub();
    hub.state().statuses = stored_list("github/statuses.json");
    hub.state().comments = stored_list("github/comments.json");
    let refresh = ["ci", "--publish", "status,comment"];

    hub.push_job().preflight(&refresh).exits(0);
    assert_eq!(hub.state().statuses, stored_list("github/statuses.json"));

    // Once pull request 2 has left, the stamp of 1 is stale and its comment is out of date.
    hub.edit(2, |pull| pull["base"]["ref"] = "release".into());
    hub.push_job().preflight(&refresh).exits(0);

    assert_eq!(hub.states(1), ["pending", "failure", "success"]);
    let comments = hub.state().comments.clone();
    assert_eq!(comments.len(), 2);
    assert!(comments[0]["body"].as_str().unwrap().contains("Passed"));
}

const OWN_HOOK: &str = "hooks/pre-push.before-preflight";

/// The hooks name a binary that is gone, as they do after an upgrade to another folder.
fn with_stored_hooks() -> Folder {
    let repo = with_change(&[], &[BREAK_FINE]);
    repo.add_origin();

    for hook in ["hooks/pre-push", "hooks/post-commit", OWN_HOOK] {
        restore(&repo, hook, ".git/hooks");
    }

    // Installing also made this folder of links, in which the user's hook has its own name.
    let links = repo.at(".git/hooks.before-preflight");
    links.write(&[(".gitignore", "*\n")]);
    for name in ["pre-push", "pre-push.before-preflight"] {
        std::os::unix::fs::symlink(format!("../{OWN_HOOK}"), links.path.join(name)).unwrap();
    }
    repo
}

#[track_caller]
fn assert_both_hooks_see_a_push(repo: &Folder) {
    repo.run("git", &["push", "origin", "mine"])
        .exits(1)
        .says("my own hook ran")
        .says(FINE);
}

#[test]
fn installed_hooks_call_the_new_binary() {
    let repo = with_stored_hooks().with_on_path(Path::new(BINARY).parent().unwrap());

    let status = repo.preflight(&["hooks", "status", "--json"]).exits(0);
    assert_eq!(
        status.rows("hooks", &["name", "state"]),
        ["pre-push installed", "post-commit installed"]
    );
    assert_both_hooks_see_a_push(&repo);

    repo.git(&["worktree", "add", "-q", "../rival", "mine"]);
    repo.git(&["checkout", "-q", "-b", "work"]);
    repo.write(&[("lending/fines.py", "PER_DAY = 4\n")])
        .run("git", &["commit", "-qam", "Raise the fine"])
        .says("conflicts with mine in lending/fines.py");
}

#[test]
fn installed_hooks_are_upgraded() {
    let repo = with_stored_hooks();

    repo.preflight(&["hooks", "install"]).exits(0);

    assert!(repo.read(".git/hooks/post-commit").contains(BINARY));
    assert_eq!(repo.read(format!(".git/{OWN_HOOK}")), stored(OWN_HOOK));
    assert_both_hooks_see_a_push(&repo);
}

#[test]
fn installed_hooks_are_removed_and_the_users_own_comes_back() {
    let repo = with_stored_hooks();

    repo.preflight(&["hooks", "uninstall"]).exits(0);

    assert_eq!(repo.read(".git/hooks/pre-push"), stored(OWN_HOOK));
    assert!(!repo.has(".git/hooks/post-commit"));
    assert!(!repo.has(&format!(".git/{OWN_HOOK}")));
    assert!(!repo.has(".git/hooks.before-preflight"));
}
