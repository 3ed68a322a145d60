//! The stop hook of coding assistants, and its installation. No real assistant takes part.

use serde_json::{Value, json};

use crate::support::Folder;
use crate::support::is_alive;
use crate::support::library::*;

fn claude_event(cwd: &Folder) -> Value {
    json!({
        "session_id": "abc123",
        "transcript_path": "/nowhere/abc123.jsonl",
        "cwd": cwd.name(),
        "permission_mode": "default",
        "hook_event_name": "Stop",
        "stop_hook_active": false,
    })
}

fn codex_event(cwd: &Folder) -> Value {
    json!({
        "session_id": "abc123",
        "turn_id": "turn-1",
        "transcript_path": null,
        "cwd": cwd.name(),
        "hook_event_name": "Stop",
        "model": "any",
        "permission_mode": "default",
        "stop_hook_active": true,
        "last_assistant_message": null,
    })
}

/// The reason for which the hook holds the assistant, if it does.
#[track_caller]
fn stop(folder: &Folder, input: &impl ToString, flags: &[&str]) -> Option<String> {
    let words = [&["hook", "stop"], flags].concat();
    let binary = env!("CARGO_BIN_EXE_preflight");
    let ran = folder.feed(binary, &words, input.to_string().as_bytes());

    let answer = ran.exits(0).json();
    if answer == json!({}) {
        return None;
    }
    assert_eq!(answer["decision"], "block");
    Some(answer["reason"].as_str().unwrap().to_owned())
}

#[test]
fn work_in_an_inner_worktree_is_held_once_for_each_state_of_its_files() {
    let repo = library(&[]);
    repo.worktree("notice").write(&[ADD_NOTICE]);
    let inner = repo.at(".claude/worktrees/longer");
    repo.git(&["worktree", "add", "-q", "-b", "longer", inner.name()]);
    inner.write(&[LONGER_LOANS]);

    let reason = stop(&repo, &claude_event(&inner), &[]).unwrap();
    assert!(reason.contains(NOTICE) && reason.contains("+DAYS = 21"));
    assert_eq!(stop(&repo, &codex_event(&inner), &[]), None);

    inner.write(&[HARMLESS]);
    assert!(stop(&repo, &codex_event(&inner.at("lending")), &[]).is_some());

    // The checkout around it has no part in the failure.
    assert_eq!(stop(&repo, &claude_event(&repo), &[]), None);
}

#[test]
fn a_conflict_holds_the_assistant_and_a_siblings_fault_does_not() {
    let repo = library(&[(".preflight.yml", "strict: true\n")]);
    repo.worktree("dearer").commit(&[BREAK_FINE]);
    let mine = repo.worktree("mine");
    mine.write(&[HARMLESS]);
    assert_eq!(stop(&repo, &claude_event(&mine), &[]), None);

    repo.commit(&[("docs.txt", "How to return.\n")]);
    let reason = stop(&repo, &claude_event(&mine), &[]).unwrap();
    assert!(reason.contains("merge_conflict") && reason.contains("docs.txt"));
}

#[test]
fn bad_input_holds_nobody() {
    let repo = library(&[]);
    repo.write(&[BREAK_FINE]);

    for input in ["", "[", "{}", r#"{"cwd": 1}"#, r#"{"cwd": "/no/such"}"#] {
        assert_eq!(stop(&repo, &input, &[]), None, "{input}");
    }
    assert_eq!(stop(&repo, &"", &["--timeout", "soon"]), None);
}

#[test]
fn a_suite_that_outlasts_the_time_is_ended_and_holds_nobody() {
    let repo = library(&[]);
    let pid_file = repo.outside("pid");
    let sleeper = format!(
        "import os, pathlib, time\n\n\ndef test_slow():\n    \
         pathlib.Path({pid_file:?}).write_text(str(os.getpid()))\n    time.sleep(600)\n"
    );
    repo.write(&[("tests/test_slow.py", &sleeper)]);

    // On a busy machine the first tries may end before the test has started.
    for seconds in ["6", "20", "60"] {
        let flags = ["--timeout", seconds];
        assert_eq!(stop(&repo, &claude_event(&repo), &flags), None);
        if pid_file.exists() {
            break;
        }
    }
    assert!(!is_alive(&repo.read(&pid_file)));
}

#[test]
fn installing_and_uninstalling_leaves_the_settings_as_they_were_written() {
    let file = ".claude/settings.json";
    let written = "{\n\t\"limit\": 1.50,\n\t\"hooks\": {\n\t\t\"Start\": []\n\t}\n}\n";
    let repo = library(&[(file, written)]);
    let hooks = |action, name| repo.preflight(&["hooks", action, "--assistant", name]);

    hooks("install", "claude").exits(0);
    hooks("status", "claude").says("is installed");
    hooks("uninstall", "claude").exits(0);
    assert_eq!(repo.read(file), written);

    hooks("install", "codex").exits(0);
    let settings: Value = serde_json::from_str(&repo.read(".codex/hooks.json")).unwrap();
    let command = settings["hooks"]["Stop"][0]["hooks"][0]["command"].as_str();
    repo.run("sh", &["-c", command.unwrap()]).says("{}");
    hooks("uninstall", "codex").exits(0);
    assert!(!repo.has(".codex/hooks.json") && !repo.has(".git/hooks/pre-push"));

    for broken in ["{", "[]", r#"{"hooks": {"Stop": 1}}"#] {
        repo.write(&[(file, broken)]);
        hooks("install", "claude").refuses(file);
        assert_eq!(repo.read(file), broken);
    }
}
