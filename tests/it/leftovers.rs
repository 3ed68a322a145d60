//! A check leaves no process behind, and does not mind what became of its stored merges.

use std::fs;
use std::process::Stdio;

use walkdir::WalkDir;

use crate::likeness::with_script;
use crate::support::library::HARMLESS;
use crate::support::{BINARY, Folder, is_alive, wait_until};

/// Starts a process in a session of its own, which ends by itself after two minutes.
const START_SERVER: &str = r#"python -c '
import subprocess
server = subprocess.Popen(["sleep", "120"], start_new_session=True)
print(server.pid)' > "$SERVER.new"
mv "$SERVER.new" "$SERVER"
"#;

fn with_server(rest_of_suite: &str) -> Folder {
    let repo = with_script(&format!("{START_SERVER}{rest_of_suite}"), &[]);
    repo.branch("mine", &[HARMLESS]);
    repo.with("SERVER", repo.outside("server"))
}

#[test]
fn a_server_in_its_own_session_ends_after_a_pass() {
    let repo = with_server("");

    repo.check(&[]).exits(0);
    assert!(!is_alive(&repo.read("../server")));
}

#[test]
fn a_server_in_its_own_session_ends_after_a_signal() {
    for signal in ["-INT", "-TERM", "-HUP"] {
        let repo = with_server("sleep 120");
        let mut check = repo
            .command(BINARY, &["check", "mine"])
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        wait_until(|| repo.has("../server"));

        repo.run("sh", &["-c", &format!("kill {signal} {}", check.id())])
            .exits(0);
        assert!(!check.wait().unwrap().success());
        assert!(!is_alive(&repo.read("../server")), "{signal}");
    }
}

/// The base and the change edit one file, so their merge has objects that neither of them has.
fn diverged() -> Folder {
    let repo = with_script(
        "grep -q A list; grep -q E list",
        &[("list", "a\nb\nc\nd\ne\n")],
    );
    repo.branch("mine", &[("list", "A\nb\nc\nd\ne\n")]);
    repo.commit(&[("list", "a\nb\nc\nd\nE\n")]);
    repo
}

#[test]
fn a_merge_whose_objects_the_repository_had_survives_their_pruning() {
    let repo = diverged();
    repo.git(&["merge-tree", "--write-tree", "main", "mine"]);
    repo.check(&[]).exits(0);

    repo.git(&["gc", "-q", "--prune=now"]);
    repo.check(&["--no-cache"]).exits(0);
}

#[test]
fn emptied_objects_are_written_again() {
    let repo = diverged();
    repo.check(&[]).exits(0);

    let mut emptied = 0;
    for entry in WalkDir::new(&repo.env["PREFLIGHT_CACHE_DIR"]) {
        let entry = entry.unwrap();
        if entry.file_type().is_file() && entry.path().to_string_lossy().contains("store/objects") {
            fs::remove_file(entry.path()).unwrap();
            fs::write(entry.path(), "").unwrap();
            emptied += 1;
        }
    }
    assert!(emptied >= 3);

    repo.check(&["--no-cache"]).exits(0);
}
